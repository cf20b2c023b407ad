{{/*
A role of the controller's and its binding, ending in the key "rules". Takes (list ROOT SUFFIX NAMESPACE).
With no namespace it is a ClusterRole.
*/}}
{{- define "role-scheduler.controllerRole" -}}
{{- $root := index . 0 -}}
{{- $namespace := index . 2 -}}
{{- $account := include "role-scheduler.controllerName" $root -}}
{{- $kind := empty $namespace | ternary "ClusterRole" "Role" -}}
{{- $metadata := dict "name" (print $account (index . 1)) "labels" (include "role-scheduler.labels" (list $root "controller") | fromYaml) -}}
{{- with $namespace }}{{ $_ := set $metadata "namespace" . }}{{ end -}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ quote $metadata.name }}}
subjects:
- {kind: ServiceAccount, name: {{ quote $account }}, namespace: {{ quote $root.Release.Namespace }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{- toYaml $metadata | nindent 2 }}
rules:
{{- end -}}
