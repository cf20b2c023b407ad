{{/* The KubeSchedulerConfiguration. The scheduler itself adds RoleFit's plugins to the profile. */}}
{{- define "role-scheduler.config" -}}
{{- $config := dict
  "apiVersion" "kubescheduler.config.k8s.io/v1"
  "kind" "KubeSchedulerConfiguration"
  "clientConnection" (deepCopy .Values.client)
  "leaderElection" (dict "leaderElect" true "resourceName" "role-scheduler" "resourceNamespace" .Release.Namespace)
  "profiles" (list (dict "schedulerName" "role-scheduler")) -}}
{{- $config = mergeOverwrite $config (deepCopy (.Values.config | default dict)) -}}
{{- if and (not $config.leaderElection.leaderElect) (gt (int .Values.replicaCount) 1) -}}
  {{- fail "config.leaderElection.leaderElect: false needs replicaCount: 1, or the replicas would give away the same room" -}}
{{- end -}}
{{- if and $config.delayCacheUntilActive (gt (int .Values.replicaCount) 1) -}}
  {{- fail "config.delayCacheUntilActive needs replicaCount: 1, as a standby replica would never be ready" -}}
{{- end -}}
{{- if .Values.requireRole }}{{ include "role-scheduler.requireRole" $config.profiles }}{{ end -}}
{{- toYaml $config -}}
{{- end -}}

{{/* Sets requireRole, in place, in each of the profiles that runs RoleFit. */}}
{{- define "role-scheduler.requireRole" -}}
{{- $found := false -}}
{{- range $profile := . -}}
  {{- $entry := dict -}}
  {{- range $profile.pluginConfig }}{{ if eq .name "RoleFit" }}{{ $entry = . }}{{ end }}{{ end -}}
  {{- if and (not $entry) (eq ($profile.schedulerName | default "role-scheduler") "role-scheduler") -}}
    {{- $entry = dict "name" "RoleFit" -}}
    {{- $_ := set $profile "pluginConfig" (append ($profile.pluginConfig | default list) $entry) -}}
  {{- end -}}
  {{- if $entry -}}
    {{- $_ := set $entry "args" (set ($entry.args | default dict) "requireRole" true) -}}
    {{- $found = true -}}
  {{- end -}}
{{- end -}}
{{- if not $found }}{{ fail "requireRole: none of config.profiles is named role-scheduler or has args for RoleFit" }}{{ end -}}
{{- end -}}

{{/* The value of --emulated-version, if any. 37 is the minor version that the scheduler is built on. */}}
{{- define "role-scheduler.emulatedVersion" -}}
{{- if eq .Values.emulatedVersion "cluster" -}}
  1.{{ min 37 (regexFind "[0-9]+" .Capabilities.KubeVersion.Minor | atoi) }}
{{- else if ne .Values.emulatedVersion "auto" -}}
  {{ .Values.emulatedVersion }}
{{- end -}}
{{- end -}}
