{{/* What the containers of the manager, the dashboard and the populator have in common. */}}

{{- define "sluice.image" -}}
{{- $image := .Values.controllerManager.manager.image }}
{{- $tag := $image.tag }}
{{- if kindIs "float64" $tag }}
  {{- /* Helm has read it as a number, so 1.10 and 1.1 look the same here, and a long one has lost digits. */}}
  {{- if or (ne $tag (floor $tag)) (ge $tag 9007199254740992.0) }}
    {{- fail (print "controllerManager.manager.image.tag: was read as the number " $tag ", which may not be what you wrote. Put it in quotes.") }}
  {{- end }}
  {{- $tag = int64 $tag }}
{{- end }}
{{- $tag = kindIs "invalid" $tag | ternary "" (toString $tag) }}
{{- if not (regexMatch `^(\w[\w.-]{0,127}(@sha\d+:[0-9a-f]+)?)?$` $tag) }}
  {{- fail (printf "controllerManager.manager.image.tag: %q is not a tag. For a digest, set image.digest." $tag) }}
{{- end }}
{{- if and $image.digest (contains "@" $tag) }}
  {{- fail "controllerManager.manager.image.tag: cannot hold a digest when image.digest is set" }}
{{- end }}
{{- $image.repository }}
{{- if $image.digest }}{{ with $tag }}:{{ . }}{{ end }}@{{ $image.digest }}{{ else }}:{{ $tag | default .Chart.AppVersion }}{{ end }}
{{- end }}

{{/* Takes a field's name and its quantity, and gives a plain number. */}}
{{- define "sluice.amount" -}}
{{- $units := dict "" 1 "m" 1e-3 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "Ki" 1024 "Mi" 1048576 "Gi" 1073741824 "Ti" 1099511627776 }}
{{- $text := toString (last .) }}
{{- $unit := regexFind "[A-Za-z]*$" $text }}
{{- if not (and (hasKey $units $unit) (trimSuffix $unit $text | regexMatch `^(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$`)) }}
  {{- fail (print (first .) ": " $text " must be a quantity, such as 2Gi or 500m") }}
{{- end }}
{{- mulf (trimSuffix $unit $text | float64) (get $units $unit) }}
{{- end }}

{{/*
Takes the root, the path of a container's values and its resources, and gives the container's resources and heap.
A request may not pass its limit. Where one of the two is the chart's default, it yields to the other.
*/}}
{{- define "sluice.resources" -}}
{{- $field := print (index . 1) ".resources" }}
{{- $defaults := get ((first .).Files.Get "generated/checks.yaml" | fromYaml).resources (index . 1) }}
{{- $resources := last . | default dict | deepCopy }}
{{- range $name, $limit := $resources.limits }}
  {{- $request := get ($resources.requests | default dict) $name }}
  {{- if and $request $limit }}
    {{- $most := include "sluice.amount" (list (print $field ".limits." $name) $limit) | float64 }}
    {{- if gt (include "sluice.amount" (list (print $field ".requests." $name) $request) | float64) $most }}
      {{- if eq (toString $request) (get $defaults.requests $name) }}
        {{- $_ := set $resources.requests $name $limit }}
      {{- else if eq (toString $limit) (get $defaults.limits $name) }}
        {{- $_ := set $resources.limits $name $request }}
      {{- else }}
        {{- fail (print $field ".requests." $name ": " $request " must not be above the limit, " $limit) }}
      {{- end }}
    {{- end }}
  {{- end }}
{{- end -}}
resources: {{ toJson $resources }}
{{- with ($resources.limits).memory }}
  {{- /* A quarter of the limit, and at least 128Mi, is left for code, buffers and TLS. */}}
  {{- $mebibytes := div (include "sluice.amount" (list (print $field ".limits.memory") .) | float64 | int64) 1048576 }}
  {{- if ge $mebibytes 256 }}
env:
  - name: NODE_OPTIONS
    value: --max-old-space-size={{ min (div (mul $mebibytes 3) 4) (sub $mebibytes 128) }}
  {{- else if eq $field "controllerManager.manager.resources" }}
    {{- fail (print $field ".limits.memory: " . " must be at least 256Mi") }}
  {{- end }}
{{- end }}
{{- end }}
