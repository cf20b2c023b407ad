package input

import (
	"cmp"
	"errors"
	"io"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/role-scheduler/role-scheduler/internal/input/table"
	"github.com/role-scheduler/role-scheduler/internal/policy"
)

func (r *fileReader) readTable(text io.Reader) error {
	skippedRows := false
	err := table.Read(text, func(row table.Row) error {
		from := origin{position: r.at(row.Line), table: true, described: row.Described}
		if row.Skipped != "" {
			skippedRows = true
			r.objects.skipText(from.position, row.Skipped)
			return nil
		}
		r.hasContent = true
		if row.Cut {
			r.objects.warnings.Count(cutRows, from.String())
		}
		switch {
		case row.Pod != nil:
			r.objects.warnOfColumns(row.Columns)
			return r.objects.add(podKind, row.Pod, from)
		case row.Node != nil:
			if !row.AllLabels {
				from.partialLabels = &partialLabels{columns: row.Columns}
			}
			return r.objects.add(nodeKind, row.Node, from)
		}
		r.objects.skipRow(row.Other)
		return nil
	})
	// A header alone is an empty list.
	r.hasContent = r.hasContent || !skippedRows
	if lineErr, ok := errors.AsType[*table.Error](err); ok {
		return r.at(lineErr.Line).errorf("%w", lineErr.Cause)
	}
	return err
}

// skipRow counts a row of another kind. It remembers a workload's name, which tells who owns a pod.
func (c *collector) skipRow(row *table.Other) {
	name := row.Kind
	if k := kindNamed(row.Kind); k != nil && k.group == row.Group {
		name = k.name
		c.listed.Insert(objectKey{name, cmp.Or(row.Namespace, c.namespace), row.Name})
	} else if row.Group != "" {
		name += "." + row.Group
	}
	c.skipped[name]++
}

// mergeDescribed joins what kubectl get and kubectl describe nodes say of one object. A pod's row
// has its state and labels, and its description its requests. A node's description has everything.
func mergeDescribed(earlier *entry, later object, from origin) {
	earlier.merged = true
	row, described := earlier.object, later
	if !from.described {
		row, described = later, earlier.object
	} else {
		earlier.origin = from
	}
	pod, isPod := row.(*corev1.Pod)
	sized, _ := described.(*corev1.Pod)
	if !isPod {
		earlier.object = described
		return
	}
	pod.Spec.Containers = sized.Spec.Containers
	if pod.Spec.NodeName == "" {
		pod.Spec.NodeName = sized.Spec.NodeName
	}
	if policy.IdentityOf(sized).Kind == policy.KindNode {
		pod.OwnerReferences = sized.OwnerReferences
	}
	earlier.object = pod
}

// doubtDaemonSets finds another owner for the table's pods that only look like a DaemonSet's: the
// one that kubectl get all lists, or a ReplicaSet where two of them share a node.
func (c *collector) doubtDaemonSets() {
	type place struct {
		owner objectKey
		node  string
	}
	owners := map[objectKey][]*metav1.OwnerReference{}
	taken, crowded := sets.New[place](), sets.New[objectKey]()
	for _, e := range c.entries {
		pod, isPod := e.object.(*corev1.Pod)
		if !isPod || !e.table || len(pod.OwnerReferences) == 0 || pod.OwnerReferences[0].Kind != policy.KindDaemonSet {
			continue
		}
		key := objectKey{policy.KindDaemonSet, pod.Namespace, pod.OwnerReferences[0].Name}
		owners[key] = append(owners[key], &pod.OwnerReferences[0])
		if pod.Spec.NodeName == "" || pod.DeletionTimestamp != nil || podutil.IsPodTerminal(pod) {
			continue
		}
		if taken.Has(place{key, pod.Spec.NodeName}) {
			crowded.Insert(key)
		}
		taken.Insert(place{key, pod.Spec.NodeName})
	}
	for key, references := range owners {
		kind := c.listedOwnerKind(key)
		if kind == "" && crowded.Has(key) {
			kind = policy.KindReplicaSet
		}
		if kind == "" {
			continue
		}
		for _, owner := range references {
			owner.APIVersion, owner.Kind = kindNamed(kind).groupVersionKind().ToAPIVersionAndKind()
		}
	}
}

// listedOwnerKind returns the kind of the input's workload that has the key's name, or "".
func (c *collector) listedOwnerKind(key objectKey) string {
	for _, kind := range []string{policy.KindDaemonSet, policy.KindJob, policy.KindReplicaSet, policy.KindReplicationController} {
		key.kind = kind
		if c.listed.Has(key) || c.workload(key) != nil {
			return kind
		}
	}
	return ""
}
