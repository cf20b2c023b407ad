package controlplane

import (
	"crypto/rand"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
)

// StartExternal is Start with a kube-apiserver program, which may be of another version than the
// one that is linked in. Such a cluster cannot Restart.
func StartExternal(t testing.TB, binary string, options ...Option) *Cluster {
	t.Helper()
	var s settings
	for _, option := range options {
		option(&s)
	}
	folder, port, token := t.TempDir(), FreePort(t), rand.Text()
	write := func(name string, content []byte) string {
		path := filepath.Join(folder, name)
		require.NoError(t, os.WriteFile(path, content, 0o600))
		return path
	}
	certificate, key, err := cert.GenerateSelfSignedCertKey(Loopback, nil, nil)
	require.NoError(t, err)
	certFile, keyFile := write("tls.crt", certificate), write("tls.key", key)

	cluster := &Cluster{etcd: startEtcd(t)}
	server := Run(t, binary, slices.Concat([]string{
		"--etcd-servers=" + strings.Join(cluster.etcd.Endpoints(), ","),
		"--bind-address=" + Loopback, "--advertise-address=" + Loopback, "--secure-port=" + port,
		"--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.0.0.0/24",
		"--cert-dir=" + folder, "--tls-cert-file=" + certFile, "--tls-private-key-file=" + keyFile,
		"--client-ca-file=" + certFile, "--requestheader-client-ca-file=" + certFile, "--requestheader-allowed-names=proxy",
		"--requestheader-username-headers=X-Remote-User",
		"--token-auth-file=" + write("tokens.csv", []byte(token+",admin,admin,system:masters\n")),
		"--service-account-issuer=test", "--service-account-key-file=" + keyFile, "--service-account-signing-key-file=" + keyFile,
	}, s.apiServerFlags())...)
	config := &rest.Config{Host: "https://" + net.JoinHostPort(Loopback, port), BearerToken: token}
	config.CAData = certificate
	cluster.connect(t, config)
	cluster.awaitReady(t, server)
	if !s.skipCRD {
		cluster.InstallCRD(t)
	}
	return cluster
}

func (c *Cluster) awaitReady(t testing.TB, server *Process) {
	t.Helper()
	require.EventuallyWithT(t, func(collect *assert.CollectT) {
		if !server.Exited() {
			require.NoError(collect, c.Client.Discovery().RESTClient().Get().AbsPath("/readyz").Do(t.Context()).Error())
		}
	}, time.Minute, 100*time.Millisecond)
	require.False(t, server.Exited(), "kube-apiserver exited")
}
