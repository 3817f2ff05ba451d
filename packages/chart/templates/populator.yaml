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
{{- with include "sluice.schemaFaults" (list "populator.config" $config (.Files.Get "generated/checks.yaml" | fromYaml).populatorSchema) }}
  {{- fail (trim .) }}
{{- end }}
{{- if and $config.localQueueName (eq (toString $config.localQueueNameMode) "AsClusterQueue") }}
  {{- fail "populator.config.localQueueName: cannot be set when localQueueNameMode is AsClusterQueue" }}
{{- end }}
{{ include "sluice.companion" (dict "root" . "name" "populator" "configuration" $config) }}
{{- end }}
