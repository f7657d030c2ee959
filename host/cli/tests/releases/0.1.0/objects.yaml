apiVersion: v1
kind: Node
metadata:
  creationTimestamp: "2026-12-25T15:17:51Z"
  labels:
    node-role.kubernetes.io/edge: ''
    phasegate.dev/simulated: 'true'
    topology.kubernetes.io/zone: z1
  name: edge-1
  uid: a037893a-6b3a-4b79-b3ec-a120382ec30d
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
  creationTimestamp: "2026-12-25T15:17:51Z"
  labels:
    node-role.kubernetes.io/edge: ''
    phasegate.dev/simulate-fail: update-config
    phasegate.dev/simulated: 'true'
    topology.kubernetes.io/zone: z2
  name: edge-2
  uid: "58b38076-a6bf-4bb9-82e4-2b7ee7f695f1"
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
  creationTimestamp: "2026-12-25T15:17:52Z"
  labels:
    node-role.kubernetes.io/edge: ''
    phasegate.dev/simulated: 'true'
    topology.kubernetes.io/zone: z3
  name: edge-3
  uid: eff728cc-1f19-4957-b72a-2171b0422dac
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
  creationTimestamp: "2026-12-25T15:17:54Z"
  labels:
    kubernetes.io/metadata.name: alice
  name: alice
  uid: "95eeab10-b63b-4f88-be1c-b27c273684a7"
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: "2026-12-25T15:17:54Z"
  labels:
    kubernetes.io/metadata.name: bob
  name: bob
  uid: "9b8cd6d0-7532-428b-bbd9-1126533d7515"
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: "2026-12-25T15:17:54Z"
  labels:
    kubernetes.io/metadata.name: cross-domain
  name: cross-domain
  uid: e7cfa86c-1353-4971-b410-204fd800c30f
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
  creationTimestamp: "2026-12-25T15:18:07Z"
  labels:
    app.kubernetes.io/part-of: phasegate
    phasegate.dev/plugin: 'true'
  name: change-freeze
  namespace: phasegate-system
  uid: "5cc9f00e-de4f-44c0-bcf5-6c90560ef188"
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
    phasegate.dev/revision: '{"configMap":"change-freeze-1-4acd4d309474","digest":"sha256:042facd3076ac2578bd78dd450e041b478e400f3878caa335d31c7e7b5fa7bf9","loadedAt":"2026-12-25T15:18:11.625492959Z","number":1,"version":"0.1.0"}'
  creationTimestamp: "2026-12-25T15:18:11Z"
  labels:
    phasegate.dev/revision-of: change-freeze
  name: change-freeze-1-4acd4d309474
  namespace: phasegate-system
  uid: "3a410893-5d48-4148-ab87-a68c289a9b0d"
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
  annotations: {}
  creationTimestamp: "2026-12-25T15:16:49Z"
  labels:
    app.kubernetes.io/part-of: phasegate
    phasegate.dev/plugin: 'true'
  name: config-update
  namespace: phasegate-system
  uid: "7a65bcf9-e2c4-49d3-bf51-3daa1b029992"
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
    phasegate.dev/revision: '{"configMap":"config-update-1-86557841cecf","digest":"sha256:3efa02607c34d99c5d2279304ab0a737694de843b3b6183db9e4b0d12d0c7077","loadedAt":"2026-12-25T15:17:48.346551335Z","number":1,"version":"0.1.0"}'
  creationTimestamp: "2026-12-25T15:17:48Z"
  labels:
    phasegate.dev/revision-of: config-update
  name: config-update-1-86557841cecf
  namespace: phasegate-system
  uid: "51b0f646-c768-4735-a0da-01ee185fe685"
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
  annotations: {}
  creationTimestamp: "2026-12-25T15:16:50Z"
  labels:
    app.kubernetes.io/part-of: phasegate
    phasegate.dev/plugin: 'true'
  name: kuscia-job
  namespace: phasegate-system
  uid: "6ddab6db-f27d-41d9-b272-0498ff51fe1a"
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
    phasegate.dev/revision: '{"configMap":"kuscia-job-1-f121f469ad9f","digest":"sha256:2ef6438a388f5cf49bed4540597af818d6809d2a479254c7ddecbd5b4aa4e5e8","loadedAt":"2026-12-25T15:17:50.022517363Z","number":1,"version":"0.1.0"}'
  creationTimestamp: "2026-12-25T15:17:50Z"
  labels:
    phasegate.dev/revision-of: kuscia-job
  name: kuscia-job-1-f121f469ad9f
  namespace: phasegate-system
  uid: "749bfec5-b3bd-4b70-8be3-ba797ecd1ee5"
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
    phasegate.dev/revision: '{"configMap":"kuscia-job-2-a4a1d9fef8d8","digest":"sha256:2ef6438a388f5cf49bed4540597af818d6809d2a479254c7ddecbd5b4aa4e5e8","loadedAt":"2026-12-25T15:17:50.508359652Z","number":2,"version":"0.1.0"}'
  creationTimestamp: "2026-12-25T15:17:50Z"
  labels:
    phasegate.dev/revision-of: kuscia-job
  name: kuscia-job-2-a4a1d9fef8d8
  namespace: phasegate-system
  uid: "0c8de1fb-7272-433a-b7f9-ea43338fcbfe"
