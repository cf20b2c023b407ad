// The runs side by side, and what was simulated.

const RUN_MEANINGS = new Map([
  ["recorded", "the input as it is"],
  ["stock", "default profile, pods as written"],
  ["stock-rendered", "default profile, roles written into the pods"],
  ["role-scheduler", "role-aware profile, pods as written"],
]);
const countedFaults = FAULTS.filter(fault => !fault.arises || runs.some(fault.arises));

// filterCount counts by run, as a rollout or a scale gives each run pods of its own.
function filterCount() {
  if (view.pods.length === 0) return "no pods match the filters";
  const counts = new Set(view.compared.map(run => run.alive.length));
  if (counts.size === 1) return `the filters leave ${plural(view.compared[0].alive.length, "pod")}`;
  return `the filters leave ${view.compared.map(run => `${plural(run.alive.length, "pod")} in ${run.name}`).join(" and ")}`;
}

function drawInput() {
  const skipped = [data.skipped && plural(data.skipped, "object"), data.skippedFiles && plural(data.skippedFiles, "file")].filter(Boolean);
  fill(
    byID("input"),
    `${plural(nodes.length, "node")}, ${plural(data.podCount, "pod")}`,
    skipped.length > 0 && ` (skipped ${skipped.join(" and ")})`,
    view.filtered && make("b", {}, ` · ${filterCount()}`, elsewhereHint()),
  );
}

/** @param {(typeof whatIfs)[number]} whatIf */
const whatIfTag = whatIf => make("span", {class: "what-if", title: whatIf.words}, whatIf.words.split(" ")[0]);

function drawWhatIfs() {
  const entries = whatIfs.map(whatIf => {
    const stuck = runs.filter(run => whatIf.drain && allPods.some(pod => run.has(pod, BLOCKED) && whatIf.nodes.has(run.node[pod])));
    return make(
      "li",
      {},
      make("code", {class: "what-if"}, whatIf.words),
      whatIf.nodes.size > 0 && [" ", link(() => show({node: whatIf.words}, "nodes"), plural(whatIf.nodes.size, "node"))],
      stuck.length > 0 && make("span", {class: "bad"}, ` This drain never ends in ${stuck.map(run => run.name).join(", ")}.`),
    );
  });
  fill(
    byID("what-ifs"),
    make("h2", {}, "What if"),
    make("ul", {}, entries),
    recorded && note("The recorded run shows the input without these changes."),
  );
  byID("what-ifs").hidden = entries.length === 0;
}

function drawSummary() {
  const headings = ["run", "placed", ...countedFaults.map(fault => make("abbr", {title: fault.meaning}, wordFor(fault))), MOVE_WORDS.count];
  const rows = view.runs.map(run =>
    row([
      [make("b", {}, run.name), " ", aside(RUN_MEANINGS.get(run.name))],
      number(run.placed.length),
      ...countedFaults.map(fault => faultCount(run, fault)),
      number(run.moved.length),
    ]),
  );
  fill(byID("summary-body"), table(headings, rows));
}

/** @type {(run: Run, fault: Fault) => Content} */
function faultCount(run, fault) {
  const {key} = fault;
  const count = number(run[key].length);
  if (run[key].length === 0) return count;
  const click = () => show(view.compared.includes(run) ? {} : {left: run.name}, faultID(run, key));
  return make("button", {type: "button", class: "bad", "aria-label": `${run.name}: ${count} ${wordFor(fault)}`, click}, count);
}

function drawWarnings() {
  const warnings = texts(data.warnings);
  const list = paged(warnings, 20, page =>
    make(
      "ul",
      {},
      page.map(warning => make("li", {}, warning)),
    ),
  );
  fill(byID("to-warnings"), plural(warnings.length, "warning")).classList.toggle("bad", warnings.length > 0);
  fill(
    byID("warnings-body"),
    warnings.length === 0 ? note("None.") : [note("These are about the whole input, whatever the filters."), list],
  );
}
