{{- if and (.Values.controller).enabled .Values.prometheusRule.enabled -}}
{{- if not (or .Values.serviceMonitor.enabled .Values.prometheusRule.controllerJob) }}
{{- fail "prometheusRule.enabled needs serviceMonitor.enabled, or prometheusRule.controllerJob if you scrape the controller yourself" }}
{{- end }}
{{- $name := include "role-scheduler.controllerName" . -}}
{{- $labels := include "role-scheduler.labels" (list . "controller") | fromYaml -}}
{{- $ours := printf "job=%q, namespace=%q" $name .Release.Namespace -}}
{{- with .Values.prometheusRule.controllerJob }}{{ $ours = printf "job=%q" . }}{{ end -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ quote $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- mergeOverwrite $labels (.Values.prometheusRule.labels | default dict) | toYaml | nindent 4 }}
spec:
  groups:
  - name: role-controller
    rules:
    - alert: RoleControllerDown
      {{- /* A leader that cannot read the cluster has no gauges, so the other alerts would stay silent. */}}
      expr: |-
        absent(leader_election_master_status{ {{- $ours -}} } == 1
        and on (instance) role_controller_plan_duration_seconds_count{ {{- $ours -}} })
      for: 10m
      labels: {severity: warning}
      annotations:
        summary: No replica of role-controller holds the lease and has read the cluster, so statuses go stale and nothing is mended.
    - alert: RoleControllerCRDOutdated
      expr: |-
        max(role_controller_crd_outdated{ {{- $ours -}} }) > 0
      for: 10m
      labels: {severity: warning}
      annotations:
        summary: The RolePolicy CRD is older than role-controller. Apply the one in the chart's crds folder.
    - alert: RoleControllerFaultsPersist
      {{- /* Under admission a policy is satisfied although it has unenforced pods. */}}
      expr: |-
        max by (policy, role, fault) (role_controller_faults{ {{- $ours -}} }) > 0
        and on (policy) role_controller_policy_satisfied{ {{- $ours -}} } == 0
      for: 1h
      labels: {severity: warning}
      annotations:
        summary: {{`Role "{{ $labels.role }}" of policy {{ $labels.policy }} has had the fault {{ $labels.fault }} for an hour.`}}
    - alert: RoleControllerPodsBlocked
      expr: |-
        max by (policy, obstacle) (role_controller_blocked_pods{ {{- $ours -}} }) > 0
      for: 1h
      labels: {severity: info}
      annotations:
        summary: {{`Pods of policy {{ $labels.policy }} should move and cannot, for the reason {{ $labels.obstacle }}. Its status lists them.`}}
    {{- if .Values.controller.rebalance.enabled }}
    - alert: RoleControllerMoveStuck
      expr: |-
        max by (policy) (role_controller_stuck_moves{ {{- $ours -}} }) > 0
      for: 5m
      labels: {severity: warning}
      annotations:
        summary: {{`A pod of policy {{ $labels.policy }} was moved, and its replacement is still not ready.`}}
    - alert: RoleControllerKeepsMoving
      expr: |-
        sum by (policy) (rate(role_controller_moves_total{ {{- $ours -}} }[30m])) > 0
      for: 6h
      labels: {severity: warning}
      annotations:
        summary: {{`Pods of policy {{ $labels.policy }} have been moved in every half hour for six hours. Something may be undoing the moves.`}}
    - alert: RoleControllerBackingOff
      {{- /* A back-off ends for each new try, so a short gap does not count. */}}
      expr: |-
        max by (policy) (max_over_time(role_controller_workloads_backing_off{ {{- $ours -}} }[15m])) > 0
      for: 1h
      labels: {severity: warning}
      annotations:
        summary: {{`Moves of a workload of policy {{ $labels.policy }} keep failing. The policy's Events say why.`}}
    {{- end }}
    {{- if .Values.controller.admission.enabled }}
    - alert: RoleControllerAdmissionOutOfStep
      expr: |-
        max(role_controller_admission_in_step{ {{- $ours -}} }) == 0
      for: 5m
      labels: {severity: critical}
      annotations:
        summary: Admission does not follow the RolePolicies, so new pods may get old rules or none. The controller's log says why.
    {{- end }}
{{- end }}
