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

{{/*
The chosen plugins, as JSON. `plugins` has each one's entry by its bundled name, with the `name` that it is installed
under. `leftOut` says why `all` leaves out a kind.
*/}}
{{- define "phasegate.choice" -}}
{{- $offered := include "phasegate.file" (list . "generated/plugins.json") | fromJson -}}
{{- $named := dict -}}
{{- range without .Values.plugins "all" -}}
  {{- $words := splitList "=" . -}}
  {{- $bundled := first $words }}{{ $name := last $words -}}
  {{- if not (hasKey $offered $bundled) }}{{ fail (printf "no plugin %q is bundled; there are %s" $bundled (keys $offered | sortAlpha | join ", ")) }}{{ end -}}
  {{- if not (regexMatch "^[^=]+(=[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?)?$" .) }}{{ fail (printf "plugins has %q; a name is up to 63 lowercase letters, digits and dashes" .) }}{{ end -}}
  {{- if and (ne $name $bundled) (hasKey $offered $name) }}{{ fail (printf "%s is the name of another bundled plugin; choose a different one" $name) }}{{ end -}}
  {{- if or (hasKey $named $bundled) (has $name (values $named)) }}{{ fail (printf "plugins has %s, and that plugin or that name once more" .) }}{{ end -}}
  {{- $_ := set $named $bundled $name -}}
{{- end -}}
{{- $plugins := dict }}{{ $leftOut := dict -}}
{{- range $bundled, $plugin := $offered -}}
{{- if or (hasKey $named $bundled) (and (has "all" $.Values.plugins) $plugin.isInAll) -}}
  {{- $name := get $named $bundled | default $bundled -}}
  {{- $configMap := lookup "v1" "ConfigMap" $.Release.Namespace $name -}}
  {{- $isInRelease := eq (dig "metadata" "annotations" "meta.helm.sh/release-name" "" $configMap) $.Release.Name -}}
  {{- $isTaken := include "phasegate.isTaken" (list $plugin $name $configMap $isInRelease) -}}
  {{- $remedy := printf "add %s=bundled-%s to `plugins`" $bundled $bundled -}}
  {{- $taken := printf "the name %s belongs to another plugin or ConfigMap, which stays as it is. To have the bundled %s too, %s" $name $bundled $remedy -}}
  {{- /* Without `lookup`, a name is known to be free only where Phasegate is new, or this kind has it already. */ -}}
  {{- $serves := $.Capabilities.APIVersions -}}
  {{- $isUnsure := and $plugin.isLaterKind (not (include "phasegate.seesCluster" $)) ($serves.Has "phasegate.dev/v1alpha1/PluginStatus") (not ($serves.Has $plugin.kind.id)) -}}
  {{- if and $isTaken $isInRelease -}}
    {{- fail (printf "another plugin was pushed over this release's %s, and Helm would overwrite or delete it. Remove it with `phasegate plugin remove`, and push it under another name" $name) -}}
  {{- else if and $isTaken (hasKey $named $bundled) -}}
    {{- fail $taken -}}
  {{- else if $isTaken -}}
    {{- $_ := set $leftOut $bundled $taken -}}
  {{- else if and $isUnsure (not (hasKey $named $bundled)) -}}
    {{- $_ := set $leftOut $bundled (printf "the chart cannot see whether a plugin of yours has that name. If none has, add %s to `plugins`, and otherwise %s" $bundled $remedy) -}}
  {{- else -}}
    {{- $_ := set $plugins $bundled (set (toJson $plugin | replace "${PLUGIN}" $name | fromJson) "name" $name) -}}
  {{- end -}}
{{- end -}}
{{- end -}}
{{- range keys .Values.pluginConfig -}}
  {{- if not (or (hasKey $plugins .) (hasKey $leftOut .)) }}{{ fail (printf "pluginConfig names %q, which is not in plugins" .) }}{{ end -}}
{{- end -}}
{{ dict "plugins" $plugins "leftOut" $leftOut | toJson }}
{{- end }}

{{/*
Not empty if a name belongs to something else than this bundled plugin. A template cannot read a component, but a
plugin's role tells which kind it owns. Takes (list ENTRY NAME CONFIGMAP IS-IN-RELEASE).
*/}}
{{- define "phasegate.isTaken" -}}
{{- $kind := (index . 0).kind }}{{ $configMap := index . 2 -}}
{{- $config := dig "data" "config.yaml" "" $configMap | fromYaml -}}
{{- $owned := list -}}
{{- range (lookup "rbac.authorization.k8s.io/v1" "ClusterRole" "" (printf "phasegate:plugin:%s" (index . 1))).rules -}}
  {{- $resource := .resources | default list | join "," -}}
  {{- if hasSuffix "/finalizers" $resource }}{{ $owned = append $owned (printf "%s.%s" (dir $resource) (first .apiGroups)) }}{{ end -}}
{{- end -}}
{{- if not $kind -}}
  {{- if $owned }}yes{{ end -}}
{{- else if $owned -}}
  {{- $served := get ($config.serveAs | default dict) $kind.declaredGroup -}}
  {{- if not (or (has (printf "%s.%s" $kind.plural $kind.declaredGroup) $owned) (has (printf "%s.%s" $kind.plural $served) $owned)) }}yes{{ end -}}
{{- else if or $config.appliesTo (and $configMap (not (index . 3))) -}}
  yes
{{- end -}}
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
