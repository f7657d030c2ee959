# Changes two values in each edge node's configuration file. A node that comes back unhealthy gets its old file again.
apiVersion: operations.kubeedge.io/v1alpha2
kind: ConfigUpdateJob
metadata:
  name: slower-heartbeat
spec:
  updateFields:
    modules.edgeHub.heartbeat: "30"
    modules.metaManager.metaServer.enable: "true"
  labelSelector:
    matchLabels:
      node-role.kubernetes.io/edge: ""
  failureTolerate: "0"
