{{/* Takes two mappings, and lays the second over the first. A list replaces a list, and null removes a field. */}}
{{- define "sluice.overlay" -}}
{{- $base := first . }}
{{- range $key, $value := last . }}
  {{- if kindIs "invalid" $value }}
    {{- $_ := unset $base $key }}
  {{- else if kindIs "map" $value }}
    {{- if not (kindIs "map" (get $base $key)) }}{{ $_ := set $base $key dict }}{{ end }}
    {{- include "sluice.overlay" (list (get $base $key) $value) }}
  {{- else }}
    {{- $_ := set $base $key $value }}
  {{- end }}
{{- end }}
{{- end }}

{{/* The manager's Configuration, as YAML. */}}
{{- define "sluice.configuration" -}}
{{- $field := "managerConfig.controllerManagerConfigYaml" }}
{{- $config := .Values.managerConfig.controllerManagerConfigYaml | fromYaml }}
{{- with $config.Error }}{{ fail (print $field ": " .) }}{{ end }}
{{- include "sluice.overlay" (list $config (.Values.managerConfig.settings | default dict | deepCopy)) }}

{{- /* An adapter in the values is enabled, whichever list of integrations has won. */}}
{{- range $name, $parts := .Values.adapters }}
  {{- $integrations := $config.integrations | default dict }}
  {{- $frameworks := $integrations.frameworks | default (list "batch/job") }}
  {{- if and $parts (not (has $name $frameworks)) }}
    {{- $_ := append $frameworks $name | set $integrations "frameworks" | set $config "integrations" }}
  {{- end }}
{{- end }}
{{- if ne ($config.namespace | default .Release.Namespace) .Release.Namespace }}
  {{- fail (print $field ": namespace must be the release's, " .Release.Namespace) }}
{{- end }}

{{- $prefix := include "sluice.prefix" . }}
{{- $certificates := dict "enable" (not .Values.enableCertManager) "webhookServiceName" (print $prefix "-webhook-service") }}
{{- range $key, $written := $config.internalCertManagement }}
  {{- if and (hasKey $certificates $key) (ne $written (get $certificates $key)) }}
    {{- fail (printf "%s: internalCertManagement.%s must be %v with these values" $field $key (get $certificates $key)) }}
  {{- end }}
  {{- $_ := set $certificates $key $written }}
{{- end }}
{{- $_ := set $certificates "webhookSecretName" ($certificates.webhookSecretName | default (print $prefix "-webhook-server-cert")) }}
{{- set $config "internalCertManagement" $certificates | toYaml }}
{{- end }}

{{/* What the other objects take from the Configuration, with the manager's defaults, as YAML. */}}
{{- define "sluice.facts" -}}
{{- $config := include "sluice.configuration" . | fromYaml }}
{{- $health := $config.health | default dict }}
{{- $election := $config.leaderElection | default dict -}}
secret: {{ $config.internalCertManagement.webhookSecretName | quote }}
certDir: {{ ($config.webhook).certDir | default "/tmp/k8s-webhook-server/serving-certs" | quote }}
webhookPort: {{ ($config.webhook).port | default 9443 }}
visibilityPort: {{ ($config.visibilityServer).bindPort | default 8082 }}
metricsPort: {{ ($config.metrics).bindAddress | default ":8443" | splitList ":" | last | int | default 8443 }}
healthPort: {{ $health.healthProbeBindAddress | default ":8081" | splitList ":" | last | int | default 8081 }}
livenessPath: /{{ $health.livenessEndpointName | default "healthz" | trimPrefix "/" }}
readinessPath: /{{ $health.readinessEndpointName | default "readyz" | trimPrefix "/" }}
electsLeader: {{ ne (toString $election.leaderElect) "false" }}
lease: {{ $election.resourceName | default "c1f6bfd2.kueue.x-k8s.io" | quote }}
leaseNamespace: {{ $election.resourceNamespace | default .Release.Namespace | quote }}
{{- end }}

{{/* The feature gates that the values set, by name, as JSON. */}}
{{- define "sluice.gates" -}}
{{- $gates := (include "sluice.configuration" . | fromYaml).featureGates | default dict }}
{{- range .Values.controllerManager.featureGates }}
  {{- $_ := toString .enabled | regexMatch "^[tT1]" | set $gates .name }}
{{- end }}
{{- toJson $gates }}
{{- end }}

{{/* The value of --feature-gates. */}}
{{- define "sluice.gatesFlag" -}}
{{ range $index, $gate := .Values.controllerManager.featureGates }}{{ if $index }},{{ end }}{{ .name }}={{ .enabled }}{{ end }}
{{- end }}
