// Package controller runs role-controller, with the rights that install.yaml gives it, beside a real
// API server, controller manager and role-scheduler.
package controller

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
	"github.com/role-scheduler/role-scheduler/test/controlplane"
)

const (
	// home is the namespace of install.yaml.
	home = "role-scheduler"

	// patience is below the five minutes after which the scheduler or a ReplicaSet tries again unasked.
	patience = 4 * time.Minute
	poll     = 100 * time.Millisecond
	// quiet is longer than any pause that the controller makes between two moves, a back-off aside.
	quiet = 4 * time.Second
)

// plane is a control plane that tests use one after another.
type plane struct {
	*controlplane.Cluster
	stages atomic.Int32
}

func startPlane(t testing.TB) *plane {
	t.Helper()
	p := &plane{Cluster: controlplane.Start(t, controlplane.WithoutCRD(),
		controlplane.WithAPIServerFlags("--authorization-mode=RBAC", "--enable-admission-plugins=OwnerReferencesPermissionEnforcement"))}
	p.Create(t, read(t, "../../manifests/install.yaml"))
	p.AwaitCRD(t)
	// The programs run as processes instead.
	require.NoError(t, p.Client.AppsV1().Deployments(home).DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
	p.RunControllers(t, "--controllers=disruption")
	return p
}

func read(t testing.TB, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return content
}

// stage is one test's use of a plane. It has a namespace, a policy of that name, and all the nodes.
type stage struct {
	*plane
	*ledger
	t         testing.TB
	namespace string
	front     controlplane.Front
	// noSurge gives new Deployments a strategy under which they are moved by eviction.
	noSurge bool

	scheduler, controller *controlplane.Process
	metricsAddress        string

	mu sync.Mutex
	// writes holds the controller's requests that change something, other than its lease.
	writes []string
	// moves counts the moves that it asked to begin, each by the first write after a dry run.
	moves       int
	afterDryRun bool
	// beforeMove runs while the request for a move waits. The first is number 1.
	beforeMove func(number int) controlplane.Fault
	// beforeEviction runs once, while the request for the next eviction waits.
	beforeEviction func()
	refuses        func(*http.Request) bool
}

func (p *plane) run(t *testing.T, name string, test func(*testing.T, *stage)) {
	t.Helper()
	t.Run(name, func(t *testing.T) { test(t, p.newStage(t)) })
}

func (p *plane) newStage(t testing.TB) *stage {
	t.Helper()
	s := &stage{plane: p, t: t, namespace: fmt.Sprint("shop", p.stages.Add(1))}
	s.create("{apiVersion: v1, kind: Namespace, metadata: {name: %s}}", s.namespace)
	t.Cleanup(s.clear)
	s.ledger = startLedger(t, p.Cluster, s.namespace)
	s.front = p.Front(t, serviceaccount.MakeUsername(home, home+"-controller"), s.intercept)
	return s
}

// clear leaves the plane as the stage found it, but for namespaces.
func (s *stage) clear() {
	ctx, now, all := context.Background(), metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))}, metav1.ListOptions{}
	if s.t.Failed() {
		policies, _ := s.Dynamic.Resource(v1alpha1.RolePolicies).List(ctx, all)
		s.t.Logf("the policies at the end: %v", policies)
	}
	require.NoError(s.t, s.Dynamic.Resource(v1alpha1.RolePolicies).DeleteCollection(ctx, now, all))
	require.NoError(s.t, s.Client.CoordinationV1().Leases(home).DeleteCollection(ctx, now, all))
	admission, ofRolectl := s.Client.AdmissionregistrationV1(), metav1.ListOptions{LabelSelector: "app.kubernetes.io/managed-by=rolectl"}
	require.NoError(s.t, admission.MutatingAdmissionPolicyBindings().DeleteCollection(ctx, now, ofRolectl))
	require.NoError(s.t, admission.MutatingAdmissionPolicies().DeleteCollection(ctx, now, ofRolectl))
	require.NoError(s.t, admission.ValidatingAdmissionPolicyBindings().DeleteCollection(ctx, now, ofRolectl))
	require.NoError(s.t, admission.ValidatingAdmissionPolicies().DeleteCollection(ctx, now, ofRolectl))
	require.NoError(s.t, s.Client.CoreV1().Nodes().DeleteCollection(ctx, now, all))
	s.eventually(func(collect *assert.CollectT) {
		pods, err := s.Client.CoreV1().Pods(metav1.NamespaceAll).List(ctx, all)
		require.NoError(collect, err)
		if len(pods.Items) > 0 {
			namespace, apps := pods.Items[0].Namespace, s.Client.AppsV1()
			for _, deleteAll := range []func(context.Context, metav1.DeleteOptions, metav1.ListOptions) error{
				apps.Deployments(namespace).DeleteCollection, apps.StatefulSets(namespace).DeleteCollection, apps.DaemonSets(namespace).DeleteCollection,
				apps.ReplicaSets(namespace).DeleteCollection, s.Client.CoreV1().Pods(namespace).DeleteCollection,
			} {
				require.NoError(collect, deleteAll(ctx, now, all))
			}
			collect.Errorf("%s has pods", namespace)
		}
	})
}

