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

{{/* The names of the chosen plugins, as a JSON list. `all` leaves out the guards. */}}
{{- define "phasegate.plugins" -}}
{{- $offered := include "phasegate.file" (list . "generated/plugins.json") | fromJson -}}
{{- $bundled := keys $offered | sortAlpha -}}
{{- $chosen := without .Values.plugins "all" -}}
{{- range $name, $plugin := $offered -}}
  {{- if and (has "all" $.Values.plugins) (not $plugin.isGuard) }}{{ $chosen = append $chosen $name | uniq }}{{ end -}}
{{- end -}}
{{- range $chosen -}}
  {{- if not (has . $bundled) }}{{ fail (printf "no plugin %q is bundled; there are %s" . (join ", " $bundled)) }}{{ end -}}
{{- end -}}
{{- range keys .Values.pluginConfig -}}
  {{- if not (has . $chosen) }}{{ fail (printf "pluginConfig names %q, which is not in plugins" .) }}{{ end -}}
{{- end -}}
{{ toJson $chosen }}
{{- end }}

{{/* Not empty if `lookup` works. It finds nothing at all under Argo CD and `helm template`. */}}
{{- define "phasegate.seesCluster" -}}
{{ if lookup "v1" "Namespace" "" "kube-system" }}yes{{ end }}
{{- end }}

{{/* Makes an object a hook, which runs only if all else was made, and which the next upgrade adopts. Takes (list $ OBJECT). */}}
{{- define "phasegate.defer" -}}
{{- $release := (index . 0).Release }}
{{- $metadata := (index . 1).metadata }}
{{- $_ := set $metadata.labels "app.kubernetes.io/managed-by" "Helm" }}
{{- $_ := set $metadata "annotations" (dict
      "helm.sh/hook" "post-install,post-upgrade" "helm.sh/hook-weight" "-1"
      "meta.helm.sh/release-name" $release.Name "meta.helm.sh/release-namespace" $release.Namespace) }}
{{- end }}

{{/* One DaemonSet for each profile, on nodes that no other has. Takes (list DAEMONSET PROFILES). */}}
{{- define "phasegate.profiles" -}}
{{- $label := "phasegate.dev/agent-profile" }}
{{- $further := rest (index . 1) }}
{{- range $index, $profile := index . 1 }}
{{- $object := deepCopy (index $ 0) }}
{{- $pod := $object.spec.template.spec }}
{{- range (first $pod.containers).args }}
  {{- if hasPrefix "--profile" . }}{{ fail "agent.profiles and --profile in agent.container.args both name a profile; keep the first" }}{{ end }}
{{- end }}
{{- $_ := set (first $pod.containers) "args" (append (first $pod.containers).args (printf "--profile=%s" $profile)) }}
{{- $nodes := dict "key" $label "operator" "NotIn" "values" $further }}
{{- if $index }}
  {{- $nodes = dict "key" $label "operator" "In" "values" (list $profile) }}
  {{- $name := printf "phasegate-agent-%s" $profile }}
  {{- $_ := set $object.metadata "name" $name }}
  {{- $_ := set $object.metadata.labels $label $profile }}
  {{- $_ := set $object.spec.selector.matchLabels "app.kubernetes.io/name" $name }}
  {{- $_ := set $object.spec.template.metadata.labels "app.kubernetes.io/name" $name }}
{{- end }}
{{- if $further }}
{{- range $pod.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms }}
  {{- $_ := set . "matchExpressions" (append (.matchExpressions | default list) $nodes) }}
{{- end }}
{{- end }}
---
{{ toYaml $object }}
{{- end }}
{{- end }}
