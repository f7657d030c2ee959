# One replica leads. The other has its plugins compiled and takes over.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: phasegate
  namespace: "${NAMESPACE}"
  labels: {app.kubernetes.io/part-of: phasegate, app.kubernetes.io/name: phasegate}
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: phasegate}
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  template:
    metadata:
      labels: {app.kubernetes.io/part-of: phasegate, app.kubernetes.io/name: phasegate}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8080"}
    spec:
      serviceAccountName: phasegate
      enableServiceLinks: false
      nodeSelector: {kubernetes.io/os: linux}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {app.kubernetes.io/name: phasegate}
      containers:
        - name: host
          image: "${IMAGE}"
          imagePullPolicy: IfNotPresent
          # An emptyDir is writable by all, so the host makes a private folder inside it.
          args: [run, --namespace, "${NAMESPACE}", --listen, "0.0.0.0:8080", --cache-dir, /var/cache/phasegate/host]
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
          ports:
            - {name: http, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 128Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: cache, mountPath: /var/cache/phasegate}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: cache, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: phasegate
  namespace: "${NAMESPACE}"
  labels: {app.kubernetes.io/part-of: phasegate, app.kubernetes.io/name: phasegate}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: phasegate}
---
# Each replica has metrics of its own, so the Service lists them instead of balancing.
apiVersion: v1
kind: Service
metadata:
  name: phasegate
  namespace: "${NAMESPACE}"
  labels: {app.kubernetes.io/part-of: phasegate, app.kubernetes.io/name: phasegate}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: phasegate}
  ports:
    - {name: http, port: 8080, targetPort: http}
