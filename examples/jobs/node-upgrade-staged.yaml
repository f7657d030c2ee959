# v1alpha1's way: no node backs up until all have passed their checks, and none upgrades until all have backed up.
apiVersion: operations.kubeedge.io/v1alpha1
kind: NodeUpgradeJob
metadata:
  name: in-stages
  annotations:
    phasegate.dev/staged: "true"
spec:
  version: v1.22.0
  labelSelector: {}
  concurrency: 5
