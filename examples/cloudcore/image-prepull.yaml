# image-prepull beside KubeEdge: cloudcore delivers each node's work, and nothing of Phasegate runs on the node.
serveAs: {operations.kubeedge.io: kubeedge.phasegate.dev}
grants:
  actions: [check, pull]
  stepObjects:
    - {apiVersion: operations.kubeedge.io/v1alpha2, kind: ImagePrePullJob}
settings:
  delivery: cloudcore
