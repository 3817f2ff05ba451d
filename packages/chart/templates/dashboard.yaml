{{- define "sluice.dashboard.rules" -}}
- { apiGroups: [kueue.x-k8s.io, sluice.dev], resources: ['*'], verbs: [get, list, watch] }
- { apiGroups: [''], resources: [nodes, pods, limitranges], verbs: [list, watch] }
- { apiGroups: [''], resources: [events, namespaces, persistentvolumes, persistentvolumeclaims], verbs: [list] }
- { apiGroups: [node.k8s.io], resources: [runtimeclasses], verbs: [list, watch] }
- { apiGroups: [resource.k8s.io], resources: [deviceclasses, resourceclaimtemplates, resourceslices], verbs: [list] }
- { apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [list] }
- { apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create] }
- { apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create] }
{{- end }}

{{- define "sluice.dashboard.container" -}}
args: [dashboard, --host=0.0.0.0, --port=8080, --config=/etc/sluice/controller_manager_config.yaml]
ports:
  - { name: http, containerPort: 8080 }
readinessProbe:
  httpGet: { path: /, port: http }
{{- end }}

{{- if .Values.dashboard.enabled }}
{{ include "sluice.companion" (dict "root" . "name" "dashboard" "configMap" "manager-config" "configuration" (include "sluice.configuration" .)) }}
---
apiVersion: v1
kind: Service
metadata: {{ include "sluice.companionMetadata" (list . "dashboard") }}
spec:
  selector: {{ include "sluice.companionSelector" (list . "dashboard") | fromYaml | toJson }}
  ports:
    - { name: http, port: 80, targetPort: http }
{{- end }}
