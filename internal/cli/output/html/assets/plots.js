// Plots of spread and latency, for every run.

/** @typedef {{from: number, to: number, top: number, height: number, style: string, title: string, label?: string}} PlotBar */

const PLOT = {left: 100, right: 44, row: 38, axis: 40};
const CROWDING = ["1", "2", "3", "4 or more"];
const MAX_SEGMENTS = 30;
// A wide plot, shrunk to fit a phone, would have text too small to read.
const phone = matchMedia("(max-width: 700px)");

/** @type {(most: number, smallestStep: number) => number[]} Round values from 0 to the first that reaches most. */
function ticksUpTo(most, smallestStep) {
  const rough = Math.max(most / (phone.matches ? 3 : 5), smallestStep);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5].map(factor => factor * power).find(candidate => candidate >= rough) ?? 10 * power;
  return Array.from({length: Math.max(Math.ceil(most / step), 1) + 1}, (_, i) => i * step);
}

/** @type {(attributes: Attributes, words: string) => SVGElement} */
const plotLabel = (attributes, words) => makeSVG("text", {"dominant-baseline": "central", ...attributes}, words);

/**
 * barPlot gives each run a row.
 * @param {{plotted: Run[], bars: (run: Run) => PlotBar[], axisLabel: string, smallestStep: number}} plot
 */
function barPlot({plotted, bars, axisLabel, smallestStep}) {
  const width = phone.matches ? 340 : 600;
  const ticks = ticksUpTo(Math.max(...plotted.flatMap(bars).map(b => b.to)), smallestStep);
  const end = ticks[ticks.length - 1];
  const bottom = plotted.length * PLOT.row;
  /** @param {number} value */
  const x = value => PLOT.left + (value / end) * (width - PLOT.left - PLOT.right);
  /** @type {(b: PlotBar, y: number) => Content} */
  const drawBar = (b, y) => [
    makeSVG(
      "rect",
      {class: b.style, x: x(b.from), width: x(b.to) - x(b.from), y: y + b.top, height: b.height},
      makeSVG("title", {}, b.title),
    ),
    b.label && plotLabel({x: x(b.to) + 5, y: y + b.top + b.height / 2}, b.label),
  ];
  const spoken = plotted
    .map(
      run =>
        `${run.name}: ${bars(run)
          .map(b => b.title)
          .join(", ")}`,
    )
    .join(". ");
  return makeSVG(
    "svg",
    {viewBox: `0 0 ${width} ${bottom + PLOT.axis}`, role: "img", "aria-label": spoken},
    ticks.map(tick => [
      makeSVG("line", {x1: x(tick), x2: x(tick), y1: 0, y2: bottom}),
      plotLabel({class: "tick", x: x(tick), y: bottom + 10, "text-anchor": "middle"}, number(tick)),
    ]),
    plotLabel({class: "axis", x: x(end / 2), y: bottom + 30, "text-anchor": "middle"}, axisLabel),
    plotted.map((run, i) => [
      plotLabel({x: PLOT.left - 8, y: (i + 0.5) * PLOT.row, "text-anchor": "end"}, run.name),
      bars(run).map(b => drawBar(b, i * PLOT.row)),
    ]),
  );
}

/** @type {(id: string, title: string, ...body: Content[]) => HTMLElement} */
const figure = (id, title, ...body) => make("figure", {id}, make("figcaption", {}, make("h3", {}, title)), body);

/**
 * A DaemonSet has one pod on each node whichever scheduler runs.
 * @param {Workload} w
 */
const canSpread = w => w.kind !== "DaemonSet" && sum(w.perNode) > 1;

/** @param {Run} run */
function crowdingBars(run) {
  const levels = groupBy(run.workloads.filter(canSpread), w => Math.min(w.perNode[0], CROWDING.length) - 1);
  let end = 0;
  return CROWDING.map((replicas, level) => {
    const count = levels.get(level)?.length ?? 0;
    end += count;
    return {
      from: end - count,
      to: end,
      top: 9,
      height: 20,
      style: `crowd-${level}`,
      title: `${plural(count, "workload")} with ${replicas}`,
    };
  });
}

