{{- if .Values.dashboard.enabled }}
{{- $name := print (include "sluice.prefix" .) "-dashboard" }}
{{- $pod := .Values.controllerManager }}
{{- $manager := $pod.manager }}
{{- /* Without the manager's control-plane label, so that none of its Services sends requests here. */}}
{{- $selector := dict "app.kubernetes.io/name" (include "sluice.name" .) "app.kubernetes.io/instance" .Release.Name "app.kubernetes.io/component" "dashboard" }}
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
  - { apiGroups: [kueue.x-k8s.io, sluice.dev], resources: ['*'], verbs: [get, list, watch] }
  - { apiGroups: [''], resources: [nodes, pods], verbs: [list, watch] }
  - { apiGroups: [''], resources: [events, namespaces, limitranges], verbs: [list] }
  - { apiGroups: [node.k8s.io], resources: [runtimeclasses], verbs: [list] }
  - { apiGroups: [resource.k8s.io], resources: [deviceclasses, resourceclaimtemplates, resourceslices], verbs: [list] }
  - { apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [list] }
  - { apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create] }
  - { apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{ omit $metadata "namespace" | toJson }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }} }
subjects:
  - { kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote .Release.Namespace }} }
---
apiVersion: v1
kind: Service
metadata: {{ toJson $metadata }}
spec:
  selector: {{ toJson $selector }}
  ports:
    - { name: http, port: 80, targetPort: http }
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
        sluice.dev/configuration-digest: {{ include "sluice.configuration" . | sha256sum | quote }}
    spec:
      serviceAccountName: {{ $name }}
      securityContext: {{ .Values.dashboard.podSecurityContext | default $manager.podSecurityContext | toJson }}
      {{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" }}
      {{- with get $pod $field }}
      {{ $field }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      containers:
        - name: dashboard
          image: {{ print $manager.image.repository ":" ($manager.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ $manager.image.pullPolicy }}
          args: [dashboard, --host=0.0.0.0, --port=8080, --config=/etc/sluice/controller_manager_config.yaml]
          ports:
            - { name: http, containerPort: 8080 }
          readinessProbe:
            httpGet: { path: /, port: http }
          resources: {{ toJson .Values.dashboard.resources }}
          securityContext: {{ .Values.dashboard.containerSecurityContext | default $manager.containerSecurityContext | toJson }}
          volumeMounts:
            - { name: config, mountPath: /etc/sluice, readOnly: true }
      volumes:
        - { name: config, configMap: { name: {{ include "sluice.prefix" . }}-manager-config } }
{{- end }}
