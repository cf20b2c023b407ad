// What is wrong in each of the compared runs, and why.

/**
 * @typedef {object} Fault
 * @property {"pending" | "misplaced" | "intruders" | "uneven" | "unenforced" | "offShare" | "refused" | "preempted" | "blocked" | "unchecked"} key
 * @property {string} [word] is set where the key is none
 * @property {string} meaning
 * @property {(run: Run) => Content} list
 * @property {(run: WholeRun) => boolean} [arises] is set for a fault that most reports have no column for
 */

/** @type {<Key>(groups: Map<Key, Pod[]>) => [Key, Pod[]][]} */
const largestFirst = groups => [...groups].sort((a, b) => b[1].length - a[1].length);

/** @type {(run: Run, ...body: Content[]) => HTMLElement} */
const runColumn = (run, ...body) => make("div", {}, make("h3", {}, run.name), body);

/** @param {Fault} fault */
const wordFor = fault => fault.word ?? fault.key;

/** @type {(run: Run, key: string) => string} */
const faultID = (run, key) => `${key}-in-${runs.findIndex(({name}) => name === run.name)}`;

/** @param {string} words */
const allClear = words => make("p", {class: "all-clear"}, words);

/** @param {Pod[]} some */
const podList = some => paged(some, 5, page => page.map(pod => make("div", {}, podLink(pod))));

/** @type {(run: Run, some: Pod[]) => Content} */
const breaches = (run, some) =>
  pagedTable(["Pod", "Node"], some, pod => [
    [podLink(pod), " ", aside(pods.role[pod] === NO_ROLE ? "no role" : `role ${pods.role[pod]}`)],
    [nodeLink(run.node[pod]), " ", aside(rolesOfNode(run, pod))],
  ]);

/** @type {Fault[]} */
const FAULTS = [
  {
    key: "pending",
    meaning: "Pods that have no node.",
    list: run =>
      pagedTable(
        ["Reason", "Pods"],
        largestFirst(groupBy(run.pending, run.reason)),
        ([reason, held]) => [[reason, note(plural(held.length, "pod"))], podList(held)],
        5,
      ),
  },
  {key: "misplaced", meaning: "Pods on a node without their role.", list: run => breaches(run, run.misplaced)},
  {key: "intruders", meaning: "Pods on a dedicated node that would refuse them.", list: run => breaches(run, run.intruders)},
  {
    key: "uneven",
    meaning: "Workloads with a replica that would be better spread on another node.",
    list: run =>
      pagedTable(["Workload", "Replicas per node", "Replicas per zone"], run.uneven, w => [
        workloadLink(w.key),
        firstOf(w.perNode.map(number), 12, " / ") || "–",
        w.zones || "–",
      ]),
  },
  {
    key: "unenforced",
    meaning: "Pods whose role a live cluster ignores until they name role-scheduler or are rendered.",
    list: run =>
      pagedTable(["Workload", "Role", "Pods"], largestFirst(groupBy(run.unenforced, workloadOf)), ([key, replicas]) => [
        workloadLink(key),
        pods.role[replicas[0]],
        number(replicas.length),
      ]),
  },
  {
    key: "offShare",
    word: "off-share",
    meaning: "Workloads with a share that does not hold, whether or not there is a node for it.",
    list: run => pagedTable(["Workload", "Shares"], run.offShare, w => [shareOwner(w), shareLines(w)]),
    arises: run => run.workloads.some(w => w.shares.length > 0),
  },
  {
    key: "refused",
    meaning: "Pods that a quota would not let be created.",
    list: run => pagedTable(["Workload", "Pods", "Why"], [...new Set(run.refused)], w => [w.key, number(w.refused ?? 0), text(w.refusal)]),
    arises: run => run.workloads.some(w => Boolean(w.refused)),
  },
  {
    key: "preempted",
    meaning: "Pods that were evicted to make room for one of higher priority.",
    list: run => preemptionList(run),
    arises: run => run.preemptions.length > 0,
  },
  {
    key: "blocked",
    meaning: "Pods that the drain can never evict, so it never ends.",
    list: run => pagedTable(["Pod", "Node", "Why"], run.blocked, pod => [podLink(pod), nodeLink(run.node[pod]), run.reason(pod)]),
    arises: run => allPods.some(pod => run.has(pod, BLOCKED)),
  },
  {
    key: "unchecked",
    meaning: "Pods on nodes whose labels the input does not give. They may be misplaced.",
    list: run =>
      pagedTable(
        ["Node", "Pods"],
        largestFirst(groupBy(run.unchecked, pod => run.node[pod])),
        ([node, held]) => [nodeLink(node), podList(held)],
        5,
      ),
    arises: run => allPods.some(pod => run.has(pod, UNCHECKED)),
  },
];

/** @type {(title: string, meaning: string, list: Content) => Content} */
const faultList = (title, meaning, list) => [make("h4", {class: "bad"}, title), note(meaning), list];

/** @param {Run} run */
function budgetList(run) {
  const list = pagedTable(["Budget", "Evictions", "Effect"], run.budgets, budget => [
    budget.key,
    budget.overlaps ? "none, of a pod that another budget guards too" : `${budget.allowed} allowed, ${budget.evicted} needed`,
    budget.forGood ? "blocks the drain for good" : "the drain waits for replacements",
  ]);
  return faultList(
    plural(run.budgets.length, "blocking budget"),
    "Disruption budgets that hold the drain up. Kubernetes never evicts a pod that two of them guard.",
    list,
  );
}

/** @param {Run} run */
function faultsOf(run) {
  /** @type {Content[]} */
  const lists = FAULTS.filter(({key}) => run[key].length > 0).map(fault =>
    make(
      "div",
      {id: faultID(run, fault.key), class: "fault"},
      faultList(`${number(run[fault.key].length)} ${wordFor(fault)}`, fault.meaning, fault.list(run)),
    ),
  );
  if (run.budgets.length > 0) lists.push(budgetList(run));
  if (lists.length > 0) return lists;
  return noPodsMatch(run) ?? allClear(view.filtered ? "Nothing is wrong with the pods that match." : "Nothing is wrong.");
}

function drawFaults() {
  fill(
    byID("faults-body"),
    view.compared.map(run => runColumn(run, faultsOf(run))),
  );
}
