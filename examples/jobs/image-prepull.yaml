# Puts two images on every edge node before a deployment needs them.
apiVersion: operations.kubeedge.io/v1alpha2
kind: ImagePrePullJob
metadata:
  name: warm-cache
spec:
  imagePrePullTemplate:
    images:
      - nginx:1.27
      - registry.example.com/shop/till:4.2.0
    labelSelector:
      matchLabels:
        node-role.kubernetes.io/edge: ""
    concurrency: 10
    retryTimes: 2
    timeoutSeconds: 900
