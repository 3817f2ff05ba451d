{{/* Names and selectors are Kueue's, so that an upgrade from its chart keeps every object. */}}

{{- define "sluice.name" -}}
{{ .Values.nameOverride | default "kueue" | trunc 63 | trimSuffix "-" }}
{{- end }}

{{/*
A Service's name has at most 63 characters and no dot, and begins with a letter. A prefix that would break that is
shortened, and ends in a digest so that two releases still differ.
*/}}
{{- define "sluice.prefix" -}}
{{- $name := .Values.nameOverride | default "kueue" }}
{{- $ofRelease := contains $name .Release.Name | ternary .Release.Name (print .Release.Name "-" $name) }}
{{- $prefix := .Values.fullnameOverride | default $ofRelease | trunc 63 | trimSuffix "-" }}
{{- if regexMatch "^[a-z][-a-z0-9]{0,44}$" $prefix }}
  {{- $prefix }}
{{- else }}
  {{- $plain := regexReplaceAll "[^a-z0-9]" (lower $prefix) "-" }}
  {{- regexMatch "^[a-z]" $plain | ternary $plain (print "kueue-" $plain) | trunc 36 | trimSuffix "-" }}-{{ sha256sum $prefix | trunc 8 }}
{{- end }}
{{- end }}

{{/* What follows the prefix in the name of the metrics Service. Kueue's suffix is too long for some prefixes. */}}
{{- define "sluice.metricsSuffix" -}}
{{ if le (len (include "sluice.prefix" .)) 28 }}controller-manager-{{ end }}metrics-service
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

{{/* Takes labels and metadata, and gives the metadata with those labels over its own. */}}
{{- define "sluice.labelled" -}}
{{- dict "labels" (first . | default dict) | mergeOverwrite (last .) | toYaml }}
{{- end }}
