// The toolbar: which pods and which runs are shown.

const FILTERS = ["namespace", "role", "workload"];
const MAX_SUGGESTIONS = 100;

// matcher takes a whole name as that name alone, and any other text as a part of names.
function matcher(names, typed) {
  if (names.includes(typed)) return name => name === typed;
  const part = typed.toLowerCase();
  return name => name.toLowerCase().includes(part);
}

// applyFilters also suggests, for each filter, only what the ones before it leave.
function applyFilters() {
  let chosen = allPods;
  for (const filter of FILTERS) {
    const column = pods[filter], input = byID(filter);
    const matches = matcher(column, input.value.trim());
    const names = [...new Set(chosen.map(pod => column[pod]))].filter(matches);
    const wanted = new Set(names);
    fill(input.list, names.sort().slice(0, MAX_SUGGESTIONS).map(value => make("option", {value})));
    chosen = chosen.filter(pod => wanted.has(column[pod]));
  }
  view.pods = chosen;
  view.filtered = FILTERS.some(filter => byID(filter).value.trim());
  const among = keyOf => {
    const keys = view.filtered && new Set(chosen.map(keyOf));
    return key => !keys || keys.has(key);
  };
  const choice = {pods: chosen, hasWorkload: among(workloadOf), hasNamespace: among(pod => pods.namespace[pod])};
  view.runs = runs.map(run => narrow(run, choice));
}

function applyComparison() {
  view.compared = [...new Set(["left", "right"].map(side => view.runs[byID(side).selectedIndex]))];
}

function setInputs(values) {
  for (const [id, value] of Object.entries(values)) byID(id).value = value;
  drawAll();
}

function workloadLink(key) {
  return link(() => {
    const pod = allPods.find(pod => workloadOf(pod) === key);
    byID("details").close();
    setInputs({namespace: pods.namespace[pod], workload: pods.workload[pod]});
    goTo("nodes");
  }, key);
}

// goTo takes the keyboard along, as the control that was used may have been drawn anew.
function goTo(id) {
  const section = byID(id);
  section.tabIndex = -1;
  section.focus({preventScroll: true});
  section.scrollIntoView();
}

function setUpToolbar() {
  for (const side of ["left", "right"]) {
    fill(byID(side), runs.map(run => make("option", {}, run.name))).addEventListener("change", drawComparison);
  }
  byID("right").selectedIndex = runs.length - 1;
  byID("compare").hidden = runs.length === 1;
  for (const filter of FILTERS) onTyping(byID(filter), drawAll);
  onTyping(byID("node"), drawNodes);
  byID("clear").addEventListener("click", () => setInputs({namespace: "", role: "", workload: "", node: ""}));
}

// onTyping waits for a pause, as a large cluster takes longer to draw than a key to press.
function onTyping(input, draw) {
  let timer;
  input.addEventListener("input", () => {
    clearTimeout(timer);
    input.setAttribute("aria-busy", true);
    timer = setTimeout(() => {
      draw();
      input.removeAttribute("aria-busy");
    }, 150);
  });
}
