{{/* What the components' pod specs share. Takes (list ROOT COMPONENT VALUES). */}}
{{- define "role-scheduler.podSpec" -}}
{{- $root := index . 0 -}}
{{- $component := index . 1 -}}
{{- $values := deepCopy (index . 2) -}}
{{- $own := dict "matchLabels" (include "role-scheduler.selector" (list $root $component) | fromYaml) -}}

{{- $affinity := $values.affinity | default dict -}}
{{- if and (ne $component "audit") (not (hasKey $affinity "podAntiAffinity")) -}}
  {{- /* Counting only its own revision, a rollout ends with the replicas apart even on two nodes. */ -}}
  {{- $term := dict "topologyKey" "kubernetes.io/hostname" "labelSelector" $own "matchLabelKeys" (list "pod-template-hash") -}}
  {{- $apart := list (dict "weight" 100 "podAffinityTerm" $term) -}}
  {{- $_ := set $affinity "podAntiAffinity" (dict "preferredDuringSchedulingIgnoredDuringExecution" $apart) -}}
{{- end -}}
{{- $_ := set $values "affinity" $affinity -}}

{{- range $values.topologySpreadConstraints -}}
  {{- if not (hasKey . "labelSelector") }}{{ $_ := set . "labelSelector" $own }}{{ end -}}
{{- end -}}

{{- $security := dict "runAsNonRoot" true "seccompProfile" (dict "type" "RuntimeDefault") -}}
{{- $spec := dict "schedulerName" "default-scheduler" "securityContext" (merge $security ($root.Values.podSecurityContext | default dict)) -}}
{{- with $root.Values.imagePullSecrets }}{{ $_ := set $spec "imagePullSecrets" . }}{{ end -}}
{{- range $key, $value := pick $values "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" -}}
  {{- if $value }}{{ $_ := set $spec $key $value }}{{ end -}}
{{- end -}}
{{- toYaml $spec -}}
{{- end -}}

{{/* What their containers share. */}}
{{- define "role-scheduler.container" -}}
image: {{ include "role-scheduler.image" . | toJson }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
{{- end -}}
