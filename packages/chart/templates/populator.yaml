{{- define "sluice.populator.rules" -}}
- { apiGroups: [''], resources: [namespaces], verbs: [list, watch] }
- { apiGroups: [kueue.x-k8s.io], resources: [clusterqueues], verbs: [list, watch] }
- { apiGroups: [kueue.x-k8s.io], resources: [localqueues], verbs: [list, watch, create] }
- { apiGroups: [events.k8s.io], resources: [events], verbs: [create] }
{{- end }}

{{- define "sluice.populator.container" -}}
args: [populate, --config=/etc/sluice/populator.yaml]
{{- end }}

{{- if .Values.populator.enabled }}
{{- /* Unless it has a selector of its own, it serves the namespaces that the manager does. */}}
{{- $unmanaged := dict "key" "kubernetes.io/metadata.name" "operator" "NotIn" "values" (list "kube-system" .Release.Namespace) }}
{{- $managed := (include "sluice.configuration" . | fromYaml).managedJobsNamespaceSelector | default (dict "matchExpressions" (list $unmanaged)) }}
{{- $config := .Values.populator.config | default dict | deepCopy }}
{{- if not (hasKey $config "managedJobsNamespaceSelector") }}{{ $_ := set $config "managedJobsNamespaceSelector" $managed }}{{ end }}
{{ include "sluice.companion" (dict "root" . "name" "populator" "configMap" "populator" "configuration" (toYaml $config)) }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{ include "sluice.companionMetadata" (list . "populator") }}
data:
  populator.yaml: |
    {{- toYaml $config | nindent 4 }}
{{- end }}
