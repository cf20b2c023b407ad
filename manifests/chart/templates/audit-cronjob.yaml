{{- if .Values.audit.enabled -}}
{{- $name := include "role-scheduler.auditName" . -}}
{{- $labels := include "role-scheduler.labels" (list . "audit") -}}
apiVersion: batch/v1
kind: CronJob
metadata:
  name: {{ quote $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- $labels | nindent 4 }}
spec:
  schedule: {{ toJson .Values.audit.schedule }}
  concurrencyPolicy: Forbid
  jobTemplate:
    metadata:
      labels: {{- $labels | nindent 8 }}
    spec:
      {{- /* Findings fail the Job, and a retry would only find them again. */}}
      backoffLimit: 0
      {{- /* A pod that stays Pending must not hold back every later run. */}}
      activeDeadlineSeconds: 1800
      template:
        metadata:
          labels: {{- merge (fromYaml $labels) (.Values.audit.podLabels | default dict) | toYaml | nindent 12 }}
          {{- with .Values.audit.podAnnotations }}
          annotations: {{- toYaml . | nindent 12 }}
          {{- end }}
        spec:
          serviceAccountName: {{ quote $name }}
          restartPolicy: Never
          {{- include "role-scheduler.podSpec" (list . "audit" .Values.audit) | nindent 10 }}
          containers:
          - name: audit
            {{- include "role-scheduler.container" . | nindent 12 }}
            command: [/usr/local/bin/rolectl]
            args:
            - audit
            - --live
            {{- range .Values.audit.extraArgs }}
            - {{ toJson . }}
            {{- end }}
            resources: {{- .Values.audit.resources | default dict | toYaml | nindent 14 }}
{{- end }}
