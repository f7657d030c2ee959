# Replaces two pods, the second only once `partition` is raised to 2.
# Take their names from `kubectl get pods`; a name that does not exist fails with PodNotFound.
apiVersion: apps.kusionstack.io/v1alpha1
kind: OperationJob
metadata:
  name: replace-web
  namespace: default
spec:
  action: Replace
  targets:
    - name: web-6c9f7d8b54-k2x7p
    - name: web-6c9f7d8b54-q9zlm
  partition: 1
  # A pod whose replacement is not available after ten minutes is kept.
  activeDeadlineSeconds: 600
