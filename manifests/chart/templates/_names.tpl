{{- define "role-scheduler.fullname" -}}
{{- $name := .Values.nameOverride | default .Chart.Name -}}
{{- $derived := ternary .Release.Name (printf "%s-%s" .Release.Name $name) (contains $name .Release.Name) -}}
{{- .Values.fullnameOverride | default $derived | trunc 63 | trimAll "-." -}}
{{- end -}}

{{/* A CronJob's name has at most 52 characters. */}}
{{- define "role-scheduler.auditName" -}}
{{- include "role-scheduler.fullname" . | trunc 46 | trimAll "-." -}}-audit
{{- end -}}

{{/* A Service's name has at most 63. */}}
{{- define "role-scheduler.controllerName" -}}
{{- include "role-scheduler.fullname" . | trunc 52 | trimAll "-." -}}-controller
{{- end -}}

{{- define "role-scheduler.priorityClassName" -}}
{{- .Values.priorityClass.name | default (ternary (include "role-scheduler.fullname" .) "" .Values.priorityClass.create) -}}
{{- end -}}

{{- define "role-scheduler.image" -}}
{{- .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}{{ with .Values.image.digest }}@{{ . }}{{ end -}}
{{- end -}}

{{/*
These take (list ROOT COMPONENT). No override changes the name label, which exempts a pod from roles and admission.
*/}}
{{- define "role-scheduler.selector" -}}
app.kubernetes.io/name: role-scheduler
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end -}}

{{- define "role-scheduler.labels" -}}
{{ include "role-scheduler.selector" . }}
app.kubernetes.io/version: {{ (first .).Chart.AppVersion | quote }}
{{- end -}}
