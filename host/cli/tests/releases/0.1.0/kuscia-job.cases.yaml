# Calls of kuscia-job about KusciaJob cross-domain/train, oldest first.
# Correct `expect` where the answer was wrong.
name: handle-phase at 2026-12-25T16:35:07.187556956Z
call: handle-phase
now: "2026-12-25T16:35:07.187556956Z"
settings:
  enableWorkloadApprove: false
  namespace: cross-domain
  retentionHours: 0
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
  kind: KusciaJob
  metadata:
    annotations:
      kuscia.secretflow/initiator: alice
      kuscia.secretflow/interconn-self-parties: alice_bob
      kuscia.secretflow/self-cluster-as-initiator: "true"
      phasegate.dev/waiting: "[{\"plugin\":\"kuscia-job\",\"reason\":\"load is running at bob\",\"subject\":\"train-load\"}]"
    creationTimestamp: "2026-12-25T16:35:06Z"
    finalizers:
    - phasegate.dev/kuscia-job
    generation: 1
    name: train
    namespace: cross-domain
    resourceVersion: "453"
    uid: 54372fd8-545e-4430-a687-c6f4fa1513b1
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
      taskInputConfig: "{\"step\": \"load\", \"seconds\": 1}"
  status:
    approveStatus:
      alice: JobAccepted
      bob: JobAccepted
    conditions:
    - lastTransitionTime: "2026-12-25T16:35:06Z"
      status: "True"
      type: JobValidated
    lastReconcileTime: "2026-12-25T16:35:07Z"
    phase: Running
    stageStatus:
      alice: JobCreateStageSucceeded
      bob: JobCreateStageSucceeded
    startTime: "2026-12-25T16:35:06Z"
    taskStatus:
      train-load: Running
objects:
- apiVersion: kuscia.secretflow/v1alpha1
  kind: KusciaTask
  metadata:
    annotations:
      kuscia.secretflow/job-id: train
      kuscia.secretflow/self-cluster-as-participant: "true"
      kuscia.secretflow/task-alias: load
      phasegate.dev/waiting: "[{\"plugin\":\"kuscia-task\",\"reason\":\"waits for a node\",\"subject\":\"bob/train-load-0\"}]"
    creationTimestamp: "2026-12-25T16:35:06Z"
    finalizers:
    - phasegate.dev/kuscia-task
    generation: 1
    labels:
      kuscia.secretflow/controller: kuscia-job
      kuscia.secretflow/job-uid: 54372fd8-545e-4430-a687-c6f4fa1513b1
    name: train-load
    namespace: cross-domain
    ownerReferences:
    - apiVersion: kuscia.secretflow/v1alpha1
      controller: true
      kind: KusciaJob
      name: train
      uid: 54372fd8-545e-4430-a687-c6f4fa1513b1
    resourceVersion: "451"
    uid: d73fe2b1-9b5d-42ca-82e1-e9282939b967
  spec:
    initiator: alice
    parties:
    - appImageRef: report
      domainID: alice
    - appImageRef: report
      domainID: bob
    taskInputConfig: "{\"step\": \"load\", \"seconds\": 1}"
  status:
    allocatedPorts:
    - domainID: alice
      namedPort:
        train-load-0/peer: 20000
    - domainID: bob
      namedPort:
        train-load-0/peer: 20000
    conditions:
    - lastTransitionTime: "2026-12-25T16:35:06Z"
      status: "True"
      type: PortsAllocated
    - lastTransitionTime: "2026-12-25T16:35:06Z"
      status: "True"
      type: ResourceCreated
    - lastTransitionTime: "2026-12-25T16:35:07Z"
      status: "True"
      type: Running
    lastReconcileTime: "2026-12-25T16:35:07Z"
    partyTaskStatus:
    - domainID: alice
      phase: Succeeded
    - domainID: bob
      phase: Pending
    phase: Running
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
        podPhase: Pending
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
exact: true
expect:
  phase: Running
  effects: []
  waits:
  - reason: load is running at bob
    subject: train-load
  wakeAt: null
---
name: handle-phase at 2026-12-25T16:35:07.971553103Z
call: handle-phase
now: "2026-12-25T16:35:07.971553103Z"
settings:
  enableWorkloadApprove: false
  namespace: cross-domain
  retentionHours: 0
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
  kind: KusciaJob
  metadata:
    annotations:
      kuscia.secretflow/initiator: alice
      kuscia.secretflow/interconn-self-parties: alice_bob
      kuscia.secretflow/self-cluster-as-initiator: "true"
      phasegate.dev/waiting: "[{\"plugin\":\"kuscia-job\",\"reason\":\"load is running at bob\",\"subject\":\"train-load\"}]"
    creationTimestamp: "2026-12-25T16:35:06Z"
    finalizers:
    - phasegate.dev/kuscia-job
    generation: 1
    name: train
    namespace: cross-domain
    resourceVersion: "453"
    uid: 54372fd8-545e-4430-a687-c6f4fa1513b1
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
      taskInputConfig: "{\"step\": \"load\", \"seconds\": 1}"
  status:
    approveStatus:
      alice: JobAccepted
      bob: JobAccepted
    conditions:
    - lastTransitionTime: "2026-12-25T16:35:06Z"
      status: "True"
      type: JobValidated
    lastReconcileTime: "2026-12-25T16:35:07Z"
    phase: Running
    stageStatus:
      alice: JobCreateStageSucceeded
      bob: JobCreateStageSucceeded
    startTime: "2026-12-25T16:35:06Z"
    taskStatus:
      train-load: Running
