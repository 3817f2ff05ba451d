{{/*
Helm checks values against a JSON Schema, but the Configuration is text inside them. This checks it against the
manager's own schema. It takes a path, a value and a schema, and prints a line for each fault.
*/}}
{{- define "sluice.schemaFaults" -}}
{{- $path := index . 0 }}
{{- $value := index . 1 }}
{{- $schema := index . 2 }}
{{- $type := get (dict "map" "object" "slice" "array" "string" "string" "bool" "boolean" "float64" "number") (kindOf $value) }}
{{- if and (eq $type "number") (eq (toString $schema.type) "integer") }}{{ if eq $value (floor $value) }}{{ $type = "integer" }}{{ end }}{{ end }}
{{- $fault := "" }}

{{- if $schema.anyOf }}
  {{- $faults := list }}
  {{- range $schema.anyOf }}{{ $faults = include "sluice.schemaFaults" (list $path $value .) | append $faults }}{{ end }}
  {{- if not (has "" $faults) }}{{ first $faults }}{{ end }}
{{- else if hasKey $schema "not" }}
  {{- $fault = "is not supported" }}
{{- else if and $schema.type (ne $type $schema.type) }}
  {{- $fault = $schema.expected | default (print "must be of type " $schema.type) }}
{{- else if and $schema.enum (not (has $value $schema.enum)) }}
  {{- $fault = print "must be one of " (toJson $schema.enum) }}
{{- else if eq $type "object" }}
  {{- range $schema.required }}{{ if not (hasKey $value .) }}{{ print $path "." . ": must be set\n" | trimPrefix "." }}{{ end }}{{ end }}
  {{- range $key, $inner := $value }}
    {{- $at := print $path "." $key | trimPrefix "." }}
    {{- $known := get ($schema.properties | default dict) $key | default $schema.additionalProperties }}
    {{- if kindIs "map" $known }}
      {{- if not (kindIs "invalid" $inner) }}{{ include "sluice.schemaFaults" (list $at $inner $known) }}{{ end }}
    {{- else if kindIs "bool" $known }}
      {{- print $at ": unknown field. There are " (keys $schema.properties | sortAlpha | join ", ") "\n" }}
    {{- end }}
  {{- end }}
{{- else if eq $type "array" }}
  {{- if lt (len $value) (int $schema.minItems) }}{{ $fault = print "must have at least " $schema.minItems " items" }}{{ end }}
  {{- if and $schema.maxItems (gt (len $value) (int $schema.maxItems)) }}{{ $fault = print "must have at most " $schema.maxItems " items" }}{{ end }}
  {{- range $index, $item := $value }}{{ include "sluice.schemaFaults" (list (printf "%s[%d]" $path $index) $item ($schema.items | default dict)) }}{{ end }}
{{- else if eq $type "string" }}
  {{- if lt (len $value) (int $schema.minLength) }}{{ $fault = "must not be empty" }}{{ end }}
  {{- if and $schema.maxLength (gt (len $value) (int $schema.maxLength)) }}{{ $fault = print "must have at most " $schema.maxLength " characters" }}{{ end }}
  {{- range append ($schema.allOf | default list) $schema }}
    {{- if and .pattern (not (regexMatch .pattern $value)) }}{{ $fault = $schema.expected | default (print "must match " .pattern) }}{{ end }}
  {{- end }}
{{- else if has $type (list "number" "integer") }}
  {{- if and (hasKey $schema "minimum") (lt $value $schema.minimum) }}{{ $fault = print "must be at least " (int64 $schema.minimum) }}{{ end }}
  {{- if and (hasKey $schema "maximum") (gt $value $schema.maximum) }}{{ $fault = print "must be at most " (int64 $schema.maximum) }}{{ end }}
{{- end }}
{{- with $fault }}{{ print $path ": " . "\n" }}{{ end }}
{{- end }}