---
apiVersion: phasegate.dev/v1alpha1
kind: PluginStatus
metadata:
  creationTimestamp: "2026-12-25T15:18:11Z"
  generation: 1
  name: change-freeze
  namespace: phasegate-system
  uid: "9110ecf6-d5af-4948-bb15-7d5f2b183b8a"
spec: {}
status:
  conditions:
  - lastTransitionTime: "2026-12-25T15:18:11Z"
    message: version 0.1.0 (sha256:042facd3076ac2578bd78dd450e041b478e400f3878caa335d31c7e7b5fa7bf9) runs
    reason: Loaded
    status: 'True'
    type: Ready
  - lastTransitionTime: "2026-12-25T15:18:11Z"
    message: version 0.1.0 (sha256:042facd3076ac2578bd78dd450e041b478e400f3878caa335d31c7e7b5fa7bf9) runs
    reason: Running
    status: 'True'
    type: Serving
  digest: sha256:042facd3076ac2578bd78dd450e041b478e400f3878caa335d31c7e7b5fa7bf9
  grants: {}
  manifest:
    description: Holds jobs during a change freeze
    grants: {}
    name: change-freeze
    version: "0.1.0"
  observedResourceVersion: "487"
  revisions:
  - configMap: change-freeze-1-4acd4d309474
    digest: sha256:042facd3076ac2578bd78dd450e041b478e400f3878caa335d31c7e7b5fa7bf9
    loadedAt: "2026-12-25T15:18:11.625492959Z"
    number: 1
    version: "0.1.0"
  world: guard
---
apiVersion: phasegate.dev/v1alpha1
kind: PluginStatus
metadata:
  creationTimestamp: "2026-12-25T15:17:48Z"
  generation: 1
  name: config-update
  namespace: phasegate-system
  uid: "154083b5-5f0b-41fc-b32f-aba6730ad6ce"
spec: {}
status:
  conditions:
  - lastTransitionTime: "2026-12-25T15:17:48Z"
    message: version 0.1.0 (sha256:3efa02607c34d99c5d2279304ab0a737694de843b3b6183db9e4b0d12d0c7077) runs
    reason: Loaded
    status: 'True'
    type: Ready
  - lastTransitionTime: "2026-12-25T15:17:48Z"
    message: version 0.1.0 (sha256:3efa02607c34d99c5d2279304ab0a737694de843b3b6183db9e4b0d12d0c7077) runs
    reason: Running
    status: 'True'
    type: Serving
  digest: sha256:3efa02607c34d99c5d2279304ab0a737694de843b3b6183db9e4b0d12d0c7077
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
  observedResourceVersion: "268"
  revisions:
  - configMap: config-update-1-86557841cecf
    digest: sha256:3efa02607c34d99c5d2279304ab0a737694de843b3b6183db9e4b0d12d0c7077
    loadedAt: "2026-12-25T15:17:48.346551335Z"
    number: 1
    version: "0.1.0"
  world: node-job
---
apiVersion: phasegate.dev/v1alpha1
kind: PluginStatus
metadata:
  creationTimestamp: "2026-12-25T15:17:50Z"
  generation: 1
  name: kuscia-job
  namespace: phasegate-system
  uid: "87e3ee8e-6cd5-417a-981e-f05181623b64"
