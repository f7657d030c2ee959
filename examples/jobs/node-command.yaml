# Patches the edge nodes that need it. Each node's agent must offer these four commands.
apiVersion: fleet.phasegate.dev/v1alpha1
kind: NodeCommandJob
metadata:
  name: patch-openssl
  annotations:
    phasegate.dev/rollout: |
      canary: {nodes: 1}
      concurrency: 10%
spec:
  check: {command: is-outdated, args: [openssl], skipExitCodes: [1]}
  run: {command: upgrade-package, args: [openssl]}
  verify: {command: self-test}
  undo: {command: restore-package, args: [openssl]}
  labelSelector:
    matchLabels:
      node-role.kubernetes.io/edge: ""
