package truth

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/cache"

	"github.com/role-scheduler/role-scheduler/test/controlplane"
)

const (
	probeNode    = "probe"
	probeLabel   = "probe"
	sidecarPatch = `{"op": "add", "path": "/spec/containers/-", "value": {"name": "proxy", "image": "proxy", "resources": {"requests": {"cpu": "200m"}}}}`
	gatePatch    = `{"op": "add", "path": "/spec/schedulingGates", "value": [{"name": "example.com/turn"}]}`
)

// plane is the one control plane on which all scenarios are played.
type plane struct {
	*controlplane.Cluster
	informers informers.SharedInformerFactory
	// changed is signalled after each event of the informers.
	changed chan struct{}
	// gating makes new pods wait for their turn.
	gating atomic.Bool
	// preempted holds, by UID, the pods that the scheduler marked as its victims.
	preempted sync.Map
	readiness readiness
	probes    int
}

func startPlane(t *testing.T) *plane {
	t.Helper()
	p := &plane{
		Cluster: controlplane.Start(t, controlplane.WithAPIServerFlags("--default-unreachable-toleration-seconds=0")),
		changed: make(chan struct{}, 1), readiness: readiness{ready: map[string]sets.Set[types.UID]{}, lowest: map[string]int{}},
	}
	p.startWebhook(t)
	for _, priority := range []int{lowPriority, highPriority} {
		p.Create(t, fmt.Appendf(nil, "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: %s}, value: %d}", priorityClassName(priority), priority))
	}
	p.Create(t, []byte("{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: "+deviceClass+"}}"))
	// With no CPU and a taint, it takes only probes.
	p.Create(t, fmt.Appendf(nil, `{apiVersion: v1, kind: Node, metadata: {name: %s}, spec: {taints: [{key: %s, effect: NoSchedule}]},
status: {allocatable: {cpu: "0", memory: 1Gi, pods: "110"}}}`, probeNode, probeLabel))

	config := filepath.Join(t.TempDir(), "config.yaml")
	require.NoError(t, os.WriteFile(config, fmt.Appendf(nil, `
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection: {kubeconfig: %q, qps: 1000, burst: 1000}
leaderElection: {leaderElect: false}
podInitialBackoffSeconds: 1
podMaxBackoffSeconds: 1
profiles: [{schedulerName: default-scheduler}, {schedulerName: role-scheduler}]
`, p.Kubeconfig), 0o600))
	p.RunScheduler(t, "role-scheduler", "--config", config)
	// Admission and the controller race to write a quota's use, and only a full count mends that.
	p.RunControllers(t, "--controllers=disruption,taint-eviction-controller,resourcequota,resourceclaim-controller", "--resource-quota-sync-period=1s")
	p.startInformers(t)
	return p
}

func (p *plane) startInformers(t *testing.T) {
	t.Helper()
	p.informers = informers.NewSharedInformerFactory(p.Client, 0)
	notice := func(object any, deleted bool) {
		if pod, ok := object.(*corev1.Pod); ok {
			p.readiness.see(pod, deleted)
		}
		if pod, ok := object.(*corev1.Pod); ok && condition(pod, corev1.DisruptionTarget).Reason == corev1.PodReasonPreemptionByScheduler {
			p.preempted.Store(pod.UID, pod)
		}
		select {
		case p.changed <- struct{}{}:
		default:
		}
	}
	apps := p.informers.Apps().V1()
	for _, informer := range []cache.SharedIndexInformer{
		p.informers.Core().V1().Pods().Informer(), p.informers.Policy().V1().PodDisruptionBudgets().Informer(),
		p.informers.Core().V1().ResourceQuotas().Informer(), p.informers.Resource().V1().ResourceClaims().Informer(),
		apps.Deployments().Informer(), apps.ReplicaSets().Informer(), apps.StatefulSets().Informer(), apps.DaemonSets().Informer(),
	} {
		_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
			AddFunc: func(object any) { notice(object, false) }, UpdateFunc: func(_, object any) { notice(object, false) },
			DeleteFunc: func(object any) { notice(object, true) },
		})
		require.NoError(t, err)
	}
	p.informers.Start(t.Context().Done())
	t.Cleanup(p.informers.Shutdown)
	p.informers.WaitForCacheSync(t.Context().Done())
}

// startWebhook has the apps' new pods go through mutate.
func (p *plane) startWebhook(t *testing.T) {
	t.Helper()
	server := httptest.NewTLSServer(http.HandlerFunc(p.mutate))
	t.Cleanup(server.Close)
	authority, err := json.Marshal(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	require.NoError(t, err)
	p.Create(t, fmt.Appendf(nil, `
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: truth}
webhooks:
- name: truth.example.com
  clientConfig: {url: %q, caBundle: %s}
  rules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}]
  objectSelector: {matchExpressions: [{key: %s, operator: Exists}]}
  admissionReviewVersions: [v1]
  sideEffects: None
`, server.URL, authority, appLabel))
}

// mutate injects a sidecar as a service mesh does, and adds the scheduling gate.
func (p *plane) mutate(w http.ResponseWriter, r *http.Request) {
	var review admissionv1.AdmissionReview
	var pod metav1.PartialObjectMetadata
	if json.NewDecoder(r.Body).Decode(&review) != nil || json.Unmarshal(review.Request.Object.Raw, &pod) != nil {
		http.Error(w, "not the review of a pod", http.StatusBadRequest)
		return
	}
	var patches []string
	if pod.Labels[sidecarLabel] != "" {
		patches = append(patches, sidecarPatch)
	}
	if p.gating.Load() {
		patches = append(patches, gatePatch)
	}
	review.Request, review.Response = nil, &admissionv1.AdmissionResponse{
		UID: review.Request.UID, Allowed: true,
		PatchType: new(admissionv1.PatchTypeJSONPatch), Patch: []byte("[" + strings.Join(patches, ",") + "]"),
	}
	_ = json.NewEncoder(w).Encode(review) // The API server reports a broken answer.
}

// manifest returns objects as a JSON stream. Those of the built-in kinds need not name their kind.
func manifest[T runtime.Object](t *testing.T, objects ...T) []byte {
	t.Helper()
	var stream []byte
	for _, object := range objects {
		typed := object.DeepCopyObject()
		if kinds, _, err := scheme.Scheme.ObjectKinds(typed); err == nil {
			typed.GetObjectKind().SetGroupVersionKind(kinds[0])
		}
		text, err := json.Marshal(typed)
		require.NoError(t, err)
		stream = append(stream, text...)
	}
	return stream
}

func condition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, c := range pod.Status.Conditions {
		if c.Type == kind {
			return c
		}
	}
	return corev1.PodCondition{}
}
