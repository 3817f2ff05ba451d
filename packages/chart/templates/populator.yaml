{{- if .Values.populator.enabled }}
{{- $name := print (include "sluice.prefix" .) "-populator" }}
{{- $pod := .Values.controllerManager }}
{{- $manager := $pod.manager }}
{{- /* Unless it has a selector of its own, it serves the namespaces that the manager does. */}}
{{- $unmanaged := dict "key" "kubernetes.io/metadata.name" "operator" "NotIn" "values" (list "kube-system" .Release.Namespace) }}
{{- $managed := (include "sluice.configuration" . | fromYaml).managedJobsNamespaceSelector | default (dict "matchExpressions" (list $unmanaged)) }}
{{- $config := .Values.populator.config | default dict | deepCopy }}
{{- if not (hasKey $config "managedJobsNamespaceSelector") }}{{ $_ := set $config "managedJobsNamespaceSelector" $managed }}{{ end }}
{{- /* Without the manager's control-plane label, so that no Service sends requests here. */}}
{{- $selector := dict "app.kubernetes.io/name" (include "sluice.name" .) "app.kubernetes.io/instance" .Release.Name "app.kubernetes.io/component" "populator" }}
{{- $labels := merge (dict) $selector (omit (include "sluice.labels" . | fromYaml) "control-plane") }}
{{- $metadata := dict "name" $name "namespace" .Release.Namespace "labels" $labels -}}
apiVersion: v1
kind: ServiceAccount
metadata: {{ toJson $metadata }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{ omit $metadata "namespace" | toJson }}
rules:
  - { apiGroups: [''], resources: [namespaces], verbs: [list, watch] }
  - { apiGroups: [kueue.x-k8s.io], resources: [clusterqueues], verbs: [list, watch] }
  - { apiGroups: [kueue.x-k8s.io], resources: [localqueues], verbs: [list, watch, create] }
  - { apiGroups: [events.k8s.io], resources: [events], verbs: [create] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{ omit $metadata "namespace" | toJson }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }} }
subjects:
  - { kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote .Release.Namespace }} }
---
apiVersion: v1
kind: ConfigMap
metadata: {{ toJson $metadata }}
data:
  populator.yaml: |
    {{- toYaml $config | nindent 4 }}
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
        sluice.dev/configuration-digest: {{ toYaml $config | sha256sum | quote }}
    spec:
      serviceAccountName: {{ $name }}
      securityContext: {{ toJson $manager.podSecurityContext }}
      {{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" }}
      {{- with get $pod $field }}
      {{ $field }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      containers:
        - name: populator
          image: {{ print $manager.image.repository ":" ($manager.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ $manager.image.pullPolicy }}
          args: [populate, --config=/etc/sluice/populator.yaml]
          resources: {{ toJson .Values.populator.resources }}
          securityContext: {{ toJson $manager.containerSecurityContext }}
          volumeMounts:
            - { name: config, mountPath: /etc/sluice, readOnly: true }
      volumes:
        - { name: config, configMap: { name: {{ $name }} } }
{{- end }}
