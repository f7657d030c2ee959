{{- /*
The agents' roles must never be bound before the policies that confine them. Helm makes bindings first and goes on
after an error, so until the policies exist the bindings are a hook, which runs only if all else was made. The next
upgrade adopts them. Argo CD gets the same order from a sync wave.
*/}}
{{- $confined := true }}
{{- range $kind := list "ValidatingAdmissionPolicy" "ValidatingAdmissionPolicyBinding" }}
{{- range list "phasegate-agent-tasks" "phasegate-agent-tokens" "phasegate-agent-records" }}
  {{- if not (lookup "admissionregistration.k8s.io/v1" $kind "" .) }}{{ $confined = false }}{{ end }}
{{- end }}
{{- end }}
{{- $defer := and (include "phasegate.seesCluster" .) (not $confined) }}
{{- $files := list (include "phasegate.file" (list . "manifests/access.yaml")) (include "phasegate.file" (list . "manifests/people.yaml")) }}
{{- range join "\n---\n" $files | splitList "\n---\n" }}
{{- $object := fromYaml . }}
{{- if hasPrefix "ValidatingAdmissionPolicy" $object.kind }}
  {{- $_ := set $object.metadata "annotations" (dict "argocd.argoproj.io/sync-wave" "-1") }}
{{- else if and $defer (hasSuffix "RoleBinding" $object.kind) (eq $object.metadata.name "phasegate-agent") }}
  {{- include "phasegate.defer" (list $ $object) }}
{{- end }}
---
{{ toYaml $object }}
{{- end }}
