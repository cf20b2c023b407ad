package compat

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/fake"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/events"
	"k8s.io/component-base/metrics/legacyregistry"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	configscheme "k8s.io/kubernetes/pkg/scheduler/apis/config/scheme"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"
	"k8s.io/kubernetes/pkg/scheduler/profile"
	"sigs.k8s.io/yaml"

	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
	"github.com/role-scheduler/role-scheduler/pkg/plugins/rolefit"
	"github.com/role-scheduler/role-scheduler/test/controllermetrics"
)

func describeMetrics(t *testing.T, s surface) {
	describeSchedulerMetrics(t, s)
	describeControllerMetrics(t, s)
}

// describeControllerMetrics goes by the descriptions, as most metrics have no series before a policy exists.
func describeControllerMetrics(t *testing.T, s surface) {
	for name, labels := range controllermetrics.Labels(t) {
		if strings.HasPrefix(name, "role_controller_") {
			s.add("%s", name)
			for _, label := range labels {
				s.add("%s has %s", name, label)
			}
		}
	}
}

// describeSchedulerMetrics scrapes a scheduler that has refused one pod for each reason. A series is listed
// with its role, and each role is named after its reason, so two reasons cannot swap unnoticed.
func describeSchedulerMetrics(t *testing.T, s surface) {
	objects, policies := readRefusals(t)
	client := fake.NewClientset(objects...)
	runScheduler(t, client, servePolicies(t, policies))
	require.EventuallyWithT(t, func(collect *assert.CollectT) {
		pods, err := client.CoreV1().Pods("").List(t.Context(), metav1.ListOptions{})
		require.NoError(collect, err)
		for _, pod := range pods.Items {
			assert.NotEmpty(collect, pod.Status.Conditions, "pod %s was not refused", pod.Name)
		}
	}, 30*time.Second, 20*time.Millisecond)

	families, err := legacyregistry.DefaultGatherer.Gather()
	require.NoError(t, err)
	for _, family := range families {
		if !strings.HasPrefix(family.GetName(), "role_scheduler_") {
			continue
		}
		s.add("%s %s", family.GetName(), family.GetType())
		for _, series := range family.GetMetric() {
			labels := map[string]string{}
			for _, label := range series.GetLabel() {
				labels[label.GetName()] = label.GetValue()
				s.add("%s has %s=%q", family.GetName(), label.GetName(), label.GetValue())
			}
			if reason, ok := labels["reason"]; ok {
				s.add("%s has reason=%q for role=%q", family.GetName(), reason, labels["role"])
			}
		}
	}
}

// readRefusals returns the policies apart, as JSON, because one of them is invalid.
func readRefusals(t *testing.T) (objects []runtime.Object, policies []string) {
	t.Helper()
	for document := range strings.SplitSeq(readFile(t, "testdata/refusals.yaml"), "\n---\n") {
		text, err := yaml.YAMLToJSON([]byte(document))
		require.NoError(t, err)
		if strings.Contains(document, "kind: RolePolicy") {
			policies = append(policies, string(text))
			continue
		}
		object, _, err := clientscheme.Codecs.UniversalDeserializer().Decode(text, nil, nil)
		require.NoError(t, err)
		if pod, ok := object.(*corev1.Pod); ok {
			pod.Spec.SchedulerName = v1alpha1.SchedulerName
		}
		objects = append(objects, object)
	}
	return objects, policies
}

// servePolicies stands in for the one resource that RoleFit reads through a client of its own.
func servePolicies(t *testing.T, policies []string) *rest.Config {
	t.Helper()
	const (
		version = `"apiVersion": "role-scheduler.dev/v1alpha1"`
		listEnd = `{"type": "BOOKMARK", "object": {` + version + `, "kind": "RolePolicy",
			"metadata": {"resourceVersion": "1", "annotations": {"k8s.io/initial-events-end": "true"}}}}`
	)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if !r.URL.Query().Has("watch") {
			fmt.Fprintf(w, `{%s, "kind": "RolePolicyList", "items": [%s]}`, version, strings.Join(policies, ","))
			return
		}
		for _, policy := range policies {
			fmt.Fprintf(w, `{"type": "ADDED", "object": %s}`, policy)
		}
		fmt.Fprint(w, listEnd)
		assert.NoError(t, http.NewResponseController(w).Flush())
		<-r.Context().Done()
	}))
	t.Cleanup(server.Close)
	return &rest.Config{Host: server.URL}
}

// runScheduler runs upstream's scheduler with the first release's written-out profile until the test ends.
func runScheduler(t *testing.T, client *fake.Clientset, policyServer *rest.Config) {
	t.Helper()
	var cfg config.KubeSchedulerConfiguration
	text := readFile(t, "testdata/506cfae/accepted/scheduler-profile.yaml")
	require.NoError(t, runtime.DecodeInto(configscheme.Codecs.UniversalDecoder(), []byte(text), &cfg))

	ctx := klog.NewContext(t.Context(), klog.Logger{})
	factory := informers.NewSharedInformerFactory(client, 0)
	recorders := profile.NewRecorderFactory(events.NewBroadcaster(&events.EventSinkImpl{Interface: client.EventsV1()}))
	sched, err := scheduler.New(ctx, client, factory, nil, recorders,
		scheduler.WithProfiles(cfg.Profiles...), scheduler.WithKubeConfig(policyServer),
		scheduler.WithFrameworkOutOfTreeRegistry(frameworkruntime.Registry{rolefit.Name: rolefit.New}))
	require.NoError(t, err)
	factory.Start(ctx.Done())
	syncCtx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	factory.WaitForCacheSync(syncCtx.Done())
	require.NoError(t, sched.WaitForHandlersSync(syncCtx))
	go sched.Run(ctx)
}