function crowdingPlot() {
  const title = "Replicas on a workload's fullest node";
  if (!view.runs.some(run => run.workloads.some(canSpread)))
    return figure("crowding", title, note("No workload has several replicas to spread."));
  const legend = make(
    "div",
    {class: "legend"},
    CROWDING.map((replicas, level) => legendEntry(`crowd-${level}`, replicas)),
  );
  return figure(
    "crowding",
    title,
    legend,
    barPlot({plotted: view.runs, bars: crowdingBars, axisLabel: "workloads with several replicas", smallestStep: 1}),
  );
}

/** @param {Run} run */
function latencyBars(run) {
  /** @type {(name: string, ms: number, top: number, style: string) => PlotBar} */
  const percentile = (name, ms, top, style) => {
    const label = ms.toFixed(ms < 0.1 ? 3 : 2);
    return {from: 0, to: ms, top, height: 13, style, title: `${name} ${label} ms`, label};
  };
  return [percentile("p50", run.latency.p50Ms, 5, "crowd-1"), percentile("p99", run.latency.p99Ms, 20, "crowd-2")];
}

function latencyPlot() {
  const title = "Time to schedule one pod";
  const plotted = view.runs.filter(run => run.latency.p99Ms > 0 || run.latency.podsPerSecond > 0);
  if (plotted.length === 0) return figure("latency", title, note("No run scheduled a pod."));
  const legend = make(
    "div",
    {class: "legend"},
    legendEntry("crowd-1", "p50"),
    legendEntry("crowd-2", "p99"),
    aside("of all cycles, whatever the filters"),
  );
  return figure("latency", title, legend, barPlot({plotted, bars: latencyBars, axisLabel: "milliseconds", smallestStep: 0.001}));
}

/** @type {(w: Workload, domain: "node" | "zone", most: number) => Content} */
function spreadBar(w, domain, most) {
  const perDomain = domain === "node" ? w.perNode : w.perZone;
  if (perDomain.length === 0) return null;
  const style = w.uneven ? "colour-6" : "crowd-2";
  const rest = perDomain.slice(MAX_SEGMENTS);
  const parts = perDomain.slice(0, MAX_SEGMENTS).map(count => ({count, style, title: `${number(count)} in one ${domain}`}));
  if (rest.length > 0)
    parts.push({count: sum(rest), style: "no-role", title: `${number(sum(rest))} in ${plural(rest.length, `other ${domain}`)}`});
  const caption = domain === "zone" ? w.zones : `${plural(perDomain.length, domain)}, at most ${number(perDomain[0])} on one`;
  return [bar(parts, most), make("div", {class: "note"}, caption)];
}

/** @type {(w: Workload | undefined, most: number) => Content} */
function spreadCell(w, most) {
  if (!w) return "–";
  return [
    spreadBar(w, "node", most),
    spreadBar(w, "zone", most),
    w.perNode.length === 0 && aside("none placed"),
    w.uneven && make("div", {class: "note bad"}, "uneven"),
  ];
}

// spreadTable has a row for each workload, the uneven ones first.
function spreadTable() {
  /** @param {Workload} w */
  const identity = w => `${w.kind} ${w.key}`;
  const perRun = view.runs.map(run => new Map(run.workloads.map(w => [identity(w), w])));
  const all = view.runs.flatMap(run => run.workloads.filter(w => w.uneven || canSpread(w)));
  const rows = [...groupBy([...all.filter(w => w.uneven), ...all], identity)];
  /** @type {(row: [string, Workload[]]) => Content[]} */
  const cellsOf = ([id, versions]) => {
    const most = Math.max(...versions.map(w => sum(w.perNode)));
    return [[workloadLink(versions[0].key), note(versions[0].kind)], ...perRun.map(workloads => spreadCell(workloads.get(id), most))];
  };
  if (rows.length === 0) return null;
  return [
    make("h3", {}, "Spread of each workload"),
    note("A bar is a workload's placed replicas, cut into one piece for each node or zone."),
    pagedTable(["Workload", ...view.runs.map(run => run.name)], rows, cellsOf, 8),
  ];
}

function drawPlots() {
  fill(byID("plots-body"), crowdingPlot(), latencyPlot());
  fill(byID("spread"), spreadTable());
  fill(byID("shares"), shareTable()).hidden = view.runs.every(run => run.withShares.length === 0);
}
