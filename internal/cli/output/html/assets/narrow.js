// What the filters leave of each run.

/** @typedef {ReturnType<typeof narrow>} Run */
/** @typedef {{pods: Set<Pod>, workloads: Set<string>}} Choice */

/**
 * countedForShares leaves the workloads that have shares. Of those that a role pools, it leaves the first.
 * @param {Workload[]} workloads
 */
function countedForShares(workloads) {
  const counted = groupBy(
    workloads.filter(w => w.shares.length > 0),
    shareIdentity,
  );
  return [...counted.values()].map(([first]) => first);
}

/** @param {Workload} w */
const shareIdentity = w => (w.pooledBy ? `${w.namespace} ${w.pooledBy}` : `${w.kind} ${w.key}`);

/**
 * narrow returns a run with only the chosen pods, and their workloads and budgets.
 * @param {WholeRun} run
 * @param {Choice | undefined} choice undefined keeps everything
 */
function narrow(run, choice) {
  const alive = (choice ? [...choice.pods] : allPods).filter(pod => run.has(pod, ALIVE));
  /** @param {number} bits */
  const having = bits => alive.filter(pod => run.has(pod, bits));
  const placed = alive.filter(pod => run.node[pod]);
  const workloads = run.workloads.filter(w => !choice || choice.workloads.has(w.key));
  const budgets = new Set(workloads.flatMap(w => w.budgets));
  const withShares = countedForShares(workloads);
  const preempted = run.preemptions.filter(p => !choice || choice.pods.has(p.pod));
  const pending = alive.filter(pod => !run.node[pod]);
  const evicted = pending.filter(pod => run.has(pod, EVICTED));
  return {
    ...run,
    alive,
    placed,
    workloads,
    withShares,
    preempted,
    budgets: run.budgets.filter(budget => !choice || budgets.has(budget.key)),
    onNode: groupBy(placed, pod => run.node[pod]),
    preemptedOn: groupBy(preempted, p => p.node),
    pending,
    evicted,
    evictedFrom: groupBy(evicted, pod => pods.from[pod]),
    misplaced: having(MISPLACED),
    intruders: having(INTRUDER),
    unenforced: having(UNENFORCED),
    blocked: having(BLOCKED),
    unchecked: having(UNCHECKED),
    moved: having(MOVED),
    // A workload stands for each of its pods that is not created.
    refused: workloads.flatMap(w => Array.from({length: w.refused ?? 0}, () => w)),
    uneven: workloads.filter(w => w.uneven),
    offShare: withShares.filter(w => w.offShare),
  };
}

/** @type {{pods: Pod[], filtered: boolean, runs: Run[], compared: Run[]}} What the filters and the choice of runs leave to be shown. */
const view = {pods: [], filtered: false, runs: [], compared: []};

/** @type {(run: Run, node: ClusterNode) => Pod[]} */
const podsOn = (run, node) => run.onNode.get(node.name) ?? [];

/** @type {(run: WholeRun, pod: Pod) => boolean} */
const isAtFault = (run, pod) => run.has(pod, MISPLACED | INTRUDER | BLOCKED);

/** @type {(run: Run, some: Pod[]) => Pod[]} */
const faultsFirst = (run, some) =>
  [...some].sort((a, b) => Number(isAtFault(run, b)) - Number(isAtFault(run, a)) || byText(pods.role[a], pods.role[b]) || a - b);

/**
 * noPodsMatch keeps an empty view from reading as good news.
 * @param {Run} run
 */
function noPodsMatch(run) {
  if (!view.filtered || run.alive.length + run.preempted.length > 0) return null;
  return make("p", {class: "no-match"}, view.pods.length === 0 ? "No pods match the filters." : "No pods match the filters in this run.");
}
