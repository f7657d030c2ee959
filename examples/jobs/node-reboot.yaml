# Reboots the edge nodes that ask for it, two at a time and never two of one zone. The others are skipped.
apiVersion: fleet.phasegate.dev/v1alpha1
kind: NodeRebootJob
metadata:
  name: where-needed
  annotations:
    phasegate.dev/rollout: |
      concurrency: 2
      topology:
        - {key: topology.kubernetes.io/zone, maxDisrupted: 1}
spec:
  onlyIfNeeded: true
  labelSelector:
    matchLabels:
      node-role.kubernetes.io/edge: ""
