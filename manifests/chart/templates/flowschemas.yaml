{{- /*
Kubernetes' own FlowSchema for leader election covers only the accounts of kube-system. Without these, a lease
is renewed in the same queue as the backlog of its holder.
*/ -}}
{{- define "role-scheduler.flowSchema" }}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: {{ printf "%s-leader-election" .account | quote }}
  labels: {{- include "role-scheduler.labels" (list .root .component) | nindent 4 }}
spec:
  priorityLevelConfiguration: {name: leader-election}
  matchingPrecedence: 200
  distinguisherMethod: {type: ByUser}
  rules:
  - subjects:
    - {kind: ServiceAccount, serviceAccount: {name: {{ quote .account }}, namespace: {{ quote .root.Release.Namespace }}}}
    resourceRules:
    - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update], namespaces: [{{ quote .leaseNamespace }}]}
{{- end -}}

{{- if dig "enabled" true (.Values.flowSchemas | default dict) -}}
{{- $lease := (include "role-scheduler.config" . | fromYaml).leaderElection -}}
{{- include "role-scheduler.flowSchema" (dict "root" . "component" "scheduler" "account" (include "role-scheduler.fullname" .) "leaseNamespace" $lease.resourceNamespace) }}
{{- if (.Values.controller).enabled }}
{{- include "role-scheduler.flowSchema" (dict "root" . "component" "controller" "account" (include "role-scheduler.controllerName" .) "leaseNamespace" .Release.Namespace) }}
{{- end }}
{{- end }}
