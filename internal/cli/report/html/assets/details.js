// The dialog that tells all about one pod or one node.

const podLink = pod => link(() => showPod(pod), podName(pod));
const nodeLink = name => nodeByName.has(name) ? link(() => showNode(nodeByName.get(name)), name) : name;

function rolesOf(nodeName) {
  const {roles} = nodeByName.get(nodeName);
  return roles.length === 0 ? "no role" : `${roles.length === 1 ? "role" : "roles"} ${firstOf(roles, 5, ", ")}`;
}

function remarks(run, pod) {
  return [
    !run.node[pod] && run.reason(pod),
    run.has(pod, MISPLACED) && `misplaced: the node has ${rolesOf(run.node[pod])}`,
    run.has(pod, INTRUDER) && `intruder: the node is dedicated, and has ${rolesOf(run.node[pod])}`,
    run.has(pod, MOVED) && `${MOVE_WORDS.from} ${pods.from[pod]}`,
    run.has(pod, UNENFORCED) && "unenforced: a live cluster ignores its role",
  ].filter(Boolean);
}

const remarkLines = (run, pod) => remarks(run, pod).map(remark => make("div", {}, remark));

function showDetails(title, ...body) {
  fill(byID("details-title"), title);
  fill(byID("details-body"), body);
  if (!byID("details").open) byID("details").showModal();
  byID("close").focus();
}

function showPod(pod) {
  showDetails(podName(pod),
    make("p", {}, "Workload: ", workloadLink(workloadOf(pod))),
    make("p", {}, `Role: ${pods.role[pod]}`),
    table(["Run", "Node", "Remarks"], runs.map(run => row(run.has(pod, ALIVE)
      ? [run.name, nodeLink(run.node[pod] || "(pending)"), remarkLines(run, pod)]
      : [run.name, "(not in this run)", ""]))));
}

function showNode(node) {
  const facts = {Pool: node.pool, Zone: node.zone, Roles: node.roles.join(", "), Taints: node.taints.join(", ")};
  showDetails(node.name,
    Object.entries(facts).map(([label, value]) => make("p", {}, `${label}: ${value || "none"}`)),
    view.compared.map(run => [
      make("h4", {}, `${run.name}: ${plural(podsOn(run, node).length, "pod")}`),
      podsOn(run, node).length > 0 && pagedTable(["Pod", "Role", "Remarks"], faultsFirst(run, podsOn(run, node)),
        pod => [podLink(pod), pods.role[pod], remarkLines(run, pod)]),
    ]));
}
