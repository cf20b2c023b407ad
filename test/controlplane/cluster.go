// Package controlplane runs a real etcd and kube-apiserver inside a test or benchmark, and the
// project's programs beside them. There is no kubelet, so nodes and pods are only objects.
package controlplane

import (
	"context"
	"net"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clientv3 "go.etcd.io/etcd/client/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/storage/etcd3/testserver"
	"k8s.io/apiserver/pkg/storage/storagebackend"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/klog/v2"
	apiserver "k8s.io/kubernetes/cmd/kube-apiserver/app/testing"
	"k8s.io/kubernetes/test/utils/ktesting"

	"github.com/role-scheduler/role-scheduler/manifests"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

const clientQPS = 10_000

// Cluster is a running control plane. Its clients and its kubeconfig may do anything.
type Cluster struct {
	Config  *rest.Config
	Client  kubernetes.Interface
	Dynamic dynamic.Interface
	// Kubeconfig is the path of a file with which another process can connect.
	Kubeconfig string

	mapper *restmapper.DeferredDiscoveryRESTMapper
	flags  []string
	etcd   *clientv3.Client
	stop   func()
	// serving is nil while the API server is down.
	serving atomic.Pointer[rest.Config]
	fronts  []*httptest.Server
}

type settings struct {
	skipCRD bool
	flags   []string
	// serviceAccounts leaves the ServiceAccount admission plugin on.
	serviceAccounts bool
}

// apiServerFlags turns off the admission plugins that wait for a kubelet or a controller manager.
func (s settings) apiServerFlags() []string {
	disable := "--disable-admission-plugins=TaintNodesByCondition"
	if !s.serviceAccounts {
		disable += ",ServiceAccount"
	}
	return append([]string{disable}, s.flags...)
}

// Option changes how Start sets a cluster up.
type Option func(*settings)

// WithoutCRD leaves the RolePolicy CRD out, until InstallCRD.
func WithoutCRD() Option {
	return func(s *settings) { s.skipCRD = true }
}

// WithServiceAccounts makes the API server refuse a pod whose service account does not exist.
func WithServiceAccounts() Option {
	return func(s *settings) { s.serviceAccounts = true }
}

// WithAPIServerFlags passes more flags to kube-apiserver, such as --authorization-mode=RBAC.
func WithAPIServerFlags(flags ...string) Option {
	return func(s *settings) { s.flags = append(s.flags, flags...) }
}

// silenceLogs drops the API server's logs, which go to the process's global logger.
var silenceLogs = sync.OnceFunc(func() { klog.SetLogger(klog.Logger{}) })

// starting serialises starts, as kube-apiserver sets process-wide state while it starts.
var starting sync.Mutex

// Start runs a control plane on the loopback interface until the test ends.
func Start(t testing.TB, options ...Option) *Cluster {
	t.Helper()
	var s settings
	for _, option := range options {
		option(&s)
	}
	cluster := &Cluster{flags: s.apiServerFlags(), etcd: startEtcd(t)}
	cluster.connect(t, cluster.startAPIServer(t))
	if !s.skipCRD {
		cluster.InstallCRD(t)
	}
	return cluster
}

func (c *Cluster) connect(t testing.TB, config *rest.Config) {
	t.Helper()
	config.QPS, config.Burst = clientQPS, clientQPS
	client, err := kubernetes.NewForConfig(config)
	require.NoError(t, err)
	c.Dynamic, err = dynamic.NewForConfig(config)
	require.NoError(t, err)
	c.Config, c.Client, c.Kubeconfig = config, client, writeKubeconfig(t, config)
	c.mapper = restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(client.Discovery()))
	c.serving.Store(config)
}

// Restart stops the API server and starts another on the same etcd. The cluster gets new clients;
// a process keeps its connection only through a Front.
func (c *Cluster) Restart(t testing.TB) {
	t.Helper()
	c.serving.Store(nil)
	for _, front := range c.fronts {
		front.CloseClientConnections()
	}
	c.stop()
	c.connect(t, c.startAPIServer(t))
}

func startEtcd(t testing.TB) *clientv3.Client {
	t.Helper()
	etcd := testserver.NewTestConfig(t)
	etcd.ZapLoggerBuilder, etcd.LogLevel = nil, "fatal" // It logs errors on a clean shutdown.
	address := func() []url.URL { return []url.URL{{Scheme: "http", Host: net.JoinHostPort(Loopback, FreePort(t))}} }
	etcd.ListenClientUrls, etcd.ListenPeerUrls = address(), address()
	etcd.AdvertiseClientUrls, etcd.AdvertisePeerUrls = etcd.ListenClientUrls, etcd.ListenPeerUrls
	etcd.InitialCluster = etcd.InitialClusterFromName(etcd.Name)
	return testserver.RunEtcd(t, etcd).Client
}

func (c *Cluster) startAPIServer(t testing.TB) *rest.Config {
	t.Helper()
	silenceLogs()
	starting.Lock()
	defer starting.Unlock()
	storage := storagebackend.NewDefaultConfig("/registry", nil)
	storage.Transport.ServerList = c.etcd.Endpoints()
	server, err := apiserver.StartTestServer(
		// Not t.Context(), which ends before the cleanups that still need the server.
		ktesting.InitCtx(context.Background(), t),
		&apiserver.TestServerInstanceOptions{EnableCertAuth: true, DisableInvariantChecks: true},
		c.flags, storage)
	require.NoError(t, err, "starting kube-apiserver")
	c.stop = sync.OnceFunc(server.TearDownFn)
	t.Cleanup(c.stop)
	return server.ClientConfig
}

func writeKubeconfig(t testing.TB, config *rest.Config) string {
	t.Helper()
	const name = "test"
	path := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{name: {
			Server: config.Host, CertificateAuthorityData: config.CAData, TLSServerName: config.ServerName,
		}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: config.BearerToken}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}, path))
	return path
}

// InstallCRD creates the RolePolicy CRD and waits for it.
func (c *Cluster) InstallCRD(t testing.TB) {
	t.Helper()
	c.Create(t, manifests.CRD())
	c.AwaitCRD(t)
}

// AwaitCRD waits until RolePolicies are served and discoverable.
func (c *Cluster) AwaitCRD(t testing.TB) {
	t.Helper()
	require.EventuallyWithT(t, func(collect *assert.CollectT) {
		c.mapper.Reset()
		_, err := c.mapper.KindFor(v1alpha1.RolePolicies)
		require.NoError(collect, err)
		_, err = c.Dynamic.Resource(v1alpha1.RolePolicies).List(t.Context(), metav1.ListOptions{})
		require.NoError(collect, err)
	}, time.Minute, 20*time.Millisecond)
}
