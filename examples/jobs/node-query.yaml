# Asks every node for its kernel. `phasegate job logs nodecommandjob/kernels --group` shows the answers.
apiVersion: fleet.phasegate.dev/v1alpha1
kind: NodeCommandJob
metadata:
  name: kernels
spec:
  run: {command: kernel}
  disruptive: false
  repeatable: true
  labelSelector: {}
