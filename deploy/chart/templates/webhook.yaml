{{- if .Values.webhook.enabled }}
{{- /* The host's right to patch the configuration waits for its policy, as the agents' rights do in access.yaml. */}}
{{- $confined := true }}
{{- range list "ValidatingAdmissionPolicy" "ValidatingAdmissionPolicyBinding" }}
  {{- if not (lookup "admissionregistration.k8s.io/v1" . "" "phasegate-webhook") }}{{ $confined = false }}{{ end }}
{{- end }}
{{- $defer := and (include "phasegate.seesCluster" .) (not $confined) }}
{{- $entries := list }}
{{- range (include "phasegate.choice" . | fromJson).plugins }}
  {{- with .webhook }}{{ $entries = append $entries . }}{{ end }}
{{- end }}
{{- range include "phasegate.file" (list . "manifests/webhook.yaml") | splitList "\n---\n" }}
{{- $object := fromYaml . }}
{{- if hasPrefix "ValidatingAdmissionPolicy" $object.kind }}
  {{- $_ := set $object.metadata "annotations" (dict "argocd.argoproj.io/sync-wave" "-1") }}
{{- else if eq $object.kind "ValidatingWebhookConfiguration" }}
  {{- $_ := set $object "webhooks" $entries }}
{{- else if and $defer (eq $object.kind "ClusterRoleBinding") }}
  {{- include "phasegate.defer" (list $ $object) }}
{{- end }}
---
{{ toYaml $object }}
{{- end }}
{{- end }}
