{{/*
The version in which to write the gate's policy, or nothing for no gate. Where Helm has asked the API server,
it knows kinds. "helm template" knows none, and then the version of Kubernetes decides.
*/}}
{{- define "role-scheduler.gateVersion" -}}
{{- $enabled := dig "enabled" "auto" (.Values.gate | default dict) | toString -}}
{{- $served := .Capabilities.APIVersions -}}
{{- $group := "admissionregistration.k8s.io" -}}
{{- if eq $enabled "false" -}}
{{- else if $served.Has (print $group "/v1/MutatingAdmissionPolicy") -}}
  {{ $group }}/v1
{{- else if $served.Has (print $group "/v1beta1/MutatingAdmissionPolicy") -}}
  {{ $group }}/v1beta1
{{- else if or (eq $enabled "true") (and (not ($served.Has "apps/v1/Deployment")) (semverCompare ">=1.36.0-0" .Capabilities.KubeVersion.Version)) -}}
  {{ $group }}/v1
{{- end -}}
{{- end -}}

{{/* The names of the profiles that run RoleFit, as a JSON list. Nothing would remove the gate of another's pods. */}}
{{- define "role-scheduler.gatedProfiles" -}}
{{- $names := list -}}
{{- range $profile := (include "role-scheduler.config" . | fromYaml).profiles | default (list dict) -}}
  {{- $name := $profile.schedulerName | default "role-scheduler" -}}
  {{- $runs := or (eq $name "role-scheduler") (contains `"RoleFit"` (toJson $profile.pluginConfig)) -}}
  {{- if contains `"RoleFit"` (toJson $profile.plugins) -}}
    {{- $runs = contains `"RoleFit"` (toJson (list ($profile.plugins.multiPoint).enabled ($profile.plugins.filter).enabled)) -}}
  {{- end -}}
  {{- if $runs }}{{ $names = append $names $name }}{{ end -}}
{{- end -}}
{{- toJson $names -}}
{{- end -}}
