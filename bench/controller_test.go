package main

import (
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/sim"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
	"github.com/role-scheduler/role-scheduler/test/controlplane"
)

// BenchmarkController runs role-controller beside role-scheduler, on a real API server with 5,000 nodes and
// 150,000 pods, 1% of them in the wrong pool. Run it with -benchtime 1x.
func BenchmarkController(b *testing.B) {
	const changes = 20
	snap, plane := outOfPlace(5000, 150_000, 100), controlplane.Start(b)
	storeRunning(b, plane, snap)

	scheduler := plane.RunScheduler(b, "role-scheduler", "--leader-elect=false")
	awaitBinding(b, plane, snap.Pods[1])
	address := net.JoinHostPort(controlplane.Loopback, controlplane.FreePort(b))
	controller := controlplane.Run(b, controlplane.Binary(b, "role-controller"),
		"--kubeconfig", plane.Kubeconfig, "--health-probe-bind-address=0", "--metrics-bind-address", address)
	metric := func(series string) float64 { return scrape(address, series) }
	await := func(series string, least float64) {
		require.Eventually(b, func() bool { return metric(series) >= least }, 15*time.Minute, time.Second, series)
	}
	const passes, plans = `controller_runtime_reconcile_time_seconds_sum{controller="rolepolicies"}`, "role_controller_plan_duration_seconds_"
	await(`role_controller_planned_moves{policy="bench"}`, float64(len(snap.Pods)/100))

	// The first pass is counted only once it has ended.
	await(passes, metric(plans+`sum{scope="all"}`))
	before := metric(passes)
	for b.Loop() {
		for i := range changes {
			// These workloads have a pod out of place, and so need a plan.
			pod := snap.Pods[i*100+1]
			_, err := plane.Client.CoreV1().Pods(pod.Namespace).Patch(b.Context(), pod.Name, types.MergePatchType,
				[]byte(`{"metadata": {"annotations": {"changed": "yes"}}}`), metav1.PatchOptions{})
			require.NoError(b, err)
			await(plans+`count{scope="changed"}`, float64(i+1))
		}
	}
	// Rechecks are of other workloads, and take a share of the time however many changes there are.
	full, rechecks := metric(plans+`sum{scope="all"}`), metric(plans+`sum{scope="recheck"}`)
	change := (metric(passes) - before - rechecks) / changes
	b.ReportMetric(full/timeOfANode(b, plane, snap.Nodes[0], metric), "full-plan/node")
	b.ReportMetric(rechecks, "rechecks-s")
	b.ReportMetric(full, "full-plan-s")
	b.ReportMetric(change*1000, "change-ms")
	b.ReportMetric(full/change, "full-plan/change")
	b.ReportMetric(peakMiB(b, controller), "controller-MiB")
	b.ReportMetric(peakMiB(b, controller)/peakMiB(b, scheduler), "controller/scheduler-memory")
	b.ReportMetric(0, "ns/op")
}

// timeOfANode returns the mean seconds that the controller takes, rechecks aside, for a node that comes or goes.
func timeOfANode(b *testing.B, plane *controlplane.Cluster, model *corev1.Node, metric func(string) float64) float64 {
	const rounds, passes = 5, `controller_runtime_reconcile_time_seconds_sum{controller="rolepolicies"}`
	spent := func() float64 {
		return metric(passes) - metric(`role_controller_plan_duration_seconds_sum{scope="recheck"}`)
	}
	awaitNodes := func(count float64) {
		require.Eventually(b, func() bool {
			policy, err := plane.Dynamic.Resource(v1alpha1.RolePolicies).Get(b.Context(), "bench", metav1.GetOptions{})
			if err != nil {
				return false
			}
			text, _ := policy.MarshalJSON()
			return gjson.GetBytes(text, "status.roles.0.nodes").Float() == count
		}, 5*time.Minute, 200*time.Millisecond)
		// A pass is counted only once it has ended.
		time.Sleep(2 * time.Second)
	}
	before, nodes, drivers := spent(), plane.Client.CoreV1().Nodes(), plane.Client.StorageV1().CSINodes()
	for i := range rounds {
		node := sim.NodeLike(model, fmt.Sprint("new", i))
		node.UID, node.ResourceVersion = "", ""
		_, err := nodes.Create(b.Context(), node, metav1.CreateOptions{})
		require.NoError(b, err)
		_, err = drivers.Create(b.Context(), &storagev1.CSINode{ObjectMeta: metav1.ObjectMeta{Name: node.Name}}, metav1.CreateOptions{})
		require.NoError(b, err)
		awaitNodes(5000/fleetRoles + 1)
		require.NoError(b, drivers.Delete(b.Context(), node.Name, metav1.DeleteOptions{}))
		require.NoError(b, nodes.Delete(b.Context(), node.Name, metav1.DeleteOptions{}))
		awaitNodes(5000 / fleetRoles)
	}
	return (spent() - before) / (2 * rounds)
}

