# A ConfigMap has no status. With this beside it, under the same name, Argo CD and Flux see whether
# the host took the plugin. The host fills it in, and deletes it after the plugin's last job.
#
# Give both objects the same phasegate.dev/version, and a new one with each change to the ConfigMap.
# `phasegate plugin push --print` does that for you.
apiVersion: phasegate.dev/v1alpha1
kind: PluginStatus
metadata:
  name: change-freeze
  namespace: phasegate-system
  annotations:
    phasegate.dev/version: v1
    argocd.argoproj.io/sync-options: Prune=false
    argocd.argoproj.io/compare-options: IgnoreExtraneous
    kustomize.toolkit.fluxcd.io/prune: disabled
spec: {}
