{{- /* Written by `gitops chart`. The names carry a version, since all charts of a release share them. */ -}}

{{- /* A value as YAML on one line. JSON leaves some characters bare that YAML does not allow. */ -}}
{{- define "gitops.v1.json" -}}
{{- toJson . | replace "\x7f" "\\u007f" | replace "\u0085" "\\u0085" | replace "\ufeff" "\\ufeff" -}}
{{- end -}}

{{- /* A scalar as text. `toString` would print a million as 1e+06. */ -}}
{{- define "gitops.v1.text" -}}
{{- if kindIs "string" . }}{{ . }}{{ else if not (kindIs "invalid" .) }}{{ toJson . }}{{ end -}}
{{- end -}}

{{- define "gitops.v1.string" -}}
{{- include "gitops.v1.json" (include "gitops.v1.text" .) -}}
{{- end -}}

{{- define "gitops.v1.stringList" -}}
{{- $texts := list -}}
{{- range . }}{{ $texts = append $texts (include "gitops.v1.text" .) }}{{ end -}}
{{- include "gitops.v1.json" $texts -}}
{{- end -}}

{{- define "gitops.v1.stringMap" -}}
{{- $texts := dict -}}
{{- range $key, $value := . -}}
  {{- if not (kindIs "invalid" $value) }}{{ $_ := set $texts $key (include "gitops.v1.text" $value) }}{{ end -}}
{{- end -}}
{{- include "gitops.v1.json" $texts -}}
{{- end -}}

{{- /* A variable or a toleration, whose `value` must be text. */ -}}
{{- define "gitops.v1.valued" -}}
{{- $item := . -}}
{{- if and $item (not (kindIs "invalid" $item.value)) -}}
  {{- $item = set (omit $item "value") "value" (include "gitops.v1.text" $item.value) -}}
{{- end -}}
{{- include "gitops.v1.json" $item -}}
{{- end -}}

{{- define "gitops.v1.valuedList" -}}
[{{ range $index, $item := . }}{{ if $index }},{{ end }}{{ include "gitops.v1.valued" $item }}{{ end }}]
{{- end -}}

{{- /* The text of a ConfigMap's entry: as a block where that is exact, else in quotes. */ -}}
{{- define "gitops.v1.entry" -}}
{{- if and (regexMatch "^[!-~][ -~\n]*[!-~]\n?$" .) (contains "\n" .) (not (contains "<no value>" .)) -}}
  |{{ if not (hasSuffix "\n" .) }}-{{ end }}{{ trimSuffix "\n" . | nindent 4 }}
{{- else -}}
  {{- include "gitops.v1.json" . -}}
{{- end -}}
{{- end -}}

{{- /* (list old-namespace new-namespace patterns text): each pattern captures what is before and after the old one. */ -}}
{{- define "gitops.v1.moved" -}}
{{- $new := index . 1 }}{{ $patterns := index . 2 }}{{ $text := last . -}}
{{- if ne (first .) $new -}}
  {{- /* Twice, since two mentions may share the character between them. */ -}}
  {{- range concat $patterns $patterns }}{{ $text = regexReplaceAll . $text (print "${1}" $new "${2}") }}{{ end -}}
{{- end -}}
{{- $text -}}
{{- end -}}

{{- /* (list image name-of-the-value) */ -}}
{{- define "gitops.v1.image" -}}
{{- $image := first . | default dict -}}
{{- $tag := include "gitops.v1.text" $image.tag -}}
{{- $repository := required (print (last .) ".repository is required") $image.repository -}}
{{- $joint := regexMatch "^[^@]*:" $tag | ternary "@" ":" -}}
{{- include "gitops.v1.json" (print $repository (empty $tag | ternary "" $joint) $tag) -}}
{{- end -}}

{{- /* (list value name-of-the-value) */ -}}
{{- define "gitops.v1.secret" -}}
{{- required (print (last .) " is required: the chart holds no secret values") (include "gitops.v1.text" (first .)) -}}
{{- end -}}

