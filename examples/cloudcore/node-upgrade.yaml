# node-upgrade beside KubeEdge: cloudcore delivers each node's work, and nothing of Phasegate runs on the node.
serveAs: {operations.kubeedge.io: kubeedge.phasegate.dev}
grants:
  actions: [check, fetch, confirm, backup, upgrade, rollback]
  stepObjects:
    - {apiVersion: operations.kubeedge.io/v1alpha2, kind: ImagePrePullJob}
    - {apiVersion: operations.kubeedge.io/v1alpha2, kind: NodeUpgradeJob}
settings:
  delivery: cloudcore
