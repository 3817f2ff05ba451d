{{/* What the manager would refuse at its start. Each template prints a line for each fault. */}}

{{/* Takes the Configuration and its schema. */}}
{{- define "sluice.fieldFaults" -}}
{{- $config := first . | deepCopy }}
{{- if not (has $config.apiVersion (list "config.kueue.x-k8s.io/v1beta2" "config.kueue.x-k8s.io/v1beta1")) }}
  {{- print "apiVersion: must be config.kueue.x-k8s.io/v1beta2\n" }}
{{- else if hasSuffix "v1beta1" $config.apiVersion }}
  {{- $_ := unset $config "queueVisibility" }}
  {{- with $config.integrations }}{{ $_ := unset . "podOptions" }}{{ end }}
  {{- with $config.waitForPodsReady }}{{ $_ := unset . "enable" }}{{ end }}
  {{- if and ($config.fairSharing).enable $config.fairSharing.preemptionStrategies }}
    {{- $_ := unset $config.fairSharing "enable" }}
  {{- else }}
    {{- $_ := unset $config "fairSharing" }}
  {{- end }}
{{- end }}
{{- if ne (toString $config.kind) "Configuration" }}{{ print "kind: must be Configuration\n" }}{{ end }}
{{- include "sluice.schemaFaults" (list "" (omit $config "apiVersion" "kind") (last .)) }}
{{- end }}

{{/* Takes the gates that are set, and the table of all. */}}
{{- define "sluice.gateFaults" -}}
{{- $chosen := first . }}
{{- $table := last . }}
{{- range $name, $isOn := $chosen }}
  {{- $gate := get $table $name | default dict }}
  {{- $missing := "" }}
  {{- range $gate.needs }}{{ if not (dig . (get $table .).default $chosen) }}{{ $missing = . }}{{ end }}{{ end }}
  {{- if not $gate }}
    {{- print "featureGates." $name ": unknown feature gate\n" }}
  {{- else if $missing }}
    {{- if $isOn }}{{ print "featureGates." $name ": cannot be on while " $missing " is off\n" }}{{ end }}
  {{- else if and $gate.isFixed (ne $isOn $gate.default) }}
    {{- print "featureGates." $name ": Sluice does not support turning this gate " (ternary "on" "off" $isOn) "\n" }}
  {{- end }}
{{- end }}
{{- end }}

{{/* Takes a duration and the default that stands for none or 0, and gives seconds. */}}
{{- define "sluice.seconds" -}}
{{- $units := dict "ns" 1e-9 "us" 1e-6 "µs" 1e-6 "μs" 1e-6 "ms" 1e-3 "s" 1 "m" 60 "h" 3600 }}
{{- $total := 0.0 }}
{{- range regexFindAll `[\d.]+[^\d.]+` (first . | default "") -1 }}
  {{- $count := regexFind `[\d.]+` . }}
  {{- $total = mulf $count (get $units (trimPrefix $count .)) | addf $total }}
{{- end }}
{{- $total | default (last .) }}
{{- end }}

{{/* Takes a namespace selector and a namespace's name. */}}
{{- define "sluice.selectorFaults" -}}
{{- $labels := dict "kubernetes.io/metadata.name" (last .) }}
{{- $selects := true }}
{{- range $key, $value := (first .).matchLabels }}
  {{- $selects = and $selects (hasKey $labels $key) (eq (get $labels $key) $value) }}
{{- end }}
{{- range $index, $term := (first .).matchExpressions }}
  {{- $isIn := and (hasKey $labels .key) (has (get $labels .key) (.values | default list)) }}
  {{- $results := dict "In" $isIn "NotIn" (not $isIn) "Exists" (hasKey $labels .key) "DoesNotExist" (not (hasKey $labels .key)) }}
  {{- if or (not (hasKey $results .operator)) (eq (hasSuffix "In" .operator) (empty .values)) }}
    {{- printf "managedJobsNamespaceSelector.matchExpressions[%d]: must be In or NotIn with values, or Exists or DoesNotExist without\n" $index }}
  {{- end }}
  {{- $selects = and $selects (get $results .operator) }}
{{- end }}
{{- if $selects }}{{ print "managedJobsNamespaceSelector: must not select the namespace " (last .) "\n" }}{{ end }}
{{- end }}

{{/* Takes the root and a Configuration whose fields are each valid. */}}
{{- define "sluice.conflicts" -}}
{{- $ := first . }}
{{- $config := last . }}
{{- if kindIs "map" $config.managedJobsNamespaceSelector }}
  {{- range list "kube-system" $.Release.Namespace }}{{ include "sluice.selectorFaults" (list $config.managedJobsNamespaceSelector .) }}{{ end }}
{{- end }}

