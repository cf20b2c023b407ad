// Unpacks what pack.go wrote. A pod is a position in the columns of pods and of each run.

const ALIVE = 1, MOVED = 2, MISPLACED = 4, INTRUDER = 8, UNENFORCED = 16, LANDED = 32;
const NO_ROLE = "(no role)";

const data = JSON.parse(byID("data").textContent);
const text = position => data.texts[position];
const texts = positions => (positions ?? []).map(text);
const workloadKey = (namespace, name) => `${namespace}/${name}`;

const pods = {
  namespace: texts(data.pods.namespace),
  name: texts(data.pods.name),
  workload: texts(data.pods.workload),
  role: texts(data.pods.role).map(role => role || NO_ROLE),
  from: texts(data.pods.from),
};
const allPods = [...pods.name.keys()];
const podName = pod => `${pods.namespace[pod]}/${pods.name[pod]}`;
const workloadOf = pod => workloadKey(pods.namespace[pod], pods.workload[pod]);

const nodes = data.nodes.map(node => ({
  name: text(node.name), pool: text(node.pool), zone: text(node.zone), roles: texts(node.roles), taints: texts(node.taints),
  group: [text(node.pool), text(node.zone)].filter(Boolean).join(" · ") || "no pool or zone",
})).sort((a, b) => byText(a.group, b.group) || byText(a.name, b.name));
const nodeByName = new Map(nodes.map(node => [node.name, node]));

const runs = data.runs.map(run => ({
  name: text(run.name),
  latency: run.latency,
  summary: run.summary,
  node: texts(run.node),
  has: (pod, bits) => (run.state[pod] & bits) !== 0,
  reason: pod => text(run.reason[pod] ?? 0) || "The input gives no reason.",
  workloads: (run.workloads ?? []).map(w => ({...w, key: workloadKey(text(w.namespace), text(w.name)), kind: text(w.kind)})),
  budgets: (run.budgets ?? []).map(b => ({...b, namespace: text(b.namespace), name: text(b.name)})),
}));
const hasShares = runs.some(run => run.workloads.some(w => w.shares));
const recorded = runs.find(run => run.name === "recorded");

const COLOURS = 7, PATTERNS = 3;
// The roles with most pods get the plain colours. Filters do not change them.
const roleStyles = new Map([...groupBy(allPods, pod => pods.role[pod])]
  .filter(([role]) => role !== NO_ROLE)
  .sort((a, b) => b[1].length - a[1].length)
  .slice(0, COLOURS * PATTERNS)
  .map(([role], i) => [role, `colour-${i % COLOURS} pattern-${Math.floor(i / COLOURS)}`]))
  .set(NO_ROLE, "no-role");
const roleStyle = role => roleStyles.get(role) ?? "other-role";

// countedForShares leaves the workloads that have shares. Of those that a role pools, it leaves the first.
function countedForShares(workloads) {
  const counted = groupBy(workloads.filter(w => w.shares), w => w.pooledBy ? `${w.namespace} ${w.pooledBy}` : w);
  return [...counted.values()].map(([first]) => first);
}

// narrow returns a run with only the chosen pods, and their workloads and budgets.
function narrow(run, chosen) {
  const alive = chosen.pods.filter(pod => run.has(pod, ALIVE));
  const having = bits => alive.filter(pod => run.has(pod, bits));
  const placed = alive.filter(pod => run.node[pod]);
  const workloads = run.workloads.filter(w => chosen.hasWorkload(w.key));
  const withShares = countedForShares(workloads);
  return {
    ...run, placed, workloads, withShares,
    budgets: run.budgets.filter(budget => chosen.hasNamespace(budget.namespace)),
    onNode: groupBy(placed, pod => run.node[pod]),
    pending: alive.filter(pod => !run.node[pod]),
    misplaced: having(MISPLACED), intruders: having(INTRUDER), unenforced: having(UNENFORCED), moved: having(MOVED),
    uneven: workloads.filter(w => w.uneven),
    offShare: withShares.filter(w => w.offShare),
  };
}

// view is what the filters and the choice of runs leave to be shown.
const view = {pods: [], filtered: false, runs: [], compared: []};
const podsOn = (run, node) => run.onNode.get(node.name) ?? [];
const isAtFault = (run, pod) => run.has(pod, MISPLACED | INTRUDER);
const faultsFirst = (run, some) => [...some].sort((a, b) =>
  isAtFault(run, b) - isAtFault(run, a) || byText(pods.role[a], pods.role[b]) || a - b);