objects:
- apiVersion: kuscia.secretflow/v1alpha1
  kind: KusciaTask
  metadata:
    annotations:
      kuscia.secretflow/job-id: train
      kuscia.secretflow/self-cluster-as-participant: "true"
      kuscia.secretflow/task-alias: load
      phasegate.dev/waiting: "[{\"plugin\":\"kuscia-task\",\"reason\":\"waits for a node\",\"subject\":\"bob/train-load-0\"}]"
    creationTimestamp: "2026-12-25T16:35:06Z"
    finalizers:
    - phasegate.dev/kuscia-task
    generation: 1
    labels:
      kuscia.secretflow/controller: kuscia-job
      kuscia.secretflow/job-uid: 54372fd8-545e-4430-a687-c6f4fa1513b1
    name: train-load
    namespace: cross-domain
    ownerReferences:
    - apiVersion: kuscia.secretflow/v1alpha1
      controller: true
      kind: KusciaJob
      name: train
      uid: 54372fd8-545e-4430-a687-c6f4fa1513b1
    resourceVersion: "459"
    uid: d73fe2b1-9b5d-42ca-82e1-e9282939b967
  spec:
    initiator: alice
    parties:
    - appImageRef: report
      domainID: alice
    - appImageRef: report
      domainID: bob
    taskInputConfig: "{\"step\": \"load\", \"seconds\": 1}"
  status:
    allocatedPorts:
    - domainID: alice
      namedPort:
        train-load-0/peer: 20000
    - domainID: bob
      namedPort:
        train-load-0/peer: 20000
    conditions:
    - lastTransitionTime: "2026-12-25T16:35:06Z"
      status: "True"
      type: PortsAllocated
    - lastTransitionTime: "2026-12-25T16:35:06Z"
      status: "True"
      type: ResourceCreated
    - lastTransitionTime: "2026-12-25T16:35:07Z"
      status: "True"
      type: Running
    - lastTransitionTime: "2026-12-25T16:35:07Z"
      status: "True"
      type: Success
    lastReconcileTime: "2026-12-25T16:35:07Z"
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
exact: true
expect:
  phase: Succeeded
  effects:
  - op: set-status
    status:
      approveStatus:
        alice: JobAccepted
        bob: JobAccepted
      completionTime: "2026-12-25T16:35:07Z"
      conditions:
      - lastTransitionTime: "2026-12-25T16:35:06Z"
        status: "True"
        type: JobValidated
      lastReconcileTime: "2026-12-25T16:35:07Z"
      phase: Succeeded
      stageStatus:
        alice: JobCreateStageSucceeded
        bob: JobCreateStageSucceeded
      startTime: "2026-12-25T16:35:06Z"
      taskStatus:
        train-load: Succeeded
  waits: []
  wakeAt: null
---
name: handle-phase at 2026-12-25T16:35:22.647292084Z
call: handle-phase
now: "2026-12-25T16:35:22.647292084Z"
settings:
  enableWorkloadApprove: false
  namespace: cross-domain
  retentionHours: 0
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
  kind: KusciaJob
  metadata:
    annotations:
      kuscia.secretflow/initiator: alice
      kuscia.secretflow/interconn-self-parties: alice_bob
      kuscia.secretflow/self-cluster-as-initiator: "true"
    creationTimestamp: "2026-12-25T16:35:06Z"
    finalizers:
    - phasegate.dev/kuscia-job
    generation: 1
    name: train
    namespace: cross-domain
    resourceVersion: "463"
    uid: 54372fd8-545e-4430-a687-c6f4fa1513b1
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
      taskInputConfig: "{\"step\": \"load\", \"seconds\": 1}"
  status:
    approveStatus:
      alice: JobAccepted
      bob: JobAccepted
    completionTime: "2026-12-25T16:35:07Z"
    conditions:
    - lastTransitionTime: "2026-12-25T16:35:06Z"
      status: "True"
      type: JobValidated
    lastReconcileTime: "2026-12-25T16:35:07Z"
    phase: Succeeded
    stageStatus:
      alice: JobCreateStageSucceeded
      bob: JobCreateStageSucceeded
    startTime: "2026-12-25T16:35:06Z"
    taskStatus:
      train-load: Succeeded
exact: true
expect:
  phase: Succeeded
  effects: []
  waits: []
  wakeAt: null
