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
{{- $pod := .Values.controllerManager }}
{{- $gates := include "sluice.gates" . | fromJson }}
{{- range $pod.featureGates }}
  {{- if ne (toString .enabled | regexMatch "^[tT1]") (get $gates .name) }}
    {{- fail (print "controllerManager.featureGates: turns " .name " both on and off") }}
  {{- end }}
{{- end }}

{{- /* Helm would keep only the last of a repeated field. */}}
{{- $written := list }}
{{- range regexFindAll `(?m)^\w+:` (toString .Values.managerConfig.controllerManagerConfigYaml) -1 }}
  {{- if has . $written }}{{ fail (print "managerConfig.controllerManagerConfigYaml: " . " is written twice") }}{{ end }}
  {{- $written = append $written . }}
{{- end }}

{{- $checks := .Files.Get "generated/checks.yaml" | fromYaml }}
{{- $config := include "sluice.configuration" . | fromYaml }}
{{- $faults := include "sluice.fieldFaults" (list $config $checks.schema) }}
{{- if not $faults }}
  {{- $faults = print (include "sluice.gateFaults" (list $gates $checks.gates)) (include "sluice.conflicts" (list . $config)) }}
  {{- range ($config.integrations).frameworks }}
    {{- $gate := get $checks.gateOfIntegration . }}
    {{- if and $gate (not (dig $gate (get $checks.gates $gate).default $gates)) }}
      {{- $faults = printf "%sintegrations.frameworks: %q needs the feature gate %s\n" $faults . $gate }}
    {{- end }}
  {{- end }}
{{- end }}
{{- with $faults }}{{ fail (print "The manager would refuse this Configuration:\n" (trim .)) }}{{ end }}

{{- /* What the manager would take, but is unsafe or cannot work in this Pod. */}}
{{- $facts := include "sluice.facts" . | fromYaml }}
{{- if not $facts.electsLeader }}
  {{- if gt (int $pod.replicas) 1 }}
    {{- fail "controllerManager.replicas: must be 1 while leaderElection.leaderElect is false, or each replica would give out the whole quota" }}
  {{- end }}
  {{- if and $pod.strategy (ne (toString $pod.strategy.type) "Recreate") (not (has (toString ($pod.strategy.rollingUpdate).maxSurge) (list "0" "0%"))) }}
    {{- fail "controllerManager.strategy: must be Recreate or have maxSurge 0 while leaderElection.leaderElect is false, or two Pods would decide during a rollout" }}
  {{- end }}
{{- end }}
{{- $unreachable := `^(0$|127\.|localhost:|\[::1\])|:0$` }}
{{- if ($config.health).healthProbeBindAddress | default "" | regexMatch $unreachable }}
  {{- fail "health.healthProbeBindAddress: must be an address that the kubelet can probe, such as :8081" }}
{{- end }}
{{- if and .Values.enablePrometheus (($config.metrics).bindAddress | default "" | regexMatch $unreachable) }}
  {{- fail "metrics.bindAddress: must be an address that Prometheus can scrape, such as :8443, while enablePrometheus is true" }}
{{- end }}
{{- with (first .Values.webhookService.ports).targetPort }}
  {{- if not (has (toString .) (list "webhook-server" (toString $facts.webhookPort))) }}
    {{- fail (print "webhookService.ports[0].targetPort: must be left out, or be the Configuration's webhook.port, " $facts.webhookPort) }}
  {{- end }}
{{- end }}
{{- range $label := append (include "sluice.selector" . | fromYaml | keys) "app.kubernetes.io/component" }}
  {{- if and $.Values.enablePrometheus (hasKey ($.Values.metricsService.labels | default dict) $label) }}
    {{- fail (print "metricsService.labels: cannot set " $label ", by which the ServiceMonitor finds the Service") }}
  {{- end }}
{{- end }}
{{- if and (.Values.dashboard.ingress).enabled (not .Values.dashboard.enabled) }}
  {{- fail "dashboard.ingress.enabled: needs dashboard.enabled" }}
{{- end }}
