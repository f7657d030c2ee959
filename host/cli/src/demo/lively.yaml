# What `demo --ui` runs. Each job has a pool of nodes to itself. The first document is applied again for each version.
apiVersion: operations.kubeedge.io/v1alpha2
kind: NodeUpgradeJob
metadata:
  name: shops-to-v1-@MINOR@
  annotations:
    phasegate.dev/rollout: |
      concurrency: 6
      failureTolerance: 5%
      orderBy: example.com/rack
      waves:
        - {nodes: 6, soak: 5s}
        - {nodes: 25%, soak: 10s, approval: true}
      ttlAfterFinished: 1h
spec:
  version: v1.@MINOR@.0
  labelSelector:
    matchLabels: {example.com/pool: shop}
---
apiVersion: fleet.phasegate.dev/v1alpha1
kind: Campaign
metadata:
  name: depot-upkeep
spec:
  steps:
    - name: pull
      job:
        apiVersion: operations.kubeedge.io/v1alpha2
        kind: ImagePrePullJob
        spec:
          imagePrePullTemplate:
            images: ["example.com/scanner:2.4"]
            concurrency: 12
            labelSelector:
              matchLabels: {example.com/pool: depot}
    - name: patch
      job:
        apiVersion: fleet.phasegate.dev/v1alpha1
        kind: NodeCommandJob
        metadata:
          annotations:
            phasegate.dev/rollout: |
              concurrency: 8
              topology: [{key: topology.kubernetes.io/zone, maxDisrupted: 6}]
              healthGate: {stableFor: 1s}
        spec:
          run: {command: patch}
          labelSelector:
            matchLabels: {example.com/pool: depot}
    - name: reboot
      job:
        apiVersion: fleet.phasegate.dev/v1alpha1
        kind: NodeRebootJob
        metadata:
          annotations:
            phasegate.dev/rollout: |
              concurrency: 4
              healthGate: {stableFor: 2s}
        spec:
          onlyIfNeeded: true
          labelSelector:
            matchLabels: {example.com/pool: depot}
---
# One of these nodes does not come back, and is left broken.
apiVersion: fleet.phasegate.dev/v1alpha1
kind: NodeRebootJob
metadata:
  name: lab-reboot
  annotations:
    phasegate.dev/rollout: |
      concurrency: 4
      timeout: 15s
      healthGate: {stableFor: 1s}
spec:
  labelSelector:
    matchLabels: {example.com/pool: lab}
