{{- $budget := .Values.controllerManager.podDisruptionBudget }}
{{- if $budget.enabled }}
{{- $field := "controllerManager.podDisruptionBudget" }}
{{- $replicas := int .Values.controllerManager.replicas }}
{{- $least := kindIs "invalid" $budget.minAvailable | ternary 1 $budget.minAvailable | toString -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "sluice.metadata" (list . "manager-pdb") | nindent 2 }}
spec:
  {{- if not (kindIs "invalid" $budget.maxUnavailable) }}
    {{- if ne $least "1" }}{{ fail (print $field ": set minAvailable or maxUnavailable, and not both") }}{{ end }}
    {{- if not (toString $budget.maxUnavailable | trimSuffix "%" | atoi) }}
      {{- fail (print $field ".maxUnavailable: must be above 0, or no node with a replica could be drained") }}
    {{- end }}
  maxUnavailable: {{ $budget.maxUnavailable }}
  {{- else }}
    {{- /* Kubernetes rounds a percentage up. */}}
    {{- $pods := hasSuffix "%" $least | ternary (div (trimSuffix "%" $least | atoi | mul $replicas | add 99) 100) (atoi $least) }}
    {{- if lt (int $pods) $replicas }}
  minAvailable: {{ $least }}
    {{- else }}
  # minAvailable would keep every replica, and so block a drain for ever.
  maxUnavailable: 1
    {{- end }}
  {{- end }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "sluice.selector" . | nindent 6 }}
{{- end }}
