apiVersion: v1
kind: Namespace
metadata:
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: |
      {"apiVersion":"v1","kind":"Namespace","metadata":{"annotations":{},"name":"alice"}}
  creationTimestamp: "2027-01-02T04:34:56Z"
  labels:
    kubernetes.io/metadata.name: alice
  name: alice
  uid: "1876309f-bfeb-4299-95a7-307a3eff6d63"
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: v1
kind: Namespace
metadata:
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: |
      {"apiVersion":"v1","kind":"Namespace","metadata":{"annotations":{},"name":"bob"}}
  creationTimestamp: "2027-01-02T04:34:56Z"
  labels:
    kubernetes.io/metadata.name: bob
  name: bob
  uid: ae93b6bc-2f93-4645-8c6e-d528b9bac1c0
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: v1
kind: Namespace
metadata:
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: |
      {"apiVersion":"v1","kind":"Namespace","metadata":{"annotations":{},"name":"cross-domain"}}
  creationTimestamp: "2027-01-02T04:34:56Z"
  labels:
    kubernetes.io/metadata.name: cross-domain
  name: cross-domain
  uid: a31a3688-dad7-47a7-a3c8-75160e710d80
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: "2027-01-02T04:34:25Z"
  labels:
    kubernetes.io/metadata.name: system-upgrade
  name: system-upgrade
  uid: "15d1543a-1c69-4593-afef-be090725dae2"
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: v1
kind: Node
metadata:
  creationTimestamp: "2027-01-02T04:34:25Z"
  labels:
    campaign.phasegate.dev/edge.1: done.1-b80c21
    node-role.kubernetes.io/edge: ''
    phasegate.dev/simulated: 'true'
    pool: edge
  name: edge-0
  uid: "2c3949cb-9fc4-4917-84e6-009402b31328"
spec: {}
status:
  allocatable:
    memory: "4Gi"
  conditions:
  - lastHeartbeatTime: "2027-01-02T04:34:49Z"
    lastTransitionTime: "2027-01-02T04:34:49Z"
    status: 'True'
    type: Ready
  daemonEndpoints:
    kubeletEndpoint:
      Port: 0
  nodeInfo:
    architecture: ''
    bootID: eb110b29-cb1b-4df0-91c9-a4911b575d1f
    containerRuntimeVersion: ''
    kernelVersion: ''
    kubeProxyVersion: ''
    kubeletVersion: v1.31.0-kubeedge-v1.21.0
    machineID: ''
    operatingSystem: ''
    osImage: ''
    systemUUID: ''
---
apiVersion: v1
kind: Node
metadata:
  creationTimestamp: "2027-01-02T04:34:25Z"
  labels:
    campaign.phasegate.dev/edge.1: done.1-b80c21
    node-role.kubernetes.io/edge: ''
    phasegate.dev/simulated: 'true'
    pool: edge
  name: edge-1
  uid: "868d20b4-69ef-4a52-ba50-703b00d1c02e"
spec: {}
status:
  allocatable:
    memory: "4Gi"
  conditions:
  - lastHeartbeatTime: null
    lastTransitionTime: null
    status: 'True'
    type: Ready
  daemonEndpoints:
    kubeletEndpoint:
      Port: 0
  nodeInfo:
    architecture: ''
    bootID: ''
    containerRuntimeVersion: ''
    kernelVersion: ''
    kubeProxyVersion: ''
    kubeletVersion: v1.31.0-kubeedge-v1.21.0
    machineID: ''
    operatingSystem: ''
    osImage: ''
    systemUUID: ''
---
apiVersion: v1
kind: Node
metadata:
  creationTimestamp: "2027-01-02T04:34:25Z"
  labels:
    campaign.phasegate.dev/edge.1: done.1-b80c21
    node-role.kubernetes.io/edge: ''
    phasegate.dev/simulated: 'true'
    pool: edge
  name: edge-2
  uid: b5b6e029-8555-486e-9195-4d74fdf366be
spec: {}
status:
  allocatable:
    memory: "4Gi"
  conditions:
  - lastHeartbeatTime: null
    lastTransitionTime: null
    status: 'True'
    type: Ready
  daemonEndpoints:
    kubeletEndpoint:
      Port: 0
  nodeInfo:
    architecture: ''
    bootID: ''
    containerRuntimeVersion: ''
    kernelVersion: ''
    kubeProxyVersion: ''
    kubeletVersion: v1.31.0-kubeedge-v1.20.0
    machineID: ''
    operatingSystem: ''
    osImage: ''
    systemUUID: ''
---
apiVersion: v1
kind: Node
metadata:
  annotations:
    phasegate.dev/broken: '{"job":"NodeCommandJob patch","reason":"step Undo of NodeCommandJob patch failed to undo a change: simulated restore","since":"2027-01-02T04:34:51.55292221Z","staleHeartbeat":"","task":"patch-edge-3-run-4eafac5d33e0"}'
    phasegate.dev/cordoned-by: patch-edge-3-run-4eafac5d33e0
  creationTimestamp: "2027-01-02T04:34:25Z"
  labels:
    node-role.kubernetes.io/edge: ''
    phasegate.dev/simulate-exit-code: "1"
    phasegate.dev/simulated: 'true'
  name: edge-3
  uid: "2e21abc9-5468-4f2c-92ed-fbffdc1d4334"
spec:
  unschedulable: true
status:
  allocatable:
    memory: "4Gi"
  conditions:
  - lastHeartbeatTime: null
    lastTransitionTime: null
    status: 'True'
    type: Ready
  daemonEndpoints:
    kubeletEndpoint:
      Port: 0
  nodeInfo:
    architecture: ''
    bootID: ''
    containerRuntimeVersion: ''
    kernelVersion: ''
    kubeProxyVersion: ''
    kubeletVersion: v1.31.0-kubeedge-v1.20.0
    machineID: ''
    operatingSystem: ''
    osImage: ''
    systemUUID: ''
---
apiVersion: v1
kind: Node
metadata:
  creationTimestamp: "2027-01-02T04:34:25Z"
  labels:
    kubernetes.io/hostname: k3s-0
    phasegate.dev/simulated: 'true'
    plan.upgrade.cattle.io/k3s: abe372452d389dd6e01c16fa0f44dbcaff680482de72a49b6cbc604e
    pool: k3s
  name: k3s-0
  uid: "01804d25-3b7a-4e01-b813-2b3ac5704f93"
spec: {}
status:
  allocatable:
    memory: "4Gi"
  conditions:
  - lastHeartbeatTime: null
    lastTransitionTime: null
    status: 'True'
    type: Ready
  daemonEndpoints:
    kubeletEndpoint:
      Port: 0
  nodeInfo:
    architecture: ''
    bootID: ''
    containerRuntimeVersion: ''
    kernelVersion: ''
    kubeProxyVersion: ''
    kubeletVersion: v1.31.0-kubeedge-v1.20.0
    machineID: ''
    operatingSystem: ''
    osImage: ''
    systemUUID: ''
---
apiVersion: v1
kind: Node
metadata:
  creationTimestamp: "2027-01-02T04:34:43Z"
  labels:
    node-role.kubernetes.io/edge: ''
  name: real
  uid: "1d453f78-869c-4650-b6e2-dd310ef0902d"
spec: {}
status:
  allocatable:
    memory: "4Gi"
  conditions:
  - lastHeartbeatTime: null
    lastTransitionTime: null
    status: 'True'
    type: Ready
  daemonEndpoints:
    kubeletEndpoint:
      Port: 0
  nodeInfo:
    architecture: ''
    bootID: ''
    containerRuntimeVersion: ''
    kernelVersion: ''
    kubeProxyVersion: ''
    kubeletVersion: v1.31.0-kubeedge-v1.20.0
    machineID: ''
    operatingSystem: ''
    osImage: ''
    systemUUID: ''
---
apiVersion: v1
kind: ServiceAccount
metadata:
  creationTimestamp: "2027-01-02T04:34:25Z"
  name: system-upgrade
  namespace: system-upgrade
  uid: "474a33d0-b40c-46d4-ba9f-e3ae46379adf"
---
apiVersion: v1
data:
  config.yaml: |
    limits:
      # A step begins with one look at all of its nodes, which may be 10,000.
      time: 30s
      memory: 512Mi
      readBytes: 256Mi
    grants:
      resources:
        # A label on each node says which steps it has had.
        - {apiVersion: v1, kind: Node, verbs: [get, list, patch]}
        - {apiVersion: phasegate.dev/v1alpha1, kind: NodeRollout, verbs: [list]}
        - {apiVersion: phasegate.dev/v1alpha1, kind: PluginStatus, verbs: [list]}
        # Whoever may create a Campaign may run jobs of each kind that you add here, such as:
        # - {apiVersion: fleet.phasegate.dev/v1alpha1, kind: NodeRebootJob, verbs: [get, list, create, patch, delete]}
        - {apiVersion: operations.kubeedge.io/v1alpha2, kind: ImagePrePullJob, verbs: [get, list, create, patch, delete]}
        - {apiVersion: operations.kubeedge.io/v1alpha2, kind: ConfigUpdateJob, verbs: [get, list, create, patch, delete]}
kind: ConfigMap
metadata:
  creationTimestamp: "2027-01-02T04:34:28Z"
  labels:
    app.kubernetes.io/part-of: phasegate
    phasegate.dev/plugin: 'true'
  name: campaign
  namespace: phasegate-system
  uid: a823aa64-5ff9-4dfa-880e-4e2d6ea1f43c
---
apiVersion: v1
data:
  config.yaml: |
    limits:
      # A step begins with one look at all of its nodes, which may be 10,000.
      time: 30s
      memory: 512Mi
      readBytes: 256Mi
    grants:
      resources:
        # A label on each node says which steps it has had.
        - {apiVersion: v1, kind: Node, verbs: [get, list, patch]}
        - {apiVersion: phasegate.dev/v1alpha1, kind: NodeRollout, verbs: [list]}
        - {apiVersion: phasegate.dev/v1alpha1, kind: PluginStatus, verbs: [list]}
        # Whoever may create a Campaign may run jobs of each kind that you add here, such as:
        # - {apiVersion: fleet.phasegate.dev/v1alpha1, kind: NodeRebootJob, verbs: [get, list, create, patch, delete]}
immutable: true
kind: ConfigMap
metadata:
  annotations:
    phasegate.dev/revision: '{"configMap":"campaign-1-5aee7c1151a5","digest":"sha256:19bd7bf8ab878f42e25ef7990f1663c09081b9f3254ebf00a4b92874bf36f704","loadedAt":"2027-01-02T04:34:34.254954889Z","number":1,"version":"0.2.0"}'
  creationTimestamp: "2027-01-02T04:34:34Z"
  labels:
    phasegate.dev/revision-of: campaign
  name: campaign-1-5aee7c1151a5
  namespace: phasegate-system
  uid: b16cd19f-2063-4711-9016-09051de6547e
---
apiVersion: v1
data:
  config.yaml: |
    limits:
      # A step begins with one look at all of its nodes, which may be 10,000.
      time: 30s
      memory: 512Mi
      readBytes: 256Mi
    grants:
      resources:
        # A label on each node says which steps it has had.
        - {apiVersion: v1, kind: Node, verbs: [get, list, patch]}
        - {apiVersion: phasegate.dev/v1alpha1, kind: NodeRollout, verbs: [list]}
        - {apiVersion: phasegate.dev/v1alpha1, kind: PluginStatus, verbs: [list]}
        # Whoever may create a Campaign may run jobs of each kind that you add here, such as:
        # - {apiVersion: fleet.phasegate.dev/v1alpha1, kind: NodeRebootJob, verbs: [get, list, create, patch, delete]}
        - {apiVersion: operations.kubeedge.io/v1alpha2, kind: ImagePrePullJob, verbs: [get, list, create, patch, delete]}
        - {apiVersion: operations.kubeedge.io/v1alpha2, kind: ConfigUpdateJob, verbs: [get, list, create, patch, delete]}
immutable: true
kind: ConfigMap
metadata:
  annotations:
    phasegate.dev/revision: '{"configMap":"campaign-2-55ced646cb04","digest":"sha256:19bd7bf8ab878f42e25ef7990f1663c09081b9f3254ebf00a4b92874bf36f704","loadedAt":"2027-01-02T04:34:39.223522694Z","number":2,"version":"0.2.0"}'
  creationTimestamp: "2027-01-02T04:34:39Z"
  labels:
    phasegate.dev/revision-of: campaign
  name: campaign-2-55ced646cb04
  namespace: phasegate-system
  uid: b2ea7e61-0bd8-477a-a199-d18f0a29be7d
---
apiVersion: v1
data:
  config.yaml: |
    grants:
      actions: [check, backup, update-config, rollback]
    settings:
      # A label selector. Other nodes are refused; "" admits every node.
      eligibleNodes: node-role.kubernetes.io/edge=
kind: ConfigMap
metadata:
  creationTimestamp: "2027-01-02T04:34:29Z"
  labels:
    app.kubernetes.io/part-of: phasegate
    phasegate.dev/plugin: 'true'
  name: config-update
  namespace: phasegate-system
  uid: ffbe5ae8-f8a7-441e-82dd-3e14c54db26c
---
apiVersion: v1
data:
  config.yaml: |
    grants:
      actions: [check, backup, update-config, rollback]
    settings:
      # A label selector. Other nodes are refused; "" admits every node.
      eligibleNodes: node-role.kubernetes.io/edge=
immutable: true
kind: ConfigMap
metadata:
  annotations:
    phasegate.dev/revision: '{"configMap":"config-update-1-9713f2713664","digest":"sha256:26a83a04cade36ddb0f76916393d57f5ae3168b370c4b160f4c5f4f70d8c8d13","loadedAt":"2027-01-02T04:34:34.097557601Z","number":1,"version":"0.2.0"}'
  creationTimestamp: "2027-01-02T04:34:34Z"
  labels:
    phasegate.dev/revision-of: config-update
  name: config-update-1-9713f2713664
  namespace: phasegate-system
  uid: "46db372b-d3e0-4f7d-a47d-41a3d13a1b1d"
---
apiVersion: v1
data:
  config.yaml: |
    grants:
      actions: [check, pull]
    settings:
      # A label selector. Other nodes are refused; "" admits every node.
      eligibleNodes: node-role.kubernetes.io/edge=
kind: ConfigMap
metadata:
  creationTimestamp: "2027-01-02T04:34:29Z"
  labels:
    app.kubernetes.io/part-of: phasegate
    phasegate.dev/plugin: 'true'
  name: image-prepull
  namespace: phasegate-system
  uid: "43959cdb-b6f3-4c9b-b7f4-013356aa5f39"
---
apiVersion: v1
data:
  config.yaml: |
    grants:
      actions: [check, pull]
    settings:
      # A label selector. Other nodes are refused; "" admits every node.
      eligibleNodes: node-role.kubernetes.io/edge=
immutable: true
kind: ConfigMap
metadata:
  annotations:
    phasegate.dev/revision: '{"configMap":"image-prepull-1-c91449f9e5c6","digest":"sha256:f5b819eba1e9c8135a25a058df50cee3f68003f4ddd4be7a929a0665faf32e66","loadedAt":"2027-01-02T04:34:35.358567753Z","number":1,"version":"0.2.0"}'
  creationTimestamp: "2027-01-02T04:34:35Z"
  labels:
    phasegate.dev/revision-of: image-prepull
  name: image-prepull-1-c91449f9e5c6
  namespace: phasegate-system
  uid: "303310a2-f8bb-4b0d-9b60-eee124eb35ee"
---
apiVersion: v1
data:
  config.yaml: |
    grants:
      resources:
        # Without a selector, because a task's name may be held by a task that no job made.
        - apiVersion: kuscia.secretflow/v1alpha1
          kind: KusciaTask
          verbs: [get, list, create, patch-status, delete]
        - apiVersion: kuscia.secretflow/v1alpha1
          kind: AppImage
          verbs: [get]
        - apiVersion: v1
          kind: Namespace
          verbs: [get]
    settings:
      # Where jobs are served. Keep it equal to the same setting of kuscia-task.
      namespace: cross-domain
      # Whether every party but the initiator must approve a job.
      enableWorkloadApprove: false
      # How long a completed job is kept. 0 keeps it for good.
      retentionHours: 720
kind: ConfigMap
metadata:
  creationTimestamp: "2027-01-02T04:34:29Z"
  labels:
    app.kubernetes.io/part-of: phasegate
    phasegate.dev/plugin: 'true'
  name: kuscia-job
  namespace: phasegate-system
  uid: d174df31-1a19-48a5-a75a-66126af652ab
---
apiVersion: v1
data:
  config.yaml: |
    grants:
      resources:
        # Without a selector, because a task's name may be held by a task that no job made.
        - apiVersion: kuscia.secretflow/v1alpha1
          kind: KusciaTask
          verbs: [get, list, create, patch-status, delete]
        - apiVersion: kuscia.secretflow/v1alpha1
          kind: AppImage
          verbs: [get]
        - apiVersion: v1
          kind: Namespace
          verbs: [get]
    settings:
      # Where jobs are served. Keep it equal to the same setting of kuscia-task.
      namespace: cross-domain
      # Whether every party but the initiator must approve a job.
      enableWorkloadApprove: false
      # How long a completed job is kept. 0 keeps it for good.
      retentionHours: 720
immutable: true
kind: ConfigMap
metadata:
  annotations:
    phasegate.dev/revision: '{"configMap":"kuscia-job-1-4944eb91d6a3","digest":"sha256:30a40cc696927ab1c6cf028489fa4349123fae7106c18118694f429ffcc62a6b","loadedAt":"2027-01-02T04:34:34.644365346Z","number":1,"version":"0.2.0"}'
  creationTimestamp: "2027-01-02T04:34:35Z"
  labels:
    phasegate.dev/revision-of: kuscia-job
  name: kuscia-job-1-4944eb91d6a3
  namespace: phasegate-system
  uid: f6e221e8-6315-4bcf-8508-1acb4bbc9f7c
---
apiVersion: v1
data:
  config.yaml: |
    grants:
      resources:
        - apiVersion: v1
          kind: Pod
          verbs: [get, list, create, delete]
          labelSelector: kuscia.secretflow/controller=kusciatask
        - apiVersion: v1
          kind: Service
          verbs: [get, list, create, delete]
          labelSelector: kuscia.secretflow/controller=kusciatask
        - apiVersion: v1
          kind: ConfigMap
          verbs: [get, list, create, delete]
          labelSelector: kuscia.secretflow/controller=kusciatask
        # Used only inside a Kuscia.
        - apiVersion: kuscia.secretflow/v1alpha1
          kind: TaskResourceGroup
          verbs: [get, create, delete]
          labelSelector: kuscia.secretflow/controller=kusciatask
        - apiVersion: kuscia.secretflow/v1alpha1
          kind: AppImage
          verbs: [get]
        - apiVersion: v1
          kind: Namespace
          verbs: [get]
      # Whoever may write an AppImage chooses the image. Narrow this to the registries that you trust.
      podImages: ["*"]
    settings:
      # Where tasks are served. Keep it equal to the same setting of kuscia-job.
      namespace: cross-domain
kind: ConfigMap
metadata:
  creationTimestamp: "2027-01-02T04:34:30Z"
  labels:
    app.kubernetes.io/part-of: phasegate
    phasegate.dev/plugin: 'true'
  name: kuscia-task
  namespace: phasegate-system
  uid: "0ac0cd2d-40c8-4559-b162-3c3eb69a5109"
---
apiVersion: v1
data:
  config.yaml: |
    grants:
      resources:
        - apiVersion: v1
          kind: Pod
          verbs: [get, list, create, delete]
          labelSelector: kuscia.secretflow/controller=kusciatask
        - apiVersion: v1
          kind: Service
          verbs: [get, list, create, delete]
          labelSelector: kuscia.secretflow/controller=kusciatask
        - apiVersion: v1
          kind: ConfigMap
          verbs: [get, list, create, delete]
          labelSelector: kuscia.secretflow/controller=kusciatask
        # Used only inside a Kuscia.
        - apiVersion: kuscia.secretflow/v1alpha1
          kind: TaskResourceGroup
          verbs: [get, create, delete]
          labelSelector: kuscia.secretflow/controller=kusciatask
        - apiVersion: kuscia.secretflow/v1alpha1
          kind: AppImage
          verbs: [get]
        - apiVersion: v1
          kind: Namespace
          verbs: [get]
      # Whoever may write an AppImage chooses the image. Narrow this to the registries that you trust.
      podImages: ["*"]
    settings:
      # Where tasks are served. Keep it equal to the same setting of kuscia-job.
      namespace: cross-domain
immutable: true
kind: ConfigMap
metadata:
  annotations:
    phasegate.dev/revision: '{"configMap":"kuscia-task-1-3420517a7b4f","digest":"sha256:e18b59839786fd48198d6b4ffcf775b64addc897d91eb1b63409eb33e8fab5ab","loadedAt":"2027-01-02T04:34:34.354059009Z","number":1,"version":"0.2.0"}'
  creationTimestamp: "2027-01-02T04:34:34Z"
  labels:
    phasegate.dev/revision-of: kuscia-task
  name: kuscia-task-1-3420517a7b4f
  namespace: phasegate-system
  uid: d444cea8-7379-4c95-b506-8e69c6be9cb5
