// The dialog that tells all about one pod or one node.

const dialog = () => /** @type {HTMLDialogElement} */ (byID("details"));
const closeDetails = () => dialog().close();

/** @param {Pod} pod */
const podLink = pod => link(() => showPod(pod), podName(pod));

/** @param {string} name */
function nodeLink(name) {
  const node = nodeByName.get(name);
  return node ? link(() => showNode(node), name) : name;
}

/** @type {(run: WholeRun, pod: Pod) => string} The roles that the pod's node has in that run. */
function rolesOfNode(run, pod) {
  const roles = nodeIn(run, run.node[pod])?.roles ?? [];
  return roles.length === 0 ? "no role" : `${roles.length === 1 ? "role" : "roles"} ${firstOf(roles, 5, ", ")}`;
}

/** @type {(run: WholeRun, pod: Pod) => string[]} */
function remarks(run, pod) {
  return [
    run.has(pod, EVICTED) && `${MOVE_WORDS.stranded}; it was on ${pods.from[pod]}`,
    !run.node[pod] && run.reason(pod),
    run.has(pod, MISPLACED) && `misplaced: the node has ${rolesOfNode(run, pod)}`,
    run.has(pod, INTRUDER) && `intruder: the node is dedicated, and has ${rolesOfNode(run, pod)}`,
    run.has(pod, BLOCKED) && `blocks the drain: ${run.reason(pod)}`,
    run.has(pod, MOVED) && `${MOVE_WORDS.from} ${pods.from[pod]}`,
    run.has(pod, UNENFORCED) && "unenforced: a live cluster ignores its role",
    run.has(pod, UNCHECKED) && "unchecked: the input does not give its node's labels",
  ].filter(remark => remark !== false);
}

/** @param {string[]} all */
const lines = all => all.map(line => make("div", {}, line));

/** @type {(title: string, ...body: Content[]) => void} */
function showDetails(title, ...body) {
  fill(byID("details-title"), title);
  fill(byID("details-body"), body);
  if (!dialog().open) dialog().showModal();
  byID("close").focus();
}

/** @param {Pod} pod */
function showPod(pod) {
  const rows = runs.map(run => {
    const preemptions = lines(run.preemptions.filter(p => p.pod === pod || p.by === podName(pod)).map(preemptionText));
    if (!run.has(pod, ALIVE)) return row([run.name, "(not in this run)", preemptions]);
    return row([run.name, nodeLink(run.node[pod] || "(pending)"), [lines(remarks(run, pod)), preemptions]]);
  });
  showDetails(
    podName(pod),
    make("p", {}, "Workload: ", workloadLink(workloadOf(pod))),
    make("p", {}, `Role: ${pods.role[pod]}`),
    table(["Run", "Node", "Remarks"], rows),
  );
}

/** @param {ClusterNode} node */
function showNode(node) {
  showDetails(
    node.name,
    whatIfsOn(node).map(whatIfTag),
    view.filtered &&
      make("p", {class: "filtered"}, "The filters are on, so only the pods that match them are listed. The load counts every pod."),
    view.compared.map(run => (lacksNode(run, node) ? make("h4", {}, `${run.name}: not in this run`) : nodeInRun(run, node))),
  );
}

/** @type {(run: Run, node: ClusterNode) => Content} */
function nodeInRun(run, node) {
  const {pool, zone, roles, taints} = nodeIn(run, node.name) ?? node;
  const facts = {Pool: pool, Zone: zone, Roles: roles.join(", "), Taints: taints.join(", ")};
  const load = run.loads.get(node.name);
  const held = faultsFirst(run, podsOn(run, node));
  return make(
    "div",
    {class: "in-run"},
    make("h4", {}, `${run.name}: ${plural(held.length, view.filtered ? "matching pod" : "pod")}`),
    Object.entries(facts).map(([label, value]) => make("p", {}, `${label}: ${value || "none"}`)),
    load && make("p", {}, RESOURCES.map(resource => `${resource.heading}: ${usageText(resource, load)}`).join(" · ")),
    held.length > 0 && pagedTable(["Pod", "Role", "Remarks"], held, pod => [podLink(pod), pods.role[pod], lines(remarks(run, pod))]),
  );
}
