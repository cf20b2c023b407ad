{{- /* Some providers keep system-cluster-critical to kube-system by a quota, so the chart has its own class. */ -}}
{{- if .Values.priorityClass.create -}}
{{- if hasPrefix "system-" .Values.priorityClass.name }}
{{- fail "priorityClass.name: system- classes are Kubernetes' own; to use one, set priorityClass.create to false" }}
{{- end -}}
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: {{ include "role-scheduler.priorityClassName" . | quote }}
  labels: {{- include "role-scheduler.labels" (list . "scheduler") | nindent 4 }}
value: {{ int64 .Values.priorityClass.value }}
description: For role-scheduler, which other pods need in order to start.
{{- end }}
