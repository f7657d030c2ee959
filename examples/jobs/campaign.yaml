# Pulls an image onto the edge nodes, upgrades them, and reboots those that then ask for it. Nodes that join or come
# back later get the same. The plugin `campaign` must have been granted the three kinds.
apiVersion: fleet.phasegate.dev/v1alpha1
kind: Campaign
metadata:
  name: edge
spec:
  newNodes: true
  steps:
    - name: pull
      job:
        apiVersion: operations.kubeedge.io/v1alpha2
        kind: ImagePrePullJob
        spec:
          imagePrePullTemplate:
            images: ["kubeedge/installation-package:v1.23.0"]
            concurrency: 10
            labelSelector:
              matchLabels: {node-role.kubernetes.io/edge: ""}
    - name: upgrade
      job:
        apiVersion: operations.kubeedge.io/v1alpha2
        kind: NodeUpgradeJob
        metadata:
          annotations:
            phasegate.dev/rollout: |
              canary: {nodes: 1}
              concurrency: 25%
        spec:
          version: v1.23.0
          labelSelector:
            matchLabels: {node-role.kubernetes.io/edge: ""}
    - name: reboot
      job:
        apiVersion: fleet.phasegate.dev/v1alpha1
        kind: NodeRebootJob
        spec:
          onlyIfNeeded: true
          labelSelector:
            matchLabels: {node-role.kubernetes.io/edge: ""}
