{{- /*
RBAC cannot narrow a patch to one field, so these do. The API server itself changes generation and
managedFields, and puts the status back.
*/ -}}
{{- if (.Values.guards).enabled -}}
{{- $except := "role-scheduler.unchangedExcept" -}}
{{- $metadata := include $except (list ".?metadata" "generation" "managedFields") -}}

{{- /* Labels and annotations are left to webhooks: any scheduler can change them through a pod's status. */}}
{{- $gates := `.spec.?schedulingGates.orValue([]).map(g, g.name)` }}
{{- $others := printf `%s.filter(name, name != "role-scheduler.dev/rules")` $gates }}
{{ include "role-scheduler.guard" (dict "root" . "component" "scheduler" "account" (include "role-scheduler.fullname" .)
  "group" "" "resource" "pods" "field" "spec.tolerations, and node affinity as it removes its own gate" "expressions" (list
  (include $except (list ".?metadata" "generation" "managedFields" "labels" "annotations"))
  (include $except (list ".?spec" "tolerations" "schedulingGates" "affinity"))
  (printf "object%s == oldObject%s" $others $others)
  (printf "(object.spec.?affinity == oldObject.spec.?affinity || object%s != oldObject%s)" $gates $gates))) }}

{{- if (.Values.controller).enabled }}
{{- $controller := dict "root" . "component" "controller" "account" (include "role-scheduler.controllerName" .) }}

{{- if .Values.controller.orderScaleDown.enabled }}
{{- $cost := "controller.kubernetes.io/pod-deletion-cost" }}
{{- /* PodTolerationRestriction adds this toleration on any update of a pod that lacks it. */}}
{{- $tolerations := `.spec.?tolerations.orValue([]).filter(t, t.?key.orValue("") != "node.kubernetes.io/memory-pressure")` }}
{{ include "role-scheduler.guard" (merge (dict "group" "" "resource" "pods" "field" (print "the annotation " $cost) "expressions" (list
  (include $except (list ".?metadata" "generation" "managedFields" "annotations"))
  (include $except (list ".metadata.?annotations" $cost))
  (include $except (list ".?spec" "tolerations"))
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
