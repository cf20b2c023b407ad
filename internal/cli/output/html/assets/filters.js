// The toolbar: which pods and which runs are shown.

const MAX_SUGGESTIONS = 100;

/** @param {string} id */
const typedIn = id => field(id).value.trim();

/**
 * matching takes a whole name as that name alone, and any other text as a part of names.
 * @template Item
 * @param {Item[]} items
 * @param {string} typed
 * @param {(item: Item) => string[]} namesOf
 */
function matching(items, typed, namesOf) {
  if (!typed) return items;
  const named = items.filter(item => namesOf(item).includes(typed));
  const part = typed.toLowerCase();
  return named.length > 0 ? named : items.filter(item => namesOf(item).some(name => name.toLowerCase().includes(part)));
}

/** @type {Record<string, (pod: Pod, typed: string) => string[]>} The names by which each filter knows a pod. It suggests the first. */
const POD_FILTERS = {
  namespace: pod => [pods.namespace[pod]],
  role: pod => [pods.role[pod]],
  workload: (pod, typed) => (typed.includes("/") ? [workloadOf(pod), podName(pod)] : [pods.workload[pod], pods.name[pod]]),
};

// applyFilters also suggests, for each filter, only what the ones before it leave.
function applyFilters() {
  let chosen = allPods;
  for (const [id, namesOf] of Object.entries(POD_FILTERS)) {
    const typed = typedIn(id);
    // All pods are searched, so that a whole name never turns into a part of names as another filter changes.
    const matches = typed && new Set(matching(allPods, typed, pod => namesOf(pod, typed)));
    if (matches) chosen = chosen.filter(pod => matches.has(pod));
    const suggestions = [...new Set(chosen.map(pod => namesOf(pod, typed)[0]))].sort().slice(0, MAX_SUGGESTIONS);
    fill(
      byID(`${id}s`),
      suggestions.map(value => make("option", {value})),
    );
  }
  view.pods = chosen;
  view.filtered = Object.keys(POD_FILTERS).some(typedIn);
  const choice = view.filtered ? {pods: new Set(chosen), workloads: new Set(chosen.map(workloadOf))} : undefined;
  view.runs = runs.map(run => narrow(run, choice));
}

function applyComparison() {
  const names = new Set([field("left").value, field("right").value]);
  view.compared = [...names].flatMap(name => view.runs.filter(run => run.name === name));
}

// elsewhereHint offers the other namespaces that have the workload or pod which the filters ask for.
function elsewhereHint() {
  const typed = typedIn("workload");
  if (view.pods.length > 0 || !typed || !typedIn("namespace")) return null;
  const found = matching(allPods, typed, pod => POD_FILTERS.workload(pod, typed));
  const namespaces = [...new Set(found.map(pod => pods.namespace[pod]))].filter(name => name !== typedIn("namespace"));
  const links = namespaces.slice(0, 5).map(namespace => [" ", link(() => show({namespace}), namespace)]);
  return links.length > 0 && make("span", {class: "hint"}, `; ${typed} is in another namespace:`, links);
}

// foundNodes returns the nodes that the Find field leaves.
const foundNodes = () =>
  matching(nodes, typedIn("node"), node => [
    node.name,
    node.pool,
    node.zone,
    node.group,
    node.capacityType,
    ...whatIfsOn(node).map(w => w.words),
  ]);

/**
 * show sets fields as the user could have, and goes to a section.
 * @param {Record<string, string>} values
 * @param {string} [section]
 */
function show(values, section) {
  for (const [id, value] of Object.entries(values)) field(id).value = value;
  field("at").value = section ?? "";
  writeAddress();
  closeDetails();
  drawAll();
  if (section) goTo(section);
}

/** @param {string} key the workload's namespace and name */
const workloadLink = key => link(() => show({namespace: "", role: "", workload: key}, "nodes"), key);

function setUpToolbar() {
  for (const side of ["left", "right"]) {
    fill(
      byID(side),
      runs.map(run => make("option", {}, run.name)),
    ).addEventListener("change", () => {
      writeAddress();
      drawComparison();
    });
  }
  byID("compare").hidden = runs.length === 1;
  for (const id of Object.keys(POD_FILTERS)) onTyping(id, drawAll);
  onTyping("node", drawComparison);
  byID("clear").addEventListener("click", () => show({namespace: "", role: "", workload: "", node: ""}));
}

/**
 * onTyping waits for a pause, as a large cluster takes longer to draw than a key to press.
 * @param {string} id
 * @param {() => void} draw
 */
function onTyping(id, draw) {
  const input = byID(id);
  let timer = 0;
  input.addEventListener("input", () => {
    clearTimeout(timer);
    input.setAttribute("aria-busy", "true");
    timer = setTimeout(() => {
      field("at").value = "";
      writeAddress(id);
      draw();
      input.removeAttribute("aria-busy");
    }, 150);
  });
}