spec: {}
status:
  conditions:
  - lastTransitionTime: "2026-12-25T15:17:50Z"
    message: version 0.1.0 (sha256:2ef6438a388f5cf49bed4540597af818d6809d2a479254c7ddecbd5b4aa4e5e8) runs
    reason: Loaded
    status: 'True'
    type: Ready
  - lastTransitionTime: "2026-12-25T15:17:50Z"
    message: version 0.1.0 (sha256:2ef6438a388f5cf49bed4540597af818d6809d2a479254c7ddecbd5b4aa4e5e8) runs
    reason: Running
    status: 'True'
    type: Serving
  digest: sha256:2ef6438a388f5cf49bed4540597af818d6809d2a479254c7ddecbd5b4aa4e5e8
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
  observedResourceVersion: "325"
  revisions:
  - configMap: kuscia-job-2-a4a1d9fef8d8
    digest: sha256:2ef6438a388f5cf49bed4540597af818d6809d2a479254c7ddecbd5b4aa4e5e8
    loadedAt: "2026-12-25T15:17:50.508359652Z"
    number: 2
    version: "0.1.0"
  - configMap: kuscia-job-1-f121f469ad9f
    digest: sha256:2ef6438a388f5cf49bed4540597af818d6809d2a479254c7ddecbd5b4aa4e5e8
    loadedAt: "2026-12-25T15:17:50.022517363Z"
    number: 1
    version: "0.1.0"
  world: job
---
apiVersion: phasegate.dev/v1alpha1
kind: NodeRollout
metadata:
  creationTimestamp: "2026-12-25T15:18:00Z"
  finalizers:
  - phasegate.dev/rollout
  generation: 2
  labels:
    phasegate.dev/job-uid: "4b686342-66fd-43b2-b464-bfb9f24638b1"
  name: paused-d0dd40e5ed8c
  uid: "23a867bc-55eb-483c-b64d-e90b33d286d9"
spec:
  frozenJob:
    apiVersion: operations.kubeedge.io/v1alpha2
    kind: ConfigUpdateJob
    metadata:
      annotations: {}
      creationTimestamp: "2026-12-25T15:18:00Z"
      generation: 1
      name: paused
      uid: "4b686342-66fd-43b2-b464-bfb9f24638b1"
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
    uid: "4b686342-66fd-43b2-b464-bfb9f24638b1"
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
    uid: "58b38076-a6bf-4bb9-82e4-2b7ee7f695f1"
  - name: edge-1
    uid: a037893a-6b3a-4b79-b3ec-a120382ec30d
  - name: edge-3
    uid: eff728cc-1f19-4957-b72a-2171b0422dac
status:
  conditions:
  - lastTransitionTime: "2026-12-25T15:18:00Z"
    message: ''
    reason: InProgress
    status: 'False'
    type: Complete
  - lastTransitionTime: "2026-12-25T15:18:00Z"
    message: ''
    reason: InProgress
    status: 'False'
    type: Succeeded
  - lastTransitionTime: "2026-12-25T15:18:00Z"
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
  creationTimestamp: "2026-12-25T15:17:53Z"
  finalizers:
  - phasegate.dev/rollout
  generation: 1
  labels:
    phasegate.dev/job-uid: "9f3bf3b9-d012-4bf6-ae98-0c7adfb64d1e"
  name: pulled-c6db6f67d656
  uid: "96d67c97-3cd9-445c-bc24-30e083c0d1f9"
spec:
  frozenJob:
    apiVersion: operations.kubeedge.io/v1alpha2
    kind: ImagePrePullJob
    metadata:
      annotations: {}
      creationTimestamp: "2026-12-25T15:17:53Z"
      generation: 1
      name: pulled
      uid: "9f3bf3b9-d012-4bf6-ae98-0c7adfb64d1e"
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
    uid: "9f3bf3b9-d012-4bf6-ae98-0c7adfb64d1e"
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
    uid: eff728cc-1f19-4957-b72a-2171b0422dac
