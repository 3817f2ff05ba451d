{{- $prefix := include "sluice.prefix" . }}
{{- /* An APIService with nothing behind it would keep namespaces from being deleted. */}}
{{- if include "sluice.gates" . | fromJson | dig "VisibilityOnDemand" true -}}
apiVersion: v1
kind: Service
metadata:
  {{- include "sluice.metadata" (list . "visibility-server") | nindent 2 }}
    app.kubernetes.io/component: visibility-service
spec:
  ports:
    - { name: https, port: 443, protocol: TCP, targetPort: {{ (include "sluice.facts" . | fromYaml).visibilityPort }} }
  selector:
    {{- include "sluice.selector" . | nindent 4 }}
{{- range $group, $version := dict "visibility.kueue.x-k8s.io" "v1beta2" "query.sluice.dev" "v1alpha1" }}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: {{ $version }}.{{ $group }}
  labels:
    {{- include "sluice.labels" $ | nindent 4 }}
  {{- if $.Values.enableCertManager }}
  annotations:
    cert-manager.io/inject-ca-from: {{ $.Release.Namespace }}/{{ $prefix }}-visibility-server-cert
  {{- end }}
spec:
  group: {{ $group }}
  version: {{ $version }}
  groupPriorityMinimum: 100
  versionPriority: 100
  service: { name: {{ $prefix }}-visibility-server, namespace: {{ quote $.Release.Namespace }} }
  {{- if not $.Values.enableCertManager }}
  {{- /* As in Kueue's chart. With a caBundle here, the API server would refuse a rollback to that chart. */}}
  insecureSkipTLSVerify: true
  {{- end }}
{{- end }}
{{- if .Values.enableVisibilityAuthReaderRoleBinding }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $prefix }}-visibility-server-auth-reader
  namespace: kube-system
  labels:
    {{- include "sluice.labels" . | nindent 4 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: extension-apiserver-authentication-reader }
subjects:
  - { kind: ServiceAccount, name: {{ $prefix }}-controller-manager, namespace: {{ quote .Release.Namespace }} }
{{- end }}
{{- if .Values.enableVisibilityAPF }}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata:
  name: {{ $prefix }}-visibility
  labels:
    {{- include "sluice.labels" . | nindent 4 }}
spec:
  type: Limited
  limited:
    nominalConcurrencyShares: 10
    lendablePercent: 90
    limitResponse:
      type: Queue
      queuing: { queues: 16, handSize: 4, queueLengthLimit: 50 }
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: {{ $prefix }}-visibility
  labels:
    {{- include "sluice.labels" . | nindent 4 }}
spec:
  priorityLevelConfiguration: { name: {{ $prefix }}-visibility }
  matchingPrecedence: 9000
  distinguisherMethod: { type: ByUser }
  rules:
    - subjects:
        - { kind: Group, group: { name: "system:authenticated" } }
        - { kind: Group, group: { name: "system:unauthenticated" } }
      resourceRules:
        - { apiGroups: [visibility.kueue.x-k8s.io, query.sluice.dev], resources: ["*"], verbs: ["*"], namespaces: ["*"], clusterScope: true }
{{- end }}
{{- end }}
