{{- $facts := include "sluice.facts" . | fromYaml -}}
apiVersion: v1
kind: Service
metadata:
  {{- include "sluice.metadata" (list . "webhook-service") | nindent 2 }}
    app.kubernetes.io/component: webhook-service
spec:
  {{- with .Values.webhookService }}
  type: {{ .type }}
  {{- if .ipDualStack.enabled }}
  ipFamilies: {{ toJson .ipDualStack.ipFamilies }}
  ipFamilyPolicy: {{ .ipDualStack.ipFamilyPolicy }}
  {{- end }}
  ports:
    {{- range .ports }}
    - {{ merge (deepCopy .) (dict "targetPort" $facts.webhookPort) | toJson }}
    {{- end }}
  {{- end }}
  selector:
    {{- include "sluice.selector" . | nindent 4 }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "sluice.metadata" (list . (include "sluice.metricsSuffix" .)) | nindent 2 }}
    app.kubernetes.io/component: metrics-service
    {{- with .Values.metricsService.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
  {{- with .Values.metricsService.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  type: {{ .Values.metricsService.type }}
  ports:
    {{- range .Values.metricsService.ports }}
    - {{ merge (deepCopy .) (dict "targetPort" $facts.metricsPort) | toJson }}
    {{- end }}
  selector:
    {{- include "sluice.selector" . | nindent 4 }}
