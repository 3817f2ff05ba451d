{{- define "sluice.dashboard.rules" -}}
- { apiGroups: [kueue.x-k8s.io, sluice.dev], resources: ['*'], verbs: [get, list, watch] }
- { apiGroups: [''], resources: [nodes, pods, limitranges], verbs: [list, watch] }
- { apiGroups: [''], resources: [events, namespaces, persistentvolumes, persistentvolumeclaims], verbs: [list] }
- { apiGroups: [node.k8s.io], resources: [runtimeclasses], verbs: [list, watch] }
- { apiGroups: [resource.k8s.io], resources: [deviceclasses, resourceclaimtemplates, resourceslices], verbs: [list] }
- { apiGroups: [resource.k8s.io], resources: [devicetaintrules, resourceclaims], verbs: [list] }
- { apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [list] }
- { apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create] }
- { apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create] }
{{- end }}

{{- define "sluice.dashboard.container" -}}
args: [dashboard, --host=0.0.0.0, --port=8080, --config=/etc/sluice/dashboard.yaml]
ports:
  - { name: http, containerPort: 8080 }
readinessProbe:
  httpGet: { path: /, port: http }
{{- end }}

{{- if .Values.dashboard.enabled }}
{{- /* Its copy of the Configuration also has the gates that the manager gets as a flag. */}}
{{- $config := include "sluice.configuration" . | fromYaml }}
{{- with include "sluice.gates" . | fromJson }}{{ $_ := set $config "featureGates" . }}{{ end }}
{{ include "sluice.companion" (dict "root" . "name" "dashboard" "configuration" $config) }}
---
apiVersion: v1
kind: Service
metadata: {{ include "sluice.companionMetadata" (list . "dashboard") }}
spec:
  selector: {{ include "sluice.companionSelector" (list . "dashboard") | fromYaml | toJson }}
  ports:
    - { name: http, port: 80, targetPort: http }
{{- with .Values.dashboard.ingress }}
{{- if .enabled }}
{{- $metadata := include "sluice.companionMetadata" (list $ "dashboard") | fromJson }}
{{- with .annotations }}{{ $_ := set $metadata "annotations" . }}{{ end }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {{ toJson $metadata }}
spec:
  {{- with .ingressClassName }}
  ingressClassName: {{ quote . }}
  {{- end }}
  # Visitors send their tokens, so TLS is not optional.
  tls:
    - hosts: [{{ required "dashboard.ingress.host: must be set" .host | quote }}]
      {{- with .tlsSecretName }}
      secretName: {{ quote . }}
      {{- end }}
  rules:
    - host: {{ quote .host }}
      http:
        paths:
          - { path: /, pathType: Prefix, backend: { service: { name: {{ $metadata.name }}, port: { name: http } } } }
{{- end }}
{{- end }}
{{- end }}
