// Nodes by pool and zone, with the pods of the compared runs.

const NODES_PER_PAGE = 25;
const PODS_PER_NODE = 100;
// Up to this many pods, there is room to name each.
const MAX_NAMED_PODS = 150;

/** @param {string} style */
const swatch = style => make("span", {class: `swatch ${style}`});

/** @type {(style: string, label: string) => HTMLElement} */
const legendEntry = (style, label) => make("span", {}, swatch(style), label);

function drawLegend() {
  const present = new Set(view.pods.map(pod => pods.role[pod]));
  const roles = [...roleStyles.keys()].filter(role => present.has(role)).sort(byText);
  const entries = [
    roles.map(role => link(() => show({role}, "nodes"), swatch(roleStyle(role)), make("span", {class: "clip", title: role}, role))),
    present.size > roles.length && legendEntry("other-role", plural(present.size - roles.length, "other role")),
    legendEntry("misplaced no-role", "misplaced"),
    legendEntry("intruder no-role", "intruder"),
    view.runs.some(run => run.blocked.length > 0) && legendEntry("blocked no-role", "blocks the drain"),
    legendEntry("moved no-role", MOVE_WORDS.legend),
    view.runs.some(run => run.preempted.length > 0) && make("span", {class: "chip leaves"}, "preempted"),
  ];
  fill(byID("legend"), make("div", {class: "legend"}, entries));
}

function chosenNodes() {
  // An empty node of a small cluster shows where the pods could have gone.
  if (!view.filtered || nodes.length <= NODES_PER_PAGE) return foundNodes();
  return foundNodes().filter(node => view.compared.some(run => run.onNode.has(node.name) || run.preemptedOn.has(node.name)));
}

function drawNodes() {
  const chosen = chosenNodes();
  const groups = groupBy(chosen, node => node.group);
  const faulty = new Set(
    chosen.filter(node => view.compared.some(run => run.preemptedOn.has(node.name) || podsOn(run, node).some(pod => isAtFault(run, pod)))),
  );
  const fitsOnePage = chosen.length <= NODES_PER_PAGE;
  let ordered = [...new Set([...faulty, ...chosen.filter(node => whatIfsOn(node).length > 0), ...chosen])];
  if (fitsOnePage) ordered = [...groupBy(ordered, node => node.group).values()].flat();

  const headings = [
    ["Node ", faulty.size > 0 && aside(`${number(faulty.size)} with faults, listed first`)],
    ...view.compared.map(run => run.name),
  ];
  /** @param {ClusterNode[]} page */
  const rowsOf = page =>
    [...groupBy(page, node => node.group)].flatMap(([group, members]) => [
      groupRow(group, groups.get(group) ?? []),
      ...members.map(node => nodeRow(node, faulty.has(node))),
    ]);
  fill(byID("pools"), !fitsOnePage && groups.size > 1 && poolOverview(groups));
  fill(
    byID("nodes-body"),
    chosen.length === 0 ? note("No nodes to show.") : paged(ordered, NODES_PER_PAGE, page => table(headings, rowsOf(page))),
  );
}

/** @param {ClusterNode[]} members */
const groupSize = members => [" ", aside(plural(members.length, "node"))];

/** @type {(group: string, members: ClusterNode[]) => HTMLTableRowElement} */
const groupRow = (group, members) =>
  make("tr", {class: "group"}, make("th", {colspan: view.compared.length + 1}, group, groupSize(members)));

/** @type {(node: ClusterNode, isFaulty: boolean) => HTMLTableRowElement} */
function nodeRow(node, isFaulty) {
  const cells = view.compared.map(run =>
    lacksNode(run, node) && !run.onNode.has(node.name) ? aside("not in this run") : podMarks(run, node),
  );
  return row(
    [
      [nodeLink(node.name), node.capacityType && make("span", {class: "capacity-type"}, node.capacityType), whatIfsOn(node).map(whatIfTag)],
      ...cells,
    ],
    {class: isFaulty ? "node faulty" : "node"},
  );
}

