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

{{/* Takes root, name and the configuration for /etc/sluice/NAME.yaml. The program defines sluice.NAME.rules and sluice.NAME.container. */}}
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
apiVersion: v1
kind: ConfigMap
metadata: {{ toJson $metadata }}
data:
  {{ .name }}.yaml: |
    {{- toYaml .configuration | nindent 4 }}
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
        sluice.dev/configuration-digest: {{ toYaml .configuration | sha256sum | quote }}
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
          image: {{ include "sluice.image" $ | quote }}
          imagePullPolicy: {{ $manager.image.pullPolicy }}
          {{- include (print "sluice." .name ".container") $ | nindent 10 }}
          {{- include "sluice.resources" (list $ .name $values.resources) | nindent 10 }}
          securityContext: {{ $values.containerSecurityContext | default $manager.containerSecurityContext | toJson }}
          volumeMounts:
            - { name: config, mountPath: /etc/sluice, readOnly: true }
      volumes:
        - { name: config, configMap: { name: {{ $metadata.name }} } }
{{- end }}