status:
  conclusion:
    ending: Succeeded
  conditions:
  - lastTransitionTime: "2026-12-25T15:17:55Z"
    message: ''
    reason: Succeeded
    status: 'True'
    type: Complete
  - lastTransitionTime: "2026-12-25T15:17:55Z"
    message: ''
    reason: Succeeded
    status: 'True'
    type: Succeeded
  - lastTransitionTime: "2026-12-25T15:17:53Z"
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
  creationTimestamp: "2026-12-25T15:17:53Z"
  finalizers:
  - phasegate.dev/rollout
  generation: 1
  labels:
    phasegate.dev/job-uid: "82b96e0f-c1d0-438e-8f6d-13433a078f88"
  name: upgraded-863c1adc52fd
  uid: "4479de48-1ddc-4ef7-9865-761ef4d6e188"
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
      creationTimestamp: "2026-12-25T15:17:53Z"
      generation: 1
      name: upgraded
      uid: "82b96e0f-c1d0-438e-8f6d-13433a078f88"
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
    uid: "82b96e0f-c1d0-438e-8f6d-13433a078f88"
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
    uid: a037893a-6b3a-4b79-b3ec-a120382ec30d
  - name: edge-2
    uid: "58b38076-a6bf-4bb9-82e4-2b7ee7f695f1"
  - name: missing
status:
  canariesPassedAt: "2026-12-25T15:17:56.530923285Z"
  conclusion:
    ending: Succeeded
  conditions:
  - lastTransitionTime: "2026-12-25T15:17:59Z"
    message: ''
    reason: Succeeded
    status: 'True'
    type: Complete
  - lastTransitionTime: "2026-12-25T15:17:59Z"
    message: ''
    reason: Succeeded
    status: 'True'
    type: Succeeded
  - lastTransitionTime: "2026-12-25T15:17:53Z"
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
  creationTimestamp: "2026-12-25T15:18:02Z"
  finalizers:
  - phasegate.dev/rollout
  generation: 1
  labels:
    phasegate.dev/job-uid: "4b686342-66fd-43b2-b464-bfb9f24638b1"
  name: paused-edge-1-update-db7bef9b15db
  uid: "04f9b8db-1f1a-4e33-b956-c6a6ba74d692"
spec:
  deadline: "2026-12-25T15:23:02.689Z"
  disruptive: true
  job:
    apiVersion: operations.kubeedge.io/v1alpha2
    kind: ConfigUpdateJob
    name: paused
    uid: "4b686342-66fd-43b2-b464-bfb9f24638b1"
  nodeName: edge-1
  nodeUid: a037893a-6b3a-4b79-b3ec-a120382ec30d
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
  - finishedAt: "2026-12-25T15:18:04.715861807Z"
    name: Check
    outcome: Succeeded
  - finishedAt: "2026-12-25T15:18:04.715918824Z"
    name: BackUp
    outcome: Succeeded
    output:
      current: v1.21.0
  - finishedAt: "2026-12-25T15:18:04.715940324Z"
    name: Update
    outcome: Succeeded
---
apiVersion: phasegate.dev/v1alpha1
kind: NodeTask
metadata:
  creationTimestamp: "2026-12-25T15:18:00Z"
  finalizers:
  - phasegate.dev/rollout
  generation: 1
  labels:
    phasegate.dev/job-uid: "4b686342-66fd-43b2-b464-bfb9f24638b1"
  name: paused-edge-2-update-ae777fffc314
  uid: "367b5b6f-5b25-4dfa-88ba-4f06f646cb83"
spec:
  deadline: "2026-12-25T15:23:00.643Z"
  disruptive: true
  job:
    apiVersion: operations.kubeedge.io/v1alpha2
    kind: ConfigUpdateJob
    name: paused
    uid: "4b686342-66fd-43b2-b464-bfb9f24638b1"
  nodeName: edge-2
  nodeUid: "58b38076-a6bf-4bb9-82e4-2b7ee7f695f1"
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
  - finishedAt: "2026-12-25T15:18:02.677072868Z"
    name: Check
    outcome: Succeeded
  - finishedAt: "2026-12-25T15:18:02.677154802Z"
    name: BackUp
    outcome: Succeeded
    output:
      current: v1.20.0
  - finishedAt: "2026-12-25T15:18:02.677175401Z"
    message: simulated failure of Update
    name: Update
    outcome: Failed
  - finishedAt: "2026-12-25T15:18:02.67718589Z"
    name: RollBack
    outcome: Succeeded
    output:
      current: v1.20.0
