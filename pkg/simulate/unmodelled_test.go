package simulate_test

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/role-scheduler/role-scheduler/pkg/simulate"
)

// withPodsOn returns a controller with one pod on each of the nodes.
func withPodsOn(kind, name, cpu, outer, spec string, nodes ...string) string {
	documents := []string{controller(kind, name, cpu, fmt.Sprintf("replicas: %d, %s", len(nodes), outer), spec)}
	for i, node := range nodes {
		documents = append(documents, pod(fmt.Sprint(name, "-", i), cpu, ownedBy(kind, name), "nodeName: "+node+", "+spec))
	}
	return strings.Join(documents, "\n---\n")
}

// webPod returns a pod of one revision of the Deployment web.
func webPod(hash, cpu, spec string) string {
	metadata := strings.Replace(ownedBy("ReplicaSet", "web-"+hash), "app: web-", "app: web, pod-template-hash: ", 1)
	return pod("web-"+hash+"-bbbbb", cpu, metadata, spec)
}

// Each row of the manual's table either affects every input, or has inputs here that draw a warning.
func TestWhatIsNotModelledIsSaid(t *testing.T) {
	web, drain := controller("Deployment", "web", "1m", "replicas: 2", ""), simulate.Options{Drains: []string{"a"}}
	big, job := pod("big", "3", "", ""), pod("task", "1m", ownedBy("Job", "task"), "nodeName: a")
	claim := `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: d}, spec: {` + cloudClaim + `}}`
	mounting := controller("Deployment", "web", "1m", "replicas: 2", "volumes: [{name: d, persistentVolumeClaim: {claimName: d}}]")
	type example struct {
		warning string
		opts    simulate.Options
		input   []string
	}
	plain := func(warning string, input ...string) example { return example{warning: warning, input: input} }
	rows := map[string][]example{
		"Time and health": nil, "Races": nil, "Chance": nil, "The kubelet and the node controller": nil,
		"Autoscalers": {
			plain("have an autoscaler", web, `{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web}, spec: {scaleTargetRef: {name: web}}}`),
			plain("from an autoscaler", big, node("c", "karpenter.sh/nodepool: general", "")),
			plain("from an autoscaler", big, controller("Deployment", "cluster-autoscaler", "1m", "replicas: 1", "")),
		},
		"Webhooks":                {plain("no webhook is called", web, `{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: mesh}}`)},
		"Pod Security":            {plain("enforce Pod Security", web, `{apiVersion: v1, kind: Namespace, metadata: {name: default, labels: {pod-security.kubernetes.io/enforce: baseline}}}`)},
		"Quotas of other objects": {plain("also limit claims", web, `{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {requests.storage: 1Gi}}}`)},
		"Operators": {
			plain("whose pods are not in the input", `{apiVersion: db.example.com/v1, kind: Database, metadata: {name: db}, spec: {replicas: 3}}`),
			plain("kept elsewhere", `{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: shop}}`),
			plain("kept elsewhere", `{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: shop}}`),
		},
		"Bare pods":             {{"no controller to recreate them", drain, []string{pod("bare", "1m", "", "nodeName: a")}}},
		"Jobs":                  {{"though they may fail", drain, []string{job}}, plain("once these Jobs finish", job, big)},
		"A rollout in progress": {{"in mid-rollout", drain, []string{webPod("6d48f9cbd8", "1m", "nodeName: a"), webPod("7c59f9cbd8", "1m", "nodeName: a")}}},
		"Provisioners":          {plain("yet to be provisioned", cloudClass, claim, mounting)},
		"Access modes":          {{"ReadWriteOnce volume and pods on several nodes", simulate.Options{Runs: []string{simulate.RunStock}}, []string{cloudClass, claim, mounting}}},
		"Gangs and other schedulers": {
			plain("gangs are not checked", pod("worker", "1m", "labels: {scheduling.x-k8s.io/pod-group: train}", "")),
			plain("name another scheduler", pod("worker", "1m", "", "schedulerName: volcano")),
		},
	}
	for row, examples := range rows {
		for _, e := range examples {
			nodes := []string{node("a", "", ""), node("b", "", "")}
			assert.Contains(t, warnings(run(t, cluster(t, append(nodes, e.input...)...), e.opts)), e.warning, row)
			assert.NotContains(t, warnings(run(t, cluster(t, append(nodes, web)...), simulate.Options{})), e.warning, row)
		}
	}

	manual, err := os.ReadFile("../../docs/reference/simulate.md")
	require.NoError(t, err)
	_, section, _ := strings.Cut(string(manual), "## What is not modelled")
	section, _, _ = strings.Cut(section, "\n## ")
	var documented []string
	for _, match := range regexp.MustCompile(`(?m)^\| ([^|]+) \|`).FindAllStringSubmatch(section, -1)[2:] {
		documented = append(documented, match[1])
	}
	assert.ElementsMatch(t, documented, slices.Collect(maps.Keys(rows)))
}
