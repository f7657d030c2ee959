apiVersion: v1
kind: Node
metadata:
  creationTimestamp: "2026-12-25T16:35:01Z"
  labels:
    node-role.kubernetes.io/edge: ''
    phasegate.dev/simulated: 'true'
    topology.kubernetes.io/zone: z1
  name: edge-1
  uid: "594dba0e-caa3-444f-83a8-a7d8a18b11cc"
spec: {}
status:
  conditions:
  - lastHeartbeatTime: null
    lastTransitionTime: null
    status: 'True'
    type: Ready
  daemonEndpoints:
    kubeletEndpoint:
      Port: 0
  nodeInfo:
    architecture: amd64
    bootID: ''
    containerRuntimeVersion: ''
    kernelVersion: ''
    kubeProxyVersion: ''
    kubeletVersion: v1.31.2-kubeedge-v1.20.0
    machineID: ''
    operatingSystem: ''
    osImage: ''
    systemUUID: ''
---
apiVersion: v1
kind: Node
metadata:
  creationTimestamp: "2026-12-25T16:35:02Z"
  labels:
    node-role.kubernetes.io/edge: ''
    phasegate.dev/simulate-fail: update-config
    phasegate.dev/simulated: 'true'
    topology.kubernetes.io/zone: z2
  name: edge-2
  uid: "4c4ee468-c304-4657-a80f-2fa6dda1a0c9"
spec: {}
status:
  conditions:
  - lastHeartbeatTime: null
    lastTransitionTime: null
    status: 'True'
    type: Ready
  daemonEndpoints:
    kubeletEndpoint:
      Port: 0
  nodeInfo:
    architecture: amd64
    bootID: ''
    containerRuntimeVersion: ''
    kernelVersion: ''
    kubeProxyVersion: ''
    kubeletVersion: v1.31.2-kubeedge-v1.20.0
    machineID: ''
    operatingSystem: ''
    osImage: ''
    systemUUID: ''
---
apiVersion: v1
kind: Node
metadata:
  creationTimestamp: "2026-12-25T16:35:03Z"
  labels:
    node-role.kubernetes.io/edge: ''
    phasegate.dev/simulated: 'true'
    topology.kubernetes.io/zone: z3
  name: edge-3
  uid: "5100e878-7996-4f26-b0a9-b3376ff55e28"
spec: {}
status:
  conditions:
  - lastHeartbeatTime: null
    lastTransitionTime: null
    status: 'True'
    type: Ready
  daemonEndpoints:
    kubeletEndpoint:
      Port: 0
  nodeInfo:
    architecture: amd64
    bootID: ''
    containerRuntimeVersion: ''
    kernelVersion: ''
    kubeProxyVersion: ''
    kubeletVersion: v1.31.2-kubeedge-v1.20.0
    machineID: ''
    operatingSystem: ''
    osImage: ''
    systemUUID: ''
---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: "2026-12-25T16:35:05Z"
  labels:
    kubernetes.io/metadata.name: alice
  name: alice
  uid: de192125-5eb5-4bf5-a66d-a1ffa5baf59d
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: "2026-12-25T16:35:06Z"
  labels:
    kubernetes.io/metadata.name: bob
  name: bob
  uid: d28352b2-04b5-4d2c-8e50-6c5b46808e5c
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: "2026-12-25T16:35:05Z"
  labels:
    kubernetes.io/metadata.name: cross-domain
  name: cross-domain
  uid: "7155574a-74eb-4591-adcc-bcba0c5e0426"
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: v1
data:
  config.yaml: |
    appliesTo: ["*"]
    settings:
      freezes: [{reason: stocktaking}]
      exemptLabel: example.com/emergency
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-25T16:35:18Z"
  labels:
    app.kubernetes.io/part-of: phasegate
    phasegate.dev/plugin: 'true'
  name: change-freeze
  namespace: phasegate-system
  uid: "493230c7-ecdd-4188-8d4b-0a530ea6f59e"
---
apiVersion: v1
data:
  config.yaml: |
    appliesTo: ["*"]
    settings:
      freezes: [{reason: stocktaking}]
      exemptLabel: example.com/emergency
immutable: true
kind: ConfigMap
metadata:
  annotations:
    phasegate.dev/revision: '{"configMap":"change-freeze-1-bcc89ae098d5","digest":"sha256:f9acbe56a836d77f5773940a72ae17f89a25a3da45b285c1c496e3692e3963af","loadedAt":"2026-12-25T16:35:22.646401424Z","number":1,"version":"0.1.0"}'
  creationTimestamp: "2026-12-25T16:35:22Z"
  labels:
    phasegate.dev/revision-of: change-freeze
  name: change-freeze-1-bcc89ae098d5
  namespace: phasegate-system
  uid: "23663254-ad16-4844-8082-4e3732bc3fd6"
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
  creationTimestamp: "2026-12-25T16:34:41Z"
  labels:
    app.kubernetes.io/part-of: phasegate
    phasegate.dev/plugin: 'true'
  name: config-update
  namespace: phasegate-system
  uid: f1c1d08c-76ab-4ced-b40b-91d790f8c8ed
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
    phasegate.dev/revision: '{"configMap":"config-update-1-57edf06fc439","digest":"sha256:881fcf7e9c0c68e3b0b1d4a36db76c45eed51ced1d6313524121ada0a7b0554d","loadedAt":"2026-12-25T16:34:51.433508332Z","number":1,"version":"0.1.0"}'
  creationTimestamp: "2026-12-25T16:34:51Z"
  labels:
    phasegate.dev/revision-of: config-update
  name: config-update-1-57edf06fc439
  namespace: phasegate-system
  uid: "989f1954-ba12-4ba5-8256-f9ff7d7eb6f8"
