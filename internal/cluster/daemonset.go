package cluster

import (
	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/kubernetes/pkg/controller/daemon"
)

// DaemonRunsOn asks the DaemonSet controller whether it starts a pod of this spec on the node, and
// whether it keeps one that is there already.
func DaemonRunsOn(spec *corev1.PodSpec, node *corev1.Node) (starts, keeps bool) {
	daemonSet := &appsv1.DaemonSet{Spec: appsv1.DaemonSetSpec{Template: corev1.PodTemplateSpec{Spec: *spec}}}
	return daemon.NodeShouldRunDaemonPod(logr.Discard(), node, daemonSet)
}