---
apiVersion: v1
data:
  config.yaml: |
    grants:
      # Only the commands that a node's own agent configuration offers. By default that is none.
      actions: [phasegate/command]
      # Scripts need both an image and, to reach into the node, privilege. The second is root on every node.
      # podImages: ["docker.io/library/busybox:*"]
      # privilegedPods: true
    settings:
      # Whether a job with a privileged script may say `disruptive: false`, and so pass the node lock and the zone limits.
      allowPrivilegedQueries: false
kind: ConfigMap
metadata:
  creationTimestamp: "2027-01-02T04:34:30Z"
  labels:
    app.kubernetes.io/part-of: phasegate
    phasegate.dev/plugin: 'true'
  name: node-command
  namespace: phasegate-system
  uid: ebaee2b9-d945-4e74-bbce-3c5b0b2ee149
---
apiVersion: v1
data:
  config.yaml: |
    grants:
      # Only the commands that a node's own agent configuration offers. By default that is none.
      actions: [phasegate/command]
      # Scripts need both an image and, to reach into the node, privilege. The second is root on every node.
      # podImages: ["docker.io/library/busybox:*"]
      # privilegedPods: true
    settings:
      # Whether a job with a privileged script may say `disruptive: false`, and so pass the node lock and the zone limits.
      allowPrivilegedQueries: false
immutable: true
kind: ConfigMap
metadata:
  annotations:
    phasegate.dev/revision: '{"configMap":"node-command-1-69c71d036548","digest":"sha256:bbf4cfa3002b2bb328a2cb9b59d5f739aa2c07f9756181e3b4e58db5a7037402","loadedAt":"2027-01-02T04:34:35.236192807Z","number":1,"version":"0.2.0"}'
  creationTimestamp: "2027-01-02T04:34:35Z"
  labels:
    phasegate.dev/revision-of: node-command
  name: node-command-1-69c71d036548
  namespace: phasegate-system
  uid: "5e851d43-6470-4d21-a013-dd17aa51a2d3"
---
apiVersion: v1
data:
  config.yaml: |
    grants:
      actions: [reboot, phasegate/needs-reboot, drain]
    rollout: {healthGate: {stableFor: 0s}}
kind: ConfigMap
metadata:
  creationTimestamp: "2027-01-02T04:34:30Z"
  labels:
    app.kubernetes.io/part-of: phasegate
    phasegate.dev/plugin: 'true'
  name: node-reboot
  namespace: phasegate-system
  uid: cf5b7af3-7964-4ba7-abc3-5cd28765b2c8
---
apiVersion: v1
data:
  config.yaml: |
    grants:
      actions: [reboot, phasegate/needs-reboot, drain]
immutable: true
kind: ConfigMap
metadata:
  annotations:
    phasegate.dev/revision: '{"configMap":"node-reboot-1-332de0a4d11a","digest":"sha256:d17bee638c21dc0b946449c7f75a365ded23abf4fe736bad78486e1cd4975987","loadedAt":"2027-01-02T04:34:34.182851678Z","number":1,"version":"0.2.0"}'
  creationTimestamp: "2027-01-02T04:34:34Z"
  labels:
    phasegate.dev/revision-of: node-reboot
  name: node-reboot-1-332de0a4d11a
  namespace: phasegate-system
  uid: "559834fa-9315-4c1f-b74b-bfb82cca2919"
---
apiVersion: v1
data:
  config.yaml: |
    grants:
      actions: [reboot, phasegate/needs-reboot, drain]
    rollout: {healthGate: {stableFor: 0s}}
immutable: true
kind: ConfigMap
metadata:
  annotations:
    phasegate.dev/revision: '{"configMap":"node-reboot-2-2164e6b22035","digest":"sha256:d17bee638c21dc0b946449c7f75a365ded23abf4fe736bad78486e1cd4975987","loadedAt":"2027-01-02T04:34:41.648390946Z","number":2,"version":"0.2.0"}'
  creationTimestamp: "2027-01-02T04:34:41Z"
  labels:
    phasegate.dev/revision-of: node-reboot
  name: node-reboot-2-2164e6b22035
  namespace: phasegate-system
  uid: "1c0b72b3-f6d5-4b25-87d7-73a64db4813e"
---
apiVersion: v1
data:
  config.yaml: |
    grants:
      actions: [check, fetch, confirm, backup, upgrade, rollback]
    settings:
      # A label selector. Other nodes are refused; "" admits every node.
      eligibleNodes: node-role.kubernetes.io/edge=
kind: ConfigMap
metadata:
  creationTimestamp: "2027-01-02T04:34:31Z"
  labels:
    app.kubernetes.io/part-of: phasegate
    phasegate.dev/plugin: 'true'
  name: node-upgrade
  namespace: phasegate-system
  uid: "39dc1209-ee69-49ea-b5ca-c774931b22dc"
---
apiVersion: v1
data:
  config.yaml: |
    grants:
      actions: [check, fetch, confirm, backup, upgrade, rollback]
    settings:
      # A label selector. Other nodes are refused; "" admits every node.
      eligibleNodes: node-role.kubernetes.io/edge=
immutable: true
kind: ConfigMap
metadata:
  annotations:
    phasegate.dev/revision: '{"configMap":"node-upgrade-1-3c7a281aa10b","digest":"sha256:cb387ad67e8af1f3a1792880e5e85cc9bccc62d62dd916fdf6ee0885a526495e","loadedAt":"2027-01-02T04:34:35.582357175Z","number":1,"version":"0.2.0"}'
  creationTimestamp: "2027-01-02T04:34:35Z"
  labels:
    phasegate.dev/revision-of: node-upgrade
  name: node-upgrade-1-3c7a281aa10b
  namespace: phasegate-system
  uid: "696fbd1f-9364-438f-a29a-721a5596916d"
---
apiVersion: v1
data:
  config.yaml: |
    grants:
      resources:
        - {apiVersion: v1, kind: Pod, verbs: [get, list, patch, evict]}
        # Other jobs that work on the same pod or owner.
        - {apiVersion: apps.kusionstack.io/v1alpha1, kind: OperationJob, verbs: [get, list]}
        # A pod's owners, and the controllers that might adopt it while it is detached.
        - {apiVersion: apps/v1, kind: ReplicaSet, verbs: [get, list]}
        - {apiVersion: apps/v1, kind: Deployment, verbs: [get]}
        - {apiVersion: apps/v1, kind: StatefulSet, verbs: [get]}
        - {apiVersion: apps/v1, kind: DaemonSet, verbs: [get, list]}
        - {apiVersion: v1, kind: ReplicationController, verbs: [list]}
        # Selectors that must still match a detached pod.
        - {apiVersion: v1, kind: Service, verbs: [list]}
        - {apiVersion: policy/v1, kind: PodDisruptionBudget, verbs: [list]}
        - {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, verbs: [list]}
    limits:
      # Up to four for each of a job's 1,000 targets, and its status.
      effects: 4096
kind: ConfigMap
metadata:
  creationTimestamp: "2027-01-02T04:34:31Z"
  labels:
    app.kubernetes.io/part-of: phasegate
    phasegate.dev/plugin: 'true'
  name: pod-replace
  namespace: phasegate-system
  uid: "2b52a450-1512-4a11-8d06-3600d5aca04f"
---
apiVersion: v1
data:
  config.yaml: |
    grants:
      resources:
        - {apiVersion: v1, kind: Pod, verbs: [get, list, patch, evict]}
        # Other jobs that work on the same pod or owner.
        - {apiVersion: apps.kusionstack.io/v1alpha1, kind: OperationJob, verbs: [get, list]}
        # A pod's owners, and the controllers that might adopt it while it is detached.
        - {apiVersion: apps/v1, kind: ReplicaSet, verbs: [get, list]}
        - {apiVersion: apps/v1, kind: Deployment, verbs: [get]}
        - {apiVersion: apps/v1, kind: StatefulSet, verbs: [get]}
        - {apiVersion: apps/v1, kind: DaemonSet, verbs: [get, list]}
        - {apiVersion: v1, kind: ReplicationController, verbs: [list]}
        # Selectors that must still match a detached pod.
        - {apiVersion: v1, kind: Service, verbs: [list]}
        - {apiVersion: policy/v1, kind: PodDisruptionBudget, verbs: [list]}
        - {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, verbs: [list]}
    limits:
      # Up to four for each of a job's 1,000 targets, and its status.
      effects: 4096
immutable: true
kind: ConfigMap
metadata:
  annotations:
    phasegate.dev/revision: '{"configMap":"pod-replace-1-4dd42566e336","digest":"sha256:f707bb998074add09a37f02e281883a746ec698bf93f301ece23ae2a8e0e1bfe","loadedAt":"2027-01-02T04:34:34.77772248Z","number":1,"version":"0.2.0"}'
  creationTimestamp: "2027-01-02T04:34:34Z"
  labels:
    phasegate.dev/revision-of: pod-replace
  name: pod-replace-1-4dd42566e336
  namespace: phasegate-system
  uid: "8e7cefff-3a51-41e4-8acd-49d4a442f186"
---
apiVersion: v1
data:
  config.yaml: |
    appliesTo: [NodeUpgradeJob]
    settings:
      rules:
        - {name: cleared, job: "job.spec.version != 'v6.6.6'", message: this version has not been cleared}
        - {name: not-pinned, node: "!('example.com/pinned' in node.metadata.labels)", otherwise: skip}
kind: ConfigMap
metadata:
  creationTimestamp: "2027-01-02T04:34:42Z"
  labels:
    app.kubernetes.io/part-of: phasegate
    phasegate.dev/plugin: 'true'
  name: rules
  namespace: phasegate-system
  uid: "2bd66f34-9886-4957-a161-bc46d98c2482"
---
apiVersion: v1
data:
  config.yaml: |
    appliesTo: [NodeUpgradeJob]
    settings:
      rules:
        - {name: cleared, job: "job.spec.version != 'v6.6.6'", message: this version has not been cleared}
        - {name: not-pinned, node: "!('example.com/pinned' in node.metadata.labels)", otherwise: skip}
immutable: true
kind: ConfigMap
metadata:
  annotations:
    phasegate.dev/revision: '{"configMap":"rules-1-172d2915210a","digest":"sha256:680658e36e0b2d238466402404854c38ca803ada45b932e5da47be658021f5f7","loadedAt":"2027-01-02T04:34:42.536733155Z","number":1,"version":"0.2.0"}'
  creationTimestamp: "2027-01-02T04:34:42Z"
  labels:
    phasegate.dev/revision-of: rules
  name: rules-1-172d2915210a
  namespace: phasegate-system
  uid: c06f9beb-853b-4ba4-b48d-f2dbd6fcdcdc