{{- if (include "sluice.facts" $ | fromYaml).electsLeader }}
  {{- $renew := include "sluice.seconds" (list ($config.leaderElection).renewDeadline 10) | float64 }}
  {{- if ge $renew (include "sluice.seconds" (list ($config.leaderElection).leaseDuration 15) | float64) }}
    {{- print "leaderElection.renewDeadline: must be shorter than leaseDuration\n" }}
  {{- end }}
  {{- if le $renew (include "sluice.seconds" (list ($config.leaderElection).retryPeriod 2) | float64) }}
    {{- print "leaderElection.retryPeriod: must be shorter than renewDeadline\n" }}
  {{- end }}
{{- end }}

{{- if and ($config.tls).cipherSuites (eq (toString $config.tls.minVersion) "VersionTLS13") }}
  {{- print "tls.cipherSuites: cannot be chosen with VersionTLS13\n" }}
{{- end }}
{{- if and ($config.resources).excludeResourcePrefixes (eq (toString $config.resources.quotaCheckStrategy) "IgnoreUndeclared") }}
  {{- print "resources.quotaCheckStrategy: cannot be IgnoreUndeclared with excludeResourcePrefixes\n" }}
{{- end }}
{{- if and ($config.multiKueue).incrementalDispatcherConfig (ne (toString $config.multiKueue.dispatcherName) "kueue.x-k8s.io/multikueue-dispatcher-incremental") }}
  {{- print "multiKueue.incrementalDispatcherConfig: needs the incremental dispatcherName\n" }}
{{- end }}

{{- $gates := include "sluice.gates" $ | fromJson }}
{{- if and $gates.WaitForPodsReadyUnscheduledTimeout $gates.DisableWaitForPodsReady }}
  {{- print "featureGates.WaitForPodsReadyUnscheduledTimeout: cannot be on while DisableWaitForPodsReady is on\n" }}
{{- end }}
{{- with ($config.waitForPodsReady).unscheduledTimeout }}
  {{- if not $gates.WaitForPodsReadyUnscheduledTimeout }}
    {{- print "waitForPodsReady.unscheduledTimeout: needs the gate WaitForPodsReadyUnscheduledTimeout\n" }}
  {{- else if gt (include "sluice.seconds" (list . 0) | float64) (include "sluice.seconds" (list $config.waitForPodsReady.timeout 1800) | float64) }}
    {{- print "waitForPodsReady.unscheduledTimeout: must not be longer than timeout\n" }}
  {{- end }}
{{- end }}

{{- range $index, $transformation := ($config.resources).transformations }}
  {{- if or (eq (toString .multiplyBy) "pods") (hasKey (.outputs | default dict) "pods") }}
    {{- printf "resources.transformations[%d]: cannot name \"pods\"\n" $index }}
  {{- end }}
{{- end }}
{{- range $index, $mapping := ($config.resources).deviceClassMappings }}
  {{- range .sources }}
    {{- if eq (empty .counter) (empty .capacity) }}
      {{- printf "resources.deviceClassMappings[%d].sources: each must have exactly one of counter and capacity\n" $index }}
    {{- else if and .capacity (not $gates.KueueDRAIntegrationConsumableCapacity) }}
      {{- printf "resources.deviceClassMappings[%d].sources: a capacity source needs the gate KueueDRAIntegrationConsumableCapacity\n" $index }}
    {{- end }}
  {{- end }}
{{- end }}
{{- $fromWorkloads := 0 }}
{{- range $index, $label := ($config.metrics).customLabels }}
  {{- if and .sourceLabelKey .sourceAnnotationKey }}
    {{- printf "metrics.customLabels[%d]: cannot have both sourceLabelKey and sourceAnnotationKey\n" $index }}
  {{- end }}
  {{- if eq (toString .sourceKind) "Workload" }}
    {{- $fromWorkloads = add1 $fromWorkloads }}
    {{- if or (not .trackedValues) (gt (len .trackedValues) 12) }}
      {{- printf "metrics.customLabels[%d].trackedValues: must list 1 to 12 values for a label that comes from Workloads\n" $index }}
    {{- end }}
  {{- end }}
{{- end }}
{{- if gt $fromWorkloads 2 }}{{ print "metrics.customLabels: at most 2 labels can come from Workloads\n" }}{{ end }}

{{- /* Lists in which nothing may repeat, each with the field that tells its items apart. */}}
{{- range $path, $key := dict "integrations.frameworks" "" "integrations.externalFrameworks" "" "metrics.customLabels" "name" "multiKueue.externalFrameworks" "name" "resources.transformations" "input" "resources.deviceClassMappings" "name" }}
  {{- $steps := splitList "." $path }}
  {{- $seen := list }}
  {{- range $index, $item := get (get $config (first $steps) | default dict) (last $steps) | default list }}
    {{- if $key }}{{ $item = get $item $key }}{{ end }}
    {{- if has $item $seen }}{{ printf "%s[%d]: repeats %s\n" $path $index $item }}{{ end }}
    {{- if and (hasPrefix "resources." $path) (eq $item "pods") }}{{ printf "%s[%d].%s: cannot be \"pods\"\n" $path $index $key }}{{ end }}
    {{- $seen = append $seen $item }}
  {{- end }}
{{- end }}
{{- end }}
