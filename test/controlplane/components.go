package controlplane

import "testing"

// RunScheduler starts role-scheduler or kube-scheduler against the cluster, with no serving port.
func (c *Cluster) RunScheduler(t testing.TB, name string, flags ...string) *Process {
	t.Helper()
	return Run(t, Binary(t, name), append([]string{"--kubeconfig", c.Kubeconfig, "--secure-port=0"}, flags...)...)
}

// RunControllers starts kube-controller-manager with the controllers that make and remove pods.
// The node controller stays off, as it would take nodes with no kubelet for dead.
func (c *Cluster) RunControllers(t testing.TB, flags ...string) *Process {
	t.Helper()
	return Run(t, Binary(t, "kube-controller-manager"), append([]string{
		"--kubeconfig", c.Kubeconfig, "--secure-port=0", "--leader-elect=false",
		"--controllers=deployment,replicaset,statefulset,daemonset,job,garbagecollector,clusterrole-aggregation",
		"--flex-volume-plugin-dir", t.TempDir(), "--kube-api-qps=500", "--kube-api-burst=500",
	}, flags...)...)
}
