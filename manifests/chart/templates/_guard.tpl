{{/* CEL: the map at a path is as it was, but for some keys. Takes (list PATH KEY...). */}}
{{- define "role-scheduler.unchangedExcept" -}}
{{- $others := printf "%s.orValue({}).transformMap(k, v, !(k in %s), v)" (first .) (rest . | toJson) -}}
dyn(object){{ $others }} == dyn(oldObject){{ $others }}
{{- end -}}

{{/*
A ValidatingAdmissionPolicy and its binding, which refuse an account's update unless every expression holds.
Takes a dict of root, component, account, group, resource, field and expressions.
*/}}
{{- define "role-scheduler.guard" -}}
{{- $name := printf "%s-%s" .account .resource -}}
{{- $labels := include "role-scheduler.labels" (list .root .component) -}}
{{- $user := printf "system:serviceaccount:%s:%s" .root.Release.Namespace .account -}}
{{- $message := printf "%s may change only %s. If a mutating webhook changed more, set the chart's value guards.enabled to false." .account .field -}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ quote $name }}
  labels: {{- $labels | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - {apiGroups: [{{ quote .group }}], apiVersions: [v1], operations: [UPDATE], resources: [{{ .resource }}]}
  matchConditions:
  - name: by-this-account
    expression: request.userInfo.username == {{ quote $user }}
  validations:
  - reason: Forbidden
    message: {{ quote $message }}
    expression: |- {{- join " &&\n" .expressions | nindent 6 }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ quote $name }}
  labels: {{- $labels | nindent 4 }}
spec:
  policyName: {{ quote $name }}
  validationActions: [Deny]
{{- end -}}
