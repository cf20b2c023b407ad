// How the workloads stand with their roles' shares.

/** @typedef {Workload["shares"][number]} Share */

/** @param {Workload} w */
const shareOwner = w => [workloadLink(w.key), w.pooledBy && note(`with the other pods of role ${w.pooledBy}`)];

/** @param {Share} share */
const standing = share => make("span", share.holds ? {} : {class: "bad"}, `have ${number(share.have)}, want ${number(share.want)}`);

/** @param {Workload} w */
const shareLines = w => w.shares.map(share => make("div", {}, `${share.share}: `, standing(share)));

/**
 * shareGauge draws the replicas on the share's nodes among all the replicas, with a mark at the number wanted.
 * @type {(share: Share, replicas: number) => Content}
 */
function shareGauge(share, replicas) {
  const full = Math.max(replicas, share.have, share.want, 1);
  const mark = make("span", {class: "wanted"});
  mark.style.left = `${(100 * share.want) / full}%`;
  const have = bar(
    [{count: share.have, style: share.holds ? "crowd-2" : "colour-6", title: `${number(share.have)} of ${number(full)}`}],
    full,
  );
  return [make("div", {class: "track"}, have, mark), standing(share)];
}

/** @type {(run: WholeRun) => Map<string, number>} The placed replicas that each owner of shares has, whatever the filters. */
function replicasForShares(run) {
  const owners = groupBy(
    run.workloads.filter(w => w.shares.length > 0),
    shareIdentity,
  );
  return new Map([...owners].map(([id, pooled]) => [id, sum(pooled.flatMap(w => w.perNode))]));
}

// shareTable has a row for each share of each workload, first those that a run has off their share.
function shareTable() {
  const perRun = view.runs.map((run, i) => ({
    owners: new Map(run.withShares.map(w => [shareIdentity(w), w])),
    replicas: replicasForShares(runs[i]),
  }));
  const all = view.runs.flatMap(run => run.withShares);
  const rows = [...groupBy([...all.filter(w => w.offShare), ...all], shareIdentity)].flatMap(([id, [w]]) =>
    w.shares.map(({share}) => ({id, w, words: share})),
  );
  /** @param {(typeof rows)[number]} row */
  const cellsOf = ({id, w, words}) => [
    shareOwner(w),
    words,
    ...perRun.map(({owners, replicas}) => {
      const found = owners.get(id)?.shares.find(({share}) => share === words);
      return found ? shareGauge(found, replicas.get(id) ?? 0) : "–";
    }),
  ];
  if (rows.length === 0) return null;
  return [
    make("h2", {}, "Shares"),
    note(
      "A track stands for all the replicas, and its bar for those on the share's nodes. The mark is the least or the most that the share wants.",
    ),
    pagedTable(["Workload", "Share", ...view.runs.map(run => run.name)], rows, cellsOf),
  ];
}
