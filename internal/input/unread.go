package input

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	kjson "sigs.k8s.io/json"
)

const (
	podSpecFields = "containers initContainers volumes nodeName nodeSelector affinity tolerations topologySpreadConstraints " +
		"schedulerName schedulingGates schedulingGroup priority priorityClassName preemptionPolicy runtimeClassName overhead " +
		"resources resourceClaims hostNetwork hostUsers os restartPolicy"
	containerFields = "name image ports resources restartPolicy restartPolicyRules"
	statusFields    = "name resources allocatedResources"
)

// readFields names the fields that scheduling reads, by the end of their parent's path. A path
// starts with the kind, and leaves out indexes. Under any other parent, every field counts as read.
var readFields = map[string]string{
	".metadata":              "name generateName namespace uid labels annotations ownerReferences generation creationTimestamp deletionTimestamp",
	".template.metadata":     "labels annotations",
	".ownerReferences":       "apiVersion kind name uid controller",
	".template.spec":         podSpecFields,
	".containers":            containerFields,
	".initContainers":        containerFields,
	".ports":                 "containerPort hostPort hostIP protocol",
	".conditions":            "type status reason",
	".containerStatuses":     statusFields,
	".initContainerStatuses": statusFields,
	".nodeInfo":              "",
	".taints":                "key value effect",
	".csi":                   "driver volumeHandle",
	".jobTemplate.spec":      "template selector parallelism completions suspend",
	".status":                "phase conditions observedGeneration",

	".Pod.spec": podSpecFields,
	".Pod.status": "phase conditions nominatedNodeName startTime containerStatuses initContainerStatuses resources allocatedResources " +
		"resourceClaimStatuses extendedResourceClaimStatus nodeAllocatableResourceClaimStatuses",
	".Node.spec":                  "taints unschedulable",
	".Node.status":                "capacity allocatable conditions images declaredFeatures nodeInfo",
	".Deployment.spec":            "template selector replicas strategy paused",
	".ReplicaSet.spec":            "template selector replicas",
	".ReplicationController.spec": "template selector replicas",
	".DaemonSet.spec":             "template selector updateStrategy",
	".StatefulSet.spec":           "template selector replicas updateStrategy podManagementPolicy ordinals volumeClaimTemplates",
	".StatefulSet.status":         "observedGeneration updateRevision",
	".Job.spec":                   "template selector parallelism completions suspend",
	".Job.status":                 "conditions completionTime",
	".CronJob.spec":               "jobTemplate suspend",
	".CronJob.status":             "active lastScheduleTime",
	".Service.spec":               "selector",
	".Namespace.spec":             "",
	".PodDisruptionBudget.status": "observedGeneration disruptionsAllowed disruptedPods currentHealthy desiredHealthy expectedPods",
	".StorageClass":               "apiVersion kind metadata provisioner volumeBindingMode allowedTopologies",
	".PriorityClass":              "apiVersion kind metadata value globalDefault preemptionPolicy",
	".RuntimeClass":               "apiVersion kind metadata overhead scheduling",
}

// unreadFields does the same for parents of which most fields are read.
var unreadFields = map[string]string{
	".volumes":               "secret configMap projected downwardAPI emptyDir nfs",
	".PersistentVolume.spec": "mountOptions persistentVolumeReclaimPolicy nfs",
}

func isRead(parent, field string) bool {
	if strings.HasSuffix(parent, ".metadata.annotations") {
		return slices.ContainsFunc(keptAnnotations, func(prefix string) bool { return strings.HasPrefix(field, prefix) })
	}
	// The longest end of the path that has a rule decides.
	for i := range len(parent) {
		if parent[i] != '.' {
			continue
		}
		if fields, found := readFields[parent[i:]]; found {
			return slices.Contains(strings.Fields(fields), field)
		}
		if fields, found := unreadFields[parent[i:]]; found {
			return !slices.Contains(strings.Fields(fields), field)
		}
	}
	return true
}

// jsonPlace is where a value stands in an object.
type jsonPlace struct {
	path string
	// before and after make a whole object out of the value alone.
	before, after string
}

// withoutBrokenUnreadFields drops each field that scheduling never reads and that cannot be decoded.
func withoutBrokenUnreadFields(k *kind, data []byte) []byte {
	return []byte(pruned(k, gjson.ParseBytes(data), jsonPlace{path: "." + k.name}))
}

func pruned(k *kind, value gjson.Result, at jsonPlace) string {
	var parts []string
	switch {
	case value.IsArray():
		for _, item := range value.ForEach {
			parts = append(parts, pruned(k, item, jsonPlace{at.path, at.before + "[", "]" + at.after}))
		}
		return "[" + strings.Join(parts, ",") + "]"
	case value.IsObject():
		for key, child := range value.ForEach {
			inside := jsonPlace{at.path + "." + key.Str, at.before + "{" + key.Raw + ":", "}" + at.after}
			switch {
			case decodesAt(k, child, inside):
				parts = append(parts, key.Raw+":"+child.Raw)
			case isRead(at.path, key.Str):
				parts = append(parts, key.Raw+":"+pruned(k, child, inside))
			}
		}
		return "{" + strings.Join(parts, ",") + "}"
	}
	return value.Raw
}

func decodesAt(k *kind, value gjson.Result, at jsonPlace) bool {
	return kjson.UnmarshalCaseSensitivePreserveInts([]byte(at.before+value.Raw+at.after), k.empty()) == nil
}
