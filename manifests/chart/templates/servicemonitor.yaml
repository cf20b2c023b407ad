{{- if .Values.serviceMonitor.enabled -}}
{{- $name := include "role-scheduler.fullname" . -}}
{{- $labels := include "role-scheduler.labels" (list . "scheduler") -}}
{{- $selector := include "role-scheduler.selector" (list . "scheduler") -}}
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
  - {name: https, port: 10259, targetPort: https}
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
  - port: https
    scheme: https
    interval: {{ quote .Values.serviceMonitor.interval }}
    {{- with .Values.serviceMonitor.tokenSecret }}
    authorization:
      credentials: {name: {{ quote . }}, key: token}
    {{- else }}
    bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
    {{- end }}
    # The scheduler signs its own certificate at each start.
    tlsConfig: {insecureSkipVerify: true}
{{- end }}
