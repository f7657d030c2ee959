{{- define "phasegate.image" -}}
{{ .Values.image | default (printf "localhost/phasegate:%s" .Chart.AppVersion) }}
{{- end }}

{{/* Values that name only `image` may have no small image in their registry, and the host's runs the agent too. */}}
{{- define "phasegate.agentImage" -}}
{{ .Values.agentImage | default .Values.image | default (printf "localhost/phasegate-agent:%s" .Chart.AppVersion) }}
{{- end }}

{{/* A file of the chart, filled in. Takes (list $ PATH). */}}
{{- define "phasegate.file" -}}
{{- $root := index . 0 -}}
{{- $text := $root.Files.Get (index . 1) | required "this is the chart's source; `phasegate install --plugins all --chart DIR` writes the complete chart" -}}
{{- $image := include (ternary "phasegate.agentImage" "phasegate.image" (eq (index . 1) "manifests/agent.yaml")) $root -}}
{{ $text | replace "${NAMESPACE}" $root.Release.Namespace | replace "${IMAGE}" $image }}
{{- end }}

{{/* The names of the chosen plugins, as a JSON list. */}}
{{- define "phasegate.plugins" -}}
{{- $bundled := keys (include "phasegate.file" (list . "generated/plugins.json") | fromJson) | sortAlpha -}}
{{- $chosen := ternary $bundled .Values.plugins (has "all" .Values.plugins) -}}
{{- range $chosen -}}
  {{- if not (has . $bundled) }}{{ fail (printf "no plugin %q is bundled; there are %s" . (join ", " $bundled)) }}{{ end -}}
{{- end -}}
{{- range keys .Values.pluginConfig -}}
  {{- if not (has . $chosen) }}{{ fail (printf "pluginConfig names %q, which is not in plugins" .) }}{{ end -}}
{{- end -}}
{{ toJson $chosen }}
{{- end }}
