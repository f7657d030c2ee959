# Upgrades every edge node, two at a time. Up to a quarter of them may fail and roll back.
apiVersion: operations.kubeedge.io/v1alpha2
kind: NodeUpgradeJob
metadata:
  name: to-v1-21
spec:
  version: v1.21.0
  labelSelector:
    matchLabels:
      node-role.kubernetes.io/edge: ""
  checkItems: [mem, disk]
  concurrency: 2
  failureTolerate: "0.25"