---
apiVersion: v1
data:
  config.yaml: |
    grants:
      resources:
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
      namespace: cross-domain
      enableWorkloadApprove: false
      retentionHours: 0
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-25T16:34:41Z"
  labels:
    app.kubernetes.io/part-of: phasegate
    phasegate.dev/plugin: 'true'
  name: kuscia-job
  namespace: phasegate-system
  uid: "13418775-f410-4815-b1df-ea8eb80deef1"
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
    phasegate.dev/revision: '{"configMap":"kuscia-job-1-e3de12e7dbd9","digest":"sha256:0fd9f1b75a92c7ed372a35748d4d6eef4593ab5be4a1ded248963893766dbbbd","loadedAt":"2026-12-25T16:34:51.459541508Z","number":1,"version":"0.1.0"}'
  creationTimestamp: "2026-12-25T16:34:51Z"
  labels:
    phasegate.dev/revision-of: kuscia-job
  name: kuscia-job-1-e3de12e7dbd9
  namespace: phasegate-system
  uid: "9ea89a41-eeaa-4d26-9cde-be1f425756d0"
---
apiVersion: v1
data:
  config.yaml: |
    grants:
      resources:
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
      namespace: cross-domain
      enableWorkloadApprove: false
      retentionHours: 0
immutable: true
kind: ConfigMap
metadata:
  annotations:
    phasegate.dev/revision: '{"configMap":"kuscia-job-2-1c9c918c55d6","digest":"sha256:0fd9f1b75a92c7ed372a35748d4d6eef4593ab5be4a1ded248963893766dbbbd","loadedAt":"2026-12-25T16:35:01.038723791Z","number":2,"version":"0.1.0"}'
  creationTimestamp: "2026-12-25T16:35:01Z"
  labels:
    phasegate.dev/revision-of: kuscia-job
  name: kuscia-job-2-1c9c918c55d6
  namespace: phasegate-system
  uid: c31d8de1-6cc1-46cc-a9f0-c388b329a2f8
---
apiVersion: phasegate.dev/v1alpha1
kind: PluginStatus
metadata:
  creationTimestamp: "2026-12-25T16:35:22Z"
  generation: 1
  name: change-freeze
  namespace: phasegate-system
  uid: "54728b78-e325-40e5-bced-ed587b3bb3fd"
spec: {}
status:
  conditions:
  - lastTransitionTime: "2026-12-25T16:35:22Z"
    message: version 0.1.0 (sha256:f9acbe56a836d77f5773940a72ae17f89a25a3da45b285c1c496e3692e3963af) runs
    reason: Loaded
    status: 'True'
    type: Ready
  - lastTransitionTime: "2026-12-25T16:35:22Z"
    message: version 0.1.0 (sha256:f9acbe56a836d77f5773940a72ae17f89a25a3da45b285c1c496e3692e3963af) runs
    reason: Running
    status: 'True'
    type: Serving
  digest: sha256:f9acbe56a836d77f5773940a72ae17f89a25a3da45b285c1c496e3692e3963af
  grants: {}
  manifest:
    description: Holds jobs during a change freeze
    grants: {}
    name: change-freeze
    version: "0.1.0"
  observedResourceVersion: "526"
  revisions:
  - configMap: change-freeze-1-bcc89ae098d5
    digest: sha256:f9acbe56a836d77f5773940a72ae17f89a25a3da45b285c1c496e3692e3963af
    loadedAt: "2026-12-25T16:35:22.646401424Z"
    number: 1
    version: "0.1.0"
  world: guard
---
apiVersion: phasegate.dev/v1alpha1
kind: PluginStatus
metadata:
  creationTimestamp: "2026-12-25T16:34:51Z"
  generation: 1
  name: config-update
  namespace: phasegate-system
  uid: b41c0bc8-9047-47da-abc3-6cd4d44ed47d
spec: {}
status:
  conditions:
  - lastTransitionTime: "2026-12-25T16:34:51Z"
    message: version 0.1.0 (sha256:881fcf7e9c0c68e3b0b1d4a36db76c45eed51ced1d6313524121ada0a7b0554d) runs
    reason: Loaded
    status: 'True'
    type: Ready
  - lastTransitionTime: "2026-12-25T16:34:51Z"
    message: version 0.1.0 (sha256:881fcf7e9c0c68e3b0b1d4a36db76c45eed51ced1d6313524121ada0a7b0554d) runs
    reason: Running
    status: 'True'
    type: Serving
  digest: sha256:881fcf7e9c0c68e3b0b1d4a36db76c45eed51ced1d6313524121ada0a7b0554d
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
      failed:
      - Failure
      finalizer: kubeedge.io/configupdatejob-controller
      kind: ConfigUpdateJob
      nodeFields:
        names: /spec/nodeNames
        selector: /spec/labelSelector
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
    name: config-update
    version: "0.1.0"
  observedResourceVersion: "314"
  revisions:
  - configMap: config-update-1-57edf06fc439
    digest: sha256:881fcf7e9c0c68e3b0b1d4a36db76c45eed51ced1d6313524121ada0a7b0554d
    loadedAt: "2026-12-25T16:34:51.433508332Z"
    number: 1
    version: "0.1.0"
  world: node-job
