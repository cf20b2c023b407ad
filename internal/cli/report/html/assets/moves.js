// Where the compared runs put pods that the input has elsewhere, or nowhere.

function whyMoved(pod) {
  if (recorded?.has(pod, MISPLACED)) return "was misplaced";
  return recorded?.has(pod, INTRUDER) ? "was intruding" : "";
}

function moveLists(run) {
  const mendsFirst = [...run.moved.filter(whyMoved), ...run.moved.filter(pod => !whyMoved(pod))];
  const landed = run.placed.filter(pod => run.has(pod, LANDED));
  if (mendsFirst.length + landed.length === 0) return allClear("Nothing moves.");
  return [
    mendsFirst.length > 0 && [
      make("h4", {}, `${plural(mendsFirst.length, "pod")} would move`),
      pagedTable(["Pod", "From", "To"], mendsFirst, pod => [
        [podLink(pod), " ", aside(whyMoved(pod))], nodeLink(pods.from[pod]), nodeLink(run.node[pod] || "(pending)"),
      ]),
    ],
    landed.length > 0 && [
      make("h4", {}, `${plural(landed.length, "pod")} would get a first node`),
      pagedTable(["Pod", "Role", "Node"], landed, pod => [podLink(pod), pods.role[pod], nodeLink(run.node[pod])]),
    ],
  ];
}

function drawMoves() {
  const simulated = view.compared.filter(run => run.name !== recorded?.name);
  fill(byID("moves-body"), simulated.length > 0 ? simulated.map(run => runColumn(run, moveLists(run))) : note("The recorded run moves nothing."));
}
