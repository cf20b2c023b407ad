// Nodes by pool and zone, with the pods of the compared runs.

const NODES_PER_PAGE = 25, PODS_PER_NODE = 100;
// Up to this many pods, there is room to name each.
const MAX_NAMED_PODS = 150;

const swatch = style => make("span", {class: `swatch ${style}`});
const clipped = label => make("span", {class: "clip", title: label}, label);
const legendEntry = (style, label) => make("span", {}, swatch(style), label);

function drawLegend() {
  const present = new Set(view.pods.map(pod => pods.role[pod]));
  const roles = [...roleStyles.keys()].filter(role => present.has(role)).sort(byText);
  const choose = role => () => {
    setInputs({role});
    goTo("nodes");
  };
  fill(byID("legend"), make("div", {class: "legend"},
    roles.map(role => link(choose(role), swatch(roleStyle(role)), clipped(role))),
    present.size > roles.length && legendEntry("other-role", plural(present.size - roles.length, "other role")),
    legendEntry("misplaced no-role", "misplaced"), legendEntry("intruder no-role", "intruder"), legendEntry("moved no-role", MOVE_WORDS.legend)));
}

function chosenNodes() {
  const namesOf = node => [node.name, node.pool, node.zone, node.group];
  const matches = matcher(nodes.flatMap(namesOf), byID("node").value.trim());
  const hasPods = node => view.compared.some(run => podsOn(run, node).length > 0);
  // An empty node of a small cluster shows where the pods could have gone.
  const keepsEmpty = !view.filtered || nodes.length <= NODES_PER_PAGE;
  return nodes.filter(node => namesOf(node).some(matches) && (keepsEmpty || hasPods(node)));
}

function drawNodes() {
  const chosen = chosenNodes(), groups = groupBy(chosen, node => node.group);
  const faulty = new Set(chosen.filter(node => view.compared.some(run => podsOn(run, node).some(pod => isAtFault(run, pod)))));
  const fitsOnePage = chosen.length <= NODES_PER_PAGE;
  let ordered = [...faulty, ...chosen.filter(node => !faulty.has(node))];
  if (fitsOnePage) ordered = [...groupBy(ordered, node => node.group).values()].flat();
  fill(byID("pools"), !fitsOnePage && groups.size > 1 && poolOverview(groups));
  fill(byID("nodes-body"), chosen.length === 0 ? note("No nodes to show.") : paged(ordered, NODES_PER_PAGE, page => table(
    [["Node ", faulty.size > 0 && aside(`${number(faulty.size)} with faults, listed first`)], ...view.compared.map(run => run.name)],
    [...groupBy(page, node => node.group)].map(([group, members]) => [
      groupRow(group, groups.get(group)),
      members.map(node => nodeRow(node, faulty.has(node))),
    ]))));
}

const groupSize = members => [" ", aside(plural(members.length, "node"))];

function groupRow(group, members) {
  return make("tr", {class: "group"}, make("th", {colspan: view.compared.length + 1}, group, groupSize(members)));
}

function nodeRow(node, isFaulty) {
  const cells = view.compared.map(run => podMarks(run, node));
  return row([nodeLink(node.name), ...cells], {class: isFaulty ? "node faulty" : "node"});
}

// podMarks are for the mouse. The keyboard reaches the same details through the node's name.
function podMarks(run, node) {
  const all = faultsFirst(run, podsOn(run, node));
  const click = event => {
    const mark = event.target.closest("[data-pod]");
    if (mark) showPod(Number(mark.dataset.pod));
  };
  return make("div", {class: "pods", role: "group", "aria-label": plural(all.length, "pod"), click},
    all.slice(0, PODS_PER_NODE).map(pod => podMark(run, pod)),
    all.length > PODS_PER_NODE && link(() => showNode(node), `+${number(all.length - PODS_PER_NODE)}`));
}

function podMark(run, pod) {
  const shapes = [[MOVED, "moved"], [MISPLACED, "misplaced"], [INTRUDER, "intruder"]].filter(([bit]) => run.has(pod, bit));
  const style = [roleStyle(pods.role[pod]), ...shapes.map(([, shape]) => shape)].join(" ");
  const details = {"data-pod": pod, title: [podName(pod), `role: ${pods.role[pod]}`, ...remarks(run, pod)].join("\n")};
  if (view.pods.length > MAX_NAMED_PODS) return make("span", {class: `swatch ${style}`, ...details});
  return make("span", {class: isAtFault(run, pod) ? "chip bad" : "chip", ...details},
    swatch(style), make("span", {class: "clip"}, pods.workload[pod] || pods.name[pod]));
}

// poolOverview sums up each pool and zone, where the nodes are too many for one page.
function poolOverview(groups) {
  const pools = [...groups].map(([group, members]) => {
    const held = view.compared.map(run => members.flatMap(node => podsOn(run, node)));
    const faults = view.compared.map((run, i) => held[i].filter(pod => isAtFault(run, pod)).length);
    return {group, members, held, faults};
  }).sort((a, b) => sum(b.faults) - sum(a.faults));
  const most = pools.flatMap(pool => pool.held).reduce((n, held) => Math.max(n, held.length), 1);
  const choose = group => () => {
    setInputs({node: group});
    goTo("nodes");
  };
  return pagedTable(["Pool and zone", ...view.compared.map(run => run.name)], pools, pool => [
    [link(choose(pool.group), pool.group), groupSize(pool.members)],
    ...pool.held.map((held, i) => poolLoad(held, pool.faults[i], most)),
  ], 12);
}

function poolLoad(held, faults, most) {
  const parts = [...groupBy(held, pod => roleStyles.has(pods.role[pod]) ? pods.role[pod] : "other roles")]
    .map(([role, some]) => ({count: some.length, style: roleStyle(role), title: `${role}: ${plural(some.length, "pod")}`}))
    .sort((a, b) => byText(a.title, b.title));
  return make("div", {class: "load"}, make("div", {}, bar(parts, most)),
    aside(plural(held.length, "pod"), faults > 0 && make("span", {class: "bad"}, `, ${number(faults)} at fault`)));
}