---
apiVersion: phasegate.dev/v1alpha1
kind: PluginStatus
metadata:
  creationTimestamp: "2026-12-25T16:34:51Z"
  generation: 1
  name: kuscia-job
  namespace: phasegate-system
  uid: cad11ee5-a917-4007-bdf2-e7d16fa3d784
spec: {}
status:
  conditions:
  - lastTransitionTime: "2026-12-25T16:34:51Z"
    message: version 0.1.0 (sha256:0fd9f1b75a92c7ed372a35748d4d6eef4593ab5be4a1ded248963893766dbbbd) runs
    reason: Loaded
    status: 'True'
    type: Ready
  - lastTransitionTime: "2026-12-25T16:34:51Z"
    message: version 0.1.0 (sha256:0fd9f1b75a92c7ed372a35748d4d6eef4593ab5be4a1ded248963893766dbbbd) runs
    reason: Running
    status: 'True'
    type: Serving
  digest: sha256:0fd9f1b75a92c7ed372a35748d4d6eef4593ab5be4a1ded248963893766dbbbd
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
      failed:
      - Failed
      - Cancelled
      - ApprovalReject
      finalizer: phasegate.dev/kuscia-job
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
        - Failed
        - Cancelled
        Running:
        - Succeeded
        - Suspended
        - Failed
        - Cancelled
        Suspended:
        - Running
        - AwaitingApproval
        - Failed
        - Cancelled
        initialized:
        - AwaitingApproval
        - Pending
        - Failed
    name: kuscia-job
    version: "0.1.0"
  observedResourceVersion: "366"
  revisions:
  - configMap: kuscia-job-2-1c9c918c55d6
    digest: sha256:0fd9f1b75a92c7ed372a35748d4d6eef4593ab5be4a1ded248963893766dbbbd
    loadedAt: "2026-12-25T16:35:01.038723791Z"
    number: 2
    version: "0.1.0"
  - configMap: kuscia-job-1-e3de12e7dbd9
    digest: sha256:0fd9f1b75a92c7ed372a35748d4d6eef4593ab5be4a1ded248963893766dbbbd
    loadedAt: "2026-12-25T16:34:51.459541508Z"
    number: 1
    version: "0.1.0"
  world: job
---
apiVersion: phasegate.dev/v1alpha1
kind: NodeRollout
metadata:
  creationTimestamp: "2026-12-25T16:35:11Z"
  finalizers:
  - phasegate.dev/rollout
  generation: 2
  labels:
    phasegate.dev/job-uid: "27b22d52-2e7f-4c74-ab1e-32f24ad0f521"
  name: paused-b3975f5f5fe9
  uid: ac46b34e-8cbe-4760-81c9-5aa16d8852e5
spec:
  frozenJob:
    apiVersion: operations.kubeedge.io/v1alpha2
    kind: ConfigUpdateJob
    metadata:
      annotations: {}
      creationTimestamp: "2026-12-25T16:35:11Z"
      generation: 1
      name: paused
      uid: "27b22d52-2e7f-4c74-ab1e-32f24ad0f521"
    spec:
      failureTolerate: "0.5"
      nodeNames:
      - edge-2
      - edge-1
      - edge-3
      updateFields:
        modules.edgeHub.heartbeat: "30"
  job:
    apiVersion: operations.kubeedge.io/v1alpha2
    kind: ConfigUpdateJob
    name: paused
    uid: "27b22d52-2e7f-4c74-ab1e-32f24ad0f521"
  paused: true
  policy:
    concurrency: "1"
    failureTolerance: "0.5"
    timeout: "5m"
    unavailable: fail
  stages:
  - disruptive: true
    name: update
  targets:
  - name: edge-2
    uid: "4c4ee468-c304-4657-a80f-2fa6dda1a0c9"
  - name: edge-1
    uid: "594dba0e-caa3-444f-83a8-a7d8a18b11cc"
  - name: edge-3
    uid: "5100e878-7996-4f26-b0a9-b3376ff55e28"
status:
  conditions:
  - lastTransitionTime: "2026-12-25T16:35:11Z"
    message: ''
    reason: InProgress
    status: 'False'
    type: Complete
  - lastTransitionTime: "2026-12-25T16:35:11Z"
    message: ''
    reason: InProgress
    status: 'False'
    type: Succeeded
  - lastTransitionTime: "2026-12-25T16:35:11Z"
    message: ''
    reason: InProgress
    status: 'False'
    type: Failed
  failures: 1
  message: the rollout is paused; `phasegate job resume` continues it
  phase: Paused
  stage: update
  totals:
    cancelled: 0
    failed: 1
    nodes: 3
    pending: 1
    rejected: 0
    running: 0
    skipped: 0
    succeeded: 1
    unknown: 0
  validated: true
  waits:
  - reason: the rollout is paused; `phasegate job resume` continues it
---
apiVersion: phasegate.dev/v1alpha1
kind: NodeRollout
metadata:
  creationTimestamp: "2026-12-25T16:35:04Z"
  finalizers:
  - phasegate.dev/rollout
  generation: 1
  labels:
    phasegate.dev/job-uid: "60befd21-45d6-4e2f-a58f-a5ec0a53b349"
  name: pulled-e16695623be0
  uid: "68bf2ece-1b09-4a1d-9272-86fccb45a1a4"
