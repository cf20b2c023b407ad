{{/* CEL: the map at a path is as it was, but for some keys. Takes (list PATH KEY...). */}}
{{- define "role-scheduler.unchangedExcept" -}}
{{- $others := printf "%s.orValue({}).transformMap(k, v, !(k in %s), v)" (first .) (rest . | toJson) -}}
dyn(object){{ $others }} == dyn(oldObject){{ $others }}
{{- end -}}

{{/* CEL: the pod REPLICA is of a ReplicaSet, and RELEASED is the same pod once released to that ReplicaSet's Deployment. Takes (list REPLICA RELEASED). */}}
{{- define "role-scheduler.isReleaseOf" -}}
{{- $controllers := ".metadata.?ownerReferences.orValue([]).filter(o, o.?controller.orValue(false))" -}}
{{- $hash := `.metadata.?labels[?"pod-template-hash"]` -}}
{{ first . }}{{ $controllers }}.exists(rs, rs.kind == "ReplicaSet" && {{ last . }}{{ $controllers }}.all(d, d.kind == "Deployment" &&
  rs.name == d.name + "-" + {{ first . }}{{ $hash }}.orValue(""))) &&
!{{ last . }}{{ $hash }}.hasValue() && {{ last . }}.metadata.?annotations[?"role-scheduler.dev/released"].hasValue()
{{- end -}}

{{/* CEL: an update releases a pod or undoes that. The pod that is put back may have lost its owner. Takes one more annotation that may change. */}}
{{- define "role-scheduler.releaseOrUndoing" -}}
{{- $except := "role-scheduler.unchangedExcept" -}}
{{- $otherOwners := ".metadata.?ownerReferences.orValue([]).filter(o, !o.?controller.orValue(false))" -}}
{{ include $except (list ".?metadata" "generation" "managedFields" "annotations" "labels" "ownerReferences") }} &&
{{ include $except (list ".metadata.?annotations" "role-scheduler.dev/released" .) }} &&
{{ include $except (list ".metadata.?labels" "pod-template-hash") }} &&
object{{ $otherOwners }} == oldObject{{ $otherOwners }} &&
size(object.metadata.?ownerReferences.orValue([])) > size(object{{ $otherOwners }}) &&
({{ include "role-scheduler.isReleaseOf" (list "oldObject" "object") }} ||
{{ include "role-scheduler.isReleaseOf" (list "object" "oldObject") }})
{{- end -}}

{{/*
A ValidatingAdmissionPolicy and its binding, which refuse an account's update of a pod unless every expression holds.
Takes a dict of root, component, account, field and expressions. One for other operations has operations, suffix and message too.
*/}}
{{- define "role-scheduler.guard" -}}
{{- $name := printf "%s-%s" .account (.suffix | default "pods") -}}
{{- $labels := include "role-scheduler.labels" (list .root .component) -}}
{{- $user := printf "system:serviceaccount:%s:%s" .root.Release.Namespace .account -}}
{{- $message := .message | default (printf "may change only %s. If a mutating webhook changed more, set the chart's value guards.enabled to false." .field) -}}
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
    - {apiGroups: [""], apiVersions: [v1], operations: [{{ .operations | default (list "UPDATE") | join ", " }}], resources: [pods]}
  matchConditions:
  - name: by-this-account
    expression: request.userInfo.username == {{ quote $user }}
  validations:
  - reason: Forbidden
    message: {{ print .account " " $message | quote }}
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
