package input

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/input/limits"
	"github.com/role-scheduler/role-scheduler/internal/message"
)

// collector makes a Snapshot of typed objects, and knows nothing of files or formats.
type collector struct {
	namespace string
	// entries is in input order. An object that was removed leaves an entry with no object.
	entries []*entry
	byKey   map[objectKey]*entry
	counts  map[*kind]int
	skipped map[string]int
	// customResources are among the skipped objects.
	customResources []customResource
	// superseded holds the Deployments that a Rollout scales to zero.
	superseded            []*cluster.Manifest
	conflicts, unrendered []string

	warnings message.Warnings
	// skippedTexts has an entry for each cause.
	skippedTexts []*skippedText
	// listed holds the objects that a table of another kind names.
	listed sets.Set[objectKey]
}

// origin says where an object came from.
type origin struct {
	position
	// table is set for a row of a table, which gives only part of the object.
	table bool
	// described is set, with table, for what kubectl describe nodes gives.
	described bool
	// partialLabels is set for a node's row that does not show all its labels.
	partialLabels *partialLabels
	// recorded is set for an event of a recording, in which objects are expected to change.
	recorded bool
	// overrides is set for an object that was given in order to replace another.
	overrides        bool
	namespaceAssumed bool
}

type entry struct {
	origin
	key    objectKey
	object object
	// merged is set once a row and a description have been joined.
	merged bool
}

type objectKey struct{ kind, namespace, name string }

func (k objectKey) path() string {
	if k.namespace == "" {
		return k.name
	}
	return k.namespace + "/" + k.name
}

func (k objectKey) String() string {
	if k.name == "" {
		return k.kind
	}
	return k.kind + " " + message.Escape(k.path())
}

// newCollector takes the namespace for objects that have none.
func newCollector(namespace string) *collector {
	return &collector{namespace: namespace, byKey: map[objectKey]*entry{}, counts: map[*kind]int{}, skipped: map[string]int{}, listed: sets.New[objectKey]()}
}

// add validates an object and keeps it. It defaults and trims the object in place.
func (c *collector) add(k *kind, o object, from origin) error {
	if o.GetName() == "" && o.GetGenerateName() != "" {
		// In place of the API server's random suffix, use one that is unique and repeatable.
		o.SetName(fmt.Sprintf("%s%05d", o.GetGenerateName(), len(c.entries)))
	}
	from.namespaceAssumed = k.namespaced && k != podKind && o.GetNamespace() == ""
	key := c.identify(k, o)
	o.GetObjectKind().SetGroupVersionKind(k.groupVersionKind())
	if errs := validate(o); len(errs) > 0 {
		return from.errorf("%s: %s", key, joinErrors(errs))
	}
	if node, ok := o.(*corev1.Node); ok && len(node.Status.Allocatable) == 0 && len(node.Status.Capacity) > 0 {
		node.Status.Allocatable = node.Status.Capacity.DeepCopy()
		c.warnings.Count(capacityNodes, node.Name)
	}
	if pod, ok := o.(*corev1.Pod); ok {
		cluster.RestoreController(pod)
	}
	keepsReplicas := leavesReplicas(o)
	setDefaults(o)
	if w := asWorkload(o); w != nil {
		w.KeepsReplicas, w.TemplateDigest = w.KeepsReplicas || keepsReplicas, templateDigest(w.Template)
		o = w
	}
	trim(o)
	return c.store(k, key, o, from)
}

func (c *collector) store(k *kind, key objectKey, o object, from origin) error {
	if earlier := c.byKey[key]; earlier != nil {
		c.replace(earlier, o, from)
		return nil
	}
	c.counts[k]++
	if c.counts[nodeKind] > limits.Nodes {
		return from.errorf("%w", errTooManyNodes)
	}
	if c.counts[podKind] > limits.Pods {
		return from.errorf("%w", errTooManyPods)
	}
	c.byKey[key] = &entry{origin: from, key: key, object: o}
	c.entries = append(c.entries, c.byKey[key])
	return nil
}

var (
	errTooManyNodes = fmt.Errorf("the input is over the limit of %d nodes", limits.Nodes)
	errTooManyPods  = fmt.Errorf("the input is over the limit of %d pods", limits.Pods)
)

// identify sets the object's namespace as the API server would, and returns its key.
func (c *collector) identify(k *kind, o object) objectKey {
	switch {
	case !k.namespaced:
		o.SetNamespace("")
	case o.GetNamespace() == "":
		o.SetNamespace(c.namespace)
	}
	return objectKey{kind: k.name, namespace: o.GetNamespace(), name: o.GetName()}
}

func (c *collector) replace(earlier *entry, later object, from origin) {
	if from.table && !earlier.table {
		return
	}
	if from.table && (from.described != earlier.described || earlier.merged) {
		mergeDescribed(earlier, later, from)
		return
	}
	earlier.object.SetResourceVersion(later.GetResourceVersion())
	if from.table == earlier.table && !from.recorded && !from.overrides && !equality.Semantic.DeepEqual(earlier.object, later) {
		conflict := fmt.Sprintf("%s at %s and %s", earlier.key, earlier.position, from.position)
		c.conflicts = append(c.conflicts, conflict)
		c.warnings.Count(givenTwice, conflict)
	}
	before, _ := earlier.object.(*cluster.Manifest)
	if after, ok := later.(*cluster.Manifest); ok && before != nil && !from.recorded {
		after.EarlierTemplate = cmp.Or(before.EarlierTemplate, &before.Template)
	}
	earlier.origin, earlier.object = from, later
}

func (c *collector) remove(k *kind, o object) {
	key := c.identify(k, o)
	if e := c.byKey[key]; e != nil {
		e.object = nil
		delete(c.byKey, key)
		c.counts[k]--
	}
}

// skip counts an object that does not affect scheduling.
func (c *collector) skip(t metav1.TypeMeta) {
	name := t.Kind
	if kindNamed(name) != nil || name == rolloutKind.name {
		name += "." + groupOf(t)
	}
	c.skipped[message.Escape(name)]++
}
