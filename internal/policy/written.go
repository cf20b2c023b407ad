package policy

import (
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// The annotation that tells what the scheduler wrote has the form of the applied role's, and these entries too:
//
//	pod=6f1c...; digest=9b2e01c4d6a7f853; policies=04d1e5b7c3a9f862; pin=spot NotIn true; role=web; node=pool In web; tolerate=web:NoSchedule
const (
	entryPod      = "pod="
	entryDigest   = "digest="
	entryPolicies = "policies="
	entryProtect  = "protect="
	entryPin      = "pin="
)

// written lists what the scheduler wrote into one pod.
type written struct {
	// pod keeps a copy of the pod, whose rules are its own, from passing for the original.
	pod types.UID
	// digest stands for the role's rules at the time, and policies for all the policies. Both are empty for a pod that had no gate.
	digest, policies string
	added            record
	// pin is the text of the pod's Pin. The applied role's record lacks it, as no render writes one.
	pin string
	// protections names the annotations that were added for autoscalers.
	protections []string
}

func writtenIn(pod *corev1.Pod) (note written, found bool) {
	annotation, found := pod.Annotations[v1alpha1.WrittenAnnotation]
	if !found {
		return written{}, false
	}
	note.added = parseRecord(annotation)
	for name, text := range entries(annotation) {
		switch name {
		case entryPod:
			note.pod = types.UID(text)
		case entryDigest:
			note.digest = text
		case entryPolicies:
			note.policies = text
		case entryPin:
			note.pin = text
		case entryProtect:
			note.protections = append(note.protections, text)
		}
	}
	if note.pod != pod.UID {
		return written{}, false
	}
	return note, true
}

// noteIn returns the pod with the annotation.
func (w written) noteIn(pod *corev1.Pod) *corev1.Pod {
	texts := []string{entryPod + string(w.pod)}
	if w.digest != "" {
		texts = append(texts, entryDigest+w.digest, entryPolicies+w.policies)
	}
	if w.pin != "" {
		texts = append(texts, entryPin+w.pin)
	}
	for _, key := range w.protections {
		texts = append(texts, entryProtect+key)
	}
	if w.added.role != "" {
		texts = append(texts, w.added.String())
	}
	out := *pod
	out.Annotations = maps.Clone(pod.Annotations)
	metav1.SetMetaDataAnnotation(&out.ObjectMeta, v1alpha1.WrittenAnnotation, strings.Join(texts, EntrySeparator))
	return &out
}

func digestOf(role *Role) string {
	hash := fnv.New64a()
	fmt.Fprintln(hash, role.NodesKey)
	for _, preference := range role.Preferences {
		fmt.Fprintln(hash, PreferenceText(preference))
	}
	for _, toleration := range role.tolerations {
		fmt.Fprintln(hash, TolerationText(toleration), DurationText(toleration))
	}
	return fmt.Sprintf("%016x", hash.Sum64())
}

// rulesDigest takes no role for one that has no rules.
func (r *Role) rulesDigest() string {
	if r == nil {
		return digestOf(&Role{})
	}
	return r.digest
}

func digestOfAll(policies []*Policy) string {
	hash := fnv.New64a()
	for _, p := range policies {
		fmt.Fprintln(hash, p.Namespaces)
		for _, role := range p.Roles {
			fmt.Fprintln(hash, role.Name, role.Workloads, role.pods, role.digest)
		}
	}
	return fmt.Sprintf("%016x", hash.Sum64())
}

// Outdated reports whether the scheduler wrote other rules into an unbound pod than its role (nil
// for none) has now. They cannot be taken back.
func Outdated(pod *corev1.Pod, role *Role) bool {
	note, _ := writtenIn(pod)
	return note.added.role != "" && pod.Spec.NodeName == "" && note.digest != role.rulesDigest()
}

// MustBeMadeAgain reports whether the scheduler deletes an unbound pod, so that its successor gets the rules of today.
func (s *Set) MustBeMadeAgain(pod *corev1.Pod, role *Role) bool {
	note, _ := writtenIn(pod)
	// If only the pod's labels have changed, its successor may well go the same way, and so on for ever.
	policiesChanged := note.policies != "" && note.policies != s.digest
	return policiesChanged && note.digest != role.rulesDigest() && isMadeAgain(pod)
}

// AsPlaced returns an unbound pod as the scheduler looks for its node. One that can be made again may use
// all of its role, even if only a part or a pin is written into it.
func (s *Set) AsPlaced(pod *corev1.Pod, role *Role) *corev1.Pod {
	if s.MustBeMadeAgain(pod, role) || isMadeAgain(pod) && !Outdated(pod, role) {
		return withoutWritten(pod)
	}
	return pod
}

// isMadeAgain reports whether deleting the pod loses nothing: it is unbound, and its controller makes
// another. A Job would count it as a failure.
func isMadeAgain(pod *corev1.Pod) bool {
	return pod.Spec.NodeName == "" && isOwnedBy(pod, KindReplicaSet, KindStatefulSet, KindDaemonSet)
}

// isOwnedBy reports whether the pod's controller is one of these kinds of the group apps.
func isOwnedBy(pod *corev1.Pod, kinds ...string) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	return owner != nil && strings.HasPrefix(owner.APIVersion, "apps/") && slices.Contains(kinds, owner.Kind)
}

// AsRunning returns a bound pod as it is to be judged: by the policy of today, and not by what the
// scheduler wrote for autoscalers. The tolerations stay, as taint eviction goes by them.
func AsRunning(pod *corev1.Pod) *corev1.Pod {
	note, found := writtenIn(pod)
	if !found || pod.Spec.NodeName == "" {
		return pod
	}
	running := withoutWritten(pod)
	running.Spec.Tolerations = pod.Spec.Tolerations
	note.pin, note.protections, note.added.nodeRules, note.added.preferences = "", nil, nil, nil
	return note.noteIn(running)
}

func withoutWritten(pod *corev1.Pod) *corev1.Pod {
	note, found := writtenIn(pod)
	if !found {
		return pod
	}
	before, rules := *pod, placementOf(&pod.Spec)
	if note.pin != "" {
		rules.removeNodeRules([]string{note.pin})
	}
	rules.remove(&note.added)
	rules.store(&before.Spec)
	before.Annotations = maps.Clone(pod.Annotations)
	delete(before.Annotations, v1alpha1.WrittenAnnotation)
	for _, key := range note.protections {
		delete(before.Annotations, key)
	}
	if pod.Annotations[v1alpha1.AppliedAnnotation] == note.added.String() {
		delete(before.Annotations, v1alpha1.AppliedAnnotation)
	}
	return &before
}