spec:
  frozenJob:
    apiVersion: operations.kubeedge.io/v1alpha2
    kind: ImagePrePullJob
    metadata:
      annotations: {}
      creationTimestamp: "2026-12-25T16:35:04Z"
      generation: 1
      name: pulled
      uid: "60befd21-45d6-4e2f-a58f-a5ec0a53b349"
    spec:
      imagePrePullTemplate:
        images:
        - nginx:1.27
        nodeNames:
        - edge-3
        retryTimes: 1
  job:
    apiVersion: operations.kubeedge.io/v1alpha2
    kind: ImagePrePullJob
    name: pulled
    uid: "60befd21-45d6-4e2f-a58f-a5ec0a53b349"
  policy:
    concurrency: "1"
    failureTolerance: "0.1"
    timeout: "5m"
    unavailable: fail
  stages:
  - disruptive: false
    name: pull
  targets:
  - name: edge-3
    uid: "5100e878-7996-4f26-b0a9-b3376ff55e28"
status:
  conclusion:
    ending: Succeeded
  conditions:
  - lastTransitionTime: "2026-12-25T16:35:06Z"
    message: ''
    reason: Succeeded
    status: 'True'
    type: Complete
  - lastTransitionTime: "2026-12-25T16:35:06Z"
    message: ''
    reason: Succeeded
    status: 'True'
    type: Succeeded
  - lastTransitionTime: "2026-12-25T16:35:04Z"
    message: ''
    reason: Succeeded
    status: 'False'
    type: Failed
  failures: 0
  phase: Succeeded
  stage: pull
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
  creationTimestamp: "2026-12-25T16:35:04Z"
  finalizers:
  - phasegate.dev/rollout
  generation: 1
  labels:
    phasegate.dev/job-uid: d0c7484d-d7b3-4c3f-99ef-72bbf2568721
  name: upgraded-493b2509e8e5
  uid: "1d289ee5-84d6-4bb9-8449-1b8c6747bfba"
spec:
  canaries:
    among: 3
    count: 1
  frozenJob:
    apiVersion: operations.kubeedge.io/v1alpha2
    kind: NodeUpgradeJob
    metadata:
      annotations:
        phasegate.dev/rollout: |
          canary: {nodes: 1, soak: 1s}
          topology: [{key: topology.kubernetes.io/zone, maxDisrupted: 50%}]
          windows: [{start: "00:00", end: "24:00", timeZone: Europe/Berlin}]
          drain: {timeout: 15m}
          healthGate: {stableFor: 1s}
      creationTimestamp: "2026-12-25T16:35:04Z"
      generation: 1
      name: upgraded
      uid: d0c7484d-d7b3-4c3f-99ef-72bbf2568721
    spec:
      checkItems:
      - disk
      failureTolerate: "0.7"
      nodeNames:
      - edge-1
      - edge-2
      - missing
      version: v1.21.0
  job:
    apiVersion: operations.kubeedge.io/v1alpha2
    kind: NodeUpgradeJob
    name: upgraded
    uid: d0c7484d-d7b3-4c3f-99ef-72bbf2568721
  policy:
    canary:
      nodes: "1"
      soak: "1s"
    concurrency: "1"
    drain:
      enabled: true
      keepFailedCordoned: false
      timeout: "15m"
    failureTolerance: "0.7"
    healthGate:
      stableFor: "1s"
      timeout: "10m"
    timeout: "5m"
    topology:
    - key: topology.kubernetes.io/zone
      maxDisrupted: "50%"
    unavailable: fail
    windows:
    - end: "24:00"
      start: "00:00"
      timeZone: Europe/Berlin
  stages:
  - disruptive: true
    name: upgrade
  targets:
  - name: edge-1
    uid: "594dba0e-caa3-444f-83a8-a7d8a18b11cc"
  - name: edge-2
    uid: "4c4ee468-c304-4657-a80f-2fa6dda1a0c9"
  - name: missing
status:
  canariesPassedAt: "2026-12-25T16:35:07.800723685Z"
  conclusion:
    ending: Succeeded
  conditions:
  - lastTransitionTime: "2026-12-25T16:35:11Z"
    message: ''
    reason: Succeeded
    status: 'True'
    type: Complete
  - lastTransitionTime: "2026-12-25T16:35:11Z"
    message: ''
    reason: Succeeded
    status: 'True'
    type: Succeeded
  - lastTransitionTime: "2026-12-25T16:35:04Z"
    message: ''
    reason: Succeeded
    status: 'False'
    type: Failed
  excluded:
  - cause: Missing
    reason: the node does not exist
    state: Rejected
    targets: "2"
  failures: 2
  phase: Succeeded
  stage: upgrade
  totals:
    cancelled: 0
    failed: 1
    nodes: 3
    pending: 0
    rejected: 1
    running: 0
    skipped: 0
    succeeded: 1
    unknown: 0
  validated: true
---
apiVersion: phasegate.dev/v1alpha1
kind: NodeTask
metadata:
  creationTimestamp: "2026-12-25T16:35:13Z"
  finalizers:
  - phasegate.dev/rollout
  generation: 1
  labels:
    phasegate.dev/job-uid: "27b22d52-2e7f-4c74-ab1e-32f24ad0f521"
  name: paused-edge-1-update-a095ffdedff2
  uid: "47145ffc-1726-4267-993b-7c2f1b6bf86d"
