// The report as packed.go defines it. Texts are positions in PackedReport.texts.

/**
 * @typedef {object} PackedReport
 * @property {string[]} texts
 * @property {number} podCount
 * @property {number} skipped
 * @property {number} skippedFiles
 * @property {boolean} afresh
 * @property {number[]} warnings
 * @property {{words: number, drain?: boolean, nodes?: number[]}[]} [whatIfs]
 * @property {PackedNode[]} nodes
 * @property {Partial<Record<"namespace" | "name" | "workload" | "role" | "from", number[]>>} pods
 * @property {PackedRun[]} runs
 */

/** @typedef {{name: number, pool: number, zone: number, capacityType?: number, roles?: number[], taints?: number[]}} PackedNode */

/** @typedef {{requested: number, allocatable?: number}} Usage */

/** @typedef {{cpu: Usage, memory: Usage, pods: Usage, unknownRequests?: number}} Load */

/**
 * @typedef {object} PackedRun
 * @property {number} name
 * @property {{p50Ms: number, p99Ms: number, podsPerSecond: number}} latency
 * @property {number[]} state
 * @property {number[]} node
 * @property {Record<number, number>} reason
 * @property {(PackedNode & Load)[]} [nodes]
 * @property {PackedWorkload[]} [workloads]
 * @property {{namespace: number, name: number, allowed: number, evicted: number, forGood: boolean, overlaps?: boolean}[]} [budgets]
 * @property {{pod: number, node: number, by: number, budgets?: number[], successor: number, gone?: boolean}[]} [preemptions]
 */

/**
 * @typedef {object} PackedWorkload
 * @property {number} namespace
 * @property {number} name
 * @property {number} kind
 * @property {boolean} [uneven]
 * @property {number[]} perNode
 * @property {number[]} perZone
 * @property {number} [zones]
 * @property {{share: number, have: number, want: number, holds: boolean}[]} [shares]
 * @property {boolean} [offShare]
 * @property {number} [refused]
 * @property {number} [refusal]
 * @property {number} [pooledBy]
 * @property {number[]} [budgets]
 */

/** @type {PackedReport} */
const data = JSON.parse(document.getElementById("data")?.textContent ?? "");

/** @param {number | undefined} position */
const text = position => data.texts[position ?? 0];

/** @param {number[] | undefined} positions */
const texts = positions => (positions ?? []).map(text);
