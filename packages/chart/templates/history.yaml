{{- $history := .Values.history | default dict }}
{{- $pod := .Values.controllerManager }}
{{- if and $history.retention (not (or $history.enabled $history.postgres)) }}
  {{- fail "history.retention: needs history.enabled or history.postgres" }}
{{- end }}
{{- if and $history.enabled (not $history.postgres) }}
{{- if gt (int $pod.replicas) 1 }}
  {{- fail "history.enabled: a volume serves one replica. For more, set history.postgres." }}
{{- end }}
{{- if and $pod.strategy (ne (toString $pod.strategy.type) "Recreate") (not (has (toString ($pod.strategy.rollingUpdate).maxSurge) (list "0" "0%"))) }}
  {{- fail "controllerManager.strategy: must be Recreate or have maxSurge 0 while the history is on a volume, or the new Pod would wait for the old one's volume" }}
{{- end }}
{{- $_ := include "sluice.amount" (list "history.size" $history.size) }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "sluice.metadata" (list . "history") | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  {{- with $history.storageClassName }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests:
      storage: {{ quote $history.size }}
{{- end }}
