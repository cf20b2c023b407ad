package render

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/role-scheduler/role-scheduler/internal/adopt/render/yamledit"
	"github.com/role-scheduler/role-scheduler/internal/policy"
)

// workloadKind is a kind with a pod template.
type workloadKind struct {
	groups []string
	// path leads to the template. A pod is its own.
	path []string
}

var (
	coreGroup  = []string{""}
	batchGroup = []string{"batch"}
	// Old charts still name extensions.
	appsGroups   = []string{"apps", "extensions"}
	kruiseGroups = []string{"apps", "extensions", policy.KruiseGroup}
	specTemplate = []string{"spec", "template"}

	workloadKinds = map[string]workloadKind{
		policy.KindPod:                   {coreGroup, nil},
		"PodTemplate":                    {coreGroup, []string{"template"}},
		policy.KindReplicationController: {coreGroup, specTemplate},
		policy.KindDeployment:            {appsGroups, specTemplate},
		policy.KindReplicaSet:            {appsGroups, specTemplate},
		policy.KindStatefulSet:           {kruiseGroups, specTemplate},
		policy.KindDaemonSet:             {kruiseGroups, specTemplate},
		policy.KindRollout:               {[]string{policy.ArgoGroup}, specTemplate},
		policy.KindJob:                   {batchGroup, specTemplate},
		policy.KindCronJob:               {batchGroup, []string{"spec", "jobTemplate", "spec", "template"}},
	}
)

// object is a Kubernetes object as it is written.
type object struct {
	*yamledit.Value
	APIVersion, Kind string
}

func newObject(value *yamledit.Value, implied metav1.TypeMeta) object {
	o := object{Value: value, APIVersion: value.Get("apiVersion").Text(), Kind: cmp.Or(value.Get("kind").Text(), implied.Kind)}
	if o.Kind == implied.Kind {
		o.APIVersion = cmp.Or(o.APIVersion, implied.APIVersion)
	}
	return o
}

func (o object) group() string {
	if group, _, found := strings.Cut(o.APIVersion, "/"); found {
		return group
	}
	return ""
}

func (o object) name() string {
	return cmp.Or(o.Get("metadata", "name").Text(), o.Get("metadata", "generateName").Text())
}

// templatePath counts a workload's kind with no apiVersion as a workload, so that it gets an error.
func (o object) templatePath() (path []string, isWorkload bool) {
	kind, known := workloadKinds[o.Kind]
	return kind.path, known && (o.APIVersion == "" || slices.Contains(kind.groups, o.group()))
}

// fault returns an error about a part of the object.
func (o object) fault(part *yamledit.Value, cause string) error {
	title := strings.TrimSpace(cmp.Or(o.Kind, "object") + " " + o.name())
	return &yamledit.Error{Line: cmp.Or(part.Line(), o.Line()), Cause: title + ": " + cause}
}

// whyLeftAlone returns a warning for an object that is no workload, if it might be taken for one.
func (o object) whyLeftAlone() string {
	switch {
	case o.IsEmpty(), o.Kind == "CustomResourceDefinition":
		return ""
	case o.Kind == "":
		return "it has no kind, and is left as it is"
	}
	path := findPodSpec(o.Value)
	if path == "" {
		return ""
	}
	advice := "; rolectl admission reaches a custom resource's pods"
	if !strings.Contains(o.group(), ".") {
		// A custom resource's group has a dot, so this is a mistake.
		advice = "; check its apiVersion and kind"
	}
	return "it is not a built-in workload, so what seems to be a pod template at " + path[1:] + " is left as it is" + advice
}

// findPodSpec returns the path, with a leading dot, of something that looks like part of a pod.
func findPodSpec(value *yamledit.Value) string {
	for key, child := range value.Fields {
		if key == "containers" && len(child.Items()) > 0 && child.Items()[0].Kind() == yamledit.Mapping ||
			(key == "podTemplate" || key == "podSpec") && child.Kind() == yamledit.Mapping {
			return "." + key
		}
		if path := findPodSpec(child); path != "" {
			return "." + key + path
		}
	}
	for _, item := range value.Items() {
		if path := findPodSpec(item); path != "" {
			return "[]" + path
		}
	}
	return ""
}
