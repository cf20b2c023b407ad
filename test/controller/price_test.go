package controller

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
	"github.com/role-scheduler/role-scheduler/test/random"
)

func (s *stage) price() (total float64) {
	s.t.Helper()
	for _, node := range s.nodes() {
		price, err := strconv.ParseFloat(node.Labels[priceLabel], 64)
		require.NoError(s.t, err)
		total += price
	}
	return total
}

// BenchmarkFloorUnderKarpenter keeps 2 replicas on demand, by a share and by the usual spread constraint, on a cluster each.
func BenchmarkFloorUnderKarpenter(b *testing.B) {
	const recipe = `topologySpreadConstraints: [{maxSkew: 1, topologyKey: ` + capacityType + `, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}]`
	*restFor = max(*restFor, time.Minute)
	for _, c := range []struct {
		name, roles string
		web         app
	}{
		{"share", "roles: [{name: web, workloads: [web], " + floorShare + "}]", app{name: "web", cpu: "900m"}},
		{"spread", "roles: []", app{name: "web", cpu: "900m", scheduler: corev1.DefaultSchedulerName, podSpec: recipe}},
	} {
		b.Run(c.name, func(b *testing.B) {
			s := startWithKarpenter(b)
			s.CreateMixedNodePool(b, "any")
			s.setPolicy("rebalance: {requestNodes: true}, " + c.roles)
			s.RunScheduler(b, "kube-scheduler", "--leader-elect=false")
			s.start()
			for _, step := range []struct {
				name string
				do   func()
			}{
				{"start", func() { s.createApp(c.web, 12) }},
				{"rollout", func() { s.roll("web") }},
			} {
				step.do()
				b.ReportMetric(s.timeWithoutFloor().Seconds(), "s-no-floor/"+step.name)
			}
			s.awaitStillness()
			b.ReportMetric(s.price(), "price/h")
			b.ReportMetric(float64(s.shape("web", s.byLabel(capacityType))["on-demand"]), "on-demand")
			b.ReportMetric(0, "ns/op")
		})
	}
}

// timeWithoutFloor adds up the time with fewer than 2 ready on demand, until the floor has held for half a minute.
func (s *stage) timeWithoutFloor() (without time.Duration) {
	s.t.Helper()
	last, lost := time.Now(), time.Now()
	require.Eventually(s.t, func() bool {
		if s.shape("web", s.byLabel(capacityType))["on-demand"] < 2 {
			without, lost = without+time.Since(last), time.Now()
		}
		last = time.Now()
		return time.Since(lost) > 30*time.Second
	}, 15*time.Minute, 2*poll)
	return without
}

// BenchmarkJobsUnderKarpenter gives three pools the same stream of Jobs, and counts their nodes each second.
func BenchmarkJobsUnderKarpenter(b *testing.B) {
	const peak, length = 40 * time.Second, 4 * time.Minute
	pools := map[string]string{"pack": v1alpha1.SchedulerName, "nopack": v1alpha1.SchedulerName, "stock": corev1.DefaultSchedulerName}
	s, draw := startWithKarpenter(b), random.New(0)
	s.setPolicy("roles: [{name: pack, workloads: ['pack-*'], pack: true}]")
	s.RunScheduler(b, "kube-scheduler", "--leader-elect=false")
	s.startScheduler()
	for pool := range pools {
		s.CreateNodePool(b, pool)
	}
	ends, nodeSeconds, start := map[string]time.Time{}, map[string]int{}, time.Now()
	lasts := map[string]time.Duration{}
	for second := range int(length.Seconds()) {
		time.Sleep(time.Until(start.Add(time.Duration(second) * time.Second)))
		// A peak grows the pools, and a quarter of that load follows.
		if time.Since(start) < peak || draw.OneIn(4) {
			cpu, runs := 500+100*draw.IntN(10), time.Duration(20+draw.IntN(40))*time.Second
			for pool, scheduler := range pools {
				name := fmt.Sprint(pool, "-", second)
				lasts[name] = runs
				s.create(`{apiVersion: batch/v1, kind: Job, metadata: {name: %s, namespace: %s}, spec: {template: {metadata: {labels: {app: %[1]s}, annotations: {karpenter.sh/do-not-disrupt: "true"}},
  spec: {schedulerName: %[3]s, nodeSelector: {pool: %s}, restartPolicy: Never, containers: [{name: main, image: "app:1", resources: {requests: {cpu: %dm}}}]}}}}`, name, s.namespace, scheduler, pool, cpu)
			}
		}
		for _, pod := range s.podsOf("") {
			if name := appOf(pod); pod.Status.Phase == corev1.PodRunning && ends[name].IsZero() {
				ends[name] = time.Now().Add(lasts[name])
			} else if pod.Status.Phase == corev1.PodRunning && time.Now().After(ends[name]) {
				require.NoError(b, client.IgnoreNotFound(s.Client.BatchV1().Jobs(s.namespace).Delete(b.Context(), name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)})))
			}
		}
		for _, node := range s.nodes() {
			nodeSeconds[node.Labels["pool"]]++
		}
	}
	for pool := range pools {
		b.ReportMetric(float64(nodeSeconds[pool])/length.Seconds(), "nodes/"+pool)
	}
	b.ReportMetric(0, "ns/op")
}
