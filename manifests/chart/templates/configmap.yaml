apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "role-scheduler.fullname" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "role-scheduler.labels" (list . "scheduler") | nindent 4 }}
data:
  config.yaml: | {{- include "role-scheduler.config" . | nindent 4 }}