---
apiVersion: phasegate.dev/v1alpha1
kind: NodeTask
metadata:
  creationTimestamp: "2026-12-25T15:17:53Z"
  finalizers:
  - phasegate.dev/rollout
  generation: 1
  labels:
    phasegate.dev/job-uid: "9f3bf3b9-d012-4bf6-ae98-0c7adfb64d1e"
  name: pulled-edge-3-pull-2049d42a2986
  uid: "790f5175-f1c1-4228-8282-aaca804c5be4"
spec:
  deadline: "2026-12-25T15:22:53.23Z"
  job:
    apiVersion: operations.kubeedge.io/v1alpha2
    kind: ImagePrePullJob
    name: pulled
    uid: "9f3bf3b9-d012-4bf6-ae98-0c7adfb64d1e"
  nodeName: edge-3
  nodeUid: eff728cc-1f19-4957-b72a-2171b0422dac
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
  - finishedAt: "2026-12-25T15:17:55.296105528Z"
    name: Check
    outcome: Succeeded
  - finishedAt: "2026-12-25T15:17:55.296192802Z"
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
  creationTimestamp: "2026-12-25T15:17:53Z"
  finalizers:
  - phasegate.dev/rollout
  generation: 4
  labels:
    phasegate.dev/job-uid: "82b96e0f-c1d0-438e-8f6d-13433a078f88"
  name: upgraded-edge-1-upgrade-eff22a22ed39
  uid: "9c5a230d-79a2-4215-9285-b5f80564cac7"
spec:
  disruptive: true
  job:
    apiVersion: operations.kubeedge.io/v1alpha2
    kind: NodeUpgradeJob
    name: upgraded
    uid: "82b96e0f-c1d0-438e-8f6d-13433a078f88"
  nodeName: edge-1
  nodeUid: a037893a-6b3a-4b79-b3ec-a120382ec30d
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
  - finishedAt: "2026-12-25T15:17:55.247082103Z"
    name: Check
    outcome: Succeeded
  - finishedAt: "2026-12-25T15:17:55.247125735Z"
    name: Fetch
    outcome: Succeeded
  - finishedAt: "2026-12-25T15:17:55.334565656Z"
    name: policy/cordon
    outcome: Succeeded
  - finishedAt: "2026-12-25T15:17:55.387117588Z"
    name: policy/drain
    outcome: Succeeded
  - finishedAt: "2026-12-25T15:17:55.443864847Z"
    name: BackUp
    outcome: Succeeded
    output:
      current: v1.20.0
  - finishedAt: "2026-12-25T15:17:55.443890254Z"
    name: Upgrade
    outcome: Succeeded
    output:
      current: v1.21.0
      previous: v1.20.0
  - finishedAt: "2026-12-25T15:17:56.485074322Z"
    name: policy/health-gate
    outcome: Succeeded
  - finishedAt: "2026-12-25T15:17:56.511490416Z"
    name: policy/uncordon
    outcome: Succeeded
---
apiVersion: phasegate.dev/v1alpha1
kind: NodeTask
metadata:
  creationTimestamp: "2026-12-25T15:17:57Z"
  finalizers:
  - phasegate.dev/rollout
  generation: 3
  labels:
    phasegate.dev/job-uid: "82b96e0f-c1d0-438e-8f6d-13433a078f88"
  name: upgraded-edge-2-upgrade-acc1ef9ad268
  uid: d7cfc3a9-4d3e-44ad-9379-2d77e08c3549
