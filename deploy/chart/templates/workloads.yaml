{{- range $part := list "host" "agent" }}
{{- $values := get $.Values $part }}
{{- if $values.enabled }}
{{- range include "phasegate.file" (list $ (printf "manifests/%s.yaml" $part)) | splitList "\n---\n" }}
{{- $object := fromYaml . }}
{{- with $object.spec.template }}
  {{- $_ := mergeOverwrite (first .spec.containers) $values.container }}
  {{- $_ := mergeOverwrite .spec $values.pod }}
  {{- if $.Values.imagePullSecrets }}{{ $_ := set .spec "imagePullSecrets" $.Values.imagePullSecrets }}{{ end }}
{{- end }}
{{- if hasKey $object.spec "replicas" }}{{ $_ := set $object.spec "replicas" $values.replicas }}{{ end }}
{{- if and (eq $object.kind "DaemonSet") $values.profiles }}
{{- include "phasegate.profiles" (list $object $values.profiles) }}
{{- else }}
---
{{ toYaml $object }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
