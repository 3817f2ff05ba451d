{{- $prefix := include "sluice.prefix" . }}
{{- $secret := (include "sluice.facts" . | fromYaml).secret }}
{{- if not .Values.enableCertManager -}}
# The manager fills it in. No data is rendered, so an upgrade or a GitOps tool leaves that alone.
apiVersion: v1
kind: Secret
metadata:
  name: {{ quote $secret }}
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "sluice.labels" . | nindent 4 }}
{{- else }}
{{- $issuer := .Values.certManager.issuerRef }}
{{- if not $issuer }}
{{- $issuer = dict "kind" "Issuer" "name" (print $prefix "-ca-issuer") -}}
# A lasting authority, so that a renewed certificate is trusted before it reaches the Pods, and the old one after.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "sluice.metadata" (list . "selfsigned-issuer") | nindent 2 }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "sluice.metadata" (list . "ca") | nindent 2 }}
spec:
  isCA: true
  commonName: {{ $prefix }}-ca
  duration: 87600h0m0s
  privateKey: { algorithm: ECDSA, rotationPolicy: Never }
  secretName: {{ $prefix }}-ca
  issuerRef: { kind: Issuer, name: {{ $prefix }}-selfsigned-issuer }
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "sluice.metadata" (list . "ca-issuer") | nindent 2 }}
spec:
  ca: { secretName: {{ $prefix }}-ca }
{{- end }}
{{- range list
  (dict "name" "serving-cert" "service" "webhook-service" "secret" $secret)
  (dict "name" "metrics-cert" "service" (include "sluice.metricsSuffix" .) "secret" (print $prefix "-metrics-server-cert"))
  (dict "name" "visibility-server-cert" "service" "visibility-server" "secret" (print $prefix "-visibility-server-cert")) }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "sluice.metadata" (list $ .name) | nindent 2 }}
spec:
  dnsNames:
    - {{ $prefix }}-{{ .service }}.{{ $.Release.Namespace }}.svc
    - {{ $prefix }}-{{ .service }}.{{ $.Release.Namespace }}.svc.{{ $.Values.kubernetesClusterDomain }}
  secretName: {{ quote .secret }}
  issuerRef: {{ toJson $issuer }}
{{- end }}
{{- end }}
