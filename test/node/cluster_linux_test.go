package node

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apiserver/pkg/storage/etcd3/testserver"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"

	"github.com/role-scheduler/role-scheduler/test/controlplane"
)

const (
	// apiAddress is the first of the service range. With no kube-proxy, the API server listens there itself.
	apiAddress  = "10.96.0.1"
	token       = "for-this-namespace-only"
	serverImage = "docker.io/library/server:test"
	patience    = 3 * time.Minute
)

// realCluster is a control plane and its kubelets, inside the namespaces.
type realCluster struct {
	t      *testing.T
	stage  string
	client kubernetes.Interface
}

func (c *realCluster) write(name, text string) string {
	path := filepath.Join(c.stage, name)
	require.NoError(c.t, os.MkdirAll(filepath.Dir(path), 0o750))
	require.NoError(c.t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func (c *realCluster) eventually(what string, check func(*assert.CollectT)) {
	c.t.Helper()
	require.EventuallyWithT(c.t, check, patience, 250*time.Millisecond, what)
}

func startControlPlane(t *testing.T, stage string) *realCluster {
	t.Helper()
	c := &realCluster{t: t, stage: stage}
	execute(t, "sh", "-ec", "mount --make-rprivate /; mount -t proc proc /proc; ip link set lo up; ip address add "+apiAddress+"/32 dev lo")
	config := testserver.NewTestConfig(t)
	config.ZapLoggerBuilder, config.LogLevel = nil, "fatal"
	etcd := testserver.RunEtcd(t, config).Client

	certificate, key, err := cert.GenerateSelfSignedCertKey(apiAddress, nil, nil)
	require.NoError(t, err)
	certificateFile, keyFile := c.write("api.crt", string(certificate)), c.write("api.key", string(key))
	controlplane.Run(t, "kube-apiserver", "--etcd-servers", etcd.Endpoints()[0], "--bind-address", apiAddress, "--advertise-address", apiAddress,
		"--secure-port=443", "--service-cluster-ip-range=10.96.0.0/24", "--authorization-mode=RBAC", "--tls-cert-file", certificateFile, "--tls-private-key-file", keyFile,
		"--token-auth-file", c.write("tokens", token+",admin,admin,system:masters"),
		"--service-account-issuer=https://"+apiAddress, "--service-account-key-file", keyFile, "--service-account-signing-key-file", keyFile)
	kubeconfig := c.write("kubeconfig", fmt.Sprintf(`--- {apiVersion: v1, kind: Config, current-context: test, contexts: [{name: test, context: {cluster: test, user: test}}],
  clusters: [{name: test, cluster: {server: "https://%s", certificate-authority: %q}}], users: [{name: test, user: {token: %s}}]}`, apiAddress, certificateFile, token))
	t.Setenv("KUBECONFIG", kubeconfig)
	c.client = kubernetes.NewForConfigOrDie(&rest.Config{Host: "https://" + apiAddress, BearerToken: token, TLSClientConfig: rest.TLSClientConfig{CAFile: certificateFile}, QPS: -1})
	c.eventually("the API server", func(collect *assert.CollectT) {
		require.NoError(collect, c.client.Discovery().RESTClient().Get().AbsPath("/readyz").Do(t.Context()).Error())
	})
	common := []string{"--kubeconfig", kubeconfig, "--secure-port=0", "--leader-elect=false"}
	controlplane.Run(t, "kube-scheduler", common...)
	controlplane.Run(t, "kube-controller-manager", append(common, "--root-ca-file", certificateFile, "--flex-volume-plugin-dir", t.TempDir())...)
	return c
}

// startNode runs containerd and a kubelet with folders of their own. The nodes share the network, and each has a bridge for its pods.
func (c *realCluster) startNode(name string, number int) {
	address := fmt.Sprint("10.99.0.", number)
	execute(c.t, "ip", "address", "add", address+"/32", "dev", "lo")
	network := c.write(name+"/cni/pods.conflist", fmt.Sprintf(`{"cniVersion": "0.4.0", "name": "pods", "plugins": [{"type": "bridge", "bridge": "pods%d", "isDefaultGateway": true,
  "ipam": {"type": "host-local", "subnet": "10.88.%[1]d.0/24"}}]}`, number))
	containerd := c.write(name+"/containerd.toml", fmt.Sprintf(`version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = %q
disable_cgroup = true
disable_apparmor = true
restrict_oom_score_adj = true
disable_hugetlb_controller = true
containerd.snapshotter = "native"
cni = {bin_dir = %q, conf_dir = %q}
`, serverImage, filepath.Join(c.stage, "containerd/usr/lib/cni"), filepath.Dir(network)))
	kubelet := c.write(name+"/kubelet.yaml", fmt.Sprintf(`--- {apiVersion: kubelet.config.k8s.io/v1beta1, kind: KubeletConfiguration, address: %s, healthzPort: 0,
  featureGates: {KubeletInUserNamespace: true}, cgroupsPerQOS: false, enforceNodeAllocatable: [], localStorageCapacityIsolation: false, failSwapOn: false,
  makeIPTablesUtilChains: false, resolvConf: "", imageGCHighThresholdPercent: 100, evictionHard: {memory.available: 1Mi},
  authentication: {webhook: {enabled: false}}, authorization: {mode: AlwaysAllow}, containerRuntimeEndpoint: "unix:///run/containerd/containerd.sock"}`, address))
	const script = `
for folder in /run /var/lib /var/log /opt /usr/libexec; do mount -t tmpfs tmpfs $folder; done
mount --make-rshared /
containerd --config "$1" --log-level warn &
until ctr version >/dev/null 2>&1; do sleep 0.2; done
for image in "$2"/*image.tar; do ctr -n k8s.io images import --snapshotter native --base-name docker.io/library/role-scheduler "$image"; done
shift 2
exec kubelet "$@"`
	controlplane.Run(c.t, "unshare", "--mount", "sh", "-ec", script, "node", containerd, c.stage,
		"--config", kubelet, "--kubeconfig", os.Getenv("KUBECONFIG"), "--hostname-override", name, "--node-ip", address, "--node-labels", "pool="+name)
}

// writeServerImage writes the server as docker save would.
func (c *realCluster) writeServerImage() {
	archive := func(files fstest.MapFS) []byte {
		var out bytes.Buffer
		writer := tar.NewWriter(&out)
		require.NoError(c.t, errors.Join(writer.AddFS(files), writer.Close()))
		return out.Bytes()
	}
	program, err := os.ReadFile(filepath.Join(c.stage, "server"))
	require.NoError(c.t, err)
	layer := archive(fstest.MapFS{"server": {Data: program, Mode: 0o755}})
	c.write("server-image.tar", string(archive(fstest.MapFS{
		"layer.tar": {Data: layer},
		"config.json": {Data: fmt.Appendf(nil, `{"os": "linux", "architecture": %q, "config": {"User": "65532", "Entrypoint": ["/server"]},
  "rootfs": {"type": "layers", "diff_ids": ["sha256:%x"]}}`, runtime.GOARCH, sha256.Sum256(layer))},
		"manifest.json": {Data: fmt.Appendf(nil, `[{"Config": "config.json", "RepoTags": [%q], "Layers": ["layer.tar"]}]`, serverImage)},
	})))
}
