{{- /* Templates, because Helm never upgrades what is in crds/. */}}
{{- $plugins := (include "phasegate.choice" . | fromJson).plugins }}
{{- $needed := list }}
{{- range $plugins }}{{ $needed = concat $needed .crds }}{{ end }}
{{- range include "phasegate.file" (list . "generated/crds.json") | fromJsonArray }}
{{- $ofPlugin := hasKey .metadata.labels "phasegate.dev/installed-for" }}
{{- $labels := .metadata.labels }}
{{- with get $plugins (get $labels "phasegate.dev/installed-for") }}{{ $_ := set $labels "phasegate.dev/installed-for" .name }}{{ end }}
{{- $live := lookup .apiVersion .kind "" .metadata.name }}
{{- $foreign := and $live (not (dig "metadata" "labels" "phasegate.dev/installed-for" "" $live)) }}
{{- if not (or (include "phasegate.seesCluster" $) $.Values.overwriteCRDs) }}
  {{- $crd := .spec }}
  {{- range $.Capabilities.APIVersions }}
    {{- if and (hasPrefix (printf "%s/" $crd.group) .) (hasSuffix (printf "/%s" $crd.names.kind) .) }}{{ $foreign = true }}{{ end }}
  {{- end }}
{{- end }}
{{- if or (not $ofPlugin) (and (has .metadata.name $needed) (not $foreign)) }}
---
{{- /* Deleting a CRD deletes every job of its kind. */}}
{{- $keep := dict
      "helm.sh/resource-policy" "keep"
      "argocd.argoproj.io/sync-options" "Prune=false,Delete=false"
      "argocd.argoproj.io/compare-options" "IgnoreExtraneous" }}
{{ toYaml (merge . (dict "metadata" (dict "annotations" $keep))) }}
{{- end }}
{{- end }}