spec:
  deadline: "2026-12-25T16:40:13.857Z"
  disruptive: true
  job:
    apiVersion: operations.kubeedge.io/v1alpha2
    kind: ConfigUpdateJob
    name: paused
    uid: "27b22d52-2e7f-4c74-ab1e-32f24ad0f521"
  nodeName: edge-1
  nodeUid: "594dba0e-caa3-444f-83a8-a7d8a18b11cc"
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
            modules.edgeHub.heartbeat: "30"
  - cleanup: true
    name: RollBack
    onSuccess: fail
    run:
      agent:
        action: rollback
        input: {}
  timeout: "5m"
status:
  phase: Succeeded
  results:
  - finishedAt: "2026-12-25T16:35:15.906172704Z"
    name: Check
    outcome: Succeeded
  - finishedAt: "2026-12-25T16:35:15.906229911Z"
    name: BackUp
    outcome: Succeeded
    output:
      current: v1.21.0
  - finishedAt: "2026-12-25T16:35:15.906248215Z"
    name: Update
    outcome: Succeeded
---
apiVersion: phasegate.dev/v1alpha1
kind: NodeTask
metadata:
  creationTimestamp: "2026-12-25T16:35:11Z"
  finalizers:
  - phasegate.dev/rollout
  generation: 1
  labels:
    phasegate.dev/job-uid: "27b22d52-2e7f-4c74-ab1e-32f24ad0f521"
  name: paused-edge-2-update-81453f2f8fd6
  uid: "55e621a7-a607-43f4-8a4c-03033493259c"
spec:
  deadline: "2026-12-25T16:40:11.808Z"
  disruptive: true
  job:
    apiVersion: operations.kubeedge.io/v1alpha2
    kind: ConfigUpdateJob
    name: paused
    uid: "27b22d52-2e7f-4c74-ab1e-32f24ad0f521"
  nodeName: edge-2
  nodeUid: "4c4ee468-c304-4657-a80f-2fa6dda1a0c9"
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
            modules.edgeHub.heartbeat: "30"
  - cleanup: true
    name: RollBack
    onSuccess: fail
    run:
      agent:
        action: rollback
        input: {}
  timeout: "5m"
status:
  phase: Failed
  reason: simulated failure of Update
  results:
  - finishedAt: "2026-12-25T16:35:13.84314814Z"
    name: Check
    outcome: Succeeded
  - finishedAt: "2026-12-25T16:35:13.843203324Z"
    name: BackUp
    outcome: Succeeded
    output:
      current: v1.20.0
  - finishedAt: "2026-12-25T16:35:13.843223802Z"
    message: simulated failure of Update
    name: Update
    outcome: Failed
  - finishedAt: "2026-12-25T16:35:13.843235865Z"
    name: RollBack
    outcome: Succeeded
    output:
      current: v1.20.0
---
apiVersion: phasegate.dev/v1alpha1
kind: NodeTask
metadata:
  creationTimestamp: "2026-12-25T16:35:04Z"
  finalizers:
  - phasegate.dev/rollout
  generation: 1
  labels:
    phasegate.dev/job-uid: "60befd21-45d6-4e2f-a58f-a5ec0a53b349"
  name: pulled-edge-3-pull-130fd54f8c8b
  uid: "4be89e56-8539-49d9-afac-b839cfa931cf"
spec:
  deadline: "2026-12-25T16:40:04.422Z"
  job:
    apiVersion: operations.kubeedge.io/v1alpha2
    kind: ImagePrePullJob
    name: pulled
    uid: "60befd21-45d6-4e2f-a58f-a5ec0a53b349"
  nodeName: edge-3
  nodeUid: "5100e878-7996-4f26-b0a9-b3376ff55e28"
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
          - nginx:1.27
          retries: 1
  timeout: "5m"
status:
  phase: Succeeded
  results:
  - finishedAt: "2026-12-25T16:35:06.500116565Z"
    name: Check
    outcome: Succeeded
  - finishedAt: "2026-12-25T16:35:06.500193199Z"
    name: Pull
    outcome: Succeeded
    output:
      images:
      - image: nginx:1.27
        present: true
---
apiVersion: phasegate.dev/v1alpha1
kind: NodeTask
metadata:
  creationTimestamp: "2026-12-25T16:35:04Z"
  finalizers:
  - phasegate.dev/rollout
  generation: 2
  labels:
    phasegate.dev/job-uid: d0c7484d-d7b3-4c3f-99ef-72bbf2568721
  name: upgraded-edge-1-upgrade-6d863e9fc025
  uid: "902ca6da-a5b6-4872-8bd7-7c4dcdf45d0f"
spec:
  disruptive: true
  job:
    apiVersion: operations.kubeedge.io/v1alpha2
    kind: NodeUpgradeJob
    name: upgraded
    uid: d0c7484d-d7b3-4c3f-99ef-72bbf2568721
  nodeName: edge-1
  nodeUid: "594dba0e-caa3-444f-83a8-a7d8a18b11cc"
  stage: upgrade
  steps:
  - name: Check
    run:
      agent:
        action: check
        input:
          items:
          - disk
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
        timeout: "15m"
  - name: BackUp
    run:
      agent:
        action: backup
        input: {}
  - name: Upgrade
    onFailure: next
    onSuccess:
      goto: policy/health-gate
    run:
      agent:
        action: upgrade
        input:
          version: v1.21.0
  - cleanup: true
    name: RollBack
    onSuccess: fail
    run:
      agent:
        action: rollback
        input: {}
  - name: policy/health-gate
    run:
      host:
        action: wait-ready
        stableFor: "1s"
        timeout: "10m"
  - name: policy/uncordon
    run:
      host:
        action: uncordon
  timeout: "5m"