/**
 * podMarks are for the mouse. The keyboard reaches the same details through the node's name.
 * @type {(run: Run, node: ClusterNode) => HTMLElement}
 */
function podMarks(run, node) {
  const all = faultsFirst(run, podsOn(run, node));
  const drawn = paper.printing ? all : all.slice(0, PODS_PER_NODE);
  /** @param {Event} event */
  const click = event => {
    const mark = event.target instanceof Element && event.target.closest("[data-pod], [data-preempted]");
    if (mark instanceof HTMLElement) showPod(Number(mark.dataset.pod ?? mark.dataset.preempted));
  };
  return make(
    "div",
    {class: "pods", role: "group", "aria-label": plural(all.length, "pod"), click},
    drawn.map(pod => podMark(run, pod)),
    all.length > drawn.length && link(() => showNode(node), `+${number(all.length - drawn.length)}`),
    run.preemptedOn.get(node.name)?.map(preemptedMark),
    run.evictedFrom
      .get(node.name)
      ?.slice(0, PODS_PER_NODE)
      .map(pod =>
        make("span", {class: "chip bad evicted", "data-pod": pod, title: podName(pod)}, `${pods.workload[pod]}: ${MOVE_WORDS.stranded}`),
      ),
  );
}

const SHAPES = Object.entries({moved: MOVED, misplaced: MISPLACED, intruder: INTRUDER, blocked: BLOCKED});

/** @type {(run: Run, pod: Pod) => HTMLElement} */
function podMark(run, pod) {
  const style = [roleStyle(pods.role[pod]), ...SHAPES.filter(([, bit]) => run.has(pod, bit)).map(([shape]) => shape)].join(" ");
  const details = {"data-pod": pod, title: [podName(pod), `role: ${pods.role[pod]}`, ...remarks(run, pod)].join("\n")};
  if (view.pods.length > MAX_NAMED_PODS) return make("span", {class: `swatch ${style}`, ...details});
  return make(
    "span",
    {class: isAtFault(run, pod) ? "chip bad" : "chip", ...details},
    swatch(style),
    make("span", {class: "clip"}, pods.workload[pod] || pods.name[pod]),
  );
}

/**
 * poolOverview sums up each pool and zone, where the nodes are too many for one page.
 * @param {Map<string, ClusterNode[]>} groups
 */
function poolOverview(groups) {
  const pools = [...groups]
    .map(([group, members]) => {
      const held = view.compared.map(run => members.flatMap(node => podsOn(run, node)));
      const faults = view.compared.map((run, i) => held[i].filter(pod => isAtFault(run, pod)).length);
      return {group, members, held, faults};
    })
    .sort((a, b) => sum(b.faults) - sum(a.faults));
  const most = pools.flatMap(pool => pool.held).reduce((n, held) => Math.max(n, held.length), 1);
  /** @param {(typeof pools)[number]} pool */
  const cellsOf = pool => [
    [link(() => show({node: pool.group}, "nodes"), pool.group), groupSize(pool.members)],
    ...pool.held.map((held, i) => poolPods(held, pool.faults[i], most)),
  ];
  return pagedTable(["Pool and zone", ...view.compared.map(run => run.name)], pools, cellsOf, 12);
}

/** @type {(held: Pod[], faults: number, most: number) => HTMLElement} */
function poolPods(held, faults, most) {
  const parts = [...groupBy(held, pod => (roleStyles.has(pods.role[pod]) ? pods.role[pod] : "other roles"))]
    .map(([role, some]) => ({count: some.length, style: roleStyle(role), title: `${role}: ${plural(some.length, "pod")}`}))
    .sort((a, b) => byText(a.title, b.title));
  const count = aside(plural(held.length, "pod"), faults > 0 && make("span", {class: "bad"}, `, ${number(faults)} at fault`));
  return make("div", {class: "pool-pods"}, make("div", {}, bar(parts, most)), count);
}
