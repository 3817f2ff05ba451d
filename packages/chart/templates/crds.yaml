{{- /* As templates, the CRDs are upgraded with the chart. Deleting one would delete every queue, so they are kept. */}}
{{- $crds := .Files.Get "kustomize/crds.yaml" | splitList "\n---\n" }}
{{- if .Values.enableAlphaAPIs }}
{{- $crds = .Files.Get "kustomize/alpha-crds.yaml" | splitList "\n---\n" | concat $crds }}
{{- end }}
{{- range $crds }}
{{- $crd := fromYaml . }}
{{- $_ := set $crd.metadata "labels" (include "sluice.labels" $ | fromYaml) }}
{{- $_ := set $crd.metadata "annotations" (dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Delete=false,Prune=false") }}
---
{{ toYaml $crd }}
{{- end }}