status:
  phase: Succeeded
  results:
  - finishedAt: "2026-12-25T16:35:06.41824751Z"
    name: Check
    outcome: Succeeded
  - finishedAt: "2026-12-25T16:35:06.418311369Z"
    name: Fetch
    outcome: Succeeded
  - finishedAt: "2026-12-25T16:35:06.486333229Z"
    name: policy/cordon
    outcome: Succeeded
  - finishedAt: "2026-12-25T16:35:06.563889838Z"
    name: policy/drain
    outcome: Succeeded
  - finishedAt: "2026-12-25T16:35:06.613968142Z"
    name: BackUp
    outcome: Succeeded
    output:
      current: v1.20.0
  - finishedAt: "2026-12-25T16:35:06.614002566Z"
    name: Upgrade
    outcome: Succeeded
    output:
      current: v1.21.0
      previous: v1.20.0
  - finishedAt: "2026-12-25T16:35:07.763104114Z"
    name: policy/health-gate
    outcome: Succeeded
  - finishedAt: "2026-12-25T16:35:07.792315228Z"
    name: policy/uncordon
    outcome: Succeeded
---
apiVersion: phasegate.dev/v1alpha1
kind: NodeTask
metadata:
  creationTimestamp: "2026-12-25T16:35:08Z"
  finalizers:
  - phasegate.dev/rollout
  generation: 2
  labels:
    phasegate.dev/job-uid: d0c7484d-d7b3-4c3f-99ef-72bbf2568721
  name: upgraded-edge-2-upgrade-f14fcac954fa
  uid: "20105886-0e9a-44ed-a5b2-e358b0da41b9"
spec:
  disruptive: true
  job:
    apiVersion: operations.kubeedge.io/v1alpha2
    kind: NodeUpgradeJob
    name: upgraded
    uid: d0c7484d-d7b3-4c3f-99ef-72bbf2568721
  nodeName: edge-2
  nodeUid: "4c4ee468-c304-4657-a80f-2fa6dda1a0c9"
  stage: upgrade
  steps:
  - name: Check
    run:
      agent:
        action: check
        input:
          items:
          - disk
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
        timeout: "15m"
  - name: BackUp
    run:
      agent:
        action: backup
        input: {}
  - name: Upgrade
    onFailure: next
    onSuccess:
      goto: policy/health-gate
    run:
      agent:
        action: upgrade
        input:
          version: v1.21.0
  - cleanup: true
    name: RollBack
    onSuccess: fail
    run:
      agent:
        action: rollback
        input: {}
  - name: policy/health-gate
    run:
      host:
        action: wait-ready
        stableFor: "1s"
        timeout: "10m"
  - name: policy/uncordon
    run:
      host:
        action: uncordon
  timeout: "5m"
status:
  phase: Failed
  reason: simulated failure of Upgrade
  results:
  - finishedAt: "2026-12-25T16:35:10.852145505Z"
    name: Check
    outcome: Succeeded
  - finishedAt: "2026-12-25T16:35:10.852205878Z"
    name: Fetch
    outcome: Succeeded
  - finishedAt: "2026-12-25T16:35:10.901871207Z"
    name: policy/cordon
    outcome: Succeeded
  - finishedAt: "2026-12-25T16:35:10.933442467Z"
    name: policy/drain
    outcome: Succeeded
  - finishedAt: "2026-12-25T16:35:10.958437086Z"
    name: BackUp
    outcome: Succeeded
    output:
      current: v1.20.0
  - finishedAt: "2026-12-25T16:35:10.958474997Z"
    message: simulated failure of Upgrade
    name: Upgrade
    outcome: Failed
    output:
      current: v1.20.0
  - finishedAt: "2026-12-25T16:35:10.958496527Z"
    name: RollBack
    outcome: Succeeded
    output:
      current: v1.20.0
---
apiVersion: operations.kubeedge.io/v1alpha2
kind: NodeUpgradeJob
metadata:
  annotations:
    phasegate.dev/rollout: |
      canary: {nodes: 1, soak: 1s}
      topology: [{key: topology.kubernetes.io/zone, maxDisrupted: 50%}]
      windows: [{start: "00:00", end: "24:00", timeZone: Europe/Berlin}]
      drain: {timeout: 15m}
      healthGate: {stableFor: 1s}
  creationTimestamp: "2026-12-25T16:35:04Z"
  finalizers:
  - kubeedge.io/nodeupgradejob-controller
  generation: 1
  name: upgraded
  uid: d0c7484d-d7b3-4c3f-99ef-72bbf2568721
spec:
  checkItems:
  - disk
  failureTolerate: "0.7"
  nodeNames:
  - edge-1
  - edge-2
  - missing
  version: v1.21.0
