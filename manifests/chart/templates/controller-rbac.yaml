{{- if (.Values.controller).enabled -}}
{{- $lease := (include "role-scheduler.config" . | fromYaml).leaderElection -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "role-scheduler.controllerName" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "role-scheduler.labels" (list . "controller") | nindent 4 }}
{{ include "role-scheduler.controllerRole" (list . "" .Release.Namespace) }}
# RBAC cannot limit create to a name.
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [role-controller], verbs: [get, update]}
{{ include "role-scheduler.controllerRole" (list . "-status" "") }}
- {apiGroups: [role-scheduler.dev], resources: [rolepolicies/status], verbs: [update]}
- {apiGroups: [role-scheduler.dev], resources: [rolepolicies], verbs: [get, list, watch]}
- apiGroups: [""]
  resources: [limitranges, namespaces, nodes, persistentvolumeclaims, persistentvolumes, pods, replicationcontrollers, resourcequotas]
  verbs: [get, list, watch]
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingadmissionpolicies, mutatingadmissionpolicybindings]
  verbs: [get, list, watch]
- {apiGroups: [apps], resources: [daemonsets, deployments, replicasets, statefulsets], verbs: [get, list, watch]}
- {apiGroups: [apps.kruise.io], resources: [daemonsets, statefulsets], verbs: [get, list, watch]}
- {apiGroups: [argoproj.io], resources: [rollouts], verbs: [get, list, watch]}
- {apiGroups: [node.k8s.io], resources: [runtimeclasses], verbs: [get, list, watch]}
- {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [get, list, watch]}
- apiGroups: [resource.k8s.io]
  resources: [deviceclasses, devicetaintrules, resourceclaims, resourceclaimtemplates, resourceslices]
  verbs: [get, list, watch]
- {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [get, list, watch]}
- {apiGroups: [storage.k8s.io], resources: [csinodes, storageclasses], verbs: [get, list, watch]}
{{ include "role-scheduler.controllerRole" (list . "-status" $lease.resourceNamespace) }}
# To see that the scheduler is there to place a new pod.
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [{{ quote $lease.resourceName }}], verbs: [get]}
{{- if .Values.controller.rebalance.enabled }}
{{ include "role-scheduler.controllerRole" (list . "-rebalance" "") }}
- {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
# Patch releases a pod from its ReplicaSet, and undoes that. Create is for dry runs. Some clusters, such as
# OpenShift, let only those change a pod's owners who may delete it. The guards allow no more.
- {apiGroups: [""], resources: [pods], verbs: [patch, create, delete]}
# To see that no Service would drop a released pod, and why an autoscaler has added no node.
- {apiGroups: [""], resources: [events, services], verbs: [list]}
- {apiGroups: [events.k8s.io], resources: [events], verbs: [create, patch]}
{{- end }}
{{- if .Values.controller.orderScaleDown.enabled }}
{{ include "role-scheduler.controllerRole" (list . "-scale-down" "") }}
# To set deletion costs.
- {apiGroups: [""], resources: [pods], verbs: [patch]}
{{- end }}
{{- if .Values.controller.admission.enabled }}
{{ include "role-scheduler.controllerRole" (list . "-admission" "") }}
- apiGroups: [admissionregistration.k8s.io]
  resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
  verbs: [get, list, watch]
# A server-side apply names its object, so here RBAC can limit create too.
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingadmissionpolicies, mutatingadmissionpolicybindings]
  resourceNames: [role-scheduler]
  verbs: [create, patch, delete]
- apiGroups: [admissionregistration.k8s.io]
  resources: [validatingadmissionpolicies]
  resourceNames: [role-scheduler-dedicated, role-scheduler-dedicated-nodes-deny, role-scheduler-dedicated-nodes-warn]
  verbs: [create, patch, delete]
# These are numbered, one for each selector of dedicated nodes.
- apiGroups: [admissionregistration.k8s.io]
  resources: [validatingadmissionpolicybindings]
  verbs: [create, patch, delete]
{{- end }}
{{- end }}
