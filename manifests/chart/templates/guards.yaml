{{- /*
RBAC cannot narrow a patch to one field, so these do. The API server itself changes generation and
managedFields, and puts the status back.
*/ -}}
{{- if (.Values.guards).enabled -}}
{{- $except := "role-scheduler.unchangedExcept" -}}

{{- /* Labels and annotations are left to webhooks: any scheduler can change them through a pod's status. */}}
{{- $gates := `.spec.?schedulingGates.orValue([]).map(g, g.name)` }}
{{- $others := printf `%s.filter(name, name != "role-scheduler.dev/rules")` $gates }}
{{ include "role-scheduler.guard" (dict "root" . "component" "scheduler" "account" (include "role-scheduler.fullname" .)
  "field" "spec.tolerations, and node affinity as it removes its own gate" "expressions" (list
  (include $except (list ".?metadata" "generation" "managedFields" "labels" "annotations"))
  (include $except (list ".?spec" "tolerations" "schedulingGates" "affinity"))
  (printf "object%s == oldObject%s" $others $others)
  (printf "(object.spec.?affinity == oldObject.spec.?affinity || object%s != oldObject%s)" $gates $gates))) }}

{{- if (.Values.controller).enabled }}
{{- $controller := dict "root" . "component" "controller" "account" (include "role-scheduler.controllerName" .) }}
{{- $moves := .Values.controller.rebalance.enabled }}

{{- if or $moves .Values.controller.orderScaleDown.enabled }}
{{- $cost := "controller.kubernetes.io/pod-deletion-cost" }}
{{- /* PodTolerationRestriction adds this toleration on any update of a pod that lacks it. */}}
{{- $tolerations := `.spec.?tolerations.orValue([]).filter(t, t.?key.orValue("") != "node.kubernetes.io/memory-pressure")` }}
{{- $field := print "the annotation " $cost }}
{{- $onlyCost := list
  (include $except (list ".?metadata" "generation" "managedFields" "annotations"))
  (include $except (list ".metadata.?annotations" $cost)) }}
{{- $metadata := join " &&\n" $onlyCost }}
{{- if $moves }}
{{- $field = print $field ", or release a pod from its ReplicaSet and undo that" }}
{{- $metadata = printf "(%s ||\n%s)" $metadata (include "role-scheduler.releaseOrUndoing" $cost) }}
{{- end }}
{{ include "role-scheduler.guard" (merge (dict "field" $field "expressions" (list
  $metadata
  (include $except (list ".?spec" "tolerations"))
  (printf "object%s == oldObject%s" $tolerations $tolerations))) $controller) }}
{{- end }}
{{- end }}
{{- end }}

{{- /* No webhook can trip this one, so it cannot be turned off. A deletion has no object: the right to delete is only for changing a pod's owners. */}}
{{- if and (.Values.controller).enabled .Values.controller.rebalance.enabled }}
{{ include "role-scheduler.guard" (dict "root" . "component" "controller" "account" (include "role-scheduler.controllerName" .)
  "suffix" "dry-runs" "operations" (list "CREATE" "DELETE") "message" "may create pods only in a dry run, and may delete none"
  "expressions" (list `request.operation == "CREATE" && request.dryRun`)) }}
{{- end }}
