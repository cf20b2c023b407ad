{{- $name := include "role-scheduler.fullname" . -}}
{{- $labels := include "role-scheduler.labels" (list . "scheduler") -}}
{{- $subjects := list (dict "kind" "ServiceAccount" "name" $name "namespace" .Release.Namespace) | toYaml -}}
{{- $lease := (include "role-scheduler.config" . | fromYaml).leaderElection -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ quote $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- $labels | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ quote $name }}
  labels: {{- $labels | nindent 4 }}
rules:
- apiGroups: [role-scheduler.dev]
  resources: [rolepolicies]
  verbs: [get, list, watch]
# To write a role's rules into a pod, and remove its gate.
- apiGroups: [""]
  resources: [pods]
  verbs: [patch]
{{- /* The API server keeps the system: roles in step with what a scheduler of its version needs. */}}
{{- range $suffix, $role := dict "" $name "-kube-scheduler" "system:kube-scheduler" "-volume-scheduler" "system:volume-scheduler" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ print $name $suffix | quote }}
  labels: {{- $labels | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ quote $role }}}
subjects: {{- $subjects | nindent 0 }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ quote $name }}
  namespace: {{ quote $lease.resourceNamespace }}
  labels: {{- $labels | nindent 4 }}
rules:
# RBAC cannot limit create to a name.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ quote $lease.resourceName }}]
  verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ quote $name }}
  namespace: {{ quote $lease.resourceNamespace }}
  labels: {{- $labels | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ quote $name }}}
subjects: {{- $subjects | nindent 0 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ print $name "-authentication-reader" | quote }}
  namespace: kube-system
  labels: {{- $labels | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: extension-apiserver-authentication-reader}
subjects: {{- $subjects | nindent 0 }}
