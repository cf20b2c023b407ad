// Plots of spread and latency, for every run.

const PLOT = {width: 600, left: 110, right: 60, row: 38, axis: 40};
const CROWDING = ["1", "2", "3", "4 or more"];
const MAX_SEGMENTS = 30;

// ticksUpTo returns round values from 0 to the first that reaches most.
function ticksUpTo(most, smallestStep) {
  const rough = Math.max(most / 5, smallestStep), power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].map(factor => factor * power).find(candidate => candidate >= rough);
  return Array.from({length: Math.max(Math.ceil(most / step), 1) + 1}, (_, i) => i * step);
}

// barPlot gives each run a row. bars returns its {from, to, top, height, style, title, label}.
function barPlot({plotted, bars, axisLabel, smallestStep}) {
  const ticks = ticksUpTo(Math.max(...plotted.flatMap(bars).map(b => b.to)), smallestStep);
  const x = value => PLOT.left + value / ticks.at(-1) * (PLOT.width - PLOT.left - PLOT.right);
  const bottom = plotted.length * PLOT.row;
  const label = (attributes, words) => makeSVG("text", {"dominant-baseline": "central", ...attributes}, words);
  const drawBar = (b, y) => [
    makeSVG("rect", {class: b.style, x: x(b.from), width: x(b.to) - x(b.from), y: y + b.top, height: b.height}, makeSVG("title", {}, b.title)),
    b.label ? label({x: x(b.to) + 5, y: y + b.top + b.height / 2}, b.label) : null,
  ];
  const spoken = plotted.map(run => `${run.name}: ${bars(run).map(b => b.title).join(", ")}`).join(". ");
  return makeSVG("svg", {viewBox: `0 0 ${PLOT.width} ${bottom + PLOT.axis}`, role: "img", "aria-label": spoken},
    ticks.map(tick => [
      makeSVG("line", {x1: x(tick), x2: x(tick), y1: 0, y2: bottom}),
      label({class: "tick", x: x(tick), y: bottom + 10, "text-anchor": "middle"}, number(tick)),
    ]),
    label({class: "axis", x: x(ticks.at(-1) / 2), y: bottom + 30, "text-anchor": "middle"}, axisLabel),
    plotted.map((run, i) => [
      label({x: PLOT.left - 8, y: (i + 0.5) * PLOT.row, "text-anchor": "end"}, run.name),
      bars(run).map(b => drawBar(b, i * PLOT.row)),
    ]));
}

const figure = (id, title, ...body) => make("figure", {id}, make("figcaption", {}, make("h3", {}, title)), body);
// A DaemonSet has one pod on each node whichever scheduler runs.
const canSpread = w => w.kind !== "DaemonSet" && sum(w.perNode) > 1;

function crowdingBars(run) {
  const levels = groupBy(run.workloads.filter(canSpread), w => Math.min(w.perNode[0], CROWDING.length) - 1);
  let end = 0;
  return CROWDING.map((replicas, level) => {
    const count = levels.get(level)?.length ?? 0;
    end += count;
    return {from: end - count, to: end, top: 9, height: 20, style: `crowd-${level}`, title: `${plural(count, "workload")} with ${replicas}`};
  });
}

function crowdingPlot() {
  const title = "Replicas on a workload's fullest node";
  if (!view.runs.some(run => run.workloads.some(canSpread))) return figure("crowding", title, note("No workload has several replicas to spread."));
  return figure("crowding", title,
    make("div", {class: "legend"}, CROWDING.map((replicas, level) => legendEntry(`crowd-${level}`, replicas))),
    barPlot({plotted: view.runs, bars: crowdingBars, axisLabel: "workloads with several replicas", smallestStep: 1}));
}

function latencyPlot() {
  const title = "Time to schedule one pod", plotted = view.runs.filter(hasLatency);
  if (plotted.length === 0) return figure("latency", title, note("No run scheduled a pod."));
  const percentile = (name, ms, top, style) => ({from: 0, to: ms, top, height: 13, style, title: `${name} ${milliseconds(ms)} ms`, label: milliseconds(ms)});
  const bars = run => [percentile("p50", run.latency.p50Ms, 5, "crowd-1"), percentile("p99", run.latency.p99Ms, 20, "crowd-2")];
  return figure("latency", title,
    make("div", {class: "legend"}, legendEntry("crowd-1", "p50"), legendEntry("crowd-2", "p99"), aside("of all cycles, whatever the filters")),
    barPlot({plotted, bars, axisLabel: "milliseconds", smallestStep: 0.001}));
}

function spreadBar(w, perDomain, domain, most) {
  if (perDomain.length === 0) return null;
  const style = w.uneven ? "colour-6" : "crowd-2", rest = perDomain.slice(MAX_SEGMENTS);
  const parts = perDomain.slice(0, MAX_SEGMENTS).map(count => ({count, style, title: `${number(count)} in one ${domain}`}));
  if (rest.length > 0) parts.push({count: sum(rest), style: "no-role", title: `${number(sum(rest))} in ${plural(rest.length, `other ${domain}`)}`});
  return [bar(parts, most), make("div", {class: "note"}, `${plural(perDomain.length, domain)}, at most ${number(perDomain[0])} in one`)];
}

// spreadTable has a row for each workload, the uneven ones first.
function spreadTable() {
  const identity = w => `${w.kind} ${w.key}`;
  const perRun = view.runs.map(run => new Map(run.workloads.map(w => [identity(w), w])));
  const all = view.runs.flatMap(run => run.workloads.filter(w => w.uneven || canSpread(w)));
  const rows = [...groupBy([...all.filter(w => w.uneven), ...all], identity)];
  return rows.length > 0 && [
    make("h3", {}, "Spread of each workload"),
    note("A bar is a workload's placed replicas, cut into one piece for each node or zone."),
    pagedTable(["Workload", ...view.runs.map(run => run.name)], rows, ([id, versions]) => {
      const most = Math.max(...versions.map(w => sum(w.perNode)));
      return [[workloadLink(versions[0].key), note(versions[0].kind)], ...perRun.map(workloads => workloads.get(id)).map(w => w ? [
        spreadBar(w, w.perNode, "node", most), spreadBar(w, w.perZone, "zone", most),
        w.perNode.length === 0 && aside("none placed"), w.uneven === true && make("div", {class: "note bad"}, "uneven"),
      ] : "–")];
    }, 8),
  ];
}

function drawPlots() {
  fill(byID("plots-body"), crowdingPlot(), latencyPlot());
  fill(byID("spread"), spreadTable());
  fill(byID("shares"), shareTable());
}
