{{- /*
RBAC cannot narrow a patch to one field, so these do. The API server itself changes generation and
managedFields, and puts the status back.
*/ -}}
{{- if (.Values.guards).enabled -}}
{{- $except := "role-scheduler.unchangedExcept" -}}
{{- $metadata := include $except (list ".?metadata" "generation" "managedFields") -}}
{{- $specButTolerations := include $except (list ".?spec" "tolerations") -}}

{{ include "role-scheduler.guard" (dict "root" . "component" "scheduler" "account" (include "role-scheduler.fullname" .)
  "group" "" "resource" "pods" "field" "spec.tolerations" "expressions" (list $metadata $specButTolerations)) }}

{{- if (.Values.controller).enabled }}
{{- $controller := dict "root" . "component" "controller" "account" (include "role-scheduler.controllerName" .) }}

{{- if .Values.controller.orderScaleDown.enabled }}
{{- $cost := "controller.kubernetes.io/pod-deletion-cost" }}
{{- /* PodTolerationRestriction adds this toleration on any update of a pod that lacks it. */}}
{{- $tolerations := `.spec.?tolerations.orValue([]).filter(t, t.?key.orValue("") != "node.kubernetes.io/memory-pressure")` }}
{{ include "role-scheduler.guard" (merge (dict "group" "" "resource" "pods" "field" (print "the annotation " $cost) "expressions" (list
  (include $except (list ".?metadata" "generation" "managedFields" "annotations"))
  (include $except (list ".metadata.?annotations" $cost))
  $specButTolerations
  (printf "object%s == oldObject%s" $tolerations $tolerations))) $controller) }}
{{- end }}

{{- if .Values.controller.rebalance.enabled }}
{{- $restart := "kubectl.kubernetes.io/restartedAt" }}
{{ include "role-scheduler.guard" (merge (dict "group" "apps" "resource" "deployments" "field" (print "the template's annotation " $restart) "expressions" (list
  $metadata
  (include $except (list ".?spec" "template"))
  (include $except (list ".spec.?template" "metadata"))
  (include $except (list ".spec.template.?metadata" "annotations"))
  (include $except (list ".spec.template.?metadata.?annotations" $restart)))) $controller) }}
{{- end }}
{{- end }}
{{- end }}
