// How full each node is, in rows that sort.

/** @typedef {{key: "cpu" | "memory" | "pods", heading: string, amount: (n: number) => string, unit: string}} Resource */
/** @typedef {ClusterNode & Load} NodeLoad */

/** @type {Resource[]} */
const RESOURCES = [
  {key: "cpu", heading: "CPU", amount: millis => number(millis / 1000), unit: ""},
  {key: "memory", heading: "Memory", amount: bytes => number(Math.round((100 * bytes) / 2 ** 30) / 100), unit: " GiB"},
  {key: "pods", heading: "Pods", amount: number, unit: ""},
];
const NEARLY_FULL = 0.9;

/** @type {(resource: Resource, load: Load) => boolean} A kubectl table gives no requests. */
const isPartlyKnown = (resource, load) => resource.key !== "pods" && Boolean(load.unknownRequests);

/** @type {(resource: Resource, load: Load) => number | undefined} */
function fullness(resource, load) {
  const {requested, allocatable} = load[resource.key];
  const isUnknown = requested === 0 && isPartlyKnown(resource, load);
  return allocatable && !isUnknown ? requested / allocatable : undefined;
}

/** @type {(resource: Resource, load: Load) => string} */
function usageText(resource, load) {
  const {requested, allocatable} = load[resource.key];
  let amount = resource.amount(requested);
  if (isPartlyKnown(resource, load)) amount = requested > 0 ? `at least ${amount}` : "?";
  return `${amount} of ${allocatable === undefined ? "?" : resource.amount(allocatable)}${resource.unit}`;
}

/** @type {(resource: Resource, load: Load) => Content} */
function usageCell(resource, load) {
  const part = fullness(resource, load);
  if (part === undefined) return aside(usageText(resource, load));
  const percent = `${Math.round(100 * part)}%`;
  const used = bar([{count: Math.min(part, 1) * 100, style: part >= NEARLY_FULL ? "colour-6" : "crowd-2", title: percent}], 100);
  return [make("div", {class: "track"}, used), make("b", part > 1 ? {class: "bad"} : {}, percent), " ", aside(usageText(resource, load))];
}

// The sort field names a column, after a minus sign if it is turned round. Left empty, each node's fullest resource counts.
function loadOrder() {
  const sort = field("sort").value;
  return {column: sort.replace(/^-/, ""), reversed: sort.startsWith("-")};
}

/** @param {NodeLoad[]} loads */
function sortLoads(loads) {
  const {column, reversed} = loadOrder();
  const named = RESOURCES.filter(resource => resource.key === column);
  const counted = named.length > 0 ? named : RESOURCES;
  const keyed = loads.map(load => ({
    load,
    part: Math.max(...counted.map(resource => fullness(resource, load) ?? -1)),
    requested: load[named[0]?.key ?? "pods"].requested,
  }));
  keyed.sort((a, b) => (column === "node" ? 0 : b.part - a.part || b.requested - a.requested) || byText(a.load.name, b.load.name));
  return (reversed ? keyed.reverse() : keyed).map(({load}) => load);
}

/** @type {(run: Run, page: NodeLoad[]) => HTMLElement} */
function loadTable(run, page) {
  const {column, reversed} = loadOrder();
  const columns = [{key: "node", heading: "Node"}, ...RESOURCES];
  const headings = columns.map(({key, heading}) => {
    const id = `sort-${view.compared.indexOf(run)}-${key}`;
    const click = () => {
      show({sort: key === column && !reversed ? `-${key}` : key});
      byID(id).focus();
    };
    return make("button", {type: "button", class: "link", id, click}, heading);
  });
  const drawn = table(
    headings,
    page.map(load => row([[nodeLink(load.name), whatIfsOn(load).map(whatIfTag)], ...RESOURCES.map(resource => usageCell(resource, load))])),
  );
  // Names start at A, and amounts at the most.
  const direction = (column === "node") === reversed ? "descending" : "ascending";
  drawn.rows[0].cells[columns.findIndex(({key}) => key === column)]?.setAttribute("aria-sort", direction);
  return drawn;
}

function drawLoad() {
  const columns = view.compared.map(run => {
    const loads = sortLoads(nodes.flatMap(node => run.loads.get(node.name) ?? []));
    return runColumn(run, loads.length === 0 ? note("No nodes to show.") : paged(loads, 10, page => loadTable(run, page)));
  });
  fill(byID("load-body"), columns);
}
