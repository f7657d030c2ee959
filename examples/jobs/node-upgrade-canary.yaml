# One node goes first. The rest wait for `phasegate job approve nodeupgradejob/careful`,
# and then go a quarter at a time, never two in one zone.
apiVersion: operations.kubeedge.io/v1alpha2
kind: NodeUpgradeJob
metadata:
  name: careful
  annotations:
    phasegate.dev/rollout: |
      concurrency: 25%
      canary: {nodes: 1, approval: true}
      topology:
        - {key: topology.kubernetes.io/zone, maxDisrupted: 1}
      unavailable: wait
spec:
  version: v1.21.1
  labelSelector:
    matchLabels:
      node-role.kubernetes.io/edge: ""
