{{- /*
generated/parts.yaml says what the manager needs by itself and for each adapter, gate and setting. This picks the
parts that the Configuration enables, joins the rules and webhooks of those that name the same object, and fills in
the placeholders.
*/}}
{{- $catalog := .Files.Get "generated/parts.yaml" | fromYaml }}
{{- $config := include "sluice.configuration" . | fromYaml }}
{{- $facts := include "sluice.facts" . | fromYaml }}
{{- $prefix := include "sluice.prefix" . }}
{{- $shares := $catalog.shares }}

{{- /* Each kind gets one adapter: the enabled one, or else the first that another brings along. */}}
{{- $enabled := list }}
{{- $required := list }}
{{- range $index, $name := ($config.integrations).frameworks | default (list "batch/job") }}
  {{- $family := get ($.Values.adapters | default dict) $name | default (get $catalog.adapters $name) }}
  {{- if not $family }}
    {{- fail (printf "integrations.frameworks[%d]: %q is not one of %s. For another adapter, add the values that `sluice manifests --helm-values` prints." $index $name (keys $catalog.adapters | sortAlpha | join ", ")) }}
  {{- end }}
  {{- $enabled = append $enabled (first $family) }}
  {{- $required = concat $required (rest $family) }}
{{- end }}
{{- $kinds := list }}
{{- $suspendedKinds := list }}
{{- range concat $enabled $required }}
  {{- if not (has .kind $kinds) }}
    {{- $kinds = append $kinds .kind }}
    {{- if eq .heldBy "suspend" }}{{ $suspendedKinds = append $suspendedKinds (printf `\"%s\"` .kind) }}{{ end }}
    {{- $webhooks := $config.manageJobsWithoutQueueName | default false | ternary .forAllJobs .forQueuedJobs }}
    {{- $shares = concat $shares .shares (list (dict "parts" $webhooks)) }}
  {{- end }}
{{- end }}

{{- $gates := include "sluice.gates" . | fromJson }}
{{- $parts := list }}
{{- range $shares }}
  {{- $isNeeded := $config }}
  {{- range .setting }}{{ $isNeeded = get ($isNeeded | default dict) . }}{{ end }}
  {{- range $gate, $default := .gates }}{{ $isNeeded = and $isNeeded (dig $gate $default $gates) }}{{ end }}
  {{- if $isNeeded }}{{ $parts = concat $parts .parts }}{{ end }}
{{- end }}

{{- $objects := dict }}
{{- range $part := $parts }}
  {{- $key := print .kind "/" .metadata.name }}
  {{- with $object := get $objects $key }}
    {{- with $part.rules }}{{ $_ := concat $object.rules . | uniq | set $object "rules" }}{{ end }}
    {{- with $part.webhooks }}{{ $_ := concat $object.webhooks . | set $object "webhooks" }}{{ end }}
  {{- else }}
    {{- $_ := set $objects $key $part }}
  {{- end }}
{{- end }}

{{- range $objects }}
  {{- $object := toJson .
    | replace `\"placeholder/Suspended\"` (sortAlpha $suspendedKinds | join ",")
    | replace "placeholder-prefix" $prefix
    | replace "placeholder-namespace" $.Release.Namespace
    | replace "placeholder-secret" $facts.secret
    | replace "placeholder-lease-name" $facts.lease
    | replace "placeholder-lease-home" $facts.leaseNamespace
    | fromJson }}
  {{- $_ := include "sluice.labels" $ | fromYaml | merge ($object.metadata.labels | default dict) | set $object.metadata "labels" }}
  {{- range $object.webhooks }}
    {{- $_ := set .clientConfig.service "port" (first $.Values.webhookService.ports).port }}
    {{- if .reinvocationPolicy }}{{ $_ := set . "reinvocationPolicy" $.Values.mutatingWebhook.reinvocationPolicy }}{{ end }}
    {{- if and .namespaceSelector $config.managedJobsNamespaceSelector }}
      {{- $_ := set . "namespaceSelector" $config.managedJobsNamespaceSelector }}
    {{- end }}
  {{- end }}
  {{- if and $object.webhooks $.Values.enableCertManager }}
    {{- $_ := dict "cert-manager.io/inject-ca-from" (print $.Release.Namespace "/" $prefix "-serving-cert") | set $object.metadata "annotations" }}
  {{- end }}
---
{{ toYaml $object }}
{{- end }}