func (s *stage) eventually(check func(*assert.CollectT)) {
	s.t.Helper()
	require.EventuallyWithT(s.t, check, patience, poll)
}

func (s *stage) startScheduler() {
	s.scheduler = s.RunScheduler(s.t, "role-scheduler", "--leader-elect-resource-namespace="+home)
}

func (s *stage) startController(flags ...string) {
	s.metricsAddress = net.JoinHostPort(controlplane.Loopback, controlplane.FreePort(s.t))
	process := controlplane.Run(s.t, controlplane.Binary(s.t, "role-controller"), append([]string{
		"--kubeconfig", s.front.Kubeconfig, "--scheduler-lease", home + "/role-scheduler",
		"--health-probe-bind-address=0", "--metrics-bind-address", s.metricsAddress,
	}, flags...)...)
	s.t.Cleanup(func() {
		assert.NotRegexp(s.t, `forbidden: (User|ValidatingAdmissionPolicy|cannot set)`, process.Output())
		assert.NotContains(s.t, process.Output(), "panic")
	})
	s.controller = process
}

// start runs both programs. From here on, the ledger keeps the worst that it sees.
func (s *stage) start(controllerFlags ...string) {
	s.startWatching()
	s.startScheduler()
	s.startController(controllerFlags...)
}

// dropLease spares the next leader the wait for the lease of one that has ended.
func (s *stage) dropLease(name string) {
	require.NoError(s.t, client.IgnoreNotFound(s.Client.CoordinationV1().Leases(home).Delete(s.t.Context(), name, metav1.DeleteOptions{})))
}

func (s *stage) intercept(r *http.Request) controlplane.Fault {
	s.mu.Lock()
	if s.refuses != nil && s.refuses(r) {
		s.mu.Unlock()
		return controlplane.Refused
	}
	if r.Method != http.MethodGet && !strings.Contains(r.URL.Path, "/namespaces/"+home+"/") {
		s.writes = append(s.writes, r.Method+" "+r.URL.Path)
	}
	isEviction := strings.HasSuffix(r.URL.Path, "/eviction")
	isMove := s.afterDryRun && (isEviction || r.Method == http.MethodPatch && strings.Contains(r.URL.Path, "/pods/"))
	if isMove {
		s.moves, s.afterDryRun = s.moves+1, false
	}
	s.afterDryRun = s.afterDryRun || strings.HasSuffix(r.URL.Path, "/pods") && r.URL.Query().Has("dryRun")
	number, hook, beforeEviction := s.moves, s.beforeMove, func() {}
	if isEviction && s.beforeEviction != nil {
		beforeEviction, s.beforeEviction = s.beforeEviction, nil
	}
	s.mu.Unlock()
	beforeEviction()
	if isMove && hook != nil {
		return hook(number)
	}
	return controlplane.NoFault
}

// onMove makes a change while the request for that move is on its way, and so after all of its checks.
func (s *stage) onMove(number int, fault controlplane.Fault, change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.beforeMove = func(n int) controlplane.Fault {
		if n != number {
			return controlplane.NoFault
		}
		change()
		return fault
	}
}

func (s *stage) onEviction(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.beforeEviction = change
}

// refuse fails those requests of the controller that match, or with nil none.
func (s *stage) refuse(matches func(*http.Request) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refuses = matches
}

func (s *stage) movesAsked() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.moves
}

func (s *stage) writesMade() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.writes)
}

// awaitQuiet waits until the controller has written nothing for a while. One that loops never gets there.
func (s *stage) awaitQuiet() {
	s.t.Helper()
	count, since := -1, time.Now()
	s.eventually(func(collect *assert.CollectT) {
		writes := s.writesMade()
		if len(writes) != count {
			count, since = len(writes), time.Now()
		}
		assert.Greater(collect, time.Since(since), quiet, "the last writes: %v", writes[max(0, count-5):])
	})
}

// awaitMetric waits for a line of the controller's metrics, less the prefix of its name.
func (s *stage) awaitMetric(format string, args ...any) {
	s.t.Helper()
	s.eventually(func(collect *assert.CollectT) {
		response, err := http.Get("http://" + s.metricsAddress + "/metrics")
		require.NoError(collect, err)
		defer response.Body.Close()
		page, err := io.ReadAll(response.Body)
		require.NoError(collect, err)
		ours := slices.DeleteFunc(strings.Split(string(page), "\n"), func(line string) bool { return !strings.HasPrefix(line, "role_controller_") })
		assert.Contains(collect, ours, "role_controller_"+fmt.Sprintf(format, args...))
	})
}

// ask runs simulate or rolectl on the cluster, and returns its output.
func (s *stage) ask(program string, args ...string) []byte {
	s.t.Helper()
	var errors strings.Builder
	command := exec.CommandContext(s.t.Context(), controlplane.Binary(s.t, program), append(args, "--live", "--kubeconfig", s.Kubeconfig)...)
	command.Stderr = &errors
	output, err := command.Output()
	require.NoError(s.t, err, errors.String())
	return output
}
