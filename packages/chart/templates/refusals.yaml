{{- /* Values of Kueue's chart that this one cannot honour. values.schema.json refuses the unknown ones. */}}
{{- if .Values.enableKueueViz }}
  {{- fail "enableKueueViz: this chart does not install KueueViz. Set it to false, and dashboard.enabled to true." }}
{{- end }}
{{- if .Values.enableMutatingAdmissionPolicy }}
  {{- fail "enableMutatingAdmissionPolicy: this chart has no such policy. Set it to false." }}
{{- end }}
{{- with .Values.controllerManager.manager.image.repository }}
  {{- if eq (base .) "kueue" }}
    {{- fail (print "controllerManager.manager.image.repository: " . " is Kueue's image. Set it and the tag to Sluice's, and use --reset-then-reuse-values rather than --reuse-values.") }}
  {{- end }}
{{- end }}
{{- if and .Values.controllerManager.featureGates (include "sluice.configuration" . | fromYaml).featureGates }}
  {{- fail "controllerManager.featureGates cannot be set together with the Configuration's featureGates." }}
{{- end }}
