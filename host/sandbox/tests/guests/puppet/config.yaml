# Less than the manifest asks for, in every way that an operator may narrow it.
grants:
  resources:
    - apiVersion: v1
      kind: Pod
      verbs: [get, list, create, patch, patch-status, delete, evict]
      namespaces: [a, b]
      labelSelector: team=ours
    - {apiVersion: v1, kind: ConfigMap, verbs: [get, create, patch, delete]}
    - {apiVersion: v1, kind: Secret, verbs: [create], namespaces: [a]}
    - {apiVersion: apps/v1, kind: Deployment, verbs: [create, patch]}
    - {apiVersion: test.example.com/v1, kind: Puppet, verbs: [get]}
    # The manifest does not ask for this one.
    - {apiVersion: v1, kind: Service, verbs: [get, create]}
  actions: [check, drain, reboot, stamp]
  secrets: [a/ours-*, phasegate-system/step]
  podImages: [registry.example/*]
