apiVersion: example.com/v1alpha1
kind: NodeRepairJob
metadata:
  name: first
spec:
  labelSelector:
    matchLabels:
      example.com/pool: trial
