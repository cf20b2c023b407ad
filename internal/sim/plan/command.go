package plan

import (
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/policy"
)

const timeout = "--timeout=10m"

// Command returns a shell command that makes the move and waits until the workload is whole again.
// It fails, and moves nothing, if a budget forbids the eviction by then.
func (m Step) Command() string {
	kubectl := func(words ...string) string {
		return message.Command(slices.Concat([]string{"kubectl", "-n", m.Pod.Namespace}, words)...)
	}
	resource := strings.ToLower(m.Workload.Kind)
	if owner := metav1.GetControllerOfNoCopy(m.Pod); m.Workload.Kind == policy.KindRollout {
		resource += "." + policy.ArgoGroup
	} else if owner != nil && strings.HasPrefix(owner.APIVersion, policy.KruiseGroup+"/") {
		resource += "." + policy.KruiseGroup
	}
	resource += "/" + m.Workload.Name
	if m.How == Restart {
		return kubectl("rollout", "restart", resource) + " && " + kubectl("rollout", "status", resource, timeout)
	}

	eviction := policyv1.Eviction{
		TypeMeta:   metav1.TypeMeta{APIVersion: policyv1.SchemeGroupVersion.String(), Kind: "Eviction"},
		ObjectMeta: metav1.ObjectMeta{Name: m.Pod.Name},
	}
	// Only a pod that was read from a cluster has its real UID.
	if !m.Pod.CreationTimestamp.IsZero() {
		eviction.DeleteOptions = &metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &m.Pod.UID}}
	}
	// It holds only strings, which always encode.
	body, _ := json.Marshal(eviction)
	path := "/api/v1/namespaces/" + url.PathEscape(m.Pod.Namespace) + "/pods/" + url.PathEscape(m.Pod.Name) + "/eviction"
	// A StatefulSet's new pod has the old one's name, but not its node.
	oldPod := fields.SelectorFromSet(fields.Set{"metadata.name": m.Pod.Name}).String() + "," + fields.OneTermEqualSelector("spec.nodeName", m.Pod.Spec.NodeName).String()
	return strings.Join([]string{
		message.Command("printf", "%s", string(body)) + " | " + message.Command("kubectl", "create", "--raw", path, "-f", "-"),
		kubectl("wait", "pod", "--field-selector="+oldPod, "--for=delete", timeout),
		kubectl("wait", resource, "--for=jsonpath={.status.readyReplicas}="+strconv.Itoa(m.Replicas), timeout),
	}, " && ")
}