// startRunning makes the pods ready, and returns Deployments and ReplicaSets for them.
func startRunning(snap *cluster.Snapshot) (deployments []*appsv1.Deployment, replicaSets []*appsv1.ReplicaSet) {
	for i, pod := range snap.Pods {
		pod.Spec.SchedulerName, pod.UID = v1alpha1.SchedulerName, uuid.NewUUID()
		pod.Status = corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}}
		if i%fleetReplicas != 0 {
			continue
		}
		template := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: pod.Labels, Annotations: pod.Annotations}, Spec: pod.Spec}
		template.Spec.NodeName = ""
		unhashed := template
		unhashed.Labels = maps.Clone(pod.Labels)
		delete(unhashed.Labels, appsv1.DefaultDeploymentUniqueLabelKey)
		deployment := &appsv1.Deployment{
			ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: policy.IdentityOf(pod).Name, UID: uuid.NewUUID()},
			Spec:       appsv1.DeploymentSpec{Replicas: new(int32(fleetReplicas)), Selector: metav1.SetAsLabelSelector(unhashed.Labels), Template: unhashed},
		}
		owner := metav1.GetControllerOf(pod)
		deployments, replicaSets = append(deployments, deployment), append(replicaSets, &appsv1.ReplicaSet{
			ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: owner.Name, UID: owner.UID, Labels: pod.Labels, OwnerReferences: []metav1.OwnerReference{
				*metav1.NewControllerRef(deployment, appsv1.SchemeGroupVersion.WithKind(policy.KindDeployment)),
			}},
			Spec: appsv1.ReplicaSetSpec{Replicas: deployment.Spec.Replicas, Selector: metav1.SetAsLabelSelector(pod.Labels), Template: template},
		})
	}
	return deployments, replicaSets
}

func storeRunning(b *testing.B, plane *controlplane.Cluster, snap *cluster.Snapshot) {
	deployments, replicaSets := startRunning(snap)
	createNamespacesAndPolicy(b, plane, snap)
	controlplane.Store(b, plane, "minions", snap.Nodes)
	controlplane.Store(b, plane, "deployments", deployments)
	controlplane.Store(b, plane, "replicasets", replicaSets)
	controlplane.Store(b, plane, "pods", snap.Pods)
}

// awaitBinding has a pod like the given one placed, and removes it again.
func awaitBinding(b *testing.B, plane *controlplane.Cluster, like *corev1.Pod) {
	pods, pod := plane.Client.CoreV1().Pods(like.Namespace), &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "first", Labels: like.Labels}, Spec: like.Spec}
	// A running pod's terms have their matchLabelKeys merged in, which a new pod's may not.
	pod.Spec.NodeName, pod.Spec.TopologySpreadConstraints, pod.Spec.Affinity = "", nil, nil
	_, err := pods.Create(b.Context(), pod, metav1.CreateOptions{})
	require.NoError(b, err)
	require.Eventually(b, func() bool {
		placed, err := pods.Get(b.Context(), pod.Name, metav1.GetOptions{})
		return err == nil && placed.Spec.NodeName != ""
	}, 15*time.Minute, time.Second)
	require.NoError(b, pods.Delete(b.Context(), pod.Name, metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))}))
}

// scrape returns 0 until the series is there.
func scrape(address, series string) (value float64) {
	response, err := http.Get("http://" + address + "/metrics")
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	page, _ := io.ReadAll(response.Body)
	if match := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(series) + ` (\S+)`).FindSubmatch(page); match != nil {
		value, _ = strconv.ParseFloat(string(match[1]), 64)
	}
	return value
}

func peakMiB(b *testing.B, process *controlplane.Process) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", process.ID()))
	require.NoError(b, err, "this system does not tell peak memory")
	kiB, err := strconv.ParseFloat(string(highWaterMark.FindSubmatch(status)[1]), 64)
	require.NoError(b, err)
	return kiB / 1024
}
