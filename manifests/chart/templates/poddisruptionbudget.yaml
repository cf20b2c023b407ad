{{- if .Values.podDisruptionBudget.enabled -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "role-scheduler.fullname" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "role-scheduler.labels" (list . "scheduler") | nindent 4 }}
spec:
  {{- /* minAvailable would block every drain of a lone replica's node. */}}
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "role-scheduler.selector" (list . "scheduler") | nindent 6 }}
{{- end }}
