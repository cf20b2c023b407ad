// Package sizing generates small clusters for simulate size, with roles, taints, spread, budgets and DaemonSets.
package sizing

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// Zones are those of a generated cluster.
var Zones = []string{"a", "b", "c"}

// Cluster is nodes and workloads with no pod yet.
type Cluster struct {
	// Nodes and Workloads are YAML. Workloads has the policy too.
	Nodes, Workloads string
	// Types is a types file, or empty.
	Types string
}

type dice struct{ *rand.Rand }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// Generate returns a cluster of about that many nodes, whose objects are in the namespace.
func Generate(seed, nodes int, namespace string) Cluster {
	d := dice{rand.New(rand.NewPCG(uint64(seed), 23))}
	var c Cluster
	zones, hasData := Zones[:pick(d, 2, 2, 3)], d.oneIn(2)
	for i := range nodes {
		pool, cpu, taints := "general", pick(d, 4, 4, 4, 2), ""
		if hasData && i >= nodes-2 {
			pool, cpu, taints = "data", 4, "{key: pool, value: data, effect: NoSchedule}"
		}
		c.Nodes += fmt.Sprintf(`{apiVersion: v1, kind: Node, metadata: {name: %s-%d, labels: {kubernetes.io/hostname: %[1]s-%[2]d, pool: %[1]s,
  topology.kubernetes.io/zone: %[3]s, node.kubernetes.io/instance-type: m%[4]d, eks-node-viewer/instance-price: "%[5]v"}}, spec: {taints: [%[6]s]},
  status: {allocatable: {cpu: "%[4]d", memory: %[7]dGi, pods: "110"}, conditions: [{type: Ready, status: "True"}]}}
---
`, pool, i, zones[i%len(zones)], cpu, map[int]float64{2: 0.11, 4: 0.2}[cpu], taints, 4*cpu)
	}
	if d.oneIn(2) {
		c.Types = "name,cpu,memory,price,pool\n" + pick(d, "c3,3,6Gi,0.13,general", "m8,8,32Gi,0.36,general", "m6,6,24Gi,0.31,general")
	}
	documents := []string{fmt.Sprintf(`{apiVersion: role-scheduler.dev/v1alpha1, kind: RolePolicy, metadata: {name: %s}, spec: {namespaces: [%[1]s], roles: [
  {name: data, workloads: [db], nodeSelectors: [{matchLabels: {pool: data}}], tolerations: [{key: pool, value: data, effect: NoSchedule}]},
  {name: rest, podSelector: {}}]}}`, namespace)}
	for _, name := range []string{"web", "api", "worker"}[:2+d.IntN(2)] {
		documents = append(documents, d.workload("Deployment", namespace, name, nodes)...)
	}
	if hasData {
		documents = append(documents, d.workload("StatefulSet", namespace, "db", 2)...)
	}
	if d.oneIn(2) {
		documents = append(documents, controller("DaemonSet", namespace, "agent", "", pick(d, 100, 300), 128, "tolerations: [{key: pool, operator: Exists}]"))
	}
	c.Workloads = strings.Join(documents, "\n---\n")
	return c
}

func (d dice) workload(kind, namespace, name string, nodes int) []string {
	selector, spec := "{matchLabels: {app: "+name+"}}", "schedulerName: role-scheduler, "
	replicas := 2 + d.IntN(nodes-1)
	switch d.IntN(7) {
	case 0:
		spec += "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: " + selector + "}]}}"
		replicas = 2
	case 1:
		spec += "topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, nodeTaintsPolicy: Honor, labelSelector: " + selector + "}]"
	}
	outer := fmt.Sprint("replicas: ", replicas)
	if kind == "StatefulSet" {
		outer += ", podManagementPolicy: Parallel"
	}
	documents := []string{controller(kind, namespace, name, outer, pick(d, 250, 500, 700, 1000, 1300), pick(d, 256, 1024, 2048), spec)}
	if d.oneIn(3) {
		documents = append(documents, fmt.Sprintf(`{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: %s, namespace: %s}, spec: {selector: %s, %s}}`,
			name, namespace, selector, pick(d, "maxUnavailable: 1", "maxUnavailable: 1", "minAvailable: 1", "minAvailable: 2")))
	}
	return documents
}

func controller(kind, namespace, name, outer string, milliCPU, mebibytes int, spec string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: %s, metadata: {name: %s, namespace: %s}, spec: {selector: {matchLabels: {app: %[2]s}}, template: {metadata: {labels: {app: %[2]s}},
  spec: {containers: [{name: main, image: app, resources: {requests: {cpu: %[5]dm, memory: %[6]dMi}}}], %[7]s}}, %[4]s}}`, kind, name, namespace, outer, milliCPU, mebibytes, spec)
}
