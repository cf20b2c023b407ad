{{- range $name, $spec := .Values.policies }}
---
apiVersion: role-scheduler.dev/v1alpha1
kind: RolePolicy
metadata:
  name: {{ quote $name }}
  labels: {{- include "role-scheduler.labels" (list $ "policy") | nindent 4 }}
spec: {{- toYaml $spec | nindent 2 }}
{{- end }}
