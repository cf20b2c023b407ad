package controlplane

import "testing"

// RunScheduler starts role-scheduler or kube-scheduler against the cluster, with no serving port.
func (c *Cluster) RunScheduler(t testing.TB, name string, flags ...string) *Process {
	t.Helper()
	return Run(t, Binary(t, name), append([]string{"--kubeconfig", c.Kubeconfig, "--secure-port=0"}, flags...)...)
}
