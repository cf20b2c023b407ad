{{- $name := include "role-scheduler.fullname" . -}}
{{- $labels := include "role-scheduler.labels" (list . "scheduler") -}}
{{- $checksum := dict "checksum/config" (include "role-scheduler.config" . | sha256sum) -}}
{{- range .Values.extraArgs -}}
{{- with regexFind "^--(config|secure-port|emulated-version|leader-elect[-a-z]*)(=|$)" . -}}
{{- fail (printf "extraArgs: the chart looks after %s itself; see the values config and emulatedVersion" (trimSuffix "=" .)) -}}
{{- end -}}
{{- end -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ quote $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- $labels | nindent 4 }}
spec:
  replicas: {{ int .Values.replicaCount }}
  selector:
    matchLabels: {{- include "role-scheduler.selector" (list . "scheduler") | nindent 6 }}
  strategy:
    rollingUpdate:
      maxSurge: 1
      {{- /* One replica always stays. Letting another go keeps a required anti-affinity from stalling the rollout. */}}
      maxUnavailable: {{ gt (int .Values.replicaCount) 1 | ternary 1 0 }}
  template:
    metadata:
      labels: {{- merge (fromYaml $labels) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      annotations: {{- merge $checksum (.Values.podAnnotations | default dict) | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ quote $name }}
      {{- with include "role-scheduler.priorityClassName" . }}
      priorityClassName: {{ quote . }}
      {{- end }}
      {{- include "role-scheduler.podSpec" (list . "scheduler" .Values) | nindent 6 }}
      containers:
      - name: scheduler
        {{- include "role-scheduler.container" . | nindent 8 }}
        args:
        - --config=/etc/role-scheduler/config.yaml
        - --secure-port=10259
        {{- with include "role-scheduler.emulatedVersion" . }}
        - --emulated-version={{ . }}
        {{- end }}
        {{- range .Values.extraArgs }}
        - {{ toJson . }}
        {{- end }}
        ports:
        - {name: https, containerPort: 10259}
        {{- /* The port opens only once the API server has answered, for which the scheduler waits a minute. */}}
        startupProbe:
          httpGet: {path: /livez, port: https, scheme: HTTPS}
          periodSeconds: 5
          timeoutSeconds: 5
          failureThreshold: 24
        livenessProbe:
          httpGet: {path: /livez, port: https, scheme: HTTPS}
          timeoutSeconds: 10
          failureThreshold: 6
        readinessProbe:
          httpGet: {path: /readyz, port: https, scheme: HTTPS}
          periodSeconds: 5
          timeoutSeconds: 5
        resources: {{- .Values.resources | default dict | toYaml | nindent 10 }}
        volumeMounts:
        - {name: config, mountPath: /etc/role-scheduler, readOnly: true}
      volumes:
      - name: config
        configMap:
          name: {{ quote $name }}
