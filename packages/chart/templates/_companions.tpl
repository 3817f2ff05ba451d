{{/* A program that runs beside the manager, from its image and under an account of its own. */}}

{{/* Takes the root and the program's name. It lacks the control-plane label, so that no Service of the manager picks it. */}}
{{- define "sluice.companionSelector" -}}
{{- $ := first . -}}
app.kubernetes.io/name: {{ include "sluice.name" $ | quote }}
app.kubernetes.io/instance: {{ $.Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* Takes the same, and gives JSON. */}}
{{- define "sluice.companionMetadata" -}}
{{- $ := first . }}
{{- $labels := merge (include "sluice.companionSelector" . | fromYaml) (omit (include "sluice.labels" $ | fromYaml) "control-plane") }}
{{- dict "name" (print (include "sluice.prefix" $) "-" (last .)) "namespace" $.Release.Namespace "labels" $labels | toJson }}
{{- end }}

{{/* Takes root, name, configMap and its configuration text. The program defines sluice.NAME.rules and sluice.NAME.container. */}}
{{- define "sluice.companion" -}}
{{- $ := .root }}
{{- $values := get $.Values .name }}
{{- $pod := $.Values.controllerManager }}
{{- $manager := $pod.manager }}
{{- $selector := include "sluice.companionSelector" (list $ .name) | fromYaml }}
{{- $metadata := include "sluice.companionMetadata" (list $ .name) | fromJson -}}
apiVersion: v1
kind: ServiceAccount
metadata: {{ toJson $metadata }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{ omit $metadata "namespace" | toJson }}
rules:
  {{- include (print "sluice." .name ".rules") $ | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{ omit $metadata "namespace" | toJson }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $metadata.name }} }
subjects:
  - { kind: ServiceAccount, name: {{ $metadata.name }}, namespace: {{ quote $.Release.Namespace }} }
---
apiVersion: apps/v1
kind: Deployment
metadata: {{ toJson $metadata }}
spec:
  selector:
    matchLabels: {{ toJson $selector }}
  template:
    metadata:
      labels: {{ toJson $selector }}
      annotations:
        sluice.dev/configuration-digest: {{ sha256sum .configuration | quote }}
    spec:
      serviceAccountName: {{ $metadata.name }}
      securityContext: {{ $values.podSecurityContext | default $manager.podSecurityContext | toJson }}
      {{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" }}
      {{- with get $pod $field }}
      {{ $field }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      containers:
        - name: {{ .name }}
          image: {{ print $manager.image.repository ":" ($manager.image.tag | default $.Chart.AppVersion) | quote }}
          imagePullPolicy: {{ $manager.image.pullPolicy }}
          {{- include (print "sluice." .name ".container") $ | nindent 10 }}
          resources: {{ toJson $values.resources }}
          securityContext: {{ $values.containerSecurityContext | default $manager.containerSecurityContext | toJson }}
          volumeMounts:
            - { name: config, mountPath: /etc/sluice, readOnly: true }
      volumes:
        - { name: config, configMap: { name: {{ include "sluice.prefix" $ }}-{{ .configMap }} } }
{{- end }}
