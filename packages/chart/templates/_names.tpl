{{/* Names and selectors are Kueue's, so that an upgrade from its chart keeps every object. */}}

{{- define "sluice.name" -}}
{{ .Values.nameOverride | default "kueue" | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "sluice.prefix" -}}
{{- $name := .Values.nameOverride | default "kueue" }}
{{- $ofRelease := contains $name .Release.Name | ternary .Release.Name (print .Release.Name "-" $name) }}
{{- .Values.fullnameOverride | default $ofRelease | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "sluice.selector" -}}
app.kubernetes.io/name: {{ include "sluice.name" . | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
control-plane: controller-manager
{{- end }}

{{- define "sluice.labels" -}}
{{ include "sluice.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | replace "+" "_" | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ print .Chart.Name "-" .Chart.Version | replace "+" "_" }}
{{- end }}

{{/* The metadata of an object in the release's namespace. Takes the root and what follows the prefix in its name. */}}
{{- define "sluice.metadata" -}}
{{- $ := first . -}}
name: {{ include "sluice.prefix" $ }}-{{ last . }}
namespace: {{ $.Release.Namespace | quote }}
labels:
  {{- include "sluice.labels" $ | nindent 2 }}
{{- end }}
