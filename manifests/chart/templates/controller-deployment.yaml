{{- /* The parentheses allow for helm upgrade --reuse-values from a release that had no such value. */ -}}
{{- if (.Values.controller).enabled -}}
{{- $name := include "role-scheduler.controllerName" . -}}
{{- $labels := include "role-scheduler.labels" (list . "controller") -}}
{{- $values := .Values.controller -}}
{{- $config := include "role-scheduler.config" . -}}
{{- $lease := (fromYaml $config).leaderElection -}}
{{- if and $values.rebalance.enabled (not $lease.leaderElect) -}}
{{- fail "the controller moves pods only while the scheduler holds its lease; set config.leaderElection.leaderElect to true, or controller.rebalance.enabled to false" -}}
{{- end -}}
{{- if and $values.rebalance.enabled (fromYaml $config).extenders -}}
{{- fail "the controller cannot tell where config.extenders would send a pod; set controller.rebalance.enabled to false" -}}
{{- end -}}
{{- range $values.extraArgs -}}
{{- with regexFind "^--(leader-elect(ion-id|ion-namespace)?|(metrics|health-probe)-bind-address|scheduler-(lease|config)|rebalance|order-scale-down|admission[-a-z]*)(=|$)" . -}}
{{- fail (printf "controller.extraArgs: the chart looks after %s itself; see the other values under controller" (trimSuffix "=" .)) -}}
{{- end -}}
{{- end -}}
{{- $placement := dict -}}
{{- range list "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" -}}
{{- $_ := set $placement . (get $values . | default (get $.Values .) | default list) -}}
{{- end -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ quote $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- $labels | nindent 4 }}
spec:
  replicas: {{ int $values.replicaCount }}
  selector:
    matchLabels: {{- include "role-scheduler.selector" (list . "controller") | nindent 6 }}
  strategy:
    {{- /* No pod waits for the controller, so a gap is better than a rollout that stalls for lack of room. */}}
    rollingUpdate: {maxSurge: 1, maxUnavailable: 1}
  template:
    metadata:
      labels: {{- merge (fromYaml $labels) ($values.podLabels | default dict) | toYaml | nindent 8 }}
      annotations: {{- merge (dict "checksum/config" (sha256sum $config)) ($values.podAnnotations | default dict) | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ quote $name }}
      {{- with include "role-scheduler.priorityClassName" . }}
      priorityClassName: {{ quote . }}
      {{- end }}
      {{- include "role-scheduler.podSpec" (list . "controller" $placement) | nindent 6 }}
      containers:
      - name: controller
        {{- include "role-scheduler.container" . | nindent 8 }}
        command: [/usr/local/bin/role-controller]
        args:
        - --leader-elect
        - --leader-election-namespace={{ .Release.Namespace }}
        - --leader-election-id=role-controller
        - --metrics-bind-address=:8080
        - --health-probe-bind-address=:8081
        - --scheduler-lease={{ $lease.resourceNamespace }}/{{ $lease.resourceName }}
        - --scheduler-config=/etc/role-scheduler/config.yaml
        - --rebalance={{ $values.rebalance.enabled | default false }}
        - --order-scale-down={{ $values.orderScaleDown.enabled | default false }}
        {{- if $values.admission.enabled }}
        - --admission
        - --admission-keep-scheduler={{ $values.admission.keepScheduler | default false }}
        - --admission-enforce={{ $values.admission.enforce | default false }}
        {{- end }}
        {{- range $values.extraArgs }}
        - {{ toJson . }}
        {{- end }}
        ports:
        - {name: metrics, containerPort: 8080}
        - {name: health, containerPort: 8081}
        livenessProbe:
          httpGet: {path: /healthz, port: health}
          timeoutSeconds: 10
          failureThreshold: 6
        readinessProbe:
          httpGet: {path: /readyz, port: health}
          periodSeconds: 5
          timeoutSeconds: 5
        resources: {{- $values.resources | default dict | toYaml | nindent 10 }}
        volumeMounts:
        - {name: config, mountPath: /etc/role-scheduler, readOnly: true}
      volumes:
      - name: config
        configMap:
          name: {{ include "role-scheduler.fullname" . | quote }}
{{- end }}
