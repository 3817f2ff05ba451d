{{/* The manager's Configuration, as YAML. */}}
{{- define "sluice.configuration" -}}
{{- $field := "managerConfig.controllerManagerConfigYaml" }}
{{- $config := .Values.managerConfig.controllerManagerConfigYaml | fromYaml }}
{{- with $config.Error }}{{ fail (print $field ": " .) }}{{ end }}
{{- $config = mustMergeOverwrite $config (.Values.managerConfig.settings | default dict | deepCopy) }}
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
lease: {{ $election.resourceName | default "c1f6bfd2.kueue.x-k8s.io" | quote }}
leaseNamespace: {{ $election.resourceNamespace | default .Release.Namespace | quote }}
{{- end }}

{{/* Three quarters of a memory limit, in MiB. The rest is for buffers, TLS and code. */}}
{{- define "sluice.heapMiB" -}}
{{- $units := dict "" 1 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "Ki" 1024 "Mi" 1048576 "Gi" 1073741824 "Ti" 1099511627776 }}
{{- $unit := toString . | regexFind "[A-Za-z]*$" }}
{{- $heap := mulf (toString . | trimSuffix $unit | float64) (get $units $unit | default 0) 0.75 | int64 }}
{{- if lt $heap 134217728 }}
  {{- fail (print "controllerManager.manager.resources.limits.memory: " . " must be a quantity of at least 171Mi") }}
{{- end }}
{{- div $heap 1048576 }}
{{- end }}
