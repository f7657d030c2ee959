{{- $choice := include "phasegate.choice" . | fromJson }}
{{- range $bundled, $why := $choice.leftOut }}
# The bundled {{ $bundled }} is left out: {{ $why }}.
{{- end }}
{{- $chosen := list }}
{{- range $bundled, $plugin := $choice.plugins }}
{{- $chosen = append $chosen (list $bundled $plugin.name | uniq | join "=") }}
{{- range $object := $plugin.objects }}
{{- if eq $object.kind "ValidatingAdmissionPolicyBinding" }}
  {{- $_ := set $object.metadata "annotations" (dict "argocd.argoproj.io/sync-wave" "-1") }}
{{- end }}
{{- $changes := get $.Values.pluginConfig $bundled }}
{{- if and $changes (eq $object.kind "ConfigMap") }}
  {{- $_ := set $object.data "config.yaml" (mergeOverwrite (get $object.data "config.yaml" | fromYaml) $changes | toYaml) }}
{{- end }}
---
{{ toYaml $object }}
{{- end }}
{{- end }}
{{- if $chosen }}
{{- $pod := (include "phasegate.file" (list . "manifests/host.yaml") | splitList "\n---\n" | first | fromYaml).spec.template.spec }}
---
# Helm keeps a release in one Secret, where the components would not fit. This Job copies them from
# the image into the ConfigMaps above, with no rights but the host's.
apiVersion: batch/v1
kind: Job
metadata:
  name: phasegate-components
  namespace: {{ quote .Release.Namespace }}
  labels: {app.kubernetes.io/part-of: phasegate}
  annotations:
    helm.sh/hook: post-install,post-upgrade,post-rollback
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    # Argo CD would run a Helm hook only once all else is healthy, which one offline node prevents.
    argocd.argoproj.io/hook: Sync
    argocd.argoproj.io/hook-delete-policy: BeforeHookCreation,HookSucceeded
spec:
  template:
    spec:
      {{- $own := dict "restartPolicy" "Never" "imagePullSecrets" .Values.imagePullSecrets }}
      {{- $shared := pick $pod "serviceAccountName" "securityContext" "nodeSelector" }}
      {{- mergeOverwrite $shared (omit .Values.host.pod "volumes" "containers") $own | toYaml | nindent 6 }}
      containers:
        - name: components
          image: {{ include "phasegate.image" . | quote }}
          args: {{ list "install" "--namespace" .Release.Namespace "--plugins" (join "," $chosen) "--components-only" | toJson }}
          env: {{ .Values.host.container.env | default list | toJson }}
          securityContext: {{ (first $pod.containers).securityContext | toJson }}
{{- end }}
