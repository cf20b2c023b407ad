// Who gave way to whom, and what became of them.

/** @param {Preemption} p */
const preemptionText = p => `${podName(p.pod)} gave way on ${p.node} to ${p.by}`;

/** @param {Preemption} p */
function successorOf(p) {
  if (p.gone) return make("span", {class: "bad"}, "nothing replaces it");
  return p.successor ? ["replaced on ", nodeLink(p.successor)] : make("span", {class: "bad"}, "its replacement is pending");
}

/**
 * preemptedMark stands on the node that the pod left.
 * @param {Preemption} p
 */
const preemptedMark = p =>
  make(
    "span",
    {class: "chip leaves", "data-preempted": p.pod, title: preemptionText(p)},
    swatch(roleStyle(pods.role[p.pod])),
    make("span", {class: "clip"}, pods.workload[p.pod] || pods.name[p.pod]),
  );

/** @param {Run} run */
function preemptionList(run) {
  const events = [...groupBy(run.preempted, p => `${p.by} ${p.node}`).values()];
  /** @param {Preemption} p */
  const victim = p =>
    make(
      "div",
      {class: "victim"},
      make("span", {class: "chip leaves"}, swatch(roleStyle(pods.role[p.pod])), podLink(p.pod)),
      make("span", {}, "→ ", successorOf(p)),
      p.budgets.length > 0 && make("span", {class: "bad"}, `breaks budget ${p.budgets.join(", ")}`),
    );
  return paged(events, 10, page =>
    page.map(victims =>
      make(
        "div",
        {class: "card"},
        make("p", {}, make("span", {class: "chip arrives"}, victims[0].by), " takes room on ", nodeLink(victims[0].node)),
        victims.map(victim),
      ),
    ),
  );
}
