{{- range $part := list "host" "agent" }}
{{- $values := get $.Values $part }}
{{- if $values.enabled }}
{{- range include "phasegate.file" (list $ (printf "manifests/%s.yaml" $part)) | splitList "\n---\n" }}
{{- $object := fromYaml . }}
{{- with $object.spec.template }}
  {{- $_ := mergeOverwrite (first .spec.containers) $values.container }}
  {{- $_ := mergeOverwrite .spec $values.pod }}
  {{- if and (eq $part "host") $.Values.webhook.enabled }}
    {{- $_ := set (first .spec.containers) "args" (append (first .spec.containers).args "--webhook-listen=0.0.0.0:8443") }}
  {{- end }}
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
