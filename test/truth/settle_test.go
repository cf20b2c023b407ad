package truth

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"

	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// patience only ends a test that hangs. No result depends on how long a step takes.
const patience = time.Minute

// settle returns when nothing more will happen. It takes the races out by fixing an order that a
// cluster could have: controllers act, and deleted pods go; then the new pods are scheduled, one at
// a time; and only then do they become ready.
func (p *play) settle() {
	for {
		p.await(p.busy)
		pods := p.pods()
		gated := filter(pods, isGated)
		starting := filter(pods, func(pod *corev1.Pod) bool { return p.hasKubelet(pod) && pod.Status.Phase == corev1.PodPending })
		switch {
		case p.gating.Load() && !p.isStill():
		case len(gated) > 0:
			p.patchPod(slices.MinFunc(gated, p.byTurn), `{"spec": {"schedulingGates": null}}`)
		case len(starting) > 0:
			p.start(starting)
		case p.isStill() && p.isStill(): //nolint:staticcheck // Each call looks again.
			// The second look covers a binding that was on its way during the first.
			return
		}
	}
}

// byTurn is the scheduler's order. Among equals, a node's DaemonSet pods come first.
func (p *play) byTurn(a, b *corev1.Pod) int {
	rank := func(pod *corev1.Pod) int {
		if p.appOf(pod).Kind == policy.KindDaemonSet {
			return 0
		}
		return 1
	}
	return cmp.Or(cmp.Compare(corev1helpers.PodPriority(b), corev1helpers.PodPriority(a)), cmp.Compare(rank(a), rank(b)))
}

// isStill makes the controllers and the scheduler look again at what they have not finished, and
// reports whether they then did nothing. A status alone does not tell that no step is left.
func (p *play) isStill() bool {
	before, asked := p.fingerprint(), false
	for _, a := range p.Apps {
		if p.hasStepsLeft(a) {
			p.probes++
			p.patchApp(a, fmt.Sprintf(`{"spec": {"revisionHistoryLimit": %d}}`, 100+p.probes))
			asked = true
		}
	}
	if asked {
		p.await(p.busy)
	}
	if asked || slices.ContainsFunc(p.pods(), isWaiting) {
		p.probe()
	}
	return p.busy() == "" && p.fingerprint() == before
}

func (p *play) fingerprint() string {
	var text strings.Builder
	for _, pod := range p.pods() {
		fmt.Fprintln(&text, pod.Name, pod.UID, pod.Spec.NodeName, pod.Status.Phase, pod.DeletionTimestamp, pod.Spec.SchedulingGates)
	}
	return text.String()
}

func (p *play) probePod() *corev1.Pod {
	p.probes++
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("probe-", p.probes), Labels: map[string]string{v1alpha1.RoleLabel: p.probeRole}},
		Spec: corev1.PodSpec{
			SchedulerName: v1alpha1.SchedulerName, NodeSelector: map[string]string{probeLabel: p.probeValue},
			Tolerations: []corev1.Toleration{{Key: probeLabel, Operator: corev1.TolerationOpExists}},
			Containers:  []corev1.Container{{Name: "probe", Image: "probe"}}, TerminationGracePeriodSeconds: new(int64(0)),
		},
	}
}

// probe sends a pod through the scheduler. Watches keep their order, so once it is bound, the
// scheduler and the test have seen every earlier change to a pod, and the latest policy.
func (p *play) probe() {
	pods := p.Client.CoreV1().Pods(p.namespace())
	pod, err := pods.Create(p.t.Context(), p.probePod(), metav1.CreateOptions{})
	require.NoError(p.t, err)
	p.await(func() string {
		current, err := p.informers.Core().V1().Pods().Lister().Pods(pod.Namespace).Get(pod.Name)
		return unless(err == nil && current.Spec.NodeName != "", "the probe to be bound")
	})
	require.NoError(p.t, pods.Delete(p.t.Context(), pod.Name, metav1.DeleteOptions{}))
}

