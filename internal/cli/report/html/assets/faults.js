// What is wrong in each of the compared runs, and why.

const counts = perDomain => firstOf(perDomain, 12, " / ") || "–";
const largestFirst = groups => [...groups].sort((a, b) => b[1].length - a[1].length);
const runColumn = (run, ...body) => make("div", {}, make("h3", {}, run.name), body);
const allClear = words => make("p", {class: "all-clear"}, words);

const breaches = (run, some) => pagedTable(["Pod", "Node"], some, pod => [
  [podLink(pod), " ", aside(pods.role[pod] === NO_ROLE ? "no role" : `role ${pods.role[pod]}`)],
  [nodeLink(run.node[pod]), " ", aside(rolesOf(run.node[pod]))],
]);

const FAULT_LISTS = {
  pending: run => pagedTable(["Reason", "Pods"], largestFirst(groupBy(run.pending, run.reason)), ([reason, held]) =>
    [[reason, note(plural(held.length, "pod"))], paged(held, 5, page => page.map(pod => make("div", {}, podLink(pod))))], 5),
  misplaced: run => breaches(run, run.misplaced),
  intruders: run => breaches(run, run.intruders),
  uneven: run => pagedTable(["Workload", "Replicas per node", "Replicas per zone"], run.uneven,
    w => [workloadLink(w.key), counts(w.perNode), counts(w.perZone)]),
  unenforced: run => pagedTable(["Workload", "Role", "Pods"], largestFirst(groupBy(run.unenforced, workloadOf)),
    ([key, replicas]) => [workloadLink(key), pods.role[replicas[0]], number(replicas.length)]),
  offShare: run => pagedTable(["Workload", "Shares"], run.offShare, w => [shareOwner(w), shareLines(w)]),
};

const faultList = (title, meaning, list) => [make("h4", {class: "bad"}, title), note(meaning), list];

function budgetList(run) {
  return faultList(plural(run.budgets.length, "blocking budget"), "Disruption budgets that allow fewer evictions at once than the drain needs.",
    pagedTable(["Budget", "Evictions", "Effect"], run.budgets, budget => [
      `${budget.namespace}/${budget.name}`, `${budget.allowed} allowed, ${budget.evicted} needed`,
      budget.forGood ? "blocks the drain for good" : "the drain waits for replacements",
    ]));
}

// The page has only the totals of these, so filters do not narrow them.
const COUNTED_FAULTS = new Map([
  ["preempted", "Pods of the whole run that gave way to others."],
  ["blocked", "Pods of the whole run that the drain can never evict."],
  ["unchecked", "Pods of the whole run on nodes whose labels the input does not give."],
]);

function drawFaults() {
  fill(byID("faults-body"), view.compared.map(run => {
    const lists = [...FAULTS].filter(([fault]) => run[fault].length > 0)
      .map(([fault, meaning]) => faultList(`${number(run[fault].length)} ${fault}`, meaning, FAULT_LISTS[fault](run)));
    for (const [fault, meaning] of COUNTED_FAULTS) {
      if (run.summary[fault] > 0) lists.push(faultList(`${number(run.summary[fault])} ${fault}`, meaning, note("-o json names them.")));
    }
    if (run.budgets.length > 0) lists.push(budgetList(run));
    return runColumn(run, lists.length > 0 ? lists : allClear("Nothing is wrong."));
  }));
}
