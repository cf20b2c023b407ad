// How the workloads stand with their roles' shares.

const shareOwner = w => [workloadLink(w.key), w.pooledBy > 0 && note(`with the other pods of role ${text(w.pooledBy)}`)];
const standing = share => make("span", share.holds ? {} : {class: "bad"}, `have ${number(share.have)}, want ${number(share.want)}`);
const shareLines = w => w.shares.map(share => make("div", {}, `${text(share.share)}: `, standing(share)));

// shareTable has a row for each share of each workload, first those that a run has off their share.
function shareTable() {
  const identity = w => w.pooledBy ? `${w.namespace} ${w.pooledBy}` : `${w.kind} ${w.key}`;
  const perRun = view.runs.map(run => new Map(run.withShares.map(w => [identity(w), w])));
  const all = view.runs.flatMap(run => run.withShares);
  const rows = [...groupBy([...all.filter(w => w.offShare), ...all], identity)]
    .flatMap(([id, [w]]) => w.shares.map(({share}) => ({id, w, share})));
  const cell = (w, wanted) => {
    const found = w?.shares.find(({share}) => share === wanted);
    return found ? standing(found) : "–";
  };
  return rows.length > 0 && [
    make("h3", {}, "Shares of each workload"),
    note("Have counts the replicas on the share's nodes. Want is the least or the most that it asks for at that size."),
    pagedTable(["Workload", "Share", ...view.runs.map(run => run.name)], rows, ({id, w, share}) =>
      [shareOwner(w), text(share), ...perRun.map(workloads => cell(workloads.get(id), share))]),
  ];
}