// syncNodes returns once the scheduler has seen every earlier change to a node.
func (p *play) syncNodes() {
	p.probeValue = fmt.Sprint(p.probes)
	patch := fmt.Appendf(nil, `{"metadata": {"labels": {%q: %q}}}`, probeLabel, p.probeValue)
	_, err := p.Client.CoreV1().Nodes().Patch(p.t.Context(), probeNode, types.MergePatchType, patch, metav1.PatchOptions{})
	require.NoError(p.t, err)
	p.probe()
}

// await looks after each event, until waitingFor returns "".
func (p *play) await(waitingFor func() string) {
	timeout := time.After(patience)
	for what := waitingFor(); what != ""; what = waitingFor() {
		select {
		case <-p.changed:
		case <-time.After(2 * time.Second):
			p.wakeReplicaSets()
		case <-timeout:
			require.FailNow(p.t, "waited too long for "+what, "pods:\n%s", p.fingerprint())
		}
	}
}

func unless(done bool, what string) string {
	if done {
		return ""
	}
	return what
}

// awaitPod waits until the test's cache has the pod in some state, or has lost it.
func (p *play) awaitPod(pod *corev1.Pod, what string, done func(*corev1.Pod) bool) {
	p.await(func() string {
		current, err := p.informers.Core().V1().Pods().Lister().Pods(pod.Namespace).Get(pod.Name)
		return unless(err != nil || current.UID != pod.UID || done(current), pod.Name+" "+what)
	})
}

func (p *play) patchPod(pod *corev1.Pod, patch string, subresource ...string) {
	patched, err := p.Client.CoreV1().Pods(pod.Namespace).Patch(p.t.Context(), pod.Name, types.StrategicMergePatchType, []byte(patch), metav1.PatchOptions{}, subresource...)
	if apierrors.IsNotFound(err) {
		return
	}
	require.NoError(p.t, err)
	p.awaitPod(pod, "to show its patch", func(current *corev1.Pod) bool {
		order, err := resourceversion.CompareResourceVersion(current.ResourceVersion, patched.ResourceVersion)
		return err == nil && order >= 0
	})
}

func (p *play) hasKubelet(pod *corev1.Pod) bool {
	return pod.Spec.NodeName != "" && !p.lost.Has(pod.Spec.NodeName)
}

// start stands in for the kubelets of new pods.
func (p *play) start(pods []*corev1.Pod) {
	for _, pod := range pods {
		p.clock = p.clock.Add(time.Second)
		p.patchPod(pod, fmt.Sprintf(`{"status": {"phase": "Running", "startTime": %q, "conditions": [{"type": "Ready", "status": "True", "lastTransitionTime": %[1]q}]}}`,
			p.clock.Format(time.RFC3339)), "status")
	}
}

// stop stands in for the kubelet of a deleted pod.
func (p *play) stop(pod *corev1.Pod) {
	now := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(pod.UID))}
	err := p.Client.CoreV1().Pods(pod.Namespace).Delete(p.t.Context(), pod.Name, now)
	if !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
		require.NoError(p.t, err)
	}
}

// pods returns the apps' pods by name.
func (p *play) pods() []*corev1.Pod {
	pods, err := p.informers.Core().V1().Pods().Lister().Pods(p.namespace()).List(labels.Everything())
	require.NoError(p.t, err)
	slices.SortFunc(pods, func(a, b *corev1.Pod) int { return cmp.Compare(a.Name, b.Name) })
	return filter(pods, func(pod *corev1.Pod) bool { return p.appOf(pod) != nil })
}

func (s *scenario) appOf(pod *corev1.Pod) *app { return s.app(pod.Labels[appLabel]) }

func isGated(pod *corev1.Pod) bool { return len(pod.Spec.SchedulingGates) > 0 }

func isWaiting(pod *corev1.Pod) bool { return pod.Spec.NodeName == "" && !isGated(pod) }

func filter[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !keep(item) })
}
