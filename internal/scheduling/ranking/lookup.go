package ranking

import (
	"iter"
	"maps"
	"math"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	fwk "k8s.io/kube-scheduler/framework"
)

// anyNamespace is the key for terms that choose namespaces by label. It is not a valid namespace name.
const anyNamespace = "*"

// narrowestKeys returns keys such that a pod of the namespace that matches the selector carries
// exactly one of them. Where there is a choice, it takes the keys with the fewest groups.
func narrowestKeys(groups groupsBy[labelKey], namespace string, selector labels.Selector) []labelKey {
	requirements, selectable := selector.Requirements()
	if !selectable {
		return nil
	}
	best, bestSize := []labelKey{{namespace: namespace}}, math.MaxInt
	for _, requirement := range requirements {
		if op := requirement.Operator(); op != selection.In && op != selection.Equals && op != selection.DoubleEquals {
			continue
		}
		var keys []labelKey
		size := 0
		for value := range requirement.Values() {
			key := labelKey{namespace, requirement.Key(), value}
			keys, size = append(keys, key), size+len(groups[key])
		}
		if size < bestSize {
			best, bestSize = keys, size
		}
	}
	return best
}

// matching yields, once each, the groups of a namespace that match the selector.
func (gi *groupIndex) matching(namespace string, selector labels.Selector) iter.Seq[*group] {
	return func(yield func(*group) bool) {
		for _, key := range narrowestKeys(gi.byLabel, namespace, selector) {
			for g := range gi.byLabel[key] {
				if selector.Matches(labels.Set(g.sample.GetPod().Labels)) && !yield(g) {
					return
				}
			}
		}
	}
}

// termKeysOf returns lookup keys for a pod's terms. Every pod that a term selects has one of the keys.
func (gi *groupIndex) termKeysOf(info fwk.PodInfo) []labelKey {
	var keys []labelKey
	add := func(term *fwk.AffinityTerm) {
		if choosesNamespacesByLabel(term) {
			keys = append(keys, narrowestKeys(gi.byTerm, anyNamespace, term.Selector)...)
			return
		}
		for namespace := range term.Namespaces {
			keys = append(keys, narrowestKeys(gi.byTerm, namespace, term.Selector)...)
		}
	}
	for term := range scoringTerms(info) {
		add(term)
	}
	required := info.GetRequiredAntiAffinityTerms()
	for i := range required {
		add(&required[i])
	}
	return keys
}

func choosesNamespacesByLabel(term *fwk.AffinityTerm) bool {
	_, selectable := term.NamespaceSelector.Requirements()
	return selectable
}

// maySelect returns the groups that may have a term that selects the pod.
func (gi *groupIndex) maySelect(pod *corev1.Pod) groupSet {
	if len(gi.byTerm) == 0 {
		return nil
	}
	found := groupSet{}
	for _, namespace := range []string{pod.Namespace, anyNamespace} {
		maps.Copy(found, gi.byTerm[labelKey{namespace: namespace}])
		for key, value := range pod.Labels {
			maps.Copy(found, gi.byTerm[labelKey{namespace, key, value}])
		}
	}
	return found
}

// hardAffinityWeight is the stock weight of another pod's required affinity to this pod.
const hardAffinityWeight = 1

// scoringTerms yields the terms by which a placed pod attracts or repels others, with signed weights.
func scoringTerms(info fwk.PodInfo) iter.Seq2[*fwk.AffinityTerm, int32] {
	return func(yield func(*fwk.AffinityTerm, int32) bool) {
		required := info.GetRequiredAffinityTerms()
		for i := range required {
			if !yield(&required[i], hardAffinityWeight) {
				return
			}
		}
		preferredTerms(info)(yield)
	}
}

// preferredTerms yields a pod's preferred terms: affinity with its weight, anti-affinity negated.
func preferredTerms(info fwk.PodInfo) iter.Seq2[*fwk.AffinityTerm, int32] {
	return func(yield func(*fwk.AffinityTerm, int32) bool) {
		affinity, antiAffinity := info.GetPreferredAffinityTerms(), info.GetPreferredAntiAffinityTerms()
		for i := range affinity {
			if !yield(&affinity[i].AffinityTerm, affinity[i].Weight) {
				return
			}
		}
		for i := range antiAffinity {
			if !yield(&antiAffinity[i].AffinityTerm, -antiAffinity[i].Weight) {
				return
			}
		}
	}
}
