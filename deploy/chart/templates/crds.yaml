{{- /* Templates, because Helm never upgrades what is in crds/. */}}
{{- $plugins := include "phasegate.file" (list . "generated/plugins.json") | fromJson }}
{{- $needed := list }}
{{- range include "phasegate.plugins" . | fromJsonArray }}{{ $needed = concat $needed (get $plugins .).crds }}{{ end }}
{{- range include "phasegate.file" (list . "generated/crds.json") | fromJsonArray }}
{{- $ofPlugin := hasKey .metadata.labels "phasegate.dev/installed-for" }}
{{- $live := lookup .apiVersion .kind "" .metadata.name }}
{{- $foreign := and $live (not (dig "metadata" "labels" "phasegate.dev/installed-for" "" $live)) }}
{{- if or (not $ofPlugin) (and (has .metadata.name $needed) (not $foreign)) }}
---
{{- /* Deleting a CRD deletes every job of its kind. */}}
{{ toYaml (merge . (dict "metadata" (dict "annotations" (dict "helm.sh/resource-policy" "keep")))) }}
{{- end }}
{{- end }}
