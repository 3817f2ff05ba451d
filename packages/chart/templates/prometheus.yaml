{{- if .Values.enablePrometheus }}
{{- $prefix := include "sluice.prefix" . }}
{{- $account := .Values.metrics.prometheusServiceAccount | default "prometheus-k8s" }}
{{- $tls := dict "insecureSkipVerify" true }}
{{- if .Values.enableCertManager }}
  {{- $tls = dict "ca" (dict "secret" (dict "name" (print $prefix "-metrics-server-cert") "key" "ca.crt")) }}
{{- end }}
{{- $tls = .Values.metrics.serviceMonitor.tlsConfig | default $tls | deepCopy }}
{{- if and .Values.enableCertManager (not $tls.serverName) }}
  {{- $_ := set $tls "serverName" (print $prefix "-" (include "sluice.metricsSuffix" .) "." .Release.Namespace ".svc") }}
{{- end -}}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "sluice.metadata" (list . "controller-manager-metrics-monitor") | fromYaml | list .Values.metrics.serviceMonitor.labels | include "sluice.labelled" | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "sluice.selector" . | nindent 6 }}
      app.kubernetes.io/component: metrics-service
  endpoints:
    - port: {{ (first .Values.metricsService.ports).name }}
      path: /metrics
      scheme: https
      bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
      tlsConfig:
        {{- toYaml $tls | nindent 8 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "sluice.metadata" (list . "prometheus-k8s") | nindent 2 }}
rules:
  - { apiGroups: [""], resources: [services, endpoints, pods], verbs: [get, list, watch] }
  - { apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [get, list, watch] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "sluice.metadata" (list . "prometheus-k8s") | nindent 2 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $prefix }}-prometheus-k8s }
subjects:
  {{- range list $account "prometheus-operator" | uniq }}
  - { kind: ServiceAccount, name: {{ quote . }}, namespace: {{ quote $.Values.metrics.prometheusNamespace }} }
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $prefix }}-prometheus-metrics-reader
  labels:
    {{- include "sluice.labels" . | nindent 4 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $prefix }}-metrics-reader }
subjects:
  - { kind: ServiceAccount, name: {{ quote $account }}, namespace: {{ quote .Values.metrics.prometheusNamespace }} }
{{- end }}
{{- if (.Values.metrics.prometheusRule).enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "sluice.metadata" (list . "alerts") | fromYaml | list .Values.metrics.prometheusRule.labels | include "sluice.labelled" | nindent 2 }}
spec:
  {{- (.Files.Get "generated/alerts.yaml" | fromYaml).spec | toYaml | nindent 2 }}
{{- end }}