status:
  action: Success
  event: Rollback
  nodeStatus:
  - action: Success
    actionFlow:
    - action: Check
      status: 'True'
      time: "2026-12-25T16:35:06Z"
    - action: WaitingConfirmation
      status: 'True'
      time: "2026-12-25T16:35:06Z"
    - action: BackUp
      status: 'True'
      time: "2026-12-25T16:35:06Z"
    - action: Upgrade
      status: 'True'
      time: "2026-12-25T16:35:06Z"
    currentVersion: v1.21.0
    event: Upgrade
    historicVersion: v1.20.0
    nodeName: edge-1
    phase: Successful
    state: Successful
    time: "2026-12-25T16:35:06Z"
  - action: Success
    actionFlow:
    - action: Check
      status: 'True'
      time: "2026-12-25T16:35:10Z"
    - action: WaitingConfirmation
      status: 'True'
      time: "2026-12-25T16:35:10Z"
    - action: BackUp
      status: 'True'
      time: "2026-12-25T16:35:10Z"
    - action: Upgrade
      reason: simulated failure of Upgrade
      status: 'False'
      time: "2026-12-25T16:35:10Z"
    - action: RollBack
      status: 'True'
      time: "2026-12-25T16:35:10Z"
    currentVersion: v1.20.0
    event: Rollback
    nodeName: edge-2
    phase: Failure
    reason: simulated failure of Upgrade
    state: Failed
    time: "2026-12-25T16:35:10Z"
  - nodeName: missing
    phase: Failure
    reason: 'failed to get node, err: Node "missing" not found'
    state: Failed
  phase: Completed
  state: Successful
  summary:
    failed: 2
    nodes: 3
    skipped: 0
    succeeded: 1
  time: "2026-12-25T16:35:10Z"
---
apiVersion: operations.kubeedge.io/v1alpha2
kind: ImagePrePullJob
metadata:
  creationTimestamp: "2026-12-25T16:35:04Z"
  finalizers:
  - kubeedge.io/imageprepulljob-controller
  generation: 1
  name: pulled
  uid: "60befd21-45d6-4e2f-a58f-a5ec0a53b349"
spec:
  imagePrePullTemplate:
    images:
    - nginx:1.27
    nodeNames:
    - edge-3
    retryTimes: 1
status:
  action: Success
  event: Pull
  nodeStatus:
  - actionFlow:
    - action: Check
      status: 'True'
      time: "2026-12-25T16:35:06Z"
    - action: Pull
      status: 'True'
      time: "2026-12-25T16:35:06Z"
    imageStatus:
    - image: nginx:1.27
      status: 'True'
    nodeName: edge-3
    phase: Successful
  phase: Completed
  state: Successful
  status:
  - imageStatus:
    - image: nginx:1.27
      state: Successful
    nodeStatus:
      action: Success
      event: Pull
      nodeName: edge-3
      state: Successful
      time: "2026-12-25T16:35:06Z"
  summary:
    failed: 0
    nodes: 1
    skipped: 0
    succeeded: 1
  time: "2026-12-25T16:35:06Z"
---
apiVersion: operations.kubeedge.io/v1alpha2
kind: ConfigUpdateJob
metadata:
  creationTimestamp: "2026-12-25T16:35:11Z"
  finalizers:
  - kubeedge.io/configupdatejob-controller
  generation: 1
  name: paused
  uid: "27b22d52-2e7f-4c74-ab1e-32f24ad0f521"
spec:
  failureTolerate: "0.5"
  nodeNames:
  - edge-2
  - edge-1
  - edge-3
  updateFields:
    modules.edgeHub.heartbeat: "30"
status:
  nodeStatus:
  - actionFlow:
    - action: Check
      status: 'True'
      time: "2026-12-25T16:35:13Z"
    - action: BackUp
      status: 'True'
      time: "2026-12-25T16:35:13Z"
    - action: Update
      reason: simulated failure of Update
      status: 'False'
      time: "2026-12-25T16:35:13Z"
    - action: RollBack
      status: 'True'
      time: "2026-12-25T16:35:13Z"
    nodeName: edge-2
    phase: Failure
    reason: simulated failure of Update
  - actionFlow:
    - action: Check
      status: 'True'
      time: "2026-12-25T16:35:15Z"
    - action: BackUp
      status: 'True'
      time: "2026-12-25T16:35:15Z"
    - action: Update
      status: 'True'
      time: "2026-12-25T16:35:15Z"
    nodeName: edge-1
    phase: Successful
  - nodeName: edge-3
    phase: Pending
  phase: InProgress
  summary:
    failed: 1
    nodes: 3
    skipped: 0
    succeeded: 1
---
apiVersion: kuscia.secretflow/v1alpha1
kind: KusciaJob
metadata:
  annotations:
    phasegate.dev/waiting: '[{"plugin":"change-freeze","reason":"stocktaking"}]'
  creationTimestamp: "2026-12-25T16:35:23Z"
  finalizers:
  - phasegate.dev/kuscia-job
  generation: 1
  name: held
  namespace: cross-domain
  uid: "186c530c-a056-4265-9ecc-43c27dbed9bb"
spec:
  initiator: alice
  maxParallelism: 2
  tasks:
  - alias: load
    appImage: report
    parties:
    - domainID: alice
    - domainID: bob
    taskID: held-load
    taskInputConfig: '{"step": "load", "seconds": 1}'
