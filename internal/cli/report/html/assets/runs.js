// The runs side by side, and what was simulated.

const FAULTS = new Map([
  ["pending", "Pods that have no node."],
  ["misplaced", "Pods on a node without their role."],
  ["intruders", "Pods on a dedicated node that would refuse them."],
  ["uneven", "Workloads with a replica that would move for the sake of spread."],
  ["unenforced", "Pods whose role a live cluster ignores until they name role-scheduler or are rendered."],
]);
if (hasShares) FAULTS.set("offShare", "Workloads that moving one replica within their role would bring closer to its shares, room aside.");
const RUN_MEANINGS = new Map([
  ["recorded", "the input as it is"],
  ["stock", "default profile, pods as written"],
  ["stock-rendered", "default profile, roles written into the pods"],
  ["role-scheduler", "role-aware profile, pods as written"],
]);

const hasLatency = run => run.latency.p99Ms > 0 || run.latency.podsPerSecond > 0;
const milliseconds = ms => ms.toFixed(ms < 0.1 ? 3 : 2);

function drawInput() {
  const skipped = [data.skipped && plural(data.skipped, "object"), data.skippedFiles && plural(data.skippedFiles, "file")].filter(Boolean);
  fill(byID("input"), `${plural(nodes.length, "node")}, ${plural(data.podCount, "pod")}`,
    skipped.length > 0 && ` (skipped ${skipped.join(" and ")})`,
    view.filtered && make("b", {}, ` · the filters leave ${plural(view.pods.length, "pod")}`));
}

function drawSummary() {
  const headings = ["run", "placed", [...FAULTS].map(([fault, title]) => make("abbr", {title}, fault)), MOVE_WORDS.count].flat();
  fill(byID("summary-body"), table(headings, view.runs.map(run => row([
    [make("b", {}, run.name), " ", aside(RUN_MEANINGS.get(run.name) ?? "")],
    number(run.placed.length),
    ...[...FAULTS.keys()].map(fault => faultCount(run, fault)),
    number(run.moved.length),
  ]))));
}

function faultCount(run, fault) {
  const count = number(run[fault].length);
  if (run[fault].length === 0) return count;
  const click = () => {
    if (!view.compared.includes(run)) byID("left").selectedIndex = view.runs.indexOf(run);
    drawComparison();
    goTo("faults");
  };
  return make("button", {type: "button", class: "bad", "aria-label": `${run.name}: ${count} ${fault}`, click}, count);
}

function drawWarnings() {
  const warnings = texts(data.warnings);
  fill(byID("to-warnings"), plural(warnings.length, "warning")).classList.toggle("bad", warnings.length > 0);
  fill(byID("warnings-body"), warnings.length === 0 ? note("None.") : [
    note("These are about the whole input, whatever the filters."),
    paged(warnings, 20, page => make("ul", {}, page.map(warning => make("li", {}, warning)))),
  ]);
}