{{- /* (list $ file-of-the-outline value): a file in a ConfigMap. A string stands for the whole file. */ -}}
{{- define "gitops.v1.config" -}}
{{- $value := last . -}}
{{- if kindIs "map" $value -}}
  {{- $outline := (first .).Files.Get (index . 1) | fromJson -}}
  {{- if eq $outline.format "properties" -}}
    {{- $flat := dict -}}
    {{- range $outline.root.entries -}}
      {{- if kindIs "map" (index $value .key) }}{{ $_ := set $flat .key .default }}{{ end -}}
    {{- end -}}
    {{- include "gitops.v1.flatten" (list $flat "" $value) }}{{ $value = $flat -}}
  {{- end -}}
  {{- $text := include "gitops.v1.section" (list $outline.root $value $outline.format) -}}
  {{- eq (sha256sum $text) $outline.expanded | ternary $outline.original $text -}}
{{- else -}}
  {{- include "gitops.v1.text" $value -}}
{{- end -}}
{{- end -}}

{{- /* (list result prefix values): `a: {b: 1}` is the property `a.b`. It wins, since no default is nested. */ -}}
{{- define "gitops.v1.flatten" -}}
{{- $flat := first . }}{{ $prefix := index . 1 -}}
{{- range $key, $value := last . -}}
  {{- if not (kindIs "map" $value) }}{{ $_ := set $flat (print $prefix $key) $value }}{{ end -}}
{{- end -}}
{{- range $key, $value := last . -}}
  {{- if kindIs "map" $value }}{{ include "gitops.v1.flatten" (list $flat (print $prefix $key ".") $value) }}{{ end -}}
{{- end -}}
{{- end -}}

{{- /* (list section values format): an entry that still has its default keeps its text. */ -}}
{{- define "gitops.v1.section" -}}
{{- $section := first . }}{{ $values := index . 1 }}{{ $format := last . -}}
{{- /* Each entry is printed at once: `append` would copy the whole list for each. */ -}}
{{- $joint := $section.start }}{{ $empty := true }}{{ $known := dict -}}
{{- range $section.entries -}}
  {{- $_ := set $known .key true -}}
  {{- $value := index $values .key -}}
  {{- if and .section (kindIs "map" $value) -}}
    {{- $joint }}{{ print .head (include "gitops.v1.section" (list .section $value $format)) .tail }}{{ $joint = $section.separator }}{{ $empty = false -}}
  {{- else if and (not .section) (eq (toJson $value) (toJson .default)) -}}
    {{- $joint }}{{ print .head .text .tail }}{{ $joint = $section.separator }}{{ $empty = false -}}
  {{- else if and (kindIs "float64" .default) (kindIs "string" $value) (regexMatch "^-?(0|[1-9][0-9]*)\\.[0-9]+$" (toString $value)) -}}
    {{- /* `--set` gives a fraction as text. In place of a number, it is a number. */ -}}
    {{- $joint }}{{ print .head .gap $value .tail }}{{ $joint = $section.separator }}{{ $empty = false -}}
  {{- else if not (kindIs "invalid" $value) -}}
    {{- $joint }}{{ print .head .gap (include "gitops.v1.changed" (list $value $format)) .tail }}{{ $joint = $section.separator }}{{ $empty = false -}}
  {{- end -}}
{{- end -}}
{{- range $key, $value := $values -}}
  {{- if not (or (hasKey $known $key) (kindIs "invalid" $value)) -}}
    {{- $label := "" -}}
    {{- if eq $format "properties" -}}
      {{- $label = print (regexReplaceAll "([ :=#!\\\\])" $key "\\$1") "=" -}}
    {{- else if $section.keyed -}}
      {{- $label = print (include "gitops.v1.changed" (list $key $format)) ": " -}}
    {{- end -}}
    {{- $joint }}{{ print $section.lead $label (include "gitops.v1.changed" (list $value $format)) }}{{ $joint = $section.separator }}{{ $empty = false -}}
  {{- end -}}
{{- end -}}
{{- $empty | ternary $section.empty $section.end -}}
{{- end -}}

{{- /* (list value format): a new value, as that format writes it. */ -}}
{{- define "gitops.v1.changed" -}}
{{- $value := first . -}}
{{- if eq (last .) "properties" -}}
  {{- $text := include "gitops.v1.text" $value | replace "\\" "\\\\" | replace "\n" "\\n" | replace "\r" "\\r" -}}
  {{- regexReplaceAll "^([ \t\f:=])" $text "\\$1" -}}
{{- else if and (eq (last .) "yaml") (kindIs "string" $value) (regexMatch "^[A-Za-z0-9/][A-Za-z0-9_./-]*$" (toString $value)) -}}
  {{- toYaml $value -}}
{{- else -}}
  {{- toRawJson $value | replace "\x7f" "\\u007f" | replace "\u0085" "\\u0085" | replace "\ufeff" "\\ufeff" -}}
{{- end -}}
{{- end -}}
