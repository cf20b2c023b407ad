package input

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/input/stream"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/policy"
)

// maxSpecDepth bounds the search of a custom resource's spec. A list counts as a level.
const maxSpecDepth = 8

var (
	missingPods = message.Topic{Noun: "skipped resource", Text: "whose pods are not in the input, so they are missing from the result", Examples: 20}

	// podlessGroups and podlessKinds speak of replicas or containers, and make no pods: they are
	// schemas, policies, machines, or settings for another object's pods.
	podlessGroups = []string{
		"apiextensions.k8s.io", "autoscaling.k8s.io", "cluster.x-k8s.io", "machine.openshift.io", "karpenter.sh",
		"kyverno.io", "gatekeeper.sh", "rollouts.kruise.io", "metrics.k8s.io",
	}
	podlessKinds = []string{"KafkaTopic", "SidecarSet"}

	// deployers stand for manifests that are kept elsewhere.
	deployers = sets.New(
		schema.GroupKind{Group: "helm.toolkit.fluxcd.io", Kind: "HelmRelease"},
		schema.GroupKind{Group: "kustomize.toolkit.fluxcd.io", Kind: "Kustomization"},
		schema.GroupKind{Group: policy.ArgoGroup, Kind: "Application"},
		schema.GroupKind{Group: policy.ArgoGroup, Kind: "ApplicationSet"},
		schema.GroupKind{Group: "helm.cattle.io", Kind: "HelmChart"},
		// One in a pipe cannot be built.
		schema.GroupKind{Group: "kustomize.config.k8s.io", Kind: "Kustomization"},
	)
	unrendered = message.Topic{Noun: "resource", Text: "whose manifests are kept elsewhere, so not checked; render them, and give those", Examples: 20}
)

// customResource is what we keep of a skipped object, to tell whether the input has its pods.
type customResource struct {
	key          objectKey
	group        string
	owners       []objectKey
	makesPods    bool
	hasNamespace bool
}

// noteCustomResource remembers a skipped object that makes pods, or that may link one to its pods.
func (c *collector) noteCustomResource(raw stream.Object) {
	group := groupOf(raw.TypeMeta)
	if deployers.Has(schema.GroupKind{Group: group, Kind: raw.Kind}) {
		c.noteUnrendered(objectKey{raw.Kind, gjson.GetBytes(raw.JSON, "metadata.namespace").Str, raw.Name()}.String())
		return
	}
	if !strings.Contains(group, ".") || slices.Contains(podlessKinds, raw.Kind) ||
		slices.ContainsFunc(podlessGroups, func(domain string) bool { return inDomain(group, domain) }) {
		return
	}
	metadata := gjson.GetBytes(raw.JSON, "metadata")
	namespace := cmp.Or(metadata.Get("namespace").Str, c.namespace)
	resource := customResource{
		key:   objectKey{raw.Kind, strings.Clone(namespace), strings.Clone(metadata.Get("name").Str)},
		group: group, hasNamespace: metadata.Get("namespace").Str != "",
		makesPods: raw.Event != stream.EventDelete && asksForPods(gjson.GetBytes(raw.JSON, "spec"), maxSpecDepth),
	}
	for _, owner := range metadata.Get("ownerReferences").Array() {
		resource.owners = append(resource.owners, objectKey{owner.Get("kind").Str, namespace, owner.Get("name").Str})
	}
	if resource.makesPods || len(resource.owners) > 0 {
		c.customResources = append(c.customResources, resource)
	}
}

func (c *collector) noteUnrendered(name string) {
	c.unrendered = append(c.unrendered, name)
	c.warnings.Count(unrendered, name)
}

func inDomain(group, domain string) bool {
	return group == domain || strings.HasSuffix(group, "."+domain)
}

// asksForPods reports whether a part of a spec has replicas, instances or a pod template.
func asksForPods(part gjson.Result, depth int) bool {
	if depth == 0 || part.Type != gjson.JSON {
		return false
	}
	if replicas := part.Get("replicas"); replicas.Type == gjson.Number {
		return replicas.Num > 0
	}
	for key, value := range part.ForEach {
		switch key.Str {
		case "instances", "numberOfInstances", "replicaCount", "nodeSets", "containers":
			if value.Num > 0 || value.IsArray() && value.Get("0").IsObject() {
				return true
			}
		case "podTemplate", "podTemplateSpec", "podSpec":
			if value.IsObject() {
				return true
			}
		}
		if asksForPods(value, depth-1) {
			return true
		}
	}
	return false
}

// warnOfMissingPods names the skipped resources that make pods, unless the input has pods or workloads of theirs.
func (c *collector) warnOfMissingPods() (named []string) {
	if len(c.customResources) == 0 {
		return nil
	}
	accounted := c.resourcesWithPods()
	for _, resource := range c.customResources {
		if resource.makesPods && !accounted.Has(resource.key) {
			accounted.Insert(resource.key)
			c.warnings.Count(missingPods, resource.key.String())
			named = append(named, resource.key.String())
		}
	}
	return named
}

// resourcesWithPods follows owner references up from each pod and workload. As a dump may lack a
// link of that chain, a label of the operator's that names the resource counts too.
func (c *collector) resourcesWithPods() sets.Set[objectKey] {
	byName := map[string][]customResource{}
	for _, resource := range c.customResources {
		byName[resource.key.name] = append(byName[resource.key.name], resource)
	}
	found := sets.New[objectKey]()
	var mark func(objectKey)
	mark = func(key objectKey) {
		for _, resource := range byName[key.name] {
			// A resource that gave no namespace may be cluster-scoped, and so own pods anywhere.
			inScope := resource.key.namespace == key.namespace || !resource.hasNamespace
			if resource.key.kind != key.kind || !inScope || found.Has(resource.key) {
				continue
			}
			found.Insert(resource.key)
			for _, owner := range resource.owners {
				mark(owner)
			}
		}
	}
	for _, e := range c.entries {
		_, isPod := e.object.(*corev1.Pod)
		_, isWorkload := e.object.(*cluster.Manifest)
		if !isPod && !isWorkload {
			continue
		}
		for _, owner := range e.object.GetOwnerReferences() {
			mark(objectKey{owner.Kind, e.key.namespace, owner.Name})
		}
		for label, value := range e.object.GetLabels() {
			domain, _, _ := strings.Cut(label, "/")
			for _, resource := range byName[value] {
				if resource.key.namespace == e.key.namespace && inDomain(resource.group, domain) {
					mark(resource.key)
				}
			}
		}
	}
	return found
}
