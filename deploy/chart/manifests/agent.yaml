# The agent changes its node, so it is root there. It takes every path below /host, and runs
# commands chrooted into it.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: phasegate-agent
  namespace: "${NAMESPACE}"
  labels: {app.kubernetes.io/part-of: phasegate, app.kubernetes.io/name: phasegate-agent}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: phasegate-agent}
  # A node's journal has one writer, so the old agent stops before the new one starts.
  updateStrategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 0, maxUnavailable: 10%}
  template:
    metadata:
      labels: {app.kubernetes.io/part-of: phasegate, app.kubernetes.io/name: phasegate-agent}
    spec:
      serviceAccountName: phasegate-agent
      enableServiceLinks: false
      hostNetwork: true
      hostPID: true
      nodeSelector: {kubernetes.io/os: linux}
      # A node with this label has an agent outside a pod, or none.
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - {key: phasegate.dev/no-agent-pod, operator: DoesNotExist}
      tolerations:
        - operator: Exists
      containers:
        - name: agent
          image: "${IMAGE}"
          imagePullPolicy: IfNotPresent
          # No `command`: the entry points of both images take these arguments, so either image works here.
          args: [agent, --host-root=/host]
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
          resources:
            requests: {cpu: 10m, memory: 32Mi}
          securityContext:
            privileged: true
            runAsUser: 0
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: host, mountPath: /host, mountPropagation: HostToContainer}
      volumes:
        - name: host
          hostPath: {path: /, type: Directory}