spec:
  deadline: "2026-12-25T15:22:59.684Z"
  disruptive: true
  job:
    apiVersion: operations.kubeedge.io/v1alpha2
    kind: NodeUpgradeJob
    name: upgraded
    uid: "82b96e0f-c1d0-438e-8f6d-13433a078f88"
  nodeName: edge-2
  nodeUid: "58b38076-a6bf-4bb9-82e4-2b7ee7f695f1"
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
  - finishedAt: "2026-12-25T15:17:59.577282612Z"
    name: Check
    outcome: Succeeded
  - finishedAt: "2026-12-25T15:17:59.577365797Z"
    name: Fetch
    outcome: Succeeded
  - finishedAt: "2026-12-25T15:17:59.629681867Z"
    name: policy/cordon
    outcome: Succeeded
  - finishedAt: "2026-12-25T15:17:59.671380287Z"
    name: policy/drain
    outcome: Succeeded
  - finishedAt: "2026-12-25T15:17:59.717263474Z"
    name: BackUp
    outcome: Succeeded
    output:
      current: v1.20.0
  - finishedAt: "2026-12-25T15:17:59.717292158Z"
    message: simulated failure of Upgrade
    name: Upgrade
    outcome: Failed
    output:
      current: v1.20.0
  - finishedAt: "2026-12-25T15:17:59.717308969Z"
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
  creationTimestamp: "2026-12-25T15:17:53Z"
  finalizers:
  - kubeedge.io/nodeupgradejob-controller
  generation: 1
  name: upgraded
  uid: "82b96e0f-c1d0-438e-8f6d-13433a078f88"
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
      time: "2026-12-25T15:17:55Z"
    - action: WaitingConfirmation
      status: 'True'
      time: "2026-12-25T15:17:55Z"
    - action: BackUp
      status: 'True'
      time: "2026-12-25T15:17:55Z"
    - action: Upgrade
      status: 'True'
      time: "2026-12-25T15:17:55Z"
    currentVersion: v1.21.0
    event: Upgrade
    historicVersion: v1.20.0
    nodeName: edge-1
    phase: Successful
    state: Successful
    time: "2026-12-25T15:17:55Z"
  - action: Success
    actionFlow:
    - action: Check
      status: 'True'
      time: "2026-12-25T15:17:59Z"
    - action: WaitingConfirmation
      status: 'True'
      time: "2026-12-25T15:17:59Z"
    - action: BackUp
      status: 'True'
      time: "2026-12-25T15:17:59Z"
    - action: Upgrade
      reason: simulated failure of Upgrade
      status: 'False'
      time: "2026-12-25T15:17:59Z"
    - action: RollBack
      status: 'True'
      time: "2026-12-25T15:17:59Z"
    currentVersion: v1.20.0
    event: Rollback
    nodeName: edge-2
    phase: Failure
    reason: simulated failure of Upgrade
    state: Failed
    time: "2026-12-25T15:17:59Z"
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
  time: "2026-12-25T15:17:59Z"
---
apiVersion: operations.kubeedge.io/v1alpha2
kind: ImagePrePullJob
metadata:
  creationTimestamp: "2026-12-25T15:17:53Z"
  finalizers:
  - kubeedge.io/imageprepulljob-controller
  generation: 1
  name: pulled
  uid: "9f3bf3b9-d012-4bf6-ae98-0c7adfb64d1e"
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
      time: "2026-12-25T15:17:55Z"
    - action: Pull
      status: 'True'
      time: "2026-12-25T15:17:55Z"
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
      time: "2026-12-25T15:17:55Z"
  summary:
    failed: 0
    nodes: 1
    skipped: 0
    succeeded: 1
  time: "2026-12-25T15:17:55Z"