---
apiVersion: kuscia.secretflow/v1alpha1
kind: KusciaJob
metadata:
  annotations:
    kuscia.secretflow/initiator: alice
    kuscia.secretflow/interconn-self-parties: alice_bob
    kuscia.secretflow/self-cluster-as-initiator: 'true'
  creationTimestamp: "2026-12-25T16:35:06Z"
  finalizers:
  - phasegate.dev/kuscia-job
  generation: 1
  name: train
  namespace: cross-domain
  uid: "54372fd8-545e-4430-a687-c6f4fa1513b1"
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
status:
  approveStatus:
    alice: JobAccepted
    bob: JobAccepted
  completionTime: "2026-12-25T16:35:07Z"
  conditions:
  - lastTransitionTime: "2026-12-25T16:35:06Z"
    status: 'True'
    type: JobValidated
  lastReconcileTime: "2026-12-25T16:35:07Z"
  phase: Succeeded
  stageStatus:
    alice: JobCreateStageSucceeded
    bob: JobCreateStageSucceeded
  startTime: "2026-12-25T16:35:06Z"
  taskStatus:
    train-load: Succeeded
---
apiVersion: kuscia.secretflow/v1alpha1
kind: KusciaTask
metadata:
  annotations:
    kuscia.secretflow/job-id: train
    kuscia.secretflow/self-cluster-as-participant: 'true'
    kuscia.secretflow/task-alias: load
  creationTimestamp: "2026-12-25T16:35:06Z"
  finalizers:
  - phasegate.dev/kuscia-task
  generation: 1
  labels:
    kuscia.secretflow/controller: kuscia-job
    kuscia.secretflow/job-uid: "54372fd8-545e-4430-a687-c6f4fa1513b1"
  name: train-load
  namespace: cross-domain
  ownerReferences:
  - apiVersion: kuscia.secretflow/v1alpha1
    controller: true
    kind: KusciaJob
    name: train
    uid: "54372fd8-545e-4430-a687-c6f4fa1513b1"
  uid: d73fe2b1-9b5d-42ca-82e1-e9282939b967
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
  completionTime: "2026-12-25T16:35:08Z"
  conditions:
  - lastTransitionTime: "2026-12-25T16:35:06Z"
    status: 'True'
    type: PortsAllocated
  - lastTransitionTime: "2026-12-25T16:35:06Z"
    status: 'True'
    type: ResourceCreated
  - lastTransitionTime: "2026-12-25T16:35:07Z"
    status: 'True'
    type: Running
  - lastTransitionTime: "2026-12-25T16:35:07Z"
    status: 'True'
    type: Success
  lastReconcileTime: "2026-12-25T16:35:08Z"
  partyTaskStatus:
  - domainID: alice
    phase: Succeeded
  - domainID: bob
    phase: Succeeded
  phase: Succeeded
  podStatuses:
    alice/train-load-0:
      createTime: "2026-12-25T16:35:06Z"
      namespace: alice
      podName: train-load-0
      podPhase: Succeeded
    bob/train-load-0:
      createTime: "2026-12-25T16:35:06Z"
      namespace: bob
      podName: train-load-0
      podPhase: Succeeded
  serviceStatuses:
    alice/train-load-0-peer:
      createTime: "2026-12-25T16:35:06Z"
      namespace: alice
      portName: peer
      portNumber: 20000
      scope: Cluster
      serviceName: train-load-0-peer
    bob/train-load-0-peer:
      createTime: "2026-12-25T16:35:06Z"
      namespace: bob
      portName: peer
      portNumber: 20000
      scope: Cluster
      serviceName: train-load-0-peer
  startTime: "2026-12-25T16:35:06Z"
---
apiVersion: kuscia.secretflow/v1alpha1
kind: AppImage
metadata:
  creationTimestamp: "2026-12-25T16:35:06Z"
  generation: 1
  name: report
  uid: c0c3530d-4141-430c-9716-610550966ef1
spec:
  configTemplates:
    report.txt: |
      {{.KUSCIA_DOMAIN_ID}} does {{{.TASK_INPUT_CONFIG.step}}} on port {{{.ALLOCATED_PORTS.ports[name=peer].port}}}
      bob is at {{{.TASK_CLUSTER_DEFINE.parties[name=bob].services[portName=peer].endpoints[0]}}}
    seconds: '{{{.TASK_INPUT_CONFIG.seconds}}}'
  deployTemplates:
  - name: report
    spec:
      containers:
      - args:
        - trap 'exit 1' TERM; tee /dev/termination-log < report.txt; sleep "$(cat seconds)" & wait
        command:
        - sh
        - -c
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
apiVersion: apps.kusionstack.io/v1alpha1
kind: OperationJob
metadata:
  creationTimestamp: "2026-12-25T16:35:04Z"
  finalizers:
  - finalizer.operating.kusionstack.io/protected
  generation: 1
  name: not-found
  namespace: default
  uid: "0bfb419d-9599-46a3-9db8-0abf1ea6dea3"
spec:
  action: Replace
  targets:
  - name: web-0
status:
  endTime: "2026-12-25T16:35:04Z"
  failedPodCount: 1
  observedGeneration: 1
  progress: Failed
  startTime: "2026-12-25T16:35:04Z"
  targetDetails:
  - endTime: "2026-12-25T16:35:04Z"
    error:
      message: there is no such pod in the job's namespace
      reason: PodNotFound
    extraInfo:
      Released: 'true'
    name: web-0
    progress: Failed
    startTime: "2026-12-25T16:35:04Z"
  totalPodCount: 1
