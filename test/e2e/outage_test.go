package e2e

import (
	"context"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// slowWatches is a proxy that can end the watch of RolePolicies, and hold back what the next one delivers.
type slowWatches struct {
	url string

	mu       sync.Mutex
	endWatch context.CancelFunc
	ended    chan struct{}
	// release is nil until the outage.
	release chan struct{}
	// expired makes a watch that resumes fail, so that the client has to ask for the full state.
	expired bool
	// resumed is set once a watch has asked to go on from where the last one ended.
	resumed bool
	// held gets a signal once a watch is open and held.
	held chan struct{}
}

func (c cluster) slowWatches(t *testing.T) *slowWatches {
	t.Helper()
	s := &slowWatches{held: make(chan struct{}, 1)}
	target, err := url.Parse(c.Config.Host)
	require.NoError(t, err)
	transport, err := rest.TransportFor(c.Config)
	require.NoError(t, err)
	proxy := httputil.ReverseProxy{
		Transport: transport, FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0),
		Rewrite: func(request *httputil.ProxyRequest) { request.SetURL(target) },
	}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/rolepolicies") && r.URL.Query().Has("watch") {
			s.serveWatch(w, r, proxy)
		} else {
			proxy.ServeHTTP(w, r)
		}
	}))
	server.Config.ErrorLog = proxy.ErrorLog
	server.Start()
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

func (s *slowWatches) serveWatch(w http.ResponseWriter, r *http.Request, proxy httputil.ReverseProxy) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	ended := make(chan struct{})
	defer close(ended)
	s.mu.Lock()
	s.endWatch, s.ended = cancel, ended
	release, expired, resumes := s.release, s.expired, !r.URL.Query().Has("sendInitialEvents")
	s.resumed = s.resumed || release != nil && resumes
	s.mu.Unlock()
	if release != nil {
		if expired && resumes {
			http.Error(w, "too old resource version", http.StatusGone)
			return
		}
		// The headers go out before the API server has chosen an encoding.
		r.Header.Set("Accept-Encoding", "identity")
		w.Header().Set("Content-Type", "application/json")
		_ = http.NewResponseController(w).Flush()
		select {
		case s.held <- struct{}{}:
		default:
		}
		select {
		case <-release:
		case <-ctx.Done():
		}
	}
	proxy.ServeHTTP(w, r.WithContext(ctx))
}

// interrupt ends the watch, makes a change that it misses, and returns when the next watch is open.
func (s *slowWatches) interrupt(t *testing.T, expired bool, missed func()) (release func()) {
	t.Helper()
	// client-go never resumes a watch that has ended within a second.
	time.Sleep(1500 * time.Millisecond)
	gate := make(chan struct{})
	s.mu.Lock()
	s.release, s.expired = gate, expired
	s.endWatch()
	<-s.ended
	missed()
	s.mu.Unlock()
	require.Eventually(t, func() bool { return len(s.held) > 0 }, patience, poll)
	s.mu.Lock()
	defer s.mu.Unlock()
	assert.True(t, s.resumed, "the client did not try to resume")
	return func() { close(gate) }
}

func TestNoPodIsPlacedByAStalePolicy(t *testing.T) {
	t.Parallel()
	c := startWithRole(t, 0)
	for name, test := range map[string]struct{ expired, changesOnceOpen bool }{
		"the watch resumes":               {},
		"the watch starts afresh":         {expired: true},
		"the change is in its full state": {expired: true, changesOnceOpen: true},
	} {
		t.Run(name, func(t *testing.T) {
			c.reset(t)
			c.createNode(t, "old", "app")
			c.createNode(t, "new", "new")
			c.createPolicy(t, "default", appRole)
			watches := c.slowWatches(t)
			c.RunScheduler(t, "role-scheduler", "--leader-elect=false", "--master", watches.url)
			c.caughtUp(t, "default", "app", 2)

			moveRole := sync.OnceFunc(func() {
				c.patchPolicy(t, "default", `[{"op": "replace", "path": "/spec/roles/0/nodeSelectors/0/matchLabels/pool", "value": "new"}]`)
			})
			release := watches.interrupt(t, test.expired, func() {
				if !test.changesOnceOpen {
					moveRole()
				}
			})
			moveRole()
			pod := c.createPod(t, newPod("default", "web", "100m").Obj())
			c.refused(t, pod, "may be out of date")
			release()
			assert.Equal(t, "new", c.bound(t, pod).Spec.NodeName)
		})
	}
}

func TestDeletingAPolicyFreesItsPendingPods(t *testing.T) {
	t.Parallel()
	c := startWithRole(t, 0)
	c.createNode(t, "outside", "other")
	c.RunScheduler(t, "role-scheduler")
	pod := c.createPod(t, newPod("default", "web", "100m").Obj())
	c.refused(t, pod, "role app: no node matches")
	require.NoError(t, c.Dynamic.Resource(v1alpha1.RolePolicies).Delete(t.Context(), "default", metav1.DeleteOptions{}))
	assert.Equal(t, "outside", c.bound(t, pod).Spec.NodeName)

	t.Log("With no CRD, the scheduler cannot know that there is no policy.")
	c.shell(t, "kubectl delete crd rolepolicies.role-scheduler.dev")
	c.probe(t, "default", "app", "may be out of date")
	pod = c.createPod(t, newPod("default", "db", "100m").Obj())
	c.refused(t, pod, "may be out of date")
	c.Create(t, read(t, "../../manifests/chart/crds/rolepolicies.yaml"))
	assert.Equal(t, "outside", c.bound(t, pod).Spec.NodeName)
}
