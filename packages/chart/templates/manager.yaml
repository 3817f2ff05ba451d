{{- $facts := include "sluice.facts" . | fromYaml }}
{{- $prefix := include "sluice.prefix" . }}
{{- $pod := .Values.controllerManager }}
{{- $history := .Values.history | default dict }}
{{- $hasVolume := and $history.enabled (not $history.postgres) }}
{{- $manager := $pod.manager -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "sluice.metadata" (list . "controller-manager") | nindent 2 }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "sluice.metadata" (list . "manager-config") | nindent 2 }}
data:
  controller_manager_config.yaml: |
    {{- include "sluice.configuration" . | nindent 4 }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "sluice.metadata" (list . "controller-manager") | nindent 2 }}
    app.kubernetes.io/component: controller
spec:
  replicas: {{ $pod.replicas }}
  {{- if $pod.strategy }}
  strategy: {{ toJson $pod.strategy }}
  {{- else if or $hasVolume (not $facts.electsLeader) }}
  # Without a Lease, or with a volume, the old Pod is stopped before the new one is made.
  strategy: { type: RollingUpdate, rollingUpdate: { maxSurge: 0, maxUnavailable: 1 } }
  {{- end }}
  selector:
    matchLabels:
      {{- include "sluice.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "sluice.selector" . | nindent 8 }}
      annotations:
        kubectl.kubernetes.io/default-container: manager
        # The Configuration is read at start, so a change to it must replace the Pods.
        sluice.dev/configuration-digest: {{ include "sluice.configuration" . | sha256sum | quote }}
        {{- with $manager.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: {{ $prefix }}-controller-manager
      {{- /* A new volume belongs to root, unless the Pod has an fsGroup. */}}
      securityContext: {{ toJson (merge (deepCopy ($manager.podSecurityContext | default dict)) (ternary (dict "fsGroup" 65532) dict (not (not $hasVolume)))) }}
      terminationGracePeriodSeconds: 30
      {{- with $manager.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      {{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" "hostNetwork" "dnsPolicy" }}
      {{- with get $pod $field }}
      {{ $field }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      {{- if not $pod.affinity }}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    {{- include "sluice.selector" . | nindent 20 }}
      {{- end }}
      containers:
        - name: manager
          image: {{ include "sluice.image" . | quote }}
          imagePullPolicy: {{ $manager.image.pullPolicy }}
          args:
            - run
            - --config=/etc/sluice/controller_manager_config.yaml
            - --zap-log-level={{ $manager.logLevel }}
            {{- with include "sluice.gatesFlag" . }}
            - --feature-gates={{ . }}
            {{- end }}
            {{- if $hasVolume }}
            - --history=/var/lib/sluice/history.db
            {{- end }}
            {{- with $history.retention }}
            - --history-retention={{ . }}
            {{- end }}
          ports:
            - { name: visibility, containerPort: {{ $facts.visibilityPort }}, protocol: TCP }
            - { name: webhook-server, containerPort: {{ $facts.webhookPort }}, protocol: TCP }
            - { name: metrics, containerPort: {{ $facts.metricsPort }}, protocol: TCP }
          livenessProbe:
            httpGet: { path: {{ quote $facts.livenessPath }}, port: {{ $facts.healthPort }} }
            {{- toYaml $pod.livenessProbe | nindent 12 }}
          readinessProbe:
            httpGet: { path: {{ quote $facts.readinessPath }}, port: {{ $facts.healthPort }} }
            {{- toYaml $pod.readinessProbe | nindent 12 }}
          {{- if $facts.electsLeader }}
          lifecycle:
            # Webhooks are served until the API server has stopped sending requests to this Pod.
            preStop:
              sleep: { seconds: 3 }
          {{- end }}
          {{- $sized := include "sluice.resources" (list . "controllerManager.manager" $manager.resources) | fromYaml }}
          {{- with $history.postgres }}
            {{- $url := dict "name" "SLUICE_HISTORY" "valueFrom" (dict "secretKeyRef" (dict "name" . "key" "url")) }}
            {{- $password := dict "name" "PGPASSWORD" "valueFrom" (dict "secretKeyRef" (dict "name" . "key" "password" "optional" true)) }}
            {{- $_ := set $sized "env" (concat ($sized.env | default list) (list $url $password)) }}
          {{- end }}
          resources: {{ toJson $sized.resources }}
          {{- with $sized.env }}
          env: {{ toJson . }}
          {{- end }}
          securityContext: {{ toJson $manager.containerSecurityContext }}
          volumeMounts:
            - { name: manager-config, mountPath: /etc/sluice, readOnly: true }
            {{- if $hasVolume }}
            - { name: history, mountPath: /var/lib/sluice }
            {{- end }}
            {{- if .Values.enableCertManager }}
            - { name: cert, mountPath: {{ quote $facts.certDir }}, readOnly: true }
            - { name: metrics-certs, mountPath: /etc/kueue/metrics/certs, readOnly: true }
            - { name: visibility, mountPath: /visibility, readOnly: true }
            {{- end }}
      volumes:
        - { name: manager-config, configMap: { name: {{ $prefix }}-manager-config } }
        {{- if $hasVolume }}
        - { name: history, persistentVolumeClaim: { claimName: {{ $prefix }}-history } }
        {{- end }}
        {{- if .Values.enableCertManager }}
        - { name: cert, secret: { secretName: {{ quote $facts.secret }} } }
        - { name: metrics-certs, secret: { secretName: {{ $prefix }}-metrics-server-cert } }
        - { name: visibility, secret: { secretName: {{ $prefix }}-visibility-server-cert } }
        {{- end }}
