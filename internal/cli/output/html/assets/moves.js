// Where the compared runs put pods that the input has elsewhere, or nowhere.

// A fresh placement moves nothing, and must not read as if it did.
const MOVE_WORDS = data.afresh
  ? {
      heading: "Placed afresh",
      none: "No pod would be on another node.",
      some: "would be elsewhere",
      columns: ["Runs on", "Afresh"],
      count: "elsewhere",
      legend: "runs elsewhere now",
      from: "placed afresh; it runs on",
      stranded: "would find no node",
    }
  : {
      heading: "What moves",
      none: "No pod moves to another node.",
      some: "would move",
      columns: ["From", "To"],
      count: "moved",
      legend: "moved here",
      from: "moved from",
      stranded: "evicted, and Pending",
    };

function labelMoves() {
  for (const label of document.querySelectorAll('#moves h2, nav [href="#moves"]')) fill(label, MOVE_WORDS.heading);
  byID("afresh").hidden = !data.afresh;
}

/** @param {Pod} pod */
function whyMoved(pod) {
  if (recorded?.has(pod, MISPLACED)) return "was misplaced";
  return recorded?.has(pod, INTRUDER) ? "was intruding" : "";
}

/** @type {(run: Run) => Content} */
function moveLists(run) {
  const mendsFirst = [...run.moved.filter(whyMoved), ...run.moved.filter(pod => !whyMoved(pod))];
  const landed = run.placed.filter(pod => run.has(pod, LANDED));
  const waiting = run.pending.length - run.evicted.length;
  const pending = waiting > 0 && note(`Not listed here: ${plural(waiting, "pending pod")}.`);
  if (mendsFirst.length + landed.length + run.evicted.length === 0) return noPodsMatch(run) ?? [allClear(MOVE_WORDS.none), pending];
  return [
    run.evicted.length > 0 && [
      make("h4", {class: "bad"}, `${plural(run.evicted.length, "pod")} ${MOVE_WORDS.stranded}`),
      pagedTable(["Pod", MOVE_WORDS.columns[0], "Why"], run.evicted, pod => [podLink(pod), nodeLink(pods.from[pod]), run.reason(pod)]),
    ],
    mendsFirst.length > 0 && [
      make("h4", {}, `${plural(mendsFirst.length, "pod")} ${MOVE_WORDS.some}`),
      pagedTable(["Pod", ...MOVE_WORDS.columns], mendsFirst, pod => [
        [podLink(pod), " ", aside(whyMoved(pod))],
        nodeLink(pods.from[pod]),
        nodeLink(run.node[pod]),
      ]),
    ],
    landed.length > 0 && [
      make("h4", {}, `${plural(landed.length, "pod")} would get a first node`),
      pagedTable(["Pod", "Role", "Node"], landed, pod => [podLink(pod), pods.role[pod], nodeLink(run.node[pod])]),
    ],
    pending,
  ];
}

function drawMoves() {
  const simulated = view.compared.filter(run => run.name !== recorded?.name);
  fill(
    byID("moves-body"),
    simulated.length > 0 ? simulated.map(run => runColumn(run, moveLists(run))) : note("The recorded run moves nothing."),
  );
}
