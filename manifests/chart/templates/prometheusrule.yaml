{{- if .Values.prometheusRule.enabled -}}
{{- if not (or .Values.serviceMonitor.enabled .Values.prometheusRule.job) }}
{{- fail "prometheusRule.enabled needs serviceMonitor.enabled, or prometheusRule.job if you scrape the scheduler yourself" }}
{{- end }}
{{- $name := include "role-scheduler.fullname" . -}}
{{- $labels := include "role-scheduler.labels" (list . "scheduler") | fromYaml -}}
{{- $ours := printf "job=%q, namespace=%q" $name .Release.Namespace -}}
{{- with .Values.prometheusRule.job }}{{ $ours = printf "job=%q" . }}{{ end -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ quote $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- mergeOverwrite $labels (.Values.prometheusRule.labels | default dict) | toYaml | nindent 4 }}
spec:
  groups:
  - name: role-scheduler
    rules:
    - alert: RoleSchedulerDown
      expr: |-
        absent(up{ {{- $ours -}} } == 1)
      for: 5m
      labels: {severity: critical}
      annotations:
        summary: No replica of role-scheduler answers, so new pods that name it stay Pending.
    {{- if (include "role-scheduler.config" . | fromYaml).leaderElection.leaderElect }}
    - alert: RoleSchedulerHasNoLeader
      expr: |-
        max(leader_election_master_status{ {{- $ours -}} }) == 0
      for: 5m
      labels: {severity: critical}
      annotations:
        summary: No replica of role-scheduler holds the lease, so new pods that name it stay Pending.
    {{- end }}
    - alert: RoleSchedulerPolicyInvalid
      expr: |-
        max(role_scheduler_policy_errors{ {{- $ours -}} }) > 0
      for: 5m
      labels: {severity: critical}
      annotations:
        summary: A RolePolicy is invalid, so new pods in its namespaces wait. Their events name it.
    - alert: RoleSchedulerRoleHasNoNodes
      {{- /* A pool may scale to nothing, so only a pod that waits counts. It is retried every five minutes. */}}
      expr: |-
        sum by (policy, role) (rate(role_scheduler_pods_refused_total{ {{- $ours }}, reason="no_nodes"}[10m])) > 0
        and max by (policy, role) (role_scheduler_matching_nodes{ {{- $ours -}} }) == 0
      for: 15m
      labels: {severity: warning}
      annotations:
        summary: {{`Pods wait for role {{ $labels.role }} of policy {{ $labels.policy }}, which no node has.`}}
    - alert: RoleSchedulerPodsRefused
      expr: |-
        sum by (policy, role, reason) (rate(role_scheduler_pods_refused_total{ {{- $ours }}, reason!="no_nodes"}[10m])) > 0
      for: 30m
      labels: {severity: warning}
      annotations:
        summary: {{`Pods of role "{{ $labels.role }}" keep finding no node, for the reason {{ $labels.reason }}.`}}
    - alert: RoleSchedulerErrors
      expr: |-
        sum(rate(scheduler_schedule_attempts_total{ {{- $ours }}, result="error"}[5m])) > 0
      for: 15m
      labels: {severity: warning}
      annotations:
        summary: role-scheduler keeps failing to place pods, as when patches or bindings are refused. Its log says why.
{{- end }}
