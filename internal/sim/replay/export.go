package replay

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	configv1 "k8s.io/kube-scheduler/config/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/sim"
	"github.com/role-scheduler/role-scheduler/internal/sim/engine"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

const (
	simulatorPrefix = "kube-scheduler-simulator.sigs.k8s.io/"
	// annotatedNodes keeps a pod's results well inside the API server's limit on annotations.
	annotatedNodes = 50
)

// Exported is a cluster in the snapshot format of kube-scheduler-simulator.
type Exported struct {
	Pods                   []*corev1.Pod                   `json:"pods"`
	Nodes                  []*corev1.Node                  `json:"nodes"`
	PersistentVolumes      []*corev1.PersistentVolume      `json:"pvs"`
	PersistentVolumeClaims []*corev1.PersistentVolumeClaim `json:"pvcs"`
	StorageClasses         []*storagev1.StorageClass       `json:"storageClasses"`
	PriorityClasses        []*schedulingv1.PriorityClass   `json:"priorityClasses"`
	Namespaces             []*corev1.Namespace             `json:"namespaces"`
	// SchedulerConfig is the default one, since that simulator has no RoleFit.
	SchedulerConfig metav1.TypeMeta `json:"schedulerConfig"`
	// Input is not part of the format.
	Input Input `json:"-"`
}

// Export returns the cluster at the end of one run. Its pods are effective pods, so that their
// roles hold under a scheduler that knows of none.
func Export(ctx context.Context, snap *cluster.Snapshot, opts Options) (*Exported, error) {
	return oneRun(ctx, &simulation{snap: snap, opts: opts}, func(r *run) (*Exported, error) {
		results := map[*sim.Pod]map[string]string{}
		r.onPlaced = func(p *sim.Pod) (err error) {
			results[p], err = r.resultAnnotations(p)
			return err
		}
		if err := r.play(); err != nil {
			return nil, err
		}
		for _, p := range r.waiting() {
			if err := r.onPlaced(p); err != nil {
				return nil, err
			}
		}
		return r.export(results), nil
	})
}

func (r *run) export(results map[*sim.Pod]map[string]string) *Exported {
	var pods []*corev1.Pod
	claims := map[string]*corev1.PersistentVolumeClaim{}
	namespaces := byName(r.snap.Namespaces)
	for _, p := range r.Pods() {
		if p.NotCreated {
			continue
		}
		pod := r.exportedPod(p, results[p])
		pods = append(pods, pod)
		for _, claim := range r.Factory.ClaimsOf(p.Object) {
			claims[claim.Namespace+"/"+claim.Name] = claim
		}
		// An API server takes no pod whose namespace is missing.
		namespaces[pod.Namespace] = cmp.Or(namespaces[pod.Namespace], &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: pod.Namespace}})
	}
	for _, claim := range r.snap.PersistentVolumeClaims {
		key := claim.Namespace + "/" + claim.Name
		claims[key] = cmp.Or(claims[key], claim)
	}
	classes := priorityClassesFor(pods, r.snap.PriorityClasses)
	out := &Exported{
		Input: r.input(r.warnings),
		Pods:  items(pods), Nodes: items(r.Nodes()), PersistentVolumes: items(r.Factory.Volumes()),
		PersistentVolumeClaims: items(sortedValues(claims)), StorageClasses: items(r.snap.StorageClasses),
		PriorityClasses: items(classes), Namespaces: items(sortedValues(namespaces)),
		SchedulerConfig: metav1.TypeMeta{APIVersion: configv1.SchemeGroupVersion.String(), Kind: "KubeSchedulerConfiguration"},
	}
	for _, class := range out.StorageClasses {
		// They may hold credentials, and no scheduler reads them.
		class.Parameters = nil
	}
	for _, node := range out.Nodes {
		// A support bundle redacts the addresses in the rest of the spec, which makes them invalid.
		node.Annotations, node.Spec = nil, corev1.NodeSpec{Unschedulable: node.Spec.Unschedulable, Taints: node.Spec.Taints}
	}
	for _, namespace := range out.Namespaces {
		importableNamespace(namespace)
	}
	for _, volume := range out.PersistentVolumes {
		// An import gives the claim a new UID. A released volume's claim is gone for good.
		if claim := volume.Spec.ClaimRef; claim != nil && volume.Status.Phase != corev1.VolumeReleased {
			claim.UID, claim.ResourceVersion = "", ""
		}
	}
	return out
}

func (r *run) exportedPod(p *sim.Pod, results map[string]string) *corev1.Pod {
	pod := *p.Object
	if r.name == RunRoleScheduler && r.covers(p) {
		pod = *policy.Effective(p.Object, p.Role)
	}
	annotations := maps.Collect(maps.All(results))
	for _, key := range []string{v1alpha1.AppliedAnnotation, corev1.MirrorPodAnnotationKey} {
		if value, ok := pod.Annotations[key]; ok {
			annotations[key] = value
		}
	}
	pod.Annotations, pod.Status = annotations, corev1.PodStatus{Phase: corev1.PodPending}
	if p.Node() != "" {
		pod.Status.Phase = corev1.PodRunning
	}
	return importablePod(&pod)
}

func byName[T metav1.Object](objects []T) map[string]T {
	named := make(map[string]T, len(objects))
	for _, object := range objects {
		named[object.GetName()] = object
	}
	return named
}

func sortedValues[T any](named map[string]T) []T {
	var values []T
	for _, name := range slices.Sorted(maps.Keys(named)) {
		values = append(values, named[name])
	}
	return values
}

// byNodeAndPlugin is the shape of the simulator's result annotations.
type byNodeAndPlugin map[string]map[string]string

func (b byNodeAndPlugin) set(node, plugin, result string) {
	if b[node] == nil {
		b[node] = map[string]string{}
	}
	b[node][plugin] = result
}

func (b byNodeAndPlugin) String() string {
	// Maps of strings always encode.
	text, _ := json.Marshal(b)
	return string(text)
}

// resultAnnotations gives each plugin's result for the pod's node and the cluster's first nodes.
func (r *run) resultAnnotations(p *sim.Pod) (map[string]string, error) {
	filtered, raw, final := byNodeAndPlugin{}, byNodeAndPlugin{}, byNodeAndPlugin{}
	home := p.Node()
	err := r.Probe(p, func(probe *engine.Probe) error {
		var feasible []fwk.NodeInfo
		for i, node := range probe.Nodes {
			if name := node.Node().Name; i < annotatedNodes-1 || name == home {
				status := probe.Filter(node)
				for _, plugin := range probe.Passed(status) {
					filtered.set(name, plugin, "passed")
				}
				if status.IsSuccess() {
					feasible = append(feasible, node)
				} else {
					filtered.set(name, status.Plugin(), status.Message())
				}
			}
		}
		if len(feasible) == 0 {
			return nil
		}
		scores, err := probe.Scores(feasible)
		for _, node := range scores {
			for i, score := range node.Scores {
				raw.set(node.Name, score.Name, strconv.FormatInt(node.RawScores[i].Score, 10))
				final.set(node.Name, score.Name, strconv.FormatInt(score.Score, 10))
			}
		}
		return err
	})
	return map[string]string{
		simulatorPrefix + "selected-node": p.Node(), simulatorPrefix + "filter-result": filtered.String(),
		simulatorPrefix + "score-result": raw.String(), simulatorPrefix + "finalscore-result": final.String(),
	}, err
}
