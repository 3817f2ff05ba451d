{{- /* As templates, the CRDs are upgraded with the chart. Deleting one would delete every queue, so they are kept. */}}
{{- $crds := .Files.Get "kustomize/crds.yaml" | splitList "\n---\n" }}
{{- if .Values.enableAlphaAPIs }}
{{- $crds = .Files.Get "kustomize/alpha-crds.yaml" | splitList "\n---\n" | concat $crds }}
{{- end }}
{{- range $crds }}
{{- $crd := fromYaml . }}
{{- $_ := set $crd.metadata "labels" (include "sluice.labels" $ | fromYaml) }}
{{- $_ := set $crd.metadata "annotations" (dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Delete=false,Prune=false") }}
{{- /*
Kueue writes a caBundle into its CRDs' conversion webhook. A server-side apply cannot remove that, and the API server
refuses it without the rest, so an inherited webhook stays. With one version, it is never called.
*/}}
{{- with (((lookup $crd.apiVersion $crd.kind "" $crd.metadata.name).spec).conversion).webhook }}
{{- $webhook := dict "clientConfig" (omit .clientConfig "caBundle") "conversionReviewVersions" .conversionReviewVersions }}
{{- $_ := set $crd.spec "conversion" (dict "strategy" "Webhook" "webhook" $webhook) }}
{{- end }}
---
{{ toYaml $crd }}
{{- end }}