---
apiVersion: operations.kubeedge.io/v1alpha2
kind: ConfigUpdateJob
metadata:
  creationTimestamp: "2026-12-25T15:18:00Z"
  finalizers:
  - kubeedge.io/configupdatejob-controller
  generation: 1
  name: paused
  uid: "4b686342-66fd-43b2-b464-bfb9f24638b1"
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
      time: "2026-12-25T15:18:02Z"
    - action: BackUp
      status: 'True'
      time: "2026-12-25T15:18:02Z"
    - action: Update
      reason: simulated failure of Update
      status: 'False'
      time: "2026-12-25T15:18:02Z"
    - action: RollBack
      status: 'True'
      time: "2026-12-25T15:18:02Z"
    nodeName: edge-2
    phase: Failure
    reason: simulated failure of Update
  - actionFlow:
    - action: Check
      status: 'True'
      time: "2026-12-25T15:18:04Z"
    - action: BackUp
      status: 'True'
      time: "2026-12-25T15:18:04Z"
    - action: Update
      status: 'True'
      time: "2026-12-25T15:18:04Z"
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
  creationTimestamp: "2026-12-25T15:18:12Z"
  finalizers:
  - phasegate.dev/kuscia-job
  generation: 1
  name: held
  namespace: cross-domain
  uid: "0327db87-b60a-4dfe-9386-4a9f5beb26a9"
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
  creationTimestamp: "2026-12-25T15:17:54Z"
  finalizers:
  - phasegate.dev/kuscia-job
  generation: 1
  name: train
  namespace: cross-domain
  uid: bc5f96d2-bf9a-4c4b-95cd-74129a0b2f3f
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
  completionTime: "2026-12-25T15:17:56Z"
  conditions:
  - lastTransitionTime: "2026-12-25T15:17:54Z"
    status: 'True'
    type: JobValidated
  lastReconcileTime: "2026-12-25T15:17:56Z"
  phase: Succeeded
  stageStatus:
    alice: JobCreateStageSucceeded
    bob: JobCreateStageSucceeded
  startTime: "2026-12-25T15:17:54Z"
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
  creationTimestamp: "2026-12-25T15:17:54Z"
  finalizers:
  - phasegate.dev/kuscia-task
  generation: 1
  labels:
    kuscia.secretflow/controller: kuscia-job
    kuscia.secretflow/job-uid: bc5f96d2-bf9a-4c4b-95cd-74129a0b2f3f
  name: train-load
  namespace: cross-domain
  ownerReferences:
  - apiVersion: kuscia.secretflow/v1alpha1
    controller: true
    kind: KusciaJob
    name: train
    uid: bc5f96d2-bf9a-4c4b-95cd-74129a0b2f3f
  uid: "29c535bd-7f07-47fb-9e97-3cfddebc8bb8"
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
  completionTime: "2026-12-25T15:17:56Z"
  conditions:
  - lastTransitionTime: "2026-12-25T15:17:54Z"
    status: 'True'
    type: PortsAllocated
  - lastTransitionTime: "2026-12-25T15:17:55Z"
    status: 'True'
    type: ResourceCreated
  - lastTransitionTime: "2026-12-25T15:17:55Z"
    status: 'True'
    type: Running
  - lastTransitionTime: "2026-12-25T15:17:56Z"
    status: 'True'
    type: Success
  lastReconcileTime: "2026-12-25T15:17:56Z"
  partyTaskStatus:
  - domainID: alice
    phase: Succeeded
  - domainID: bob
    phase: Succeeded
  phase: Succeeded
  podStatuses:
    alice/train-load-0:
      createTime: "2026-12-25T15:17:55Z"
      namespace: alice
      podName: train-load-0
      podPhase: Succeeded
    bob/train-load-0:
      createTime: "2026-12-25T15:17:55Z"
      namespace: bob
      podName: train-load-0
      podPhase: Succeeded
  serviceStatuses:
    alice/train-load-0-peer:
      createTime: "2026-12-25T15:17:55Z"
      namespace: alice
      portName: peer
      portNumber: 20000
      scope: Cluster
      serviceName: train-load-0-peer
    bob/train-load-0-peer:
      createTime: "2026-12-25T15:17:55Z"
      namespace: bob
      portName: peer
      portNumber: 20000
      scope: Cluster
      serviceName: train-load-0-peer
  startTime: "2026-12-25T15:17:54Z"
---
apiVersion: kuscia.secretflow/v1alpha1
kind: AppImage
metadata:
  creationTimestamp: "2026-12-25T15:17:54Z"
  generation: 1
  name: report
  uid: "26df850d-dabc-49e0-8639-c8a8da03ef61"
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
  creationTimestamp: "2026-12-25T15:17:53Z"
  finalizers:
  - finalizer.operating.kusionstack.io/protected
  generation: 1
  name: not-found
  namespace: default
  uid: "636b438f-21b1-4b4e-bb80-e96aa51600d3"
spec:
  action: Replace
  targets:
  - name: web-0
status:
  endTime: "2026-12-25T15:17:53Z"
  failedPodCount: 1
  observedGeneration: 1
  progress: Failed
  startTime: "2026-12-25T15:17:53Z"
  targetDetails:
  - endTime: "2026-12-25T15:17:53Z"
    error:
      message: there is no such pod in the job's namespace
      reason: PodNotFound
    extraInfo:
      Released: 'true'
    name: web-0
    progress: Failed
    startTime: "2026-12-25T15:17:53Z"
  totalPodCount: 1
