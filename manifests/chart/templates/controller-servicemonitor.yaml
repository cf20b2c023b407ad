{{- if and (.Values.controller).enabled .Values.serviceMonitor.enabled -}}
{{- $name := include "role-scheduler.controllerName" . -}}
{{- $labels := include "role-scheduler.labels" (list . "controller") -}}
{{- $selector := include "role-scheduler.selector" (list . "controller") -}}
apiVersion: v1
kind: Service
metadata:
  name: {{ quote $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- $labels | nindent 4 }}
spec:
  clusterIP: None
  selector: {{- $selector | nindent 4 }}
  ports:
  - {name: metrics, port: 8080, targetPort: metrics}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ quote $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- mergeOverwrite (fromYaml $labels) (.Values.serviceMonitor.labels | default dict) | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels: {{- $selector | nindent 6 }}
  endpoints:
  - port: metrics
    interval: {{ quote .Values.serviceMonitor.interval }}
{{- end }}