---
apiVersion: v1
data:
  config.yaml: |
    limits:
      # A run begins with one look at all of its nodes, which may be 10,000.
      time: 30s
      memory: 512Mi
      readBytes: 256Mi
    # A Plan's pods are root on their node. Whoever may write a Plan in these namespaces can run them.
    grants:
      podServiceAccounts: [system-upgrade/system-upgrade, system-upgrade/default]
      secrets: [system-upgrade/*]
      podImages: ["*"]
      privilegedPods: true
      nodeLabels: ["*"]
      actions: [drain]
      resources:
        # These four show whether system-upgrade-controller still runs, and what it has left unfinished.
        - {apiVersion: apps/v1, kind: Deployment, verbs: [list], namespaces: [system-upgrade]}
        - {apiVersion: v1, kind: Pod, verbs: [list], namespaces: [system-upgrade]}
        - {apiVersion: coordination.k8s.io/v1, kind: Lease, verbs: [list], namespaces: [system-upgrade]}
        - {apiVersion: batch/v1, kind: Job, verbs: [list], namespaces: [system-upgrade]}
        # A node on which such a Job has succeeded gets its label.
        - {apiVersion: v1, kind: Node, verbs: [get, list, patch]}
        - {apiVersion: phasegate.dev/v1alpha1, kind: PluginStatus, verbs: [list]}
    # A Plan's channel must lie under one of these.
    # sources:
    #   k3s: {url: "https://update.k3s.io/v1-release/channels", interval: 15m}
    #   rke2: {url: "https://update.rke2.io/v1-release/channels", interval: 15m}
    rollout: {healthGate: {stableFor: 0s}}
kind: ConfigMap
metadata:
  creationTimestamp: "2027-01-02T04:34:31Z"
  labels:
    app.kubernetes.io/part-of: phasegate
    phasegate.dev/plugin: 'true'
  name: upgrade-plan
  namespace: phasegate-system
  uid: "7234ba41-faff-4bd4-9034-ddd2e2160a79"
---
apiVersion: v1
data:
  config.yaml: |
    limits:
      # A run begins with one look at all of its nodes, which may be 10,000.
      time: 30s
      memory: 512Mi
      readBytes: 256Mi
    # A Plan's pods are root on their node. Whoever may write a Plan in these namespaces can run them.
    grants:
      podServiceAccounts: [system-upgrade/system-upgrade, system-upgrade/default]
      secrets: [system-upgrade/*]
      podImages: ["*"]
      privilegedPods: true
      nodeLabels: ["*"]
      actions: [drain]
      resources:
        # These four show whether system-upgrade-controller still runs, and what it has left unfinished.
        - {apiVersion: apps/v1, kind: Deployment, verbs: [list], namespaces: [system-upgrade]}
        - {apiVersion: v1, kind: Pod, verbs: [list], namespaces: [system-upgrade]}
        - {apiVersion: coordination.k8s.io/v1, kind: Lease, verbs: [list], namespaces: [system-upgrade]}
        - {apiVersion: batch/v1, kind: Job, verbs: [list], namespaces: [system-upgrade]}
        # A node on which such a Job has succeeded gets its label.
        - {apiVersion: v1, kind: Node, verbs: [get, list, patch]}
        - {apiVersion: phasegate.dev/v1alpha1, kind: PluginStatus, verbs: [list]}
    # A Plan's channel must lie under one of these.
    # sources:
    #   k3s: {url: "https://update.k3s.io/v1-release/channels", interval: 15m}
    #   rke2: {url: "https://update.rke2.io/v1-release/channels", interval: 15m}
immutable: true
kind: ConfigMap
metadata:
  annotations:
    phasegate.dev/revision: '{"configMap":"upgrade-plan-1-d7f3fa18e80e","digest":"sha256:c89e77ee361f54a43203a3505163dc7d16f6e606fc206b58b58b866c091b4696","loadedAt":"2027-01-02T04:34:34.967822649Z","number":1,"version":"0.2.0"}'
  creationTimestamp: "2027-01-02T04:34:35Z"
  labels:
    phasegate.dev/revision-of: upgrade-plan
  name: upgrade-plan-1-d7f3fa18e80e
  namespace: phasegate-system
  uid: b9be7f8f-4c67-41be-9dba-ad4b6db011e3
---
apiVersion: v1
data:
  config.yaml: |
    limits:
      # A run begins with one look at all of its nodes, which may be 10,000.
      time: 30s
      memory: 512Mi
      readBytes: 256Mi
    # A Plan's pods are root on their node. Whoever may write a Plan in these namespaces can run them.
    grants:
      podServiceAccounts: [system-upgrade/system-upgrade, system-upgrade/default]
      secrets: [system-upgrade/*]
      podImages: ["*"]
      privilegedPods: true
      nodeLabels: ["*"]
      actions: [drain]
      resources:
        # These four show whether system-upgrade-controller still runs, and what it has left unfinished.
        - {apiVersion: apps/v1, kind: Deployment, verbs: [list], namespaces: [system-upgrade]}
        - {apiVersion: v1, kind: Pod, verbs: [list], namespaces: [system-upgrade]}
        - {apiVersion: coordination.k8s.io/v1, kind: Lease, verbs: [list], namespaces: [system-upgrade]}
        - {apiVersion: batch/v1, kind: Job, verbs: [list], namespaces: [system-upgrade]}
        # A node on which such a Job has succeeded gets its label.
        - {apiVersion: v1, kind: Node, verbs: [get, list, patch]}
        - {apiVersion: phasegate.dev/v1alpha1, kind: PluginStatus, verbs: [list]}
    # A Plan's channel must lie under one of these.
    # sources:
    #   k3s: {url: "https://update.k3s.io/v1-release/channels", interval: 15m}
    #   rke2: {url: "https://update.rke2.io/v1-release/channels", interval: 15m}
    rollout: {healthGate: {stableFor: 0s}}
immutable: true
kind: ConfigMap
metadata:
  annotations:
    phasegate.dev/revision: '{"configMap":"upgrade-plan-2-e9f9e1b36959","digest":"sha256:c89e77ee361f54a43203a3505163dc7d16f6e606fc206b58b58b866c091b4696","loadedAt":"2027-01-02T04:34:40.64380349Z","number":2,"version":"0.2.0"}'
  creationTimestamp: "2027-01-02T04:34:40Z"
  labels:
    phasegate.dev/revision-of: upgrade-plan
  name: upgrade-plan-2-e9f9e1b36959
  namespace: phasegate-system
  uid: "2fc98c19-d355-4b30-b18b-485e8097b8f5"
---
apiVersion: v1
kind: Pod
metadata:
  annotations:
    kuscia.secretflow/initiator: alice
    kuscia.secretflow/task-id: train-load
    kuscia.secretflow/task-resource-group: train-load
  creationTimestamp: "2027-01-02T04:34:56Z"
  finalizers:
  - phasegate.dev/kuscia-task
  generation: 1
  labels:
    kuscia.secretflow/communication-role-client: 'true'
    kuscia.secretflow/communication-role-server: 'true'
    kuscia.secretflow/controller: kusciatask
    kuscia.secretflow/pod-identity: "55c41bfb-bc60-4b3c-bc1d-7206b9fc581d-0"
    kuscia.secretflow/pod-role: ''
    kuscia.secretflow/task-uid: "55c41bfb-bc60-4b3c-bc1d-7206b9fc581d"
  name: train-load-0
  namespace: alice
  uid: "87970f78-d66e-41d8-b097-e5deb7b53924"
spec:
  automountServiceAccountToken: false
  containers:
  - args:
    - trap 'exit 1' TERM; tee /dev/termination-log < report.txt; sleep "$(cat seconds)" & wait
    command:
    - sh
    - "-c"
    env:
    - name: KUSCIA_PORT_PEER_NUMBER
      value: "20000"
    image: busybox:1.37
    imagePullPolicy: IfNotPresent
    name: main
    ports:
    - containerPort: 20000
      name: peer
      protocol: TCP
    resources: {}
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: FallbackToLogsOnError
    volumeMounts:
    - mountPath: /work/report.txt
      name: config-template
      subPath: report.txt
    - mountPath: /work/seconds
      name: config-template
      subPath: seconds
    workingDir: /work
  dnsPolicy: ClusterFirst
  enableServiceLinks: true
  nodeName: node
  preemptionPolicy: PreemptLowerPriority
  priority: 0
  restartPolicy: Never
  schedulerName: default-scheduler
  securityContext: {}
  serviceAccount: default
  serviceAccountName: default
  terminationGracePeriodSeconds: 30
  tolerations:
  - effect: NoExecute
    key: node.kubernetes.io/not-ready
    operator: Exists
    tolerationSeconds: 300
  - effect: NoExecute
    key: node.kubernetes.io/unreachable
    operator: Exists
    tolerationSeconds: 300
  volumes:
  - configMap:
      defaultMode: 420
      name: train-load-0-config
    name: config-template
status:
  conditions:
  - lastProbeTime: null
    lastTransitionTime: "2027-01-02T04:34:58Z"
    status: 'True'
    type: PodScheduled
  phase: Running
  qosClass: BestEffort
---
apiVersion: v1
data:
  report.txt: |
    alice does load on port 20000
    bob is at train-load-0-peer.bob.svc
  seconds: "1"
immutable: true
kind: ConfigMap
metadata:
  annotations:
    kuscia.secretflow/initiator: alice
    kuscia.secretflow/task-id: train-load
  creationTimestamp: "2027-01-02T04:34:56Z"
  labels:
    kuscia.secretflow/controller: kusciatask
    kuscia.secretflow/task-uid: "55c41bfb-bc60-4b3c-bc1d-7206b9fc581d"
  name: train-load-0-config
  namespace: alice
  uid: ad2f8a55-b14d-4d31-9dad-8b14d6b18163
---
apiVersion: v1
kind: Service
metadata:
  annotations:
    kuscia.secretflow/access-domain: alice,bob
    kuscia.secretflow/initiator: alice
    kuscia.secretflow/protocol: HTTP
    kuscia.secretflow/task-id: train-load
  creationTimestamp: "2027-01-02T04:34:56Z"
  labels:
    kuscia.secretflow/controller: kusciatask
    kuscia.secretflow/loadbalancer: domainroute
    kuscia.secretflow/port-name: peer
    kuscia.secretflow/port-scope: Cluster
    kuscia.secretflow/task-uid: "55c41bfb-bc60-4b3c-bc1d-7206b9fc581d"
  name: train-load-0-peer
  namespace: alice
  ownerReferences:
  - apiVersion: v1
    controller: true
    kind: Pod
    name: train-load-0
    uid: "87970f78-d66e-41d8-b097-e5deb7b53924"
  uid: b85671f7-73ed-4c7b-ab7f-9685df7b7bca
spec:
  clusterIP: "10.96.35.226"
  clusterIPs:
  - "10.96.35.226"
  internalTrafficPolicy: Cluster
  ipFamilies:
  - IPv4
  ipFamilyPolicy: SingleStack
  ports:
  - name: peer
    port: 80
    protocol: TCP
    targetPort: peer
  publishNotReadyAddresses: true
  selector:
    kuscia.secretflow/pod-identity: "55c41bfb-bc60-4b3c-bc1d-7206b9fc581d-0"
  sessionAffinity: None
  type: ClusterIP
status:
  loadBalancer: {}
---
apiVersion: v1
kind: Pod
metadata:
  annotations:
    kuscia.secretflow/initiator: alice
    kuscia.secretflow/task-id: train-load
    kuscia.secretflow/task-resource-group: train-load
  creationTimestamp: "2027-01-02T04:34:56Z"
  finalizers:
  - phasegate.dev/kuscia-task
  generation: 1
  labels:
    kuscia.secretflow/communication-role-client: 'true'
    kuscia.secretflow/communication-role-server: 'true'
    kuscia.secretflow/controller: kusciatask
    kuscia.secretflow/pod-identity: "55c41bfb-bc60-4b3c-bc1d-7206b9fc581d-0"
    kuscia.secretflow/pod-role: ''
    kuscia.secretflow/task-uid: "55c41bfb-bc60-4b3c-bc1d-7206b9fc581d"
  name: train-load-0
  namespace: bob
  uid: c9fbfa7d-3ddf-41d4-bde7-a4d55f02d012
spec:
  automountServiceAccountToken: false
  containers:
  - args:
    - trap 'exit 1' TERM; tee /dev/termination-log < report.txt; sleep "$(cat seconds)" & wait
    command:
    - sh
    - "-c"
    env:
    - name: KUSCIA_PORT_PEER_NUMBER
      value: "20000"
    image: busybox:1.37
    imagePullPolicy: IfNotPresent
    name: main
    ports:
    - containerPort: 20000
      name: peer
      protocol: TCP
    resources: {}
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: FallbackToLogsOnError
    volumeMounts:
    - mountPath: /work/report.txt
      name: config-template
      subPath: report.txt
    - mountPath: /work/seconds
      name: config-template
      subPath: seconds
    workingDir: /work
  dnsPolicy: ClusterFirst
  enableServiceLinks: true
  nodeName: node
  preemptionPolicy: PreemptLowerPriority
  priority: 0
  restartPolicy: Never
  schedulerName: default-scheduler
  securityContext: {}
  serviceAccount: default
  serviceAccountName: default
  terminationGracePeriodSeconds: 30
  tolerations:
  - effect: NoExecute
    key: node.kubernetes.io/not-ready
    operator: Exists
    tolerationSeconds: 300
  - effect: NoExecute
    key: node.kubernetes.io/unreachable
    operator: Exists
    tolerationSeconds: 300
  volumes:
  - configMap:
      defaultMode: 420
      name: train-load-0-config
    name: config-template
status:
  conditions:
  - lastProbeTime: null
    lastTransitionTime: "2027-01-02T04:34:59Z"
    status: 'True'
    type: PodScheduled
  phase: Running
  qosClass: BestEffort
---
apiVersion: v1
data:
  report.txt: |
    bob does load on port 20000
    bob is at train-load-0-peer.bob.svc
  seconds: "1"
immutable: true
kind: ConfigMap
metadata:
  annotations:
    kuscia.secretflow/initiator: alice
    kuscia.secretflow/task-id: train-load
  creationTimestamp: "2027-01-02T04:34:56Z"
  labels:
    kuscia.secretflow/controller: kusciatask
    kuscia.secretflow/task-uid: "55c41bfb-bc60-4b3c-bc1d-7206b9fc581d"
  name: train-load-0-config
  namespace: bob
  uid: "08e766b9-047a-4c74-8972-42cd5b3ec86d"
---
apiVersion: v1
kind: Service
metadata:
  annotations:
    kuscia.secretflow/access-domain: alice,bob
    kuscia.secretflow/initiator: alice
    kuscia.secretflow/protocol: HTTP
    kuscia.secretflow/task-id: train-load
  creationTimestamp: "2027-01-02T04:34:57Z"
  labels:
    kuscia.secretflow/controller: kusciatask
    kuscia.secretflow/loadbalancer: domainroute
    kuscia.secretflow/port-name: peer
    kuscia.secretflow/port-scope: Cluster
    kuscia.secretflow/task-uid: "55c41bfb-bc60-4b3c-bc1d-7206b9fc581d"
  name: train-load-0-peer
  namespace: bob
  ownerReferences:
  - apiVersion: v1
    controller: true
    kind: Pod
    name: train-load-0
    uid: c9fbfa7d-3ddf-41d4-bde7-a4d55f02d012
  uid: "36d18f67-01ad-481a-a95d-e68cd029b1ca"
spec:
  clusterIP: "10.96.72.44"
  clusterIPs:
  - "10.96.72.44"
  internalTrafficPolicy: Cluster
  ipFamilies:
  - IPv4
  ipFamilyPolicy: SingleStack
  ports:
  - name: peer
    port: 80
    protocol: TCP
    targetPort: peer
  publishNotReadyAddresses: true
  selector:
    kuscia.secretflow/pod-identity: "55c41bfb-bc60-4b3c-bc1d-7206b9fc581d-0"
  sessionAffinity: None
  type: ClusterIP
status:
  loadBalancer: {}
---
apiVersion: kuscia.secretflow/v1alpha1
kind: AppImage
metadata:
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: |
      {"apiVersion":"kuscia.secretflow/v1alpha1","kind":"AppImage","metadata":{"annotations":{},"name":"report"},"spec":{"configTemplates":{"report.txt":"{{.KUSCIA_DOMAIN_ID}} does {{{.TASK_INPUT_CONFIG.step}}} on port {{{.ALLOCATED_PORTS.ports[name=peer].port}}}\nbob is at {{{.TASK_CLUSTER_DEFINE.parties[name=bob].services[portName=peer].endpoints[0]}}}\n","seconds":"{{{.TASK_INPUT_CONFIG.seconds}}}"},"deployTemplates":[{"name":"report","replicas":1,"spec":{"containers":[{"args":["trap 'exit 1' TERM; tee /dev/termination-log \u003c report.txt; sleep \"$(cat seconds)\" \u0026 wait"],"command":["sh","-c"],"configVolumeMounts":[{"mountPath":"report.txt","subPath":"report.txt"},{"mountPath":"seconds","subPath":"seconds"}],"name":"main","ports":[{"name":"peer","scope":"Cluster"}],"workingDir":"/work"}]}}],"image":{"name":"busybox","tag":"1.37"}}}
  creationTimestamp: "2027-01-02T04:34:56Z"
  generation: 1
  name: report
  uid: f73c7996-41ca-41d6-93ea-9539f45b75b9
spec:
  configTemplates:
    report.txt: |
      {{.KUSCIA_DOMAIN_ID}} does {{{.TASK_INPUT_CONFIG.step}}} on port {{{.ALLOCATED_PORTS.ports[name=peer].port}}}
      bob is at {{{.TASK_CLUSTER_DEFINE.parties[name=bob].services[portName=peer].endpoints[0]}}}
    seconds: '{{{.TASK_INPUT_CONFIG.seconds}}}'
  deployTemplates:
  - name: report
    replicas: 1
    spec:
      containers:
      - args:
        - trap 'exit 1' TERM; tee /dev/termination-log < report.txt; sleep "$(cat seconds)" & wait
        command:
        - sh
        - "-c"
        configVolumeMounts:
        - mountPath: report.txt
          subPath: report.txt
        - mountPath: seconds
          subPath: seconds
        name: main
        ports:
        - name: peer
          scope: Cluster
        workingDir: /work
  image:
    name: busybox
    tag: "1.37"
---
apiVersion: fleet.phasegate.dev/v1alpha1
kind: Campaign
metadata:
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: |
      {"apiVersion":"fleet.phasegate.dev/v1alpha1","kind":"Campaign","metadata":{"annotations":{},"name":"edge"},"spec":{"newNodes":true,"steps":[{"job":{"apiVersion":"operations.kubeedge.io/v1alpha2","kind":"ImagePrePullJob","spec":{"imagePrePullTemplate":{"images":["team/app:1"],"labelSelector":{"matchLabels":{"pool":"edge"}}}}},"name":"pull"},{"job":{"apiVersion":"operations.kubeedge.io/v1alpha2","kind":"ConfigUpdateJob","metadata":{"annotations":{"phasegate.dev/rollout":"waves: [{nodes: 1, approval: true}]"}},"spec":{"labelSelector":{"matchLabels":{"pool":"edge"}},"updateFields":{"site":"kiln"}}},"name":"configure"}]}}
    phasegate.dev/adopted: Campaign/edge/272f9479-2902-454f-93e5-8fa1e2957bc1
  creationTimestamp: "2027-01-02T04:35:00Z"
  finalizers:
  - fleet.phasegate.dev/campaign
  generation: 1
  name: edge
  uid: "272f9479-2902-454f-93e5-8fa1e2957bc1"
spec:
  newNodes: true
  steps:
  - job:
      apiVersion: operations.kubeedge.io/v1alpha2
      kind: ImagePrePullJob
      spec:
        imagePrePullTemplate:
          images:
          - team/app:1
          labelSelector:
            matchLabels:
              pool: edge
    name: pull
  - job:
      apiVersion: operations.kubeedge.io/v1alpha2
      kind: ConfigUpdateJob
      metadata:
        annotations:
          phasegate.dev/rollout: 'waves: [{nodes: 1, approval: true}]'
      spec:
        labelSelector:
          matchLabels:
            pool: edge
        updateFields:
          site: kiln
    name: configure
status:
  endedJobs:
  - apiVersion: operations.kubeedge.io/v1alpha2
    kind: ImagePrePullJob
    name: edge-pull-1
    run: 1
    step: 0
    uid: "1b152169-fc6e-4d71-a4b3-06203b760e17"
  job:
    apiVersion: operations.kubeedge.io/v1alpha2
    kind: ConfigUpdateJob
    name: edge-configure-1
    run: 1
    step: 1
    uid: fdbd923b-1f1b-4710-b16b-21ced3a5c1a8
  message: run 1 is at ConfigUpdateJob edge-configure-1
  observedGeneration: 1
  phase: Running
  run:
    digest: "3507eaac7cb4ce67"
    number: 1
    phase: Running
    startedAt: "2027-01-02T04:35:00Z"
    turn: 1
  steps:
  - done: 3
    failed: 0
    jobs: 1
    lateFailures: 0
    message: "3 done"
    name: pull
    offline: 0
    passed: true
    phase: Succeeded
  - done: 0
    failed: 0
    jobs: 1
    lateFailures: 0
    message: ''
    name: configure
    offline: 0
    passed: false
    phase: Running
---
apiVersion: operations.kubeedge.io/v1alpha2
kind: ConfigUpdateJob
metadata:
  annotations:
    phasegate.dev/adopted: ConfigUpdateJob/edge-configure-1/fdbd923b-1f1b-4710-b16b-21ced3a5c1a8
    phasegate.dev/observed-generation: "1"
    phasegate.dev/rollout: 'waves: [{nodes: 1, approval: true}]'
  creationTimestamp: "2027-01-02T04:35:01Z"
  finalizers:
  - kubeedge.io/configupdatejob-controller
  generation: 1
  labels:
    campaign.phasegate.dev/name: edge
    campaign.phasegate.dev/run: "1-b80c21"
  name: edge-configure-1
  ownerReferences:
  - apiVersion: fleet.phasegate.dev/v1alpha1
    controller: true
    kind: Campaign
    name: edge
    uid: "272f9479-2902-454f-93e5-8fa1e2957bc1"
  uid: fdbd923b-1f1b-4710-b16b-21ced3a5c1a8
spec:
  nodeNames:
  - edge-0
  - edge-1
  - edge-2
  updateFields:
    site: kiln
status:
  nodeStatus:
  - actionFlow:
    - action: Check
      status: 'True'
      time: "2027-01-02T04:35:01Z"
    - action: BackUp
      status: 'True'
      time: "2027-01-02T04:35:01Z"
    - action: Update
      status: 'True'
      time: "2027-01-02T04:35:01Z"
    nodeName: edge-0
    phase: Successful
  - nodeName: edge-1
    phase: Pending
  - nodeName: edge-2
    phase: Pending
  phase: InProgress
  summary:
    failed: 0
    nodes: 3
    skipped: 0
    succeeded: 1
---
apiVersion: operations.kubeedge.io/v1alpha2
kind: ConfigUpdateJob
metadata:
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: |
      {"apiVersion":"operations.kubeedge.io/v1alpha2","kind":"ConfigUpdateJob","metadata":{"annotations":{},"name":"site"},"spec":{"nodeNames":["real"],"updateFields":{"site":"forge"}}}
    phasegate.dev/adopted: ConfigUpdateJob/site/b08decd1-b38d-44be-801e-b7880ab0ae45
    phasegate.dev/observed-generation: "1"
  creationTimestamp: "2027-01-02T04:34:44Z"
  finalizers:
  - kubeedge.io/configupdatejob-controller
  generation: 1
  name: site
  uid: b08decd1-b38d-44be-801e-b7880ab0ae45
spec:
  nodeNames:
  - real
  updateFields:
    site: forge
status:
  nodeStatus:
  - actionFlow:
    - action: Check
      status: 'True'
      time: "2027-01-02T04:34:45Z"
    - action: BackUp
      status: 'True'
      time: "2027-01-02T04:34:45Z"
    - action: Update
      status: 'True'
      time: "2027-01-02T04:34:45Z"
    nodeName: real
    phase: Successful
  phase: Completed
  summary:
    failed: 0
    nodes: 1
    skipped: 0
    succeeded: 1
---
apiVersion: operations.kubeedge.io/v1alpha2
kind: ImagePrePullJob
metadata:
  annotations:
    phasegate.dev/adopted: ImagePrePullJob/edge-pull-1/1b152169-fc6e-4d71-a4b3-06203b760e17
    phasegate.dev/observed-generation: "1"
  creationTimestamp: "2027-01-02T04:35:00Z"
  finalizers:
  - kubeedge.io/imageprepulljob-controller
  generation: 1
  labels:
    campaign.phasegate.dev/name: edge
    campaign.phasegate.dev/run: "1-b80c21"
  name: edge-pull-1
  ownerReferences:
  - apiVersion: fleet.phasegate.dev/v1alpha1
    controller: true
    kind: Campaign
    name: edge
    uid: "272f9479-2902-454f-93e5-8fa1e2957bc1"
  uid: "1b152169-fc6e-4d71-a4b3-06203b760e17"
spec:
  imagePrePullTemplate:
    images:
    - team/app:1
    nodeNames:
    - edge-0
    - edge-1
    - edge-2
status:
  action: Success
  event: Pull
  nodeStatus:
  - actionFlow:
    - action: Check
      status: 'True'
      time: "2027-01-02T04:35:00Z"
    - action: Pull
      status: 'True'
      time: "2027-01-02T04:35:00Z"
    imageStatus:
    - image: team/app:1
      status: 'True'
    nodeName: edge-0
    phase: Successful
  - actionFlow:
    - action: Check
      status: 'True'
      time: "2027-01-02T04:35:01Z"
    - action: Pull
      status: 'True'
      time: "2027-01-02T04:35:01Z"
    imageStatus:
    - image: team/app:1
      status: 'True'
    nodeName: edge-1
    phase: Successful
  - actionFlow:
    - action: Check
      status: 'True'
      time: "2027-01-02T04:35:01Z"
    - action: Pull
      status: 'True'
      time: "2027-01-02T04:35:01Z"
    imageStatus:
    - image: team/app:1
      status: 'True'
    nodeName: edge-2
    phase: Successful
  phase: Completed
  state: Successful
  status:
  - imageStatus:
    - image: team/app:1
      state: Successful
    nodeStatus:
      action: Success
      event: Pull
      nodeName: edge-0
      state: Successful
      time: "2027-01-02T04:35:00Z"
  - imageStatus:
    - image: team/app:1
      state: Successful
    nodeStatus:
      action: Success
      event: Pull
      nodeName: edge-1
      state: Successful
      time: "2027-01-02T04:35:01Z"
  - imageStatus:
    - image: team/app:1
      state: Successful
    nodeStatus:
      action: Success
      event: Pull
      nodeName: edge-2
      state: Successful
      time: "2027-01-02T04:35:01Z"
  summary:
    failed: 0
    nodes: 3
    skipped: 0
    succeeded: 3
  time: "2027-01-02T04:35:01Z"
---
apiVersion: kuscia.secretflow/v1alpha1
kind: KusciaJob
metadata:
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: |
      {"apiVersion":"kuscia.secretflow/v1alpha1","kind":"KusciaJob","metadata":{"annotations":{},"name":"train","namespace":"cross-domain"},"spec":{"initiator":"alice","maxParallelism":2,"tasks":[{"alias":"load","appImage":"report","parties":[{"domainID":"alice"},{"domainID":"bob"}],"taskID":"train-load","taskInputConfig":"{\"step\": \"load\", \"seconds\": 1}"},{"alias":"fit","appImage":"report","dependencies":["load"],"parties":[{"domainID":"alice"},{"domainID":"bob"}],"taskID":"train-fit","taskInputConfig":"{\"step\": \"fit\", \"seconds\": 1}"},{"alias":"stat","appImage":"report","dependencies":["load"],"parties":[{"domainID":"alice"},{"domainID":"bob"}],"taskID":"train-stat","taskInputConfig":"{\"step\": \"stat\", \"seconds\": 1}","tolerable":true},{"alias":"emit","appImage":"report","dependencies":["fit"],"parties":[{"domainID":"alice"},{"domainID":"bob"}],"taskID":"train-emit","taskInputConfig":"{\"step\": \"emit\", \"seconds\": 1}"}]}}
    kuscia.secretflow/initiator: alice
    kuscia.secretflow/interconn-self-parties: alice_bob
    kuscia.secretflow/self-cluster-as-initiator: 'true'
    phasegate.dev/adopted: KusciaJob/train/acbfdc53-cc83-4b92-bb87-f4e3f5fe22c0
    phasegate.dev/waiting: '[{"plugin":"kuscia-job","reason":"load is under way","subject":"train-load"},{"plugin":"kuscia-job","reason":"fit waits for load","subject":"train-fit"},{"plugin":"kuscia-job","reason":"stat waits for load","subject":"train-stat"},{"plugin":"kuscia-job","reason":"emit waits for fit","subject":"train-emit"}]'
  creationTimestamp: "2027-01-02T04:34:56Z"
  finalizers:
  - phasegate.dev/kuscia-job
  generation: 1
  name: train
  namespace: cross-domain
  uid: acbfdc53-cc83-4b92-bb87-f4e3f5fe22c0
spec:
  initiator: alice
  maxParallelism: 2
  tasks:
  - alias: load
    appImage: report
    parties:
    - domainID: alice
    - domainID: bob
    taskID: train-load
    taskInputConfig: '{"step": "load", "seconds": 1}'
  - alias: fit
    appImage: report
    dependencies:
    - load
    parties:
    - domainID: alice
    - domainID: bob
    taskID: train-fit
    taskInputConfig: '{"step": "fit", "seconds": 1}'
  - alias: stat
    appImage: report
    dependencies:
    - load
    parties:
    - domainID: alice
    - domainID: bob
    taskID: train-stat
    taskInputConfig: '{"step": "stat", "seconds": 1}'
    tolerable: true
  - alias: emit
    appImage: report
    dependencies:
    - fit
    parties:
    - domainID: alice
    - domainID: bob
    taskID: train-emit
    taskInputConfig: '{"step": "emit", "seconds": 1}'
status:
  approveStatus:
    alice: JobAccepted
    bob: JobAccepted
  conditions:
  - lastTransitionTime: "2027-01-02T04:34:56Z"
    status: 'True'
    type: JobValidated
  lastReconcileTime: "2027-01-02T04:34:58Z"
  phase: Running
  stageStatus:
    alice: JobCreateStageSucceeded
    bob: JobCreateStageSucceeded
  startTime: "2027-01-02T04:34:56Z"
  taskStatus:
    train-load: Running
---
apiVersion: kuscia.secretflow/v1alpha1
kind: KusciaTask
metadata:
  annotations:
    kuscia.secretflow/job-id: train
    kuscia.secretflow/self-cluster-as-participant: 'true'
    kuscia.secretflow/task-alias: load
    phasegate.dev/adopted: KusciaTask/train-load/55c41bfb-bc60-4b3c-bc1d-7206b9fc581d
    phasegate.dev/made-from: "8e069300595d"
    phasegate.dev/waiting: '[{"plugin":"kuscia-task","reason":"is Running","subject":"alice/train-load-0"},{"plugin":"kuscia-task","reason":"is Running","subject":"bob/train-load-0"}]'
  creationTimestamp: "2027-01-02T04:34:56Z"
  finalizers:
  - phasegate.dev/kuscia-job
  - phasegate.dev/kuscia-task
  generation: 1
  labels:
    kuscia.secretflow/controller: kuscia-job
    kuscia.secretflow/job-uid: acbfdc53-cc83-4b92-bb87-f4e3f5fe22c0
  name: train-load
  namespace: cross-domain
  ownerReferences:
  - apiVersion: kuscia.secretflow/v1alpha1
    controller: true
    kind: KusciaJob
    name: train
    uid: acbfdc53-cc83-4b92-bb87-f4e3f5fe22c0
  uid: "55c41bfb-bc60-4b3c-bc1d-7206b9fc581d"
spec:
  initiator: alice
  parties:
  - appImageRef: report
    domainID: alice
  - appImageRef: report
    domainID: bob
  taskInputConfig: '{"step": "load", "seconds": 1}'
status:
  allocatedPorts:
  - domainID: alice
    namedPort:
      train-load-0/peer: 20000
  - domainID: bob
    namedPort:
      train-load-0/peer: 20000
  conditions:
  - lastTransitionTime: "2027-01-02T04:34:56Z"
    status: 'True'
    type: PortsAllocated
  - lastTransitionTime: "2027-01-02T04:34:56Z"
    message: spec 951566c41703; AppImages e86f737b7dc2
    status: 'True'
    type: Resolved
  - lastTransitionTime: "2027-01-02T04:34:57Z"
    status: 'True'
    type: ResourceCreated
  - lastTransitionTime: "2027-01-02T04:34:58Z"
    status: 'True'
    type: Running
  lastReconcileTime: "2027-01-02T04:34:59Z"
  partyTaskStatus:
  - domainID: alice
    phase: Running
  - domainID: bob
    phase: Running
  phase: Running
  podStatuses:
    alice/train-load-0:
      createTime: "2027-01-02T04:34:56Z"
      namespace: alice
      nodeName: node
      podName: train-load-0
      podPhase: Running
      scheduleTime: "2027-01-02T04:34:58Z"
    bob/train-load-0:
      createTime: "2027-01-02T04:34:56Z"
      namespace: bob
      nodeName: node
      podName: train-load-0
      podPhase: Running
      scheduleTime: "2027-01-02T04:34:59Z"
  serviceStatuses:
    alice/train-load-0-peer:
      createTime: "2027-01-02T04:34:56Z"
      namespace: alice
      portName: peer
      portNumber: 20000
      scope: Cluster
      serviceName: train-load-0-peer
    bob/train-load-0-peer:
      createTime: "2027-01-02T04:34:57Z"
      namespace: bob
      portName: peer
      portNumber: 20000
      scope: Cluster
      serviceName: train-load-0-peer
  startTime: "2027-01-02T04:34:56Z"
---
apiVersion: fleet.phasegate.dev/v1alpha1
kind: NodeCommandJob
metadata:
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: |
      {"apiVersion":"fleet.phasegate.dev/v1alpha1","kind":"NodeCommandJob","metadata":{"annotations":{},"name":"patch"},"spec":{"nodeNames":["edge-3"],"run":{"command":"patch"},"undo":{"command":"restore"}}}
    phasegate.dev/adopted: NodeCommandJob/patch/e6a3c9a4-f34c-45cf-a0bc-dedb25efd9c4
    phasegate.dev/observed-generation: "1"
  creationTimestamp: "2027-01-02T04:34:51Z"
  finalizers:
  - phasegate.dev/rollout
  generation: 1
  name: patch
  uid: e6a3c9a4-f34c-45cf-a0bc-dedb25efd9c4
spec:
  nodeNames:
  - edge-3
  run:
    command: patch
  undo:
    command: restore
status:
  message: "1 of 1 nodes failed, which exceeds the failure tolerance of 0; node edge-3 was left broken"
  phase: Failed
  results:
  - count: 1
    exitCode: 1
    message: simulated patch
    nodes:
    - edge-3
    recovery: Broken
    state: Failed
    step: Run
  summary:
    cancelled: 0
    failed: 1
    nodes: 1
    skipped: 0
    succeeded: 0
---
apiVersion: fleet.phasegate.dev/v1alpha1
kind: NodeRebootJob
metadata:
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: |
      {"apiVersion":"fleet.phasegate.dev/v1alpha1","kind":"NodeRebootJob","metadata":{"annotations":{},"name":"where-needed"},"spec":{"nodeNames":["edge-0","edge-1"],"onlyIfNeeded":true}}
    phasegate.dev/adopted: NodeRebootJob/where-needed/60ad4c9c-99e7-4d65-8597-37fbd5789b08
    phasegate.dev/observed-generation: "1"
  creationTimestamp: "2027-01-02T04:34:48Z"
  finalizers:
  - phasegate.dev/rollout
  generation: 1
  name: where-needed
  uid: "60ad4c9c-99e7-4d65-8597-37fbd5789b08"
spec:
  nodeNames:
  - edge-0
  - edge-1
  onlyIfNeeded: true
status:
  phase: Succeeded
  results:
  - count: 1
    nodes:
    - edge-0
    state: Succeeded
  - count: 1
    message: 'no reboot is needed: the node has no label phasegate.dev/simulate-reboot-needed=true'
    nodes:
    - edge-1
    state: Skipped
  summary:
    cancelled: 0
    failed: 0
    nodes: 2
    skipped: 1
    succeeded: 1
---
apiVersion: phasegate.dev/v1alpha1
kind: NodeRecord
metadata:
  creationTimestamp: "2027-01-02T04:34:51Z"
  generation: 4
  name: edge-0
  ownerReferences:
  - apiVersion: v1
    kind: Node
    name: edge-0
    uid: "2c3949cb-9fc4-4917-84e6-009402b31328"
  uid: fafb59a5-bc10-46d9-af2b-01ebd2a20ba8
spec:
  history:
    "1798864488-eb110b29":
      agentAnswered: true
      endedAt: "2027-01-02T04:34:50.524500587Z"
      job:
        apiVersion: fleet.phasegate.dev/v1alpha1
        kind: NodeRebootJob
        name: where-needed
        uid: "60ad4c9c-99e7-4d65-8597-37fbd5789b08"
      phase: Succeeded
      stage: reboot
      startedAt: "2027-01-02T04:34:48Z"
    "1798864500-952ef75c":
      agentAnswered: true
      endedAt: "2027-01-02T04:35:00.841101117Z"
      job:
        apiVersion: operations.kubeedge.io/v1alpha2
        kind: ImagePrePullJob
        name: edge-pull-1
        uid: "1b152169-fc6e-4d71-a4b3-06203b760e17"
      phase: Succeeded
      stage: pull
      startedAt: "2027-01-02T04:35:00Z"
    "1798864501-4f0b8ba0":
      agentAnswered: true
      endedAt: "2027-01-02T04:35:01.85687716Z"
      from: v1.20.0
      job:
        apiVersion: operations.kubeedge.io/v1alpha2
        kind: ConfigUpdateJob
        name: edge-configure-1
        uid: fdbd923b-1f1b-4710-b16b-21ced3a5c1a8
      phase: Succeeded
      stage: update
      startedAt: "2027-01-02T04:35:01Z"
      to: v1.20.0
    "1798864502-ee7fde7b":
      agentAnswered: true
      endedAt: "2027-01-02T04:35:04.775096856Z"
      from: v1.20.0
      job:
        apiVersion: operations.kubeedge.io/v1alpha2
        kind: NodeUpgradeJob
        name: waves
        uid: fd0ac8b8-6381-40b4-8811-8a61f478f2e3
      phase: Succeeded
      stage: upgrade
      startedAt: "2027-01-02T04:35:02Z"
      to: v1.21.0
  last:
    endedAt: "2027-01-02T04:35:04.775096856Z"
    job: NodeUpgradeJob waves
    result: Succeeded
---
apiVersion: phasegate.dev/v1alpha1
kind: NodeRecord
metadata:
  creationTimestamp: "2027-01-02T04:34:51Z"
  generation: 3
  name: edge-1
  ownerReferences:
  - apiVersion: v1
    kind: Node
    name: edge-1
    uid: "868d20b4-69ef-4a52-ba50-703b00d1c02e"
  uid: d88ac0f1-d9d2-4b50-8be1-de8e70c05bad
spec:
  history:
    "1798864490-0e723d41":
      agentAnswered: true
      endedAt: "2027-01-02T04:34:50.690668693Z"
      job:
        apiVersion: fleet.phasegate.dev/v1alpha1
        kind: NodeRebootJob
        name: where-needed
        uid: "60ad4c9c-99e7-4d65-8597-37fbd5789b08"
      phase: Cancelled
      reason: 'no reboot is needed: the node has no label phasegate.dev/simulate-reboot-needed=true'
      skipped: true
      stage: reboot
      startedAt: "2027-01-02T04:34:50Z"
    "1798864500-37adcff4":
      agentAnswered: true
      endedAt: "2027-01-02T04:35:01.003946605Z"
      job:
        apiVersion: operations.kubeedge.io/v1alpha2
        kind: ImagePrePullJob
        name: edge-pull-1
        uid: "1b152169-fc6e-4d71-a4b3-06203b760e17"
      phase: Succeeded
      stage: pull
      startedAt: "2027-01-02T04:35:00Z"
    "1798864505-64cbcb2d":
      agentAnswered: true
      endedAt: "2027-01-02T04:35:07.515796575Z"
      from: v1.20.0
      job:
        apiVersion: operations.kubeedge.io/v1alpha2
        kind: NodeUpgradeJob
        name: waves
        uid: fd0ac8b8-6381-40b4-8811-8a61f478f2e3
      phase: Succeeded
      stage: upgrade
      startedAt: "2027-01-02T04:35:05Z"
      to: v1.21.0
  last:
    endedAt: "2027-01-02T04:35:07.515796575Z"
    job: NodeUpgradeJob waves
    result: Succeeded
---
apiVersion: phasegate.dev/v1alpha1
kind: NodeRecord
metadata:
  creationTimestamp: "2027-01-02T04:35:01Z"
  generation: 1
  name: edge-2
  ownerReferences:
  - apiVersion: v1
    kind: Node
    name: edge-2
    uid: b5b6e029-8555-486e-9195-4d74fdf366be
  uid: "043b5db6-0251-444c-94c6-716bb66a6e8d"
spec:
  history:
    "1798864501-b4d55e93":
      agentAnswered: true
      endedAt: "2027-01-02T04:35:01.167759046Z"
      job:
        apiVersion: operations.kubeedge.io/v1alpha2
        kind: ImagePrePullJob
        name: edge-pull-1
        uid: "1b152169-fc6e-4d71-a4b3-06203b760e17"
      phase: Succeeded
      stage: pull
      startedAt: "2027-01-02T04:35:01Z"
  last:
    endedAt: "2027-01-02T04:35:01.167759046Z"
    job: ImagePrePullJob edge-pull-1
    result: Succeeded
---
apiVersion: phasegate.dev/v1alpha1
kind: NodeRecord
metadata:
  creationTimestamp: "2027-01-02T04:34:52Z"
  generation: 1
  name: edge-3
  ownerReferences:
  - apiVersion: v1
    kind: Node
    name: edge-3
    uid: "2e21abc9-5468-4f2c-92ed-fbffdc1d4334"
  uid: fc48d6be-3199-4e49-bef7-d5a78130ccb9
spec:
  history:
    "1798864491-68757519":
      agentAnswered: true
      endedAt: "2027-01-02T04:34:51.517313002Z"
      job:
        apiVersion: fleet.phasegate.dev/v1alpha1
        kind: NodeCommandJob
        name: patch
        uid: e6a3c9a4-f34c-45cf-a0bc-dedb25efd9c4
      phase: Failed
      reason: simulated patch
      recovery: Broken
      stage: run
      startedAt: "2027-01-02T04:34:51Z"
  last:
    endedAt: "2027-01-02T04:34:51.517313002Z"
    job: NodeCommandJob patch
    result: Failed, left broken
---
apiVersion: phasegate.dev/v1alpha1
kind: NodeRecord
metadata:
  creationTimestamp: "2027-01-02T04:34:55Z"
  generation: 1
  name: k3s-0
  ownerReferences:
  - apiVersion: v1
    kind: Node
    name: k3s-0
    uid: "01804d25-3b7a-4e01-b813-2b3ac5704f93"
  uid: e7466329-0107-4288-a416-7446b3e9aa02
spec:
  history:
    "1798864493-6313c799":
      endedAt: "2027-01-02T04:34:55.257171076Z"
      job:
        apiVersion: upgrade.cattle.io/v1
        kind: Plan
        name: k3s
        namespace: system-upgrade
        uid: b4912da6-1ae4-4e93-bef4-f40012de0998
      phase: Succeeded
      stage: upgrade
      startedAt: "2027-01-02T04:34:53Z"
  last:
    endedAt: "2027-01-02T04:34:55.257171076Z"
    job: Plan system-upgrade/k3s
    result: Succeeded
---
apiVersion: phasegate.dev/v1alpha1
kind: NodeRecord
metadata:
  creationTimestamp: "2027-01-02T04:34:44Z"
  generation: 6
  name: real
  ownerReferences:
  - apiVersion: v1
    kind: Node
    name: real
    uid: "1d453f78-869c-4650-b6e2-dd310ef0902d"
  uid: "41c4db5e-30d9-40f2-bbc7-a3122cec2277"
spec:
  agent:
    profile: /srv/profile.yaml
    startedAt: "2027-01-02T04:34:47.60739195Z"
    version: "0.2.0"
  hasTasks: false
  history:
    "1798864484-4e85af11":
      agentAnswered: true
      endedAt: "2027-01-02T04:34:45.422408264Z"
      from: v1.20.0
      job:
        apiVersion: operations.kubeedge.io/v1alpha2
        kind: ConfigUpdateJob
        name: site
        uid: b08decd1-b38d-44be-801e-b7880ab0ae45
      phase: Succeeded
      stage: update
      startedAt: "2027-01-02T04:34:44Z"
      to: v1.20.0
    "1798864486-99a6191e":
      agentAnswered: true
      endedAt: "2027-01-02T04:34:48.027710345Z"
      from: v1.20.0
      job:
        apiVersion: operations.kubeedge.io/v1alpha2
        kind: NodeUpgradeJob
        name: to-v1-21
        uid: ffee2190-51c4-4452-af04-c6ea7b8afcbd
      phase: Succeeded
      stage: upgrade
      startedAt: "2027-01-02T04:34:46Z"
      to: v1.21.0
  last:
    endedAt: "2027-01-02T04:34:48.027710345Z"
    job: NodeUpgradeJob to-v1-21
    result: Succeeded
---
apiVersion: phasegate.dev/v1alpha1
kind: NodeRollout
metadata:
  creationTimestamp: "2027-01-02T04:35:01Z"
  finalizers:
  - phasegate.dev/rollout
  generation: 2
  labels:
    phasegate.dev/job-uid: fdbd923b-1f1b-4710-b16b-21ced3a5c1a8
  name: edge-configure-1-c057187cadee
  uid: "1094c1c8-6b47-4f8e-a7f5-8dba36c867c8"
spec:
  frozenJob:
    apiVersion: operations.kubeedge.io/v1alpha2
    kind: ConfigUpdateJob
    metadata:
      annotations:
        phasegate.dev/rollout: 'waves: [{nodes: 1, approval: true}]'
      creationTimestamp: "2027-01-02T04:35:01Z"
      generation: 1
      labels:
        campaign.phasegate.dev/name: edge
        campaign.phasegate.dev/run: "1-b80c21"
      name: edge-configure-1
      ownerReferences:
      - apiVersion: fleet.phasegate.dev/v1alpha1
        controller: true
        kind: Campaign
        name: edge
        uid: "272f9479-2902-454f-93e5-8fa1e2957bc1"
      uid: fdbd923b-1f1b-4710-b16b-21ced3a5c1a8
    spec:
      nodeNames:
      - edge-0
      - edge-1
      - edge-2
      updateFields:
        site: kiln
  job:
    apiVersion: operations.kubeedge.io/v1alpha2
    kind: ConfigUpdateJob
    name: edge-configure-1
    uid: fdbd923b-1f1b-4710-b16b-21ced3a5c1a8
  paused: false
  policy:
    concurrency: "1"
    failureTolerance: "0.1"
    timeout: "5m"
    unavailable: fail
    waves:
    - approval: true
      nodes: "1"
  stages:
  - disruptive: true
    name: update
  targets:
  - name: edge-0
    uid: "2c3949cb-9fc4-4917-84e6-009402b31328"
  - name: edge-1
    uid: "868d20b4-69ef-4a52-ba50-703b00d1c02e"
  - name: edge-2
    uid: b5b6e029-8555-486e-9195-4d74fdf366be
  waves:
  - count: 1
    targets: "0-2"
status:
  awaitingApproval:
    waves:
    - 1
  conditions:
  - lastTransitionTime: "2027-01-02T04:35:01Z"
    message: ''
    reason: InProgress
    status: 'False'
    type: Complete
  - lastTransitionTime: "2027-01-02T04:35:01Z"
    message: ''
    reason: InProgress
    status: 'False'
    type: Succeeded
  - lastTransitionTime: "2027-01-02T04:35:01Z"
    message: ''
    reason: InProgress
    status: 'False'
    type: Failed
  endedWaves:
  - endedAt: "2027-01-02T04:35:01.897472218Z"
    wave: 1
  failures: 0
  message: wave 1 has ended; `phasegate job approve` starts the next wave
  phase: Waiting
  stage: update
  totals:
    cancelled: 0
    failed: 0
    nodes: 3
    pending: 2
    rejected: 0
    running: 0
    skipped: 0
    succeeded: 1
    unknown: 0
  validated: true
  waits:
  - reason: wave 1 has ended; `phasegate job approve` starts the next wave
  wave: 2
---
apiVersion: phasegate.dev/v1alpha1
kind: NodeRollout
metadata:
  creationTimestamp: "2027-01-02T04:35:00Z"
  finalizers:
  - phasegate.dev/rollout
  generation: 2
  labels:
    phasegate.dev/job-uid: "1b152169-fc6e-4d71-a4b3-06203b760e17"
  name: edge-pull-1-2f6d7cdb4ba0
  uid: "2676fdfc-561e-4851-86fc-e4ac1fc59651"
spec:
  frozenJob:
    apiVersion: operations.kubeedge.io/v1alpha2
    kind: ImagePrePullJob
    metadata:
      annotations: {}
      creationTimestamp: "2027-01-02T04:35:00Z"
      generation: 1
      labels:
        campaign.phasegate.dev/name: edge
        campaign.phasegate.dev/run: "1-b80c21"
      name: edge-pull-1
      ownerReferences:
      - apiVersion: fleet.phasegate.dev/v1alpha1
        controller: true
        kind: Campaign
        name: edge
        uid: "272f9479-2902-454f-93e5-8fa1e2957bc1"
      uid: "1b152169-fc6e-4d71-a4b3-06203b760e17"
    spec:
      imagePrePullTemplate:
        images:
        - team/app:1
        nodeNames:
        - edge-0
        - edge-1
        - edge-2
  job:
    apiVersion: operations.kubeedge.io/v1alpha2
    kind: ImagePrePullJob
    name: edge-pull-1
    uid: "1b152169-fc6e-4d71-a4b3-06203b760e17"
  paused: false
  policy:
    concurrency: "1"
    failureTolerance: "0.1"
    timeout: "5m"
    unavailable: fail
  stages:
  - disruptive: false
    name: pull
  targets:
  - name: edge-0
    uid: "2c3949cb-9fc4-4917-84e6-009402b31328"
  - name: edge-1
    uid: "868d20b4-69ef-4a52-ba50-703b00d1c02e"
  - name: edge-2
    uid: b5b6e029-8555-486e-9195-4d74fdf366be
status:
  conclusion:
    ending: Succeeded
  conditions:
  - lastTransitionTime: "2027-01-02T04:35:01Z"
    message: ''
    reason: Succeeded
    status: 'True'
    type: Complete
  - lastTransitionTime: "2027-01-02T04:35:01Z"
    message: ''
    reason: Succeeded
    status: 'True'
    type: Succeeded
  - lastTransitionTime: "2027-01-02T04:35:00Z"
    message: ''
    reason: Succeeded
    status: 'False'
    type: Failed
  failures: 0
  phase: Succeeded
  results:
  - state: Succeeded
    targets: "0-2"
  stage: pull
  totals:
    cancelled: 0
    failed: 0
    nodes: 3
    pending: 0
    rejected: 0
    running: 0
    skipped: 0
    succeeded: 3
    unknown: 0
  validated: true
---
apiVersion: phasegate.dev/v1alpha1
kind: NodeRollout
metadata:
  creationTimestamp: "2027-01-02T04:34:53Z"
  finalizers:
  - phasegate.dev/rollout
  generation: 1
  labels:
    phasegate.dev/job-uid: b4912da6-1ae4-4e93-bef4-f40012de0998
  name: k3s-93f1e0a2627c
  uid: d3126ef8-e797-4158-8b3a-135f38fc6fd8
spec:
  frozenJob:
    apiVersion: upgrade.cattle.io/v1
    kind: Plan
    metadata:
      annotations:
        phasegate.dev/run: v1.33.4-k3s1 abe372452d389dd6e01c16fa0f44dbcaff680482de72a49b6cbc604e 1-fff9292b 0
      creationTimestamp: "2027-01-02T04:34:52Z"
      generation: 1
      name: k3s
      namespace: system-upgrade
      uid: b4912da6-1ae4-4e93-bef4-f40012de0998
    spec:
      concurrency: 1
      nodeSelector:
        matchLabels:
          pool: k3s
      serviceAccountName: system-upgrade
      upgrade:
        image: rancher/k3s-upgrade
      version: v1.33.4+k3s1
  job:
    apiVersion: upgrade.cattle.io/v1
    kind: Plan
    name: k3s
    namespace: system-upgrade
    uid: b4912da6-1ae4-4e93-bef4-f40012de0998
  policy:
    concurrency: "1"
    failureTolerance: "0"
    healthGate:
      stableFor: "0s"
      timeout: "10m"
    timeout: "15m"
    unavailable: skip
  stages:
  - disruptive: true
    name: upgrade
  targets:
  - name: k3s-0
    uid: "01804d25-3b7a-4e01-b813-2b3ac5704f93"
status:
  conclusion:
    ending: Succeeded
  conditions:
  - lastTransitionTime: "2027-01-02T04:34:55Z"
    message: ''
    reason: Succeeded
    status: 'True'
    type: Complete
  - lastTransitionTime: "2027-01-02T04:34:55Z"
    message: ''
    reason: Succeeded
    status: 'True'
    type: Succeeded
  - lastTransitionTime: "2027-01-02T04:34:53Z"
    message: ''
    reason: Succeeded
    status: 'False'
    type: Failed
  failures: 0
  phase: Succeeded
  results:
  - state: Succeeded
    targets: "0"
  stage: upgrade
  totals:
    cancelled: 0
    failed: 0
    nodes: 1
    pending: 0
    rejected: 0
    running: 0
    skipped: 0
    succeeded: 1
    unknown: 0
  validated: true
---
apiVersion: phasegate.dev/v1alpha1
kind: NodeRollout
metadata:
  creationTimestamp: "2027-01-02T04:34:51Z"
  finalizers:
  - phasegate.dev/rollout
  generation: 1
  labels:
    phasegate.dev/job-uid: e6a3c9a4-f34c-45cf-a0bc-dedb25efd9c4
  name: patch-011d714c1a9a
  uid: "3487fd74-0bd6-4389-a603-70e8286bbece"
spec:
  frozenJob:
    apiVersion: fleet.phasegate.dev/v1alpha1
    kind: NodeCommandJob
    metadata:
      annotations: {}
      creationTimestamp: "2027-01-02T04:34:51Z"
      generation: 1
      name: patch
      uid: e6a3c9a4-f34c-45cf-a0bc-dedb25efd9c4
    spec:
      nodeNames:
      - edge-3
      run:
        command: patch
      undo:
        command: restore
  job:
    apiVersion: fleet.phasegate.dev/v1alpha1
    kind: NodeCommandJob
    name: patch
    uid: e6a3c9a4-f34c-45cf-a0bc-dedb25efd9c4
  policy:
    concurrency: "1"
    failureTolerance: "0"
    healthGate:
      stableFor: "30s"
      timeout: "10m"
    superseded: run
    timeout: "30m"
    unavailable: fail
  stages:
  - disruptive: true
    name: run
  targets:
  - name: edge-3
    uid: "2e21abc9-5468-4f2c-92ed-fbffdc1d4334"
status:
  broken: 1
  conclusion:
    ending: ToleranceExceeded
    reason: "1 of 1 nodes failed, which exceeds the failure tolerance of 0"
  conditions:
  - lastTransitionTime: "2027-01-02T04:34:51Z"
    message: "1 of 1 nodes failed, which exceeds the failure tolerance of 0"
    reason: ToleranceExceeded
    status: 'True'
    type: Complete
  - lastTransitionTime: "2027-01-02T04:34:51Z"
    message: "1 of 1 nodes failed, which exceeds the failure tolerance of 0"
    reason: ToleranceExceeded
    status: 'False'
    type: Succeeded
  - lastTransitionTime: "2027-01-02T04:34:51Z"
    message: "1 of 1 nodes failed, which exceeds the failure tolerance of 0"
    reason: ToleranceExceeded
    status: 'True'
    type: Failed
  failures: 1
  message: "1 of 1 nodes failed, which exceeds the failure tolerance of 0"
  phase: Failed
  results:
  - state: Failed
    targets: "0"
  stage: run
  totals:
    cancelled: 0
    failed: 1
    nodes: 1
    pending: 0
    rejected: 0
    running: 0
    skipped: 0
    succeeded: 0
    unknown: 0
  validated: true
---
apiVersion: phasegate.dev/v1alpha1
kind: NodeRollout
metadata:
  creationTimestamp: "2027-01-02T04:34:44Z"
  finalizers:
  - phasegate.dev/rollout
  generation: 1
  labels:
    phasegate.dev/job-uid: b08decd1-b38d-44be-801e-b7880ab0ae45
  name: site-d5d9530f6373
  uid: b7d3148b-6f63-4d72-81e4-dc558427cf9c
spec:
  frozenJob:
    apiVersion: operations.kubeedge.io/v1alpha2
    kind: ConfigUpdateJob
    metadata:
      annotations: {}
      creationTimestamp: "2027-01-02T04:34:44Z"
      generation: 1
      name: site
      uid: b08decd1-b38d-44be-801e-b7880ab0ae45
    spec:
      nodeNames:
      - real
      updateFields:
        site: forge
  job:
    apiVersion: operations.kubeedge.io/v1alpha2
    kind: ConfigUpdateJob
    name: site
    uid: b08decd1-b38d-44be-801e-b7880ab0ae45
  policy:
    concurrency: "1"
    failureTolerance: "0.1"
    timeout: "5m"
    unavailable: fail
  stages:
  - disruptive: true
    name: update
  targets:
  - name: real
    uid: "1d453f78-869c-4650-b6e2-dd310ef0902d"
status:
  conclusion:
    ending: Succeeded
  conditions:
  - lastTransitionTime: "2027-01-02T04:34:45Z"
    message: ''
    reason: Succeeded
    status: 'True'
    type: Complete
  - lastTransitionTime: "2027-01-02T04:34:45Z"
    message: ''
    reason: Succeeded
    status: 'True'
    type: Succeeded
  - lastTransitionTime: "2027-01-02T04:34:44Z"
    message: ''
    reason: Succeeded
    status: 'False'
    type: Failed
  failures: 0
  phase: Succeeded
  results:
  - state: Succeeded
    targets: "0"
  stage: update
  totals:
    cancelled: 0
    failed: 0
    nodes: 1
    pending: 0
    rejected: 0
    running: 0
    skipped: 0
    succeeded: 1
    unknown: 0
  validated: true
---
apiVersion: phasegate.dev/v1alpha1
kind: NodeRollout
metadata:
  creationTimestamp: "2027-01-02T04:34:45Z"
  finalizers:
  - phasegate.dev/rollout
  generation: 1
  labels:
    phasegate.dev/job-uid: ffee2190-51c4-4452-af04-c6ea7b8afcbd
  name: to-v1-21-f5a62d1487fa
  uid: bfa201b8-c415-492c-a3b9-ff40a0e20c12
spec:
  frozenJob:
    apiVersion: operations.kubeedge.io/v1alpha2
    kind: NodeUpgradeJob
    metadata:
      annotations:
        phasegate.dev/rollout: 'drain: {}'
      creationTimestamp: "2027-01-02T04:34:45Z"
      generation: 1
      name: to-v1-21
      uid: ffee2190-51c4-4452-af04-c6ea7b8afcbd
    spec:
      checkItems: []
      image: team/beacon
      nodeNames:
      - real
      version: v1.21.0
  job:
    apiVersion: operations.kubeedge.io/v1alpha2
    kind: NodeUpgradeJob
    name: to-v1-21
    uid: ffee2190-51c4-4452-af04-c6ea7b8afcbd
  policy:
    concurrency: "1"
    drain:
      enabled: true
      keepFailedCordoned: false
      timeout: "10m"
    failureTolerance: "0.1"
    timeout: "5m"
    unavailable: fail
  stages:
  - disruptive: true
    name: upgrade
  targets:
  - name: real
    uid: "1d453f78-869c-4650-b6e2-dd310ef0902d"
status:
  conclusion:
    ending: Succeeded
  conditions:
  - lastTransitionTime: "2027-01-02T04:34:48Z"
    message: ''
    reason: Succeeded
    status: 'True'
    type: Complete
  - lastTransitionTime: "2027-01-02T04:34:48Z"
    message: ''
    reason: Succeeded
    status: 'True'
    type: Succeeded
  - lastTransitionTime: "2027-01-02T04:34:46Z"
    message: ''
    reason: Succeeded
    status: 'False'
    type: Failed
  failures: 0
  phase: Succeeded
  results:
  - state: Succeeded
    targets: "0"
  stage: upgrade
  totals:
    cancelled: 0
    failed: 0
    nodes: 1
    pending: 0
    rejected: 0
    running: 0
    skipped: 0
    succeeded: 1
    unknown: 0
  validated: true
---
apiVersion: phasegate.dev/v1alpha1
kind: NodeRollout
metadata:
  annotations:
    phasegate.dev/set-keys: concurrency
    phasegate.dev/steering: "admin\tset\t9b0d688c-9af4-4df8-a690-54ec6dff9afe\t2027-01-02T04:35:02.829Z\tthe concurrency to 2\tthe link is fast enough\n"
  creationTimestamp: "2027-01-02T04:35:02Z"
  finalizers:
  - phasegate.dev/rollout
  generation: 2
  labels:
    phasegate.dev/job-uid: fd0ac8b8-6381-40b4-8811-8a61f478f2e3
  name: waves-24784563f419
  uid: "9b0d688c-9af4-4df8-a690-54ec6dff9afe"
spec:
  approvedWaves: []
  frozenJob:
    apiVersion: operations.kubeedge.io/v1alpha2
    kind: NodeUpgradeJob
    metadata:
      annotations:
        phasegate.dev/rollout: '{drain: {}, healthGate: {stableFor: 0s}, waves: [{nodes: 1, soak: 1s}, {nodes: 1, approval: true}]}'
      creationTimestamp: "2027-01-02T04:35:02Z"
      generation: 1
      name: waves
      uid: fd0ac8b8-6381-40b4-8811-8a61f478f2e3
    spec:
      labelSelector:
        matchLabels:
          pool: edge
      version: v1.21.0
  job:
    apiVersion: operations.kubeedge.io/v1alpha2
    kind: NodeUpgradeJob
    name: waves
    uid: fd0ac8b8-6381-40b4-8811-8a61f478f2e3
  policy:
    concurrency: "2"
    drain:
      enabled: true
      keepFailedCordoned: false
      timeout: "10m"
    failureTolerance: "0.1"
    healthGate:
      stableFor: "0s"
      timeout: "10m"
    timeout: "5m"
    unavailable: fail
    waves:
    - nodes: "1"
      soak: "1s"
    - approval: true
      nodes: "1"
  skippedNodes: []
  stages:
  - disruptive: true
    name: upgrade
  targets:
  - name: edge-0
    uid: "2c3949cb-9fc4-4917-84e6-009402b31328"
  - name: edge-1
    uid: "868d20b4-69ef-4a52-ba50-703b00d1c02e"
  - name: edge-2
    uid: b5b6e029-8555-486e-9195-4d74fdf366be
  waves:
  - count: 1
    targets: "0-2"
  - count: 1
    targets: "0-2"
status:
  awaitingApproval:
    waves:
    - 2
  conditions:
  - lastTransitionTime: "2027-01-02T04:35:02Z"
    message: ''
    reason: InProgress
    status: 'False'
    type: Complete
  - lastTransitionTime: "2027-01-02T04:35:02Z"
    message: ''
    reason: InProgress
    status: 'False'
    type: Succeeded
  - lastTransitionTime: "2027-01-02T04:35:02Z"
    message: ''
    reason: InProgress
    status: 'False'
    type: Failed
  endedWaves:
  - endedAt: "2027-01-02T04:35:04.787327176Z"
    wave: 1
  - endedAt: "2027-01-02T04:35:07.533690076Z"
    wave: 2
  failures: 0
  message: wave 2 has ended; `phasegate job approve` starts the next wave
  phase: Waiting
  stage: upgrade
  totals:
    cancelled: 0
    failed: 0
    nodes: 3
    pending: 1
    rejected: 0
    running: 0
    skipped: 0
    succeeded: 2
    unknown: 0
  validated: true
  waits:
  - reason: wave 2 has ended; `phasegate job approve` starts the next wave
  wave: 3
---
apiVersion: phasegate.dev/v1alpha1
kind: NodeRollout
metadata:
  creationTimestamp: "2027-01-02T04:34:48Z"
  finalizers:
  - phasegate.dev/rollout
  generation: 1
  labels:
    phasegate.dev/job-uid: "60ad4c9c-99e7-4d65-8597-37fbd5789b08"
  name: where-needed-9cd9af5c7692
  uid: "2cef8ddc-d95e-493b-87cd-a9b0b861fe98"
spec:
  frozenJob:
    apiVersion: fleet.phasegate.dev/v1alpha1
    kind: NodeRebootJob
    metadata:
      annotations: {}
      creationTimestamp: "2027-01-02T04:34:48Z"
      generation: 1
      name: where-needed
      uid: "60ad4c9c-99e7-4d65-8597-37fbd5789b08"
    spec:
      nodeNames:
      - edge-0
      - edge-1
      onlyIfNeeded: true
  job:
    apiVersion: fleet.phasegate.dev/v1alpha1
    kind: NodeRebootJob
    name: where-needed
    uid: "60ad4c9c-99e7-4d65-8597-37fbd5789b08"
  policy:
    concurrency: "1"
    drain:
      enabled: true
      keepFailedCordoned: false
      timeout: "10m"
    failureTolerance: "0"
    healthGate:
      stableFor: "0s"
      timeout: "10m"
    superseded: run
    timeout: "20m"
    unavailable: fail
  stages:
  - disruptive: true
    name: reboot
  targets:
  - name: edge-0
    uid: "2c3949cb-9fc4-4917-84e6-009402b31328"
  - name: edge-1
    uid: "868d20b4-69ef-4a52-ba50-703b00d1c02e"
status:
  conclusion:
    ending: Succeeded
  conditions:
  - lastTransitionTime: "2027-01-02T04:34:50Z"
    message: ''
    reason: Succeeded
    status: 'True'
    type: Complete
  - lastTransitionTime: "2027-01-02T04:34:50Z"
    message: ''
    reason: Succeeded
    status: 'True'
    type: Succeeded
  - lastTransitionTime: "2027-01-02T04:34:48Z"
    message: ''
    reason: Succeeded
    status: 'False'
    type: Failed
  failures: 0
  phase: Succeeded
  results:
  - state: Succeeded
    targets: "0"
  - state: Skipped
    targets: "1"
  stage: reboot
  totals:
    cancelled: 0
    failed: 0
    nodes: 2
    pending: 0
    rejected: 0
    running: 0
    skipped: 1
    succeeded: 1
    unknown: 0
  validated: true
---
apiVersion: phasegate.dev/v1alpha1
kind: NodeTask
metadata:
  creationTimestamp: "2027-01-02T04:35:01Z"
  finalizers:
  - phasegate.dev/rollout
  generation: 1
  labels:
    phasegate.dev/job-uid: fdbd923b-1f1b-4710-b16b-21ced3a5c1a8
  name: edge-configure-1-edge-0-update-be41c4101082
  uid: "4f0b8ba0-dc3c-41b2-9c38-dade9fc867e0"
spec:
  checkpoints:
  - BackUp
  - Update
  deadline: "2027-01-02T04:40:01.714Z"
  disruptive: true
  job:
    apiVersion: operations.kubeedge.io/v1alpha2
    kind: ConfigUpdateJob
    name: edge-configure-1
    uid: fdbd923b-1f1b-4710-b16b-21ced3a5c1a8
  nodeName: edge-0
  nodeUid: "2c3949cb-9fc4-4917-84e6-009402b31328"
  stage: update
  steps:
  - name: Check
    run:
      agent:
        action: check
        input:
          items: []
  - name: BackUp
    run:
      agent:
        action: backup
        input: {}
  - name: Update
    onFailure: next
    onSuccess: succeed
    run:
      agent:
        action: update-config
        input:
          fields:
            site: kiln
  - cleanup: true
    name: RollBack
    onSuccess: fail
    run:
      agent:
        action: rollback
        input: {}
  timeout: "5m"
  wave: 1
status:
  phase: Succeeded
  results:
  - finishedAt: "2027-01-02T04:35:01.85661593Z"
    name: Check
    outcome: Succeeded
  - finishedAt: "2027-01-02T04:35:01.856844151Z"
    name: BackUp
    outcome: Succeeded
    output:
      current: v1.20.0
  - finishedAt: "2027-01-02T04:35:01.85687716Z"
    name: Update
    outcome: Succeeded
    output:
      job: fdbd923b-1f1b-4710-b16b-21ced3a5c1a8
---
apiVersion: phasegate.dev/v1alpha1
kind: NodeTask
metadata:
  creationTimestamp: "2027-01-02T04:35:00Z"
  finalizers:
  - phasegate.dev/rollout
  generation: 1
  labels:
    phasegate.dev/job-uid: "1b152169-fc6e-4d71-a4b3-06203b760e17"
  name: edge-pull-1-edge-0-pull-c1e0f0db0d05
  uid: "952ef75c-ee41-4cf1-9ae6-bc2b35c2e6ea"
spec:
  checkpoints:
  - Pull
  deadline: "2027-01-02T04:40:00.652Z"
  job:
    apiVersion: operations.kubeedge.io/v1alpha2
    kind: ImagePrePullJob
    name: edge-pull-1
    uid: "1b152169-fc6e-4d71-a4b3-06203b760e17"
  nodeName: edge-0
  nodeUid: "2c3949cb-9fc4-4917-84e6-009402b31328"
  stage: pull
  steps:
  - name: Check
    run:
      agent:
        action: check
        input:
          items:
          - disk
  - name: Pull
    run:
      agent:
        action: pull
        input:
          images:
          - team/app:1
          retries: 0
  timeout: "5m"
  wave: 1
status:
  phase: Succeeded
  results:
  - finishedAt: "2027-01-02T04:35:00.84085505Z"
    name: Check
    outcome: Succeeded
  - finishedAt: "2027-01-02T04:35:00.841101117Z"
    name: Pull
    outcome: Succeeded
    output:
      images:
      - image: team/app:1
        present: true
---
apiVersion: phasegate.dev/v1alpha1
kind: NodeTask
metadata:
  creationTimestamp: "2027-01-02T04:35:00Z"
  finalizers:
  - phasegate.dev/rollout
  generation: 1
  labels:
    phasegate.dev/job-uid: "1b152169-fc6e-4d71-a4b3-06203b760e17"
  name: edge-pull-1-edge-1-pull-55e69176f52b
  uid: "37adcff4-7119-47a1-9e9b-323986dce05e"
spec:
  checkpoints:
  - Pull
  deadline: "2027-01-02T04:40:00.869Z"
  job:
    apiVersion: operations.kubeedge.io/v1alpha2
    kind: ImagePrePullJob
    name: edge-pull-1
    uid: "1b152169-fc6e-4d71-a4b3-06203b760e17"
  nodeName: edge-1
  nodeUid: "868d20b4-69ef-4a52-ba50-703b00d1c02e"
  stage: pull
  steps:
  - name: Check
    run:
      agent:
        action: check
        input:
          items:
          - disk
  - name: Pull
    run:
      agent:
        action: pull
        input:
          images:
          - team/app:1
          retries: 0
  timeout: "5m"
  wave: 1
status:
  phase: Succeeded
  results:
  - finishedAt: "2027-01-02T04:35:01.003745065Z"
    name: Check
    outcome: Succeeded
  - finishedAt: "2027-01-02T04:35:01.003946605Z"
    name: Pull
    outcome: Succeeded
    output:
      images:
      - image: team/app:1
        present: true
---
apiVersion: phasegate.dev/v1alpha1
kind: NodeTask
metadata:
  creationTimestamp: "2027-01-02T04:35:01Z"
  finalizers:
  - phasegate.dev/rollout
  generation: 1
  labels:
    phasegate.dev/job-uid: "1b152169-fc6e-4d71-a4b3-06203b760e17"
  name: edge-pull-1-edge-2-pull-b06fcb18ce5f
  uid: b4d55e93-8d87-47ab-a60f-00a6f9d80401
spec:
  checkpoints:
  - Pull
  deadline: "2027-01-02T04:40:01.032Z"
  job:
    apiVersion: operations.kubeedge.io/v1alpha2
    kind: ImagePrePullJob
    name: edge-pull-1
    uid: "1b152169-fc6e-4d71-a4b3-06203b760e17"
  nodeName: edge-2
  nodeUid: b5b6e029-8555-486e-9195-4d74fdf366be
  stage: pull
  steps:
  - name: Check
    run:
      agent:
        action: check
        input:
          items:
          - disk
  - name: Pull
    run:
      agent:
        action: pull
        input:
          images:
          - team/app:1
          retries: 0
  timeout: "5m"
  wave: 1
status:
  phase: Succeeded
  results:
  - finishedAt: "2027-01-02T04:35:01.167553309Z"
    name: Check
    outcome: Succeeded
  - finishedAt: "2027-01-02T04:35:01.167759046Z"
    name: Pull
    outcome: Succeeded
    output:
      images:
      - image: team/app:1
        present: true
---
apiVersion: phasegate.dev/v1alpha1
kind: NodeTask
metadata:
  creationTimestamp: "2027-01-02T04:34:53Z"
  finalizers:
  - phasegate.dev/rollout
  generation: 2
  labels:
    phasegate.dev/job-uid: b4912da6-1ae4-4e93-bef4-f40012de0998
  name: k3s-k3s-0-upgrade-41ee884d6b26
  uid: "6313c799-64c4-40f9-b420-1374ed6fe7df"
spec:
  checkpoints:
  - upgrade
  disruptive: true
  job:
    apiVersion: upgrade.cattle.io/v1
    kind: Plan
    name: k3s
    namespace: system-upgrade
    uid: b4912da6-1ae4-4e93-bef4-f40012de0998
  nodeName: k3s-0
  nodeUid: "01804d25-3b7a-4e01-b813-2b3ac5704f93"
  stage: upgrade
  steps:
  - inJobNamespace:
      labels:
        plan.upgrade.cattle.io/k3s: abe372452d389dd6e01c16fa0f44dbcaff680482de72a49b6cbc604e
        upgrade.cattle.io/controller: system-upgrade-controller
        upgrade.cattle.io/exclusive: 'false'
        upgrade.cattle.io/node: k3s-0
        upgrade.cattle.io/plan: k3s
        upgrade.cattle.io/version: v1.33.4-k3s1
    name: upgrade
    retries: 99
    run:
      pod:
        spec:
          containers:
          - args: []
            command: []
            env:
            - name: SYSTEM_UPGRADE_NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
            - name: SYSTEM_UPGRADE_POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            - name: SYSTEM_UPGRADE_POD_UID
              valueFrom:
                fieldRef:
                  fieldPath: metadata.uid
            - name: SYSTEM_UPGRADE_PLAN_NAME
              value: k3s
            - name: SYSTEM_UPGRADE_PLAN_LATEST_HASH
              value: abe372452d389dd6e01c16fa0f44dbcaff680482de72a49b6cbc604e
            - name: SYSTEM_UPGRADE_PLAN_LATEST_VERSION
              value: v1.33.4-k3s1
            envFrom: []
            image: rancher/k3s-upgrade:v1.33.4-k3s1
            imagePullPolicy: Always
            name: upgrade
            securityContext:
              capabilities:
                add:
                - CAP_SYS_BOOT
              privileged: true
            volumeMounts:
            - mountPath: /host
              name: host-root
              readOnly: false
            - mountPath: /run/system-upgrade/pod
              name: pod-info
              readOnly: true
          dnsPolicy: ClusterFirstWithHostNet
          enableServiceLinks: true
          hostIPC: true
          hostNetwork: true
          hostPID: true
          imagePullSecrets: []
          priorityClassName: ''
          serviceAccountName: system-upgrade
          tolerations:
          - effect: NoSchedule
            key: node.kubernetes.io/unschedulable
            operator: Exists
          volumes:
          - hostPath:
              path: /
              type: Directory
            name: host-root
          - downwardAPI:
              items:
              - fieldRef:
                  fieldPath: metadata.labels
                path: labels
              - fieldRef:
                  fieldPath: metadata.annotations
                path: annotations
            name: pod-info
  - name: policy/health-gate
    run:
      host:
        action: wait-ready
        stableFor: "0s"
        timeout: "10m"
  - name: label
    run:
      host:
        action: label
        labels:
          plan.upgrade.cattle.io/k3s: abe372452d389dd6e01c16fa0f44dbcaff680482de72a49b6cbc604e
        unless: plan.upgrade.cattle.io/k3s=disabled
  timeout: "15m"
  wave: 1
status:
  phase: Succeeded
  results:
  - finishedAt: "2027-01-02T04:34:54.06474752Z"
    name: upgrade
    outcome: Succeeded
  - finishedAt: "2027-01-02T04:34:55.223001887Z"
    name: policy/health-gate
    outcome: Succeeded
  - finishedAt: "2027-01-02T04:34:55.257171076Z"
    name: label
    outcome: Succeeded
---
apiVersion: phasegate.dev/v1alpha1
kind: NodeTask
metadata:
  creationTimestamp: "2027-01-02T04:34:51Z"
  finalizers:
  - phasegate.dev/rollout
  generation: 2
  labels:
    phasegate.dev/job-uid: e6a3c9a4-f34c-45cf-a0bc-dedb25efd9c4
  name: patch-edge-3-run-4eafac5d33e0
  uid: "68757519-cca1-411a-b51e-fefb097e6f05"
spec:
  checkpoints:
  - Run
  deadline: "2027-01-02T05:04:51.335Z"
  disruptive: true
  job:
    apiVersion: fleet.phasegate.dev/v1alpha1
    kind: NodeCommandJob
    name: patch
    uid: e6a3c9a4-f34c-45cf-a0bc-dedb25efd9c4
  nodeName: edge-3
  nodeUid: "2e21abc9-5468-4f2c-92ed-fbffdc1d4334"
  recovery: Broken
  stage: run
  steps:
  - name: Run
    onFailure:
      goto: Undo
    onSuccess:
      goto: policy/health-gate
    run:
      agent:
        action: phasegate/command
        input:
          name: patch
  - name: policy/health-gate
    onFailure:
      goto: Undo
    onSuccess: succeed
    run:
      host:
        action: wait-ready
        stableFor: "30s"
        timeout: "10m"
  - cleanup: true
    name: Undo
    onSuccess: fail
    run:
      agent:
        action: phasegate/command
        input:
          name: restore
  timeout: "30m"
  wave: 1
status:
  phase: Failed
  reason: simulated patch
  results:
  - finishedAt: "2027-01-02T04:34:51.51704348Z"
    message: simulated patch
    name: Run
    outcome: Failed
    output:
      exitCode: 1
  - finishedAt: "2027-01-02T04:34:51.517313002Z"
    message: simulated restore
    name: Undo
    outcome: Failed
    output:
      exitCode: 1
---
apiVersion: phasegate.dev/v1alpha1
kind: NodeTask
metadata:
  creationTimestamp: "2027-01-02T04:34:44Z"
  finalizers:
  - phasegate.dev/rollout
  generation: 1
  labels:
    phasegate.dev/job-uid: b08decd1-b38d-44be-801e-b7880ab0ae45
  name: site-real-update-227b386141d5
  uid: "4e85af11-1787-4abf-bd07-35b6aa0de6bb"
spec:
  checkpoints:
  - BackUp
  - Update
  deadline: "2027-01-02T04:39:44.817Z"
  disruptive: true
  job:
    apiVersion: operations.kubeedge.io/v1alpha2
    kind: ConfigUpdateJob
    name: site
    uid: b08decd1-b38d-44be-801e-b7880ab0ae45
  nodeName: real
  nodeUid: "1d453f78-869c-4650-b6e2-dd310ef0902d"
  stage: update
  steps:
  - name: Check
    run:
      agent:
        action: check
        input:
          items: []
  - name: BackUp
    run:
      agent:
        action: backup
        input: {}
  - name: Update
    onFailure: next
    onSuccess: succeed
    run:
      agent:
        action: update-config
        input:
          fields:
            site: forge
  - cleanup: true
    name: RollBack
    onSuccess: fail
    run:
      agent:
        action: rollback
        input: {}
  timeout: "5m"
  wave: 1
status:
  phase: Succeeded
  results:
  - finishedAt: "2027-01-02T04:34:45.000950149Z"
    name: Check
    outcome: Succeeded
  - finishedAt: "2027-01-02T04:34:45.137194311Z"
    name: BackUp
    outcome: Succeeded
    output:
      current: v1.20.0
  - finishedAt: "2027-01-02T04:34:45.422408264Z"
    name: Update
    outcome: Succeeded
    output:
      job: b08decd1-b38d-44be-801e-b7880ab0ae45
---
apiVersion: phasegate.dev/v1alpha1
kind: NodeTask
metadata:
  creationTimestamp: "2027-01-02T04:34:46Z"
  finalizers:
  - phasegate.dev/rollout
  generation: 4
  labels:
    phasegate.dev/job-uid: ffee2190-51c4-4452-af04-c6ea7b8afcbd
  name: to-v1-21-real-upgrade-90cb89701bb4
  uid: "99a6191e-377f-41d3-ad47-4a374fb6d181"
spec:
  checkpoints:
  - policy/cordon
  - policy/drain
  - BackUp
  - Upgrade
  disruptive: true
  job:
    apiVersion: operations.kubeedge.io/v1alpha2
    kind: NodeUpgradeJob
    name: to-v1-21
    uid: ffee2190-51c4-4452-af04-c6ea7b8afcbd
  nodeName: real
  nodeUid: "1d453f78-869c-4650-b6e2-dd310ef0902d"
  stage: upgrade
  steps:
  - name: Check
    run:
      agent:
        action: check
        input:
          items: []
  - name: Fetch
    run:
      agent:
        action: fetch
        input:
          image: team/beacon:v1.21.0
  - name: policy/cordon
    run:
      host:
        action: cordon
  - name: policy/drain
    run:
      host:
        action: drain
        timeout: "10m"
  - name: BackUp
    run:
      agent:
        action: backup
        input: {}
  - name: Upgrade
    onFailure:
      goto: RollBack
    onSuccess:
      goto: policy/uncordon
    run:
      agent:
        action: upgrade
        input:
          version: v1.21.0
  - name: policy/uncordon
    onSuccess: succeed
    run:
      host:
        action: uncordon
  - cleanup: true
    name: RollBack
    onSuccess: fail
    run:
      agent:
        action: rollback
        input: {}
  timeout: "5m"
  wave: 1
status:
  phase: Succeeded
  results:
  - finishedAt: "2027-01-02T04:34:46.286681265Z"
    name: Check
    outcome: Succeeded
  - finishedAt: "2027-01-02T04:34:46.793381204Z"
    message: fetched sha256:1b97b50cd6d71ae1350424b22e5b8b5a550123f30a2c0ccf1790d925f0f4c28c
    name: Fetch
    outcome: Succeeded
  - finishedAt: "2027-01-02T04:34:46.960738996Z"
    name: policy/cordon
    outcome: Succeeded
  - finishedAt: "2027-01-02T04:34:47.047030024Z"
    name: policy/drain
    outcome: Succeeded
  - finishedAt: "2027-01-02T04:34:47.225039641Z"
    name: BackUp
    outcome: Succeeded
    output:
      current: v1.20.0
  - finishedAt: "2027-01-02T04:34:47.954523992Z"
    name: Upgrade
    outcome: Succeeded
    output:
      current: v1.21.0
      job: ffee2190-51c4-4452-af04-c6ea7b8afcbd
      previous: v1.20.0
  - finishedAt: "2027-01-02T04:34:48.027710345Z"
    name: policy/uncordon
    outcome: Succeeded
---
apiVersion: phasegate.dev/v1alpha1
kind: NodeTask
metadata:
  creationTimestamp: "2027-01-02T04:35:02Z"
  finalizers:
  - phasegate.dev/rollout
  generation: 5
  labels:
    phasegate.dev/job-uid: fd0ac8b8-6381-40b4-8811-8a61f478f2e3
  name: waves-edge-0-upgrade-6637c9b06464
  uid: ee7fde7b-6f3e-4855-9c9f-d644943041ef
spec:
  checkpoints:
  - policy/cordon
  - policy/drain
  - BackUp
  - Upgrade
  cleared: da43ed16e6ed2278
  disruptive: true
  job:
    apiVersion: operations.kubeedge.io/v1alpha2
    kind: NodeUpgradeJob
    name: waves
    uid: fd0ac8b8-6381-40b4-8811-8a61f478f2e3
  nodeName: edge-0
  nodeUid: "2c3949cb-9fc4-4917-84e6-009402b31328"
  stage: upgrade
  steps:
  - name: Check
    run:
      agent:
        action: check
        input:
          items: []
  - name: Fetch
    run:
      agent:
        action: fetch
        input:
          image: kubeedge/installation-package:v1.21.0
  - name: policy/cordon
    run:
      host:
        action: cordon
  - name: policy/drain
    run:
      host:
        action: drain
        timeout: "10m"
  - name: BackUp
    run:
      agent:
        action: backup
        input: {}
  - name: Upgrade
    onFailure:
      goto: RollBack
    onSuccess:
      goto: policy/health-gate
    run:
      agent:
        action: upgrade
        input:
          version: v1.21.0
  - name: policy/health-gate
    onFailure:
      goto: RollBack
    run:
      host:
        action: wait-ready
        stableFor: "0s"
        timeout: "10m"
  - name: policy/uncordon
    onSuccess: succeed
    run:
      host:
        action: uncordon
  - cleanup: true
    name: RollBack
    onSuccess: fail
    run:
      agent:
        action: rollback
        input: {}
  timeout: "5m"
  wave: 1
status:
  phase: Succeeded
  results:
  - finishedAt: "2027-01-02T04:35:02.877226598Z"
    name: Check
    outcome: Succeeded
  - finishedAt: "2027-01-02T04:35:02.877403221Z"
    name: Fetch
    outcome: Succeeded
  - finishedAt: "2027-01-02T04:35:03.065484097Z"
    name: policy/cordon
    outcome: Succeeded
  - finishedAt: "2027-01-02T04:35:03.128608435Z"
    name: policy/drain
    outcome: Succeeded
  - finishedAt: "2027-01-02T04:35:03.564540239Z"
    name: BackUp
    outcome: Succeeded
    output:
      current: v1.20.0
  - finishedAt: "2027-01-02T04:35:03.606426294Z"
    name: Upgrade
    outcome: Succeeded
    output:
      current: v1.21.0
      job: fd0ac8b8-6381-40b4-8811-8a61f478f2e3
      previous: v1.20.0
  - finishedAt: "2027-01-02T04:35:04.711854441Z"
    name: policy/health-gate
    outcome: Succeeded
  - finishedAt: "2027-01-02T04:35:04.775096856Z"
    name: policy/uncordon
    outcome: Succeeded
---
apiVersion: phasegate.dev/v1alpha1
kind: NodeTask
metadata:
  creationTimestamp: "2027-01-02T04:35:05Z"
  finalizers:
  - phasegate.dev/rollout
  generation: 4
  labels:
    phasegate.dev/job-uid: fd0ac8b8-6381-40b4-8811-8a61f478f2e3
  name: waves-edge-1-upgrade-5eebc01acd27
  uid: "64cbcb2d-3b55-4237-a766-e8ac9509c7f6"
spec:
  checkpoints:
  - policy/cordon
  - policy/drain
  - BackUp
  - Upgrade
  disruptive: true
  job:
    apiVersion: operations.kubeedge.io/v1alpha2
    kind: NodeUpgradeJob
    name: waves
    uid: fd0ac8b8-6381-40b4-8811-8a61f478f2e3
  nodeName: edge-1
  nodeUid: "868d20b4-69ef-4a52-ba50-703b00d1c02e"
  stage: upgrade
  steps:
  - name: Check
    run:
      agent:
        action: check
        input:
          items: []
  - name: Fetch
    run:
      agent:
        action: fetch
        input:
          image: kubeedge/installation-package:v1.21.0
  - name: policy/cordon
    run:
      host:
        action: cordon
  - name: policy/drain
    run:
      host:
        action: drain
        timeout: "10m"
  - name: BackUp
    run:
      agent:
        action: backup
        input: {}
  - name: Upgrade
    onFailure:
      goto: RollBack
    onSuccess:
      goto: policy/health-gate
    run:
      agent:
        action: upgrade
        input:
          version: v1.21.0
  - name: policy/health-gate
    onFailure:
      goto: RollBack
    run:
      host:
        action: wait-ready
        stableFor: "0s"
        timeout: "10m"
  - name: policy/uncordon
    onSuccess: succeed
    run:
      host:
        action: uncordon
  - cleanup: true
    name: RollBack
    onSuccess: fail
    run:
      agent:
        action: rollback
        input: {}
  timeout: "5m"
  wave: 2
status:
  phase: Succeeded
  results:
  - finishedAt: "2027-01-02T04:35:06.001651645Z"
    name: Check
    outcome: Succeeded
  - finishedAt: "2027-01-02T04:35:06.001845104Z"
    name: Fetch
    outcome: Succeeded
  - finishedAt: "2027-01-02T04:35:06.128275701Z"
    name: policy/cordon
    outcome: Succeeded
  - finishedAt: "2027-01-02T04:35:06.193946739Z"
    name: policy/drain
    outcome: Succeeded
  - finishedAt: "2027-01-02T04:35:06.322361368Z"
    name: BackUp
    outcome: Succeeded
    output:
      current: v1.20.0
  - finishedAt: "2027-01-02T04:35:06.336142353Z"
    name: Upgrade
    outcome: Succeeded
    output:
      current: v1.21.0
      job: fd0ac8b8-6381-40b4-8811-8a61f478f2e3
      previous: v1.20.0
  - finishedAt: "2027-01-02T04:35:07.458301407Z"
    name: policy/health-gate
    outcome: Succeeded
  - finishedAt: "2027-01-02T04:35:07.515796575Z"
    name: policy/uncordon
    outcome: Succeeded
---
apiVersion: phasegate.dev/v1alpha1
kind: NodeTask
metadata:
  creationTimestamp: "2027-01-02T04:34:48Z"
  finalizers:
  - phasegate.dev/rollout
  generation: 4
  labels:
    phasegate.dev/job-uid: "60ad4c9c-99e7-4d65-8597-37fbd5789b08"
  name: where-needed-edge-0-reboot-b72bb4beb50b
  uid: eb110b29-cb1b-4df0-91c9-a4911b575d1f
spec:
  checkpoints:
  - policy/cordon
  - policy/drain
  - Reboot
  disruptive: true
  job:
    apiVersion: fleet.phasegate.dev/v1alpha1
    kind: NodeRebootJob
    name: where-needed
    uid: "60ad4c9c-99e7-4d65-8597-37fbd5789b08"
  nodeName: edge-0
  nodeUid: "2c3949cb-9fc4-4917-84e6-009402b31328"
  stage: reboot
  steps:
  - name: NeedsReboot
    run:
      agent:
        action: phasegate/needs-reboot (may skip the node, so upgrade this agent to 0.2.0 or later)
        input: {}
  - name: policy/cordon
    run:
      host:
        action: cordon
  - name: policy/drain
    run:
      host:
        action: drain
        timeout: "10m"
  - name: Reboot
    run:
      agent:
        action: reboot
        input: {}
  - name: policy/health-gate
    run:
      host:
        action: wait-ready
        stableFor: "0s"
        timeout: "10m"
  - name: policy/uncordon
    run:
      host:
        action: uncordon
  timeout: "20m"
  wave: 1
status:
  phase: Succeeded
  results:
  - finishedAt: "2027-01-02T04:34:49.112866331Z"
    name: NeedsReboot
    outcome: Succeeded
  - finishedAt: "2027-01-02T04:34:49.208211852Z"
    name: policy/cordon
    outcome: Succeeded
  - finishedAt: "2027-01-02T04:34:49.26515823Z"
    name: policy/drain
    outcome: Succeeded
  - finishedAt: "2027-01-02T04:34:49.363195247Z"
    name: Reboot
    outcome: Succeeded
  - finishedAt: "2027-01-02T04:34:50.48114527Z"
    name: policy/health-gate
    outcome: Succeeded
  - finishedAt: "2027-01-02T04:34:50.524500587Z"
    name: policy/uncordon
    outcome: Succeeded
---
apiVersion: phasegate.dev/v1alpha1
kind: NodeTask
metadata:
  creationTimestamp: "2027-01-02T04:34:50Z"
  finalizers:
  - phasegate.dev/rollout
  generation: 1
  labels:
    phasegate.dev/job-uid: "60ad4c9c-99e7-4d65-8597-37fbd5789b08"
  name: where-needed-edge-1-reboot-9b9dfaed9ccf
  uid: "0e723d41-7d3e-429d-8964-e33bc5b2166f"
spec:
  checkpoints:
  - policy/cordon
  - policy/drain
  - Reboot
  deadline: "2027-01-02T04:54:50.558Z"
  disruptive: true
  job:
    apiVersion: fleet.phasegate.dev/v1alpha1
    kind: NodeRebootJob
    name: where-needed
    uid: "60ad4c9c-99e7-4d65-8597-37fbd5789b08"
  nodeName: edge-1
  nodeUid: "868d20b4-69ef-4a52-ba50-703b00d1c02e"
  stage: reboot
  steps:
  - name: NeedsReboot
    run:
      agent:
        action: phasegate/needs-reboot (may skip the node, so upgrade this agent to 0.2.0 or later)
        input: {}
  - name: policy/cordon
    run:
      host:
        action: cordon
  - name: policy/drain
    run:
      host:
        action: drain
        timeout: "10m"
  - name: Reboot
    run:
      agent:
        action: reboot
        input: {}
  - name: policy/health-gate
    run:
      host:
        action: wait-ready
        stableFor: "0s"
        timeout: "10m"
  - name: policy/uncordon
    run:
      host:
        action: uncordon
  timeout: "20m"
  wave: 1
status:
  phase: Cancelled
  reason: 'no reboot is needed: the node has no label phasegate.dev/simulate-reboot-needed=true'
  results:
  - finishedAt: "2027-01-02T04:34:50.690668693Z"
    name: NeedsReboot
    outcome: Succeeded
    output:
      skip: 'no reboot is needed: the node has no label phasegate.dev/simulate-reboot-needed=true'
---
apiVersion: operations.kubeedge.io/v1alpha2
kind: NodeUpgradeJob
metadata:
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: |
      {"apiVersion":"operations.kubeedge.io/v1alpha2","kind":"NodeUpgradeJob","metadata":{"annotations":{"phasegate.dev/rollout":"drain: {}"},"name":"to-v1-21"},"spec":{"checkItems":[],"image":"team/beacon","nodeNames":["real"],"version":"v1.21.0"}}
    phasegate.dev/adopted: NodeUpgradeJob/to-v1-21/ffee2190-51c4-4452-af04-c6ea7b8afcbd
    phasegate.dev/observed-generation: "1"
    phasegate.dev/rollout: 'drain: {}'
  creationTimestamp: "2027-01-02T04:34:45Z"
  finalizers:
  - kubeedge.io/nodeupgradejob-controller
  generation: 1
  name: to-v1-21
  uid: ffee2190-51c4-4452-af04-c6ea7b8afcbd
spec:
  checkItems: []
  image: team/beacon
  nodeNames:
  - real
  version: v1.21.0
status:
  action: Success
  event: Upgrade
  nodeStatus:
  - action: Success
    actionFlow:
    - action: Check
      status: 'True'
      time: "2027-01-02T04:34:46Z"
    - action: WaitingConfirmation
      status: 'True'
      time: "2027-01-02T04:34:46Z"
    - action: BackUp
      status: 'True'
      time: "2027-01-02T04:34:47Z"
    - action: Upgrade
      status: 'True'
      time: "2027-01-02T04:34:47Z"
    currentVersion: v1.21.0
    event: Upgrade
    historicVersion: v1.20.0
    nodeName: real
    phase: Successful
    state: Successful
    time: "2027-01-02T04:34:47Z"
  phase: Completed
  state: Successful
  summary:
    failed: 0
    nodes: 1
    skipped: 0
    succeeded: 1
  time: "2027-01-02T04:34:47Z"
---
apiVersion: operations.kubeedge.io/v1alpha2
kind: NodeUpgradeJob
metadata:
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: |
      {"apiVersion":"operations.kubeedge.io/v1alpha2","kind":"NodeUpgradeJob","metadata":{"annotations":{"phasegate.dev/rollout":"{drain: {}, healthGate: {stableFor: 0s}, waves: [{nodes: 1, soak: 1s}, {nodes: 1, approval: true}]}"},"name":"waves"},"spec":{"labelSelector":{"matchLabels":{"pool":"edge"}},"version":"v1.21.0"}}
    phasegate.dev/adopted: NodeUpgradeJob/waves/fd0ac8b8-6381-40b4-8811-8a61f478f2e3
    phasegate.dev/observed-generation: "1"
    phasegate.dev/rollout: '{drain: {}, healthGate: {stableFor: 0s}, waves: [{nodes: 1, soak: 1s}, {nodes: 1, approval: true}]}'
  creationTimestamp: "2027-01-02T04:35:02Z"
  finalizers:
  - kubeedge.io/nodeupgradejob-controller
  generation: 1
  name: waves
  uid: fd0ac8b8-6381-40b4-8811-8a61f478f2e3
spec:
  labelSelector:
    matchLabels:
      pool: edge
  version: v1.21.0
status:
  action: Success
  event: Upgrade
  nodeStatus:
  - action: Success
    actionFlow:
    - action: Check
      status: 'True'
      time: "2027-01-02T04:35:02Z"
    - action: WaitingConfirmation
      status: 'True'
      time: "2027-01-02T04:35:02Z"
    - action: BackUp
      status: 'True'
      time: "2027-01-02T04:35:03Z"
    - action: Upgrade
      status: 'True'
      time: "2027-01-02T04:35:03Z"
    currentVersion: v1.21.0
    event: Upgrade
    historicVersion: v1.20.0
    nodeName: edge-0
    phase: Successful
    state: Successful
    time: "2027-01-02T04:35:03Z"
  - action: Success
    actionFlow:
    - action: Check
      status: 'True'
      time: "2027-01-02T04:35:06Z"
    - action: WaitingConfirmation
      status: 'True'
      time: "2027-01-02T04:35:06Z"
    - action: BackUp
      status: 'True'
      time: "2027-01-02T04:35:06Z"
    - action: Upgrade
      status: 'True'
      time: "2027-01-02T04:35:06Z"
    currentVersion: v1.21.0
    event: Upgrade
    historicVersion: v1.20.0
    nodeName: edge-1
    phase: Successful
    state: Successful
    time: "2027-01-02T04:35:06Z"
  - nodeName: edge-2
    phase: Pending
    state: Init
  phase: InProgress
  state: Checking
  summary:
    failed: 0
    nodes: 3
    skipped: 0
    succeeded: 2
  time: "2027-01-02T04:35:06Z"
---
apiVersion: apps.kusionstack.io/v1alpha1
kind: OperationJob
metadata:
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: |
      {"apiVersion":"apps.kusionstack.io/v1alpha1","kind":"OperationJob","metadata":{"annotations":{},"name":"replace-web","namespace":"default"},"spec":{"action":"Replace","partition":1,"targets":[{"name":"web-6c9f7d8b54-k2x7p"},{"name":"web-6c9f7d8b54-q9zlm"}]}}
    phasegate.dev/adopted: OperationJob/replace-web/35801cf9-802b-45f2-92c9-c968ac693af5
    phasegate.dev/waiting: '[{"plugin":"pod-replace","reason":"spec.partition is 1; raise it to go on","subject":"web-6c9f7d8b54-q9zlm"}]'
  creationTimestamp: "2027-01-02T04:34:52Z"
  finalizers:
  - finalizer.operating.kusionstack.io/protected
  generation: 1
  name: replace-web
  namespace: default
  uid: "35801cf9-802b-45f2-92c9-c968ac693af5"
spec:
  action: Replace
  partition: 1
  targets:
  - name: web-6c9f7d8b54-k2x7p
  - name: web-6c9f7d8b54-q9zlm
status:
  failedPodCount: 1
  observedGeneration: 1
  progress: Processing
  startTime: "2027-01-02T04:34:52Z"
  targetDetails:
  - endTime: "2027-01-02T04:34:52Z"
    error:
      message: there is no such pod in the job's namespace
      reason: PodNotFound
    extraInfo:
      Released: 'true'
    name: web-6c9f7d8b54-k2x7p
    progress: Failed
    startTime: "2027-01-02T04:34:52Z"
  - name: web-6c9f7d8b54-q9zlm
    progress: Pending
  totalPodCount: 2
---
apiVersion: upgrade.cattle.io/v1
kind: Plan
metadata:
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: |
      {"apiVersion":"upgrade.cattle.io/v1","kind":"Plan","metadata":{"annotations":{},"name":"k3s","namespace":"system-upgrade"},"spec":{"concurrency":1,"nodeSelector":{"matchLabels":{"pool":"k3s"}},"serviceAccountName":"system-upgrade","upgrade":{"image":"rancher/k3s-upgrade"},"version":"v1.33.4+k3s1"}}
    phasegate.dev/adopted: Plan/k3s/b4912da6-1ae4-4e93-bef4-f40012de0998
    phasegate.dev/observed-generation: "1"
    upgrade-plan.phasegate.dev/record: '{"continues":true,"edition":"1-fff9292b","hash":"abe372452d389dd6e01c16fa0f44dbcaff680482de72a49b6cbc604e"}'
  creationTimestamp: "2027-01-02T04:34:52Z"
  finalizers:
  - phasegate.dev/rollout
  generation: 1
  name: k3s
  namespace: system-upgrade
  uid: b4912da6-1ae4-4e93-bef4-f40012de0998
spec:
  concurrency: 1
  nodeSelector:
    matchLabels:
      pool: k3s
  serviceAccountName: system-upgrade
  upgrade:
    image: rancher/k3s-upgrade
  version: v1.33.4+k3s1
status:
  conditions:
  - lastUpdateTime: "2027-01-02T04:34:55Z"
    reason: Complete
    status: 'True'
    type: Complete
  - lastUpdateTime: "2027-01-02T04:34:53Z"
    reason: PlanIsValid
    status: 'True'
    type: Validated
  - lastUpdateTime: "2027-01-02T04:34:53Z"
    reason: Version
    status: 'True'
    type: LatestResolved
  latestHash: abe372452d389dd6e01c16fa0f44dbcaff680482de72a49b6cbc604e
  latestVersion: v1.33.4-k3s1
---
apiVersion: phasegate.dev/v1alpha1
kind: PluginStatus
metadata:
  creationTimestamp: "2027-01-02T04:34:34Z"
  generation: 1
  name: campaign
  namespace: phasegate-system
  uid: c27e66f1-2f6f-4f48-8c36-08f4a3a84b99
spec: {}
status:
  conditions:
  - lastTransitionTime: "2027-01-02T04:34:34Z"
    message: version 0.2.0 (sha256:19bd7bf8ab878f42e25ef7990f1663c09081b9f3254ebf00a4b92874bf36f704) runs
    reason: Loaded
    status: 'True'
    type: Ready
  - lastTransitionTime: "2027-01-02T04:34:34Z"
    message: version 0.2.0 (sha256:19bd7bf8ab878f42e25ef7990f1663c09081b9f3254ebf00a4b92874bf36f704) runs
    reason: Running
    status: 'True'
    type: Serving
  digest: sha256:19bd7bf8ab878f42e25ef7990f1663c09081b9f3254ebf00a4b92874bf36f704
  grants:
    resources:
    - apiVersion: v1
      kind: Node
      verbs:
      - get
      - list
      - patch
    - apiVersion: phasegate.dev/v1alpha1
      kind: NodeRollout
      verbs:
      - list
    - apiVersion: phasegate.dev/v1alpha1
      kind: PluginStatus
      verbs:
      - list
    - apiVersion: operations.kubeedge.io/v1alpha2
      kind: ImagePrePullJob
      verbs:
      - get
      - list
      - create
      - patch
      - delete
    - apiVersion: operations.kubeedge.io/v1alpha2
      kind: ConfigUpdateJob
      verbs:
      - get
      - list
      - create
      - patch
      - delete
  manifest:
    description: 'Runs a Campaign: jobs of any kind in order, for late nodes too, or on a schedule'
    grants:
      podImages:
      - '*'
      privilegedPods: true
      resources:
      - apiVersion: v1
        kind: Node
        verbs:
        - get
        - list
        - patch
      - apiVersion: phasegate.dev/v1alpha1
        kind: NodeRollout
        verbs:
        - list
      - apiVersion: phasegate.dev/v1alpha1
        kind: PluginStatus
        verbs:
        - list
      secrets:
      - '*'
    job:
      apiVersion: fleet.phasegate.dev/v1alpha1
      children:
        current: /status/job
        readyOnly: /spec/newNodes
        templates: /spec/steps/*/job
      failed:
      - Failed
      finalizer: fleet.phasegate.dev/campaign
      graph:
        field: /spec/steps
        nameField: /name
      hearsEveryFailure: true
      kind: Campaign
      parts:
        field: /status/steps
        nameField: /name
        noun: step
        phaseField: /phase
        reasonField: /message
      phaseField: /status/phase
      standing: true
      succeeded:
      - Succeeded
      - Idle
      transitions:
        ? ''
        : - Waiting
          - Running
          - Paused
          - Stopping
          - Idle
          - Succeeded
          - Failed
        Failed:
        - Waiting
        - Running
        - Paused
        - Stopping
        - Idle
        - Succeeded
        - Failed
        Idle:
        - Waiting
        - Running
        - Paused
        - Stopping
        - Idle
        - Succeeded
        - Failed
        Paused:
        - Waiting
        - Running
        - Paused
        - Stopping
        - Idle
        - Succeeded
        - Failed
        Running:
        - Waiting
        - Running
        - Paused
        - Stopping
        - Idle
        - Succeeded
        - Failed
        Stopping:
        - Waiting
        - Running
        - Paused
        - Stopping
        - Idle
        - Succeeded
        - Failed
        Succeeded:
        - Waiting
        - Running
        - Paused
        - Stopping
        - Idle
        - Succeeded
        - Failed
        Waiting:
        - Waiting
        - Running
        - Paused
        - Stopping
        - Idle
        - Succeeded
        - Failed
    name: campaign
    onGrantedKinds:
    - get
    - list
    - create
    - patch
    - delete
    version: "0.2.0"
  observedResourceVersion: "462"
  revisions:
  - configMap: campaign-2-55ced646cb04
    digest: sha256:19bd7bf8ab878f42e25ef7990f1663c09081b9f3254ebf00a4b92874bf36f704
    loadedAt: "2027-01-02T04:34:39.223522694Z"
    number: 2
    version: "0.2.0"
  - configMap: campaign-1-5aee7c1151a5
    digest: sha256:19bd7bf8ab878f42e25ef7990f1663c09081b9f3254ebf00a4b92874bf36f704
    loadedAt: "2027-01-02T04:34:34.254954889Z"
    number: 1
    version: "0.2.0"
  world: job
---
apiVersion: phasegate.dev/v1alpha1
kind: PluginStatus
metadata:
  creationTimestamp: "2027-01-02T04:34:34Z"
  generation: 1
  name: config-update
  namespace: phasegate-system
  uid: "68cecd6c-b089-4905-aadf-e41bf643220d"
spec: {}
status:
  conditions:
  - lastTransitionTime: "2027-01-02T04:34:34Z"
    message: version 0.2.0 (sha256:26a83a04cade36ddb0f76916393d57f5ae3168b370c4b160f4c5f4f70d8c8d13) runs
    reason: Loaded
    status: 'True'
    type: Ready
  - lastTransitionTime: "2027-01-02T04:34:34Z"
    message: version 0.2.0 (sha256:26a83a04cade36ddb0f76916393d57f5ae3168b370c4b160f4c5f4f70d8c8d13) runs
    reason: Running
    status: 'True'
    type: Serving
  digest: sha256:26a83a04cade36ddb0f76916393d57f5ae3168b370c4b160f4c5f4f70d8c8d13
  grants:
    actions:
    - check
    - backup
    - update-config
    - rollback
  manifest:
    description: Changes the configuration of the service that each node's agent manages
    grants:
      actions:
      - check
      - backup
      - update-config
      - rollback
    job:
      apiVersion: operations.kubeedge.io/v1alpha2
      exclusiveStatus:
      - phase
      - nodeStatus
      - state
      - status
      failed:
      - Failure
      finalizer: kubeedge.io/configupdatejob-controller
      kind: ConfigUpdateJob
      nodeFields:
        names: /spec/nodeNames
        selector: /spec/labelSelector
      phaseField: /status/phase
      revert:
      - field: /spec/updateFields/*
        value: '[previous]'
      - field: /metadata/annotations/phasegate.dev~1undoes
        ifMissing: its agent kept no copy of the config for a revert, as one of 0.1.0 does not
        output: /job
        step: Update
      - field: /metadata/annotations/phasegate.dev~1staged
      succeeded:
      - Completed
      transitions:
        ? ''
        : - Init
          - Failure
        InProgress:
        - Completed
        - Failure
        Init:
        - InProgress
        - Completed
        - Failure
    name: config-update
    version: "0.2.0"
  observedResourceVersion: "333"
  revisions:
  - configMap: config-update-1-9713f2713664
    digest: sha256:26a83a04cade36ddb0f76916393d57f5ae3168b370c4b160f4c5f4f70d8c8d13
    loadedAt: "2027-01-02T04:34:34.097557601Z"
    number: 1
    version: "0.2.0"
  world: node-job
---
apiVersion: phasegate.dev/v1alpha1
kind: PluginStatus
metadata:
  creationTimestamp: "2027-01-02T04:34:35Z"
  generation: 1
  name: image-prepull
  namespace: phasegate-system
  uid: "4856f623-302f-4212-8cd9-098c2fe60c74"
spec: {}
status:
  conditions:
  - lastTransitionTime: "2027-01-02T04:34:35Z"
    message: version 0.2.0 (sha256:f5b819eba1e9c8135a25a058df50cee3f68003f4ddd4be7a929a0665faf32e66) runs
    reason: Loaded
    status: 'True'
    type: Ready
  - lastTransitionTime: "2027-01-02T04:34:35Z"
    message: version 0.2.0 (sha256:f5b819eba1e9c8135a25a058df50cee3f68003f4ddd4be7a929a0665faf32e66) runs
    reason: Running
    status: 'True'
    type: Serving
  digest: sha256:f5b819eba1e9c8135a25a058df50cee3f68003f4ddd4be7a929a0665faf32e66
  grants:
    actions:
    - check
    - pull
  manifest:
    description: Pulls container images onto nodes ahead of use
    grants:
      actions:
      - check
      - pull
      podImages:
      - '*'
      secrets:
      - '*'
      stepObjects:
      - apiVersion: operations.kubeedge.io/v1alpha2
        kind: ImagePrePullJob
    job:
      apiVersion: operations.kubeedge.io/v1alpha2
      exclusiveStatus:
      - phase
      - nodeStatus
      - state
      - status
      failed:
      - Failure
      finalizer: kubeedge.io/imageprepulljob-controller
      kind: ImagePrePullJob
      nodeFields:
        names: /spec/imagePrePullTemplate/nodeNames
        selector: /spec/imagePrePullTemplate/labelSelector
      phaseField: /status/phase
      succeeded:
      - Completed
      transitions:
        ? ''
        : - Init
          - Failure
        InProgress:
        - Completed
        - Failure
        Init:
        - InProgress
        - Completed
        - Failure
    name: image-prepull
    version: "0.2.0"
  observedResourceVersion: "343"
  revisions:
  - configMap: image-prepull-1-c91449f9e5c6
    digest: sha256:f5b819eba1e9c8135a25a058df50cee3f68003f4ddd4be7a929a0665faf32e66
    loadedAt: "2027-01-02T04:34:35.358567753Z"
    number: 1
    version: "0.2.0"
  world: node-job
---
apiVersion: phasegate.dev/v1alpha1
kind: PluginStatus
metadata:
  creationTimestamp: "2027-01-02T04:34:35Z"
  generation: 1
  name: kuscia-job
  namespace: phasegate-system
  uid: "0e0f4c72-cdad-4a5a-9362-0b4431b6268a"
spec: {}
status:
  conditions:
  - lastTransitionTime: "2027-01-02T04:34:35Z"
    message: version 0.2.0 (sha256:30a40cc696927ab1c6cf028489fa4349123fae7106c18118694f429ffcc62a6b) runs
    reason: Loaded
    status: 'True'
    type: Ready
  - lastTransitionTime: "2027-01-02T04:34:35Z"
    message: version 0.2.0 (sha256:30a40cc696927ab1c6cf028489fa4349123fae7106c18118694f429ffcc62a6b) runs
    reason: Running
    status: 'True'
    type: Serving
  digest: sha256:30a40cc696927ab1c6cf028489fa4349123fae7106c18118694f429ffcc62a6b
  grants:
    resources:
    - apiVersion: kuscia.secretflow/v1alpha1
      kind: KusciaTask
      verbs:
      - get
      - list
      - create
      - patch-status
      - delete
    - apiVersion: kuscia.secretflow/v1alpha1
      kind: AppImage
      verbs:
      - get
    - apiVersion: v1
      kind: Namespace
      verbs:
      - get
  manifest:
    description: 'Runs a KusciaJob: a graph of tasks that several parties approve'
    grants:
      resources:
      - apiVersion: kuscia.secretflow/v1alpha1
        kind: KusciaTask
        verbs:
        - get
        - list
        - create
        - patch-status
        - delete
      - apiVersion: kuscia.secretflow/v1alpha1
        kind: AppImage
        verbs:
        - get
      - apiVersion: v1
        kind: Namespace
        verbs:
        - get
    job:
      apiVersion: kuscia.secretflow/v1alpha1
      exclusiveStatus:
      - phase
      - conditions
      - taskStatus
      - startTime
      - lastReconcileTime
      failed:
      - Failed
      - Cancelled
      - ApprovalReject
      finalizer: phasegate.dev/kuscia-job
      graph:
        afterField: /dependencies
        field: /spec/tasks
        nameField: /alias
        partField: /taskID
      hearsEveryFailure: true
      kind: KusciaJob
      parts:
        field: /status/taskStatus
        noun: task
      phaseField: /status/phase
      succeeded:
      - Succeeded
      transitions:
        ? ''
        : - initialized
          - Failed
        AwaitingApproval:
        - Pending
        - ApprovalReject
        - Failed
        - Cancelled
        Failed:
        - Running
        - AwaitingApproval
        - Cancelled
        Pending:
        - Running
        - ApprovalReject
        - Failed
        - Cancelled
        Running:
        - Succeeded
        - Suspended
        - ApprovalReject
        - Failed
        - Cancelled
        Suspended:
        - Running
        - AwaitingApproval
        - ApprovalReject
        - Failed
        - Cancelled
        initialized:
        - AwaitingApproval
        - Pending
        - Failed
    name: kuscia-job
    version: "0.2.0"
  observedResourceVersion: "353"
  revisions:
  - configMap: kuscia-job-1-4944eb91d6a3
    digest: sha256:30a40cc696927ab1c6cf028489fa4349123fae7106c18118694f429ffcc62a6b
    loadedAt: "2027-01-02T04:34:34.644365346Z"
    number: 1
    version: "0.2.0"
  world: job
---
apiVersion: phasegate.dev/v1alpha1
kind: PluginStatus
metadata:
  creationTimestamp: "2027-01-02T04:34:35Z"
  generation: 1
  name: kuscia-task
  namespace: phasegate-system
  uid: "702dc4ba-0a9e-4e0e-9503-302ca4c2b402"
spec: {}
status:
  conditions:
  - lastTransitionTime: "2027-01-02T04:34:34Z"
    message: version 0.2.0 (sha256:e18b59839786fd48198d6b4ffcf775b64addc897d91eb1b63409eb33e8fab5ab) runs
    reason: Loaded
    status: 'True'
    type: Ready
  - lastTransitionTime: "2027-01-02T04:34:34Z"
    message: version 0.2.0 (sha256:e18b59839786fd48198d6b4ffcf775b64addc897d91eb1b63409eb33e8fab5ab) runs
    reason: Running
    status: 'True'
    type: Serving
  digest: sha256:e18b59839786fd48198d6b4ffcf775b64addc897d91eb1b63409eb33e8fab5ab
  grants:
    podImages:
    - '*'
    resources:
    - apiVersion: v1
      kind: Pod
      labelSelector: kuscia.secretflow/controller=kusciatask
      verbs:
      - get
      - list
      - create
      - delete
    - apiVersion: v1
      kind: Service
      labelSelector: kuscia.secretflow/controller=kusciatask
      verbs:
      - get
      - list
      - create
      - delete
    - apiVersion: v1
      kind: ConfigMap
      labelSelector: kuscia.secretflow/controller=kusciatask
      verbs:
      - get
      - list
      - create
      - delete
    - apiVersion: kuscia.secretflow/v1alpha1
      kind: TaskResourceGroup
      labelSelector: kuscia.secretflow/controller=kusciatask
      verbs:
      - get
      - create
      - delete
    - apiVersion: kuscia.secretflow/v1alpha1
      kind: AppImage
      verbs:
      - get
    - apiVersion: v1
      kind: Namespace
      verbs:
      - get
  manifest:
    description: Runs a KusciaTask as pods, Services and rendered config for each party
    grants:
      podImages:
      - '*'
      privilegedPods: true
      resources:
      - apiVersion: v1
        kind: Pod
        labelSelector: kuscia.secretflow/controller=kusciatask
        verbs:
        - get
        - list
        - create
        - delete
      - apiVersion: v1
        kind: Service
        labelSelector: kuscia.secretflow/controller=kusciatask
        verbs:
        - get
        - list
        - create
        - delete
      - apiVersion: v1
        kind: ConfigMap
        labelSelector: kuscia.secretflow/controller=kusciatask
        verbs:
        - get
        - list
        - create
        - delete
      - apiVersion: kuscia.secretflow/v1alpha1
        kind: TaskResourceGroup
        labelSelector: kuscia.secretflow/controller=kusciatask
        optional: true
        verbs:
        - get
        - create
        - delete
      - apiVersion: kuscia.secretflow/v1alpha1
        kind: AppImage
        verbs:
        - get
      - apiVersion: v1
        kind: Namespace
        verbs:
        - get
      secrets:
      - '*'
    job:
      apiVersion: kuscia.secretflow/v1alpha1
      exclusiveStatus:
      - phase
      - conditions
      - podStatuses
      - startTime
      - lastReconcileTime
      failed:
      - Failed
      finalizer: phasegate.dev/kuscia-task
      foreignKinds:
      - apiVersion: kuscia.secretflow/v1alpha1
        kind: TaskResourceGroup
      hearsEveryFailure: true
      kind: KusciaTask
      parts:
        field: /status/podStatuses
        noun: pod
        phaseField: /podPhase
        reasonField: /reason
      phaseField: /status/phase
      succeeded:
      - Succeeded
      transitions:
        ? ''
        : - Pending
          - Failed
        Pending:
        - Running
        - Failed
        Running:
        - Succeeded
        - Failed
    name: kuscia-task
    version: "0.2.0"
  observedResourceVersion: "363"
  revisions:
  - configMap: kuscia-task-1-3420517a7b4f
    digest: sha256:e18b59839786fd48198d6b4ffcf775b64addc897d91eb1b63409eb33e8fab5ab
    loadedAt: "2027-01-02T04:34:34.354059009Z"
    number: 1
    version: "0.2.0"
  world: job
---
apiVersion: phasegate.dev/v1alpha1
kind: PluginStatus
metadata:
  creationTimestamp: "2027-01-02T04:34:35Z"
  generation: 1
  name: node-command
  namespace: phasegate-system
  uid: "28e85ab8-7d75-476e-b433-2b4f1345ab12"
spec: {}
status:
  conditions:
  - lastTransitionTime: "2027-01-02T04:34:35Z"
    message: version 0.2.0 (sha256:bbf4cfa3002b2bb328a2cb9b59d5f739aa2c07f9756181e3b4e58db5a7037402) runs
    reason: Loaded
    status: 'True'
    type: Ready
  - lastTransitionTime: "2027-01-02T04:34:35Z"
    message: version 0.2.0 (sha256:bbf4cfa3002b2bb328a2cb9b59d5f739aa2c07f9756181e3b4e58db5a7037402) runs
    reason: Running
    status: 'True'
    type: Serving
  digest: sha256:bbf4cfa3002b2bb328a2cb9b59d5f739aa2c07f9756181e3b4e58db5a7037402
  grants:
    actions:
    - phasegate/command
  manifest:
    description: Runs a command that each node offers, or a script in a pod
    grants:
      actions:
      - phasegate/command
      podImages:
      - '*'
      privilegedPods: true
    job:
      apiVersion: fleet.phasegate.dev/v1alpha1
      failed:
      - Failed
      kind: NodeCommandJob
      nodeFields:
        names: /spec/nodeNames
        selector: /spec/labelSelector
      phaseField: /status/phase
      succeeded:
      - Succeeded
      transitions:
        ? ''
        : - Running
          - Succeeded
          - Failed
        Running:
        - Succeeded
        - Failed
    name: node-command
    version: "0.2.0"
  observedResourceVersion: "373"
  revisions:
  - configMap: node-command-1-69c71d036548
    digest: sha256:bbf4cfa3002b2bb328a2cb9b59d5f739aa2c07f9756181e3b4e58db5a7037402
    loadedAt: "2027-01-02T04:34:35.236192807Z"
    number: 1
    version: "0.2.0"
  world: node-job
---
apiVersion: phasegate.dev/v1alpha1
kind: PluginStatus
metadata:
  creationTimestamp: "2027-01-02T04:34:34Z"
  generation: 1
  name: node-reboot
  namespace: phasegate-system
  uid: "855eb137-b8fb-4d5d-8bf8-4cf6b9d21141"
spec: {}
status:
  conditions:
  - lastTransitionTime: "2027-01-02T04:34:34Z"
    message: version 0.2.0 (sha256:d17bee638c21dc0b946449c7f75a365ded23abf4fe736bad78486e1cd4975987) runs
    reason: Loaded
    status: 'True'
    type: Ready
  - lastTransitionTime: "2027-01-02T04:34:34Z"
    message: version 0.2.0 (sha256:d17bee638c21dc0b946449c7f75a365ded23abf4fe736bad78486e1cd4975987) runs
    reason: Running
    status: 'True'
    type: Serving
  digest: sha256:d17bee638c21dc0b946449c7f75a365ded23abf4fe736bad78486e1cd4975987
  grants:
    actions:
    - reboot
    - phasegate/needs-reboot
    - drain
  manifest:
    description: Drains and reboots nodes, all or only those that need it
    grants:
      actions:
      - reboot
      - phasegate/needs-reboot
      - drain
    job:
      apiVersion: fleet.phasegate.dev/v1alpha1
      failed:
      - Failed
      kind: NodeRebootJob
      nodeFields:
        names: /spec/nodeNames
        selector: /spec/labelSelector
      phaseField: /status/phase
      succeeded:
      - Succeeded
      transitions:
        ? ''
        : - Running
          - Succeeded
          - Failed
        Running:
        - Succeeded
        - Failed
    name: node-reboot
    version: "0.2.0"
  observedResourceVersion: "469"
  revisions:
  - configMap: node-reboot-2-2164e6b22035
    digest: sha256:d17bee638c21dc0b946449c7f75a365ded23abf4fe736bad78486e1cd4975987
    loadedAt: "2027-01-02T04:34:41.648390946Z"
    number: 2
    version: "0.2.0"
  - configMap: node-reboot-1-332de0a4d11a
    digest: sha256:d17bee638c21dc0b946449c7f75a365ded23abf4fe736bad78486e1cd4975987
    loadedAt: "2027-01-02T04:34:34.182851678Z"
    number: 1
    version: "0.2.0"
  world: node-job
---
apiVersion: phasegate.dev/v1alpha1
kind: PluginStatus
metadata:
  creationTimestamp: "2027-01-02T04:34:35Z"
  generation: 1
  name: node-upgrade
  namespace: phasegate-system
  uid: "0670d642-7063-4a69-9809-8f9c697d9e6d"
spec: {}
status:
  conditions:
  - lastTransitionTime: "2027-01-02T04:34:35Z"
    message: version 0.2.0 (sha256:cb387ad67e8af1f3a1792880e5e85cc9bccc62d62dd916fdf6ee0885a526495e) runs
    reason: Loaded
    status: 'True'
    type: Ready
  - lastTransitionTime: "2027-01-02T04:34:35Z"
    message: version 0.2.0 (sha256:cb387ad67e8af1f3a1792880e5e85cc9bccc62d62dd916fdf6ee0885a526495e) runs
    reason: Running
    status: 'True'
    type: Serving
  digest: sha256:cb387ad67e8af1f3a1792880e5e85cc9bccc62d62dd916fdf6ee0885a526495e
  grants:
    actions:
    - check
    - fetch
    - confirm
    - backup
    - upgrade
    - rollback
  manifest:
    description: Upgrades the service that each node's agent manages
    grants:
      actions:
      - check
      - fetch
      - confirm
      - backup
      - upgrade
      - rollback
      podImages:
      - '*'
      privilegedPods: true
      secrets:
      - '*'
      stepObjects:
      - apiVersion: operations.kubeedge.io/v1alpha2
        kind: NodeUpgradeJob
      - apiVersion: operations.kubeedge.io/v1alpha2
        kind: ImagePrePullJob
    job:
      apiVersion: operations.kubeedge.io/v1alpha2
      exclusiveStatus:
      - phase
      - nodeStatus
      - state
      - status
      failed:
      - Failure
      finalizer: kubeedge.io/nodeupgradejob-controller
      kind: NodeUpgradeJob
      nodeFields:
        names: /spec/nodeNames
        selector: /spec/labelSelector
      phaseField: /status/phase
      revert:
      - field: /spec/version
        ifMissing: its upgrade did not report the version that it replaced
        output: /previous
        step: Upgrade
      - cutAt: '@'
        field: /spec/image
      - field: /spec/imageDigestGatter
      - field: /metadata/annotations/phasegate.dev~1allow-downgrade
        value: 'true'
      - field: /metadata/annotations/phasegate.dev~1from-version
        output: /current
        step: Upgrade
      - field: /metadata/annotations/phasegate.dev~1undoes
        output: /job
        step: Upgrade
      - field: /metadata/annotations/phasegate.dev~1staged
      sensitiveFields:
      - /spec/imageDigestGatter/registryAPI/token
      succeeded:
      - Completed
      transitions:
        ? ''
        : - Init
          - Failure
        InProgress:
        - Completed
        - Failure
        Init:
        - InProgress
        - Completed
        - Failure
    name: node-upgrade
    version: "0.2.0"
  observedResourceVersion: "393"
  revisions:
  - configMap: node-upgrade-1-3c7a281aa10b
    digest: sha256:cb387ad67e8af1f3a1792880e5e85cc9bccc62d62dd916fdf6ee0885a526495e
    loadedAt: "2027-01-02T04:34:35.582357175Z"
    number: 1
    version: "0.2.0"
  world: node-job
---
apiVersion: phasegate.dev/v1alpha1
kind: PluginStatus
metadata:
  creationTimestamp: "2027-01-02T04:34:35Z"
  generation: 1
  name: pod-replace
  namespace: phasegate-system
  uid: "25d7b0a6-3644-4607-8852-3d2dccfe2d38"
spec: {}
status:
  conditions:
  - lastTransitionTime: "2027-01-02T04:34:35Z"
    message: version 0.2.0 (sha256:f707bb998074add09a37f02e281883a746ec698bf93f301ece23ae2a8e0e1bfe) runs
    reason: Loaded
    status: 'True'
    type: Ready
  - lastTransitionTime: "2027-01-02T04:34:35Z"
    message: version 0.2.0 (sha256:f707bb998074add09a37f02e281883a746ec698bf93f301ece23ae2a8e0e1bfe) runs
    reason: Running
    status: 'True'
    type: Serving
  digest: sha256:f707bb998074add09a37f02e281883a746ec698bf93f301ece23ae2a8e0e1bfe
  grants:
    resources:
    - apiVersion: v1
      kind: Pod
      verbs:
      - get
      - list
      - patch
      - evict
    - apiVersion: apps.kusionstack.io/v1alpha1
      kind: OperationJob
      verbs:
      - get
      - list
    - apiVersion: apps/v1
      kind: ReplicaSet
      verbs:
      - get
      - list
    - apiVersion: apps/v1
      kind: Deployment
      verbs:
      - get
    - apiVersion: apps/v1
      kind: StatefulSet
      verbs:
      - get
    - apiVersion: apps/v1
      kind: DaemonSet
      verbs:
      - get
      - list
    - apiVersion: v1
      kind: ReplicationController
      verbs:
      - list
    - apiVersion: v1
      kind: Service
      verbs:
      - list
    - apiVersion: policy/v1
      kind: PodDisruptionBudget
      verbs:
      - list
    - apiVersion: networking.k8s.io/v1
      kind: NetworkPolicy
      verbs:
      - list
  manifest:
    description: Replaces pods, starting each replacement first
    grants:
      resources:
      - apiVersion: v1
        kind: Pod
        verbs:
        - get
        - list
        - patch
        - evict
      - apiVersion: apps.kusionstack.io/v1alpha1
        kind: OperationJob
        verbs:
        - get
        - list
      - apiVersion: apps/v1
        kind: ReplicaSet
        verbs:
        - get
        - list
      - apiVersion: apps/v1
        kind: Deployment
        verbs:
        - get
      - apiVersion: apps/v1
        kind: StatefulSet
        verbs:
        - get
      - apiVersion: apps/v1
        kind: DaemonSet
        verbs:
        - get
        - list
      - apiVersion: v1
        kind: ReplicationController
        verbs:
        - list
      - apiVersion: v1
        kind: Service
        verbs:
        - list
      - apiVersion: policy/v1
        kind: PodDisruptionBudget
        verbs:
        - list
      - apiVersion: networking.k8s.io/v1
        kind: NetworkPolicy
        verbs:
        - list
    job:
      apiVersion: apps.kusionstack.io/v1alpha1
      exclusiveStatus:
      - progress
      - targetDetails
      - startTime
      failed:
      - Failed
      finalizer: finalizer.operating.kusionstack.io/protected
      kind: OperationJob
      parts:
        field: /status/targetDetails
        nameField: /name
        noun: pod
        phaseField: /progress
        reasonField: /error/message
      phaseField: /status/progress
      succeeded:
      - Succeeded
      transitions:
        ? ''
        : - Pending
          - Processing
          - Failed
        Pending:
        - Processing
        - Failed
        Processing:
        - Succeeded
        - Failed
    name: pod-replace
    version: "0.2.0"
  observedResourceVersion: "403"
  revisions:
  - configMap: pod-replace-1-4dd42566e336
    digest: sha256:f707bb998074add09a37f02e281883a746ec698bf93f301ece23ae2a8e0e1bfe
    loadedAt: "2027-01-02T04:34:34.77772248Z"
    number: 1
    version: "0.2.0"
  world: job
---
apiVersion: phasegate.dev/v1alpha1
kind: PluginStatus
metadata:
  creationTimestamp: "2027-01-02T04:34:42Z"
  generation: 1
  name: rules
  namespace: phasegate-system
  uid: "81714e64-b089-4230-95df-de0dda2138a7"
spec: {}
status:
  conditions:
  - lastTransitionTime: "2027-01-02T04:34:42Z"
    message: version 0.2.0 (sha256:680658e36e0b2d238466402404854c38ca803ada45b932e5da47be658021f5f7) runs
    reason: Loaded
    status: 'True'
    type: Ready
  - lastTransitionTime: "2027-01-02T04:34:42Z"
    message: version 0.2.0 (sha256:680658e36e0b2d238466402404854c38ca803ada45b932e5da47be658021f5f7) runs
    reason: Running
    status: 'True'
    type: Serving
  digest: sha256:680658e36e0b2d238466402404854c38ca803ada45b932e5da47be658021f5f7
  grants: {}
  manifest:
    description: Checks jobs and nodes against rules written in CEL
    grants: {}
    name: rules
    onGrantedKinds:
    - get
    - list
    version: "0.2.0"
  observedResourceVersion: "472"
  revisions:
  - configMap: rules-1-172d2915210a
    digest: sha256:680658e36e0b2d238466402404854c38ca803ada45b932e5da47be658021f5f7
    loadedAt: "2027-01-02T04:34:42.536733155Z"
    number: 1
    version: "0.2.0"
  world: guard
---
apiVersion: phasegate.dev/v1alpha1
kind: PluginStatus
metadata:
  creationTimestamp: "2027-01-02T04:34:35Z"
  generation: 1
  name: upgrade-plan
  namespace: phasegate-system
  uid: "18d68e09-39ca-43ab-aa95-dfd3415769b2"
spec: {}
status:
  conditions:
  - lastTransitionTime: "2027-01-02T04:34:35Z"
    message: version 0.2.0 (sha256:c89e77ee361f54a43203a3505163dc7d16f6e606fc206b58b58b866c091b4696) runs
    reason: Loaded
    status: 'True'
    type: Ready
  - lastTransitionTime: "2027-01-02T04:34:35Z"
    message: version 0.2.0 (sha256:c89e77ee361f54a43203a3505163dc7d16f6e606fc206b58b58b866c091b4696) runs
    reason: Running
    status: 'True'
    type: Serving
  digest: sha256:c89e77ee361f54a43203a3505163dc7d16f6e606fc206b58b58b866c091b4696
  grants:
    actions:
    - drain
    nodeLabels:
    - '*'
    podImages:
    - '*'
    podServiceAccounts:
    - system-upgrade/system-upgrade
    - system-upgrade/default
    privilegedPods: true
    resources:
    - apiVersion: apps/v1
      kind: Deployment
      namespaces:
      - system-upgrade
      verbs:
      - list
    - apiVersion: v1
      kind: Pod
      namespaces:
      - system-upgrade
      verbs:
      - list
    - apiVersion: coordination.k8s.io/v1
      kind: Lease
      namespaces:
      - system-upgrade
      verbs:
      - list
    - apiVersion: batch/v1
      kind: Job
      namespaces:
      - system-upgrade
      verbs:
      - list
    - apiVersion: v1
      kind: Node
      verbs:
      - get
      - list
      - patch
    - apiVersion: phasegate.dev/v1alpha1
      kind: PluginStatus
      verbs:
      - list
    secrets:
    - system-upgrade/*
  manifest:
    description: Runs the Plans of system-upgrade-controller
    grants:
      actions:
      - drain
      nodeLabels:
      - '*'
      podImages:
      - '*'
      podServiceAccounts:
      - '*'
      privilegedPods: true
      resources:
      - apiVersion: v1
        kind: Node
        verbs:
        - get
        - list
        - patch
      - apiVersion: phasegate.dev/v1alpha1
        kind: PluginStatus
        verbs:
        - list
      - apiVersion: apps/v1
        kind: Deployment
        verbs:
        - list
      - apiVersion: v1
        kind: Pod
        labelSelector: upgrade.cattle.io/controller,!upgrade.cattle.io/plan
        verbs:
        - list
      - apiVersion: coordination.k8s.io/v1
        kind: Lease
        verbs:
        - list
      - apiVersion: batch/v1
        kind: Job
        labelSelector: upgrade.cattle.io/controller
        verbs:
        - list
      secrets:
      - '*'
    job:
      apiVersion: upgrade.cattle.io/v1
      failed:
      - JobFailed
      - Cancelled
      kind: Plan
      phaseField: /status/conditions/0/reason
      standing: true
      succeeded:
      - Complete
      transitions:
        ? ''
        : - NotReady
          - Waiting
          - SyncJob
          - Complete
          - JobFailed
          - Cancelled
        Cancelled:
        - NotReady
        - Waiting
        - SyncJob
        - Complete
        - JobFailed
        - Cancelled
        Complete:
        - NotReady
        - Waiting
        - SyncJob
        - Complete
        - JobFailed
        - Cancelled
        JobFailed:
        - NotReady
        - Waiting
        - SyncJob
        - Complete
        - JobFailed
        - Cancelled
        NotReady:
        - NotReady
        - Waiting
        - SyncJob
        - Complete
        - JobFailed
        - Cancelled
        SyncJob:
        - NotReady
        - Waiting
        - SyncJob
        - Complete
        - JobFailed
        - Cancelled
        Waiting:
        - NotReady
        - Waiting
        - SyncJob
        - Complete
        - JobFailed
        - Cancelled
    name: upgrade-plan
    version: "0.2.0"
  observedResourceVersion: "465"
  revisions:
  - configMap: upgrade-plan-2-e9f9e1b36959
    digest: sha256:c89e77ee361f54a43203a3505163dc7d16f6e606fc206b58b58b866c091b4696
    loadedAt: "2027-01-02T04:34:40.64380349Z"
    number: 2
    version: "0.2.0"
  - configMap: upgrade-plan-1-d7f3fa18e80e
    digest: sha256:c89e77ee361f54a43203a3505163dc7d16f6e606fc206b58b58b866c091b4696
    loadedAt: "2027-01-02T04:34:34.967822649Z"
    number: 1
    version: "0.2.0"
  world: node-job
