limits:
  # A step begins with one look at all of its nodes, which may be 10,000.
  time: 30s
  memory: 512Mi
  readBytes: 256Mi
grants:
  resources:
    # A label on each node says which steps it has had.
    - {apiVersion: v1, kind: Node, verbs: [get, list, patch]}
    - {apiVersion: phasegate.dev/v1alpha1, kind: NodeRollout, verbs: [list]}
    - {apiVersion: phasegate.dev/v1alpha1, kind: PluginStatus, verbs: [list]}
    # Whoever may create a Campaign may run jobs of each kind that you add here, such as:
    # - {apiVersion: fleet.phasegate.dev/v1alpha1, kind: NodeRebootJob, verbs: [get, list, create, patch, delete]}
