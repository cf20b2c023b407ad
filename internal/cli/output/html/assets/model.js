// The report, unpacked.

/** @typedef {number} Pod A position in the columns of pods, and of each run. */
/** @typedef {ReturnType<typeof unpackNode>} ClusterNode */
/** @typedef {ReturnType<typeof unpackWorkload>} Workload */
/** @typedef {ReturnType<typeof unpackRun>} WholeRun */
/** @typedef {WholeRun["preemptions"][number]} Preemption */

// What became of a pod in one run. packed.go has the same bits.
const ALIVE = 1;
const MOVED = 2;
const MISPLACED = 4;
const INTRUDER = 8;
const UNENFORCED = 16;
const LANDED = 32;
const BLOCKED = 64;
const UNCHECKED = 128;
const EVICTED = 256;

const NO_ROLE = "(no role)";

const pods = {
  namespace: texts(data.pods.namespace),
  name: texts(data.pods.name),
  workload: texts(data.pods.workload),
  role: texts(data.pods.role).map(role => role || NO_ROLE),
  from: texts(data.pods.from),
};
const allPods = [...pods.name.keys()];

/** @param {Pod} pod */
const podName = pod => `${pods.namespace[pod]}/${pods.name[pod]}`;

/** @param {Pod} pod */
const workloadOf = pod => `${pods.namespace[pod]}/${pods.workload[pod]}`;

/** @param {PackedNode} node */
function unpackNode(node) {
  const pool = text(node.pool);
  const zone = text(node.zone);
  const group = [pool, zone].filter(Boolean).join(" · ") || "no pool or zone";
  return {
    name: text(node.name),
    pool,
    zone,
    group,
    capacityType: text(node.capacityType).replace("-", " "),
    roles: texts(node.roles),
    taints: texts(node.taints),
  };
}

const nodes = data.nodes.map(unpackNode).sort((a, b) => byText(a.group, b.group) || byText(a.name, b.name));
const nodeByName = new Map(nodes.map(node => [node.name, node]));

/** @param {PackedWorkload} w */
function unpackWorkload(w) {
  const namespace = text(w.namespace);
  return {
    ...w,
    namespace,
    key: `${namespace}/${text(w.name)}`,
    kind: text(w.kind),
    zones: text(w.zones),
    pooledBy: text(w.pooledBy),
    shares: (w.shares ?? []).map(share => ({...share, share: text(share.share)})),
    budgets: texts(w.budgets).map(name => `${namespace}/${name}`),
  };
}

/** @param {PackedRun} run */
function unpackRun(run) {
  // A what-if changes the nodes, so each run has its own.
  const loads = (run.nodes ?? []).map(node => ({...node, ...unpackNode(node)}));
  return {
    name: text(run.name),
    latency: run.latency,
    node: texts(run.node),
    loads: new Map(loads.map(load => [load.name, load])),
    /** @type {(pod: Pod, bits: number) => boolean} */
    has: (pod, bits) => (run.state[pod] & bits) !== 0,
    /** @param {Pod} pod why it is pending, or cannot be evicted */
    reason: pod => text(run.reason[pod]) || "The input gives no reason.",
    workloads: (run.workloads ?? []).map(unpackWorkload),
    budgets: (run.budgets ?? []).map(b => ({...b, key: `${text(b.namespace)}/${text(b.name)}`})),
    preemptions: (run.preemptions ?? []).map(p => ({
      ...p,
      node: text(p.node),
      by: text(p.by),
      budgets: texts(p.budgets),
      successor: text(p.successor),
    })),
  };
}

const runs = data.runs.map(unpackRun);
const recorded = runs.find(run => run.name === "recorded");

/** @type {(run: WholeRun, name: string) => ClusterNode | undefined} */
const nodeIn = (run, name) => run.loads.get(name) ?? nodeByName.get(name);

/** @type {(run: WholeRun, node: ClusterNode) => boolean} */
const lacksNode = (run, node) => run.loads.size > 0 && !run.loads.has(node.name);

const whatIfs = (data.whatIfs ?? []).map(whatIf => ({...whatIf, words: text(whatIf.words), nodes: new Set(texts(whatIf.nodes))}));

/** @param {ClusterNode} node */
const whatIfsOn = node => whatIfs.filter(whatIf => whatIf.nodes.has(node.name));

const COLOURS = 7;
const PATTERNS = 3;
// The roles with most pods get the plain colours. Filters do not change them.
const roleStyles = new Map(
  [...groupBy(allPods, pod => pods.role[pod])]
    .filter(([role]) => role !== NO_ROLE)
    .sort((a, b) => b[1].length - a[1].length)
    .slice(0, COLOURS * PATTERNS)
    .map(([role], i) => [role, `colour-${i % COLOURS} pattern-${Math.floor(i / COLOURS)}`]),
).set(NO_ROLE, "no-role");

/** @param {string} role */
const roleStyle = role => roleStyles.get(role) ?? "other-role";
