limits:
  # A run begins with one look at all of its nodes, which may be 10,000.
  time: 30s
  memory: 512Mi
  readBytes: 256Mi
# A Plan's pods are root on their node. Whoever may write a Plan in these namespaces can run them.
grants:
  podServiceAccounts: [system-upgrade/system-upgrade, system-upgrade/default]
  secrets: [system-upgrade/*]
  podImages: ["*"]
  privilegedPods: true
  nodeLabels: ["*"]
  actions: [drain]
  resources:
    # These four show whether system-upgrade-controller still runs, and what it has left unfinished.
    - {apiVersion: apps/v1, kind: Deployment, verbs: [list], namespaces: [system-upgrade]}
    - {apiVersion: v1, kind: Pod, verbs: [list], namespaces: [system-upgrade]}
    - {apiVersion: coordination.k8s.io/v1, kind: Lease, verbs: [list], namespaces: [system-upgrade]}
    - {apiVersion: batch/v1, kind: Job, verbs: [list], namespaces: [system-upgrade]}
    # A node on which such a Job has succeeded gets its label.
    - {apiVersion: v1, kind: Node, verbs: [get, list, patch]}
    - {apiVersion: phasegate.dev/v1alpha1, kind: PluginStatus, verbs: [list]}
# A Plan's channel must lie under one of these.
# sources:
#   k3s: {url: "https://update.k3s.io/v1-release/channels", interval: 15m}
#   rke2: {url: "https://update.rke2.io/v1-release/channels", interval: 15m}
