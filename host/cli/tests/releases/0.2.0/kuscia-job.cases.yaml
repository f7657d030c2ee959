# Calls of kuscia-job about KusciaJob cross-domain/train, oldest first.
# Correct `expect` where the answer was wrong.
name: handle-phase at 2027-01-02T04:34:58.653704917Z
call: handle-phase
now: "2027-01-02T04:34:58.653704917Z"
settings:
  enableWorkloadApprove: false
  namespace: cross-domain
  retentionHours: 720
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
      phasegate.dev/adopted: KusciaJob/train/acbfdc53-cc83-4b92-bb87-f4e3f5fe22c0
      phasegate.dev/waiting: "[{\"plugin\":\"kuscia-job\",\"reason\":\"load is under way\",\"subject\":\"train-load\"},{\"plugin\":\"kuscia-job\",\"reason\":\"fit waits for load\",\"subject\":\"train-fit\"},{\"plugin\":\"kuscia-job\",\"reason\":\"stat waits for load\",\"subject\":\"train-stat\"},{\"plugin\":\"kuscia-job\",\"reason\":\"emit waits for fit\",\"subject\":\"train-emit\"}]"
    creationTimestamp: "2027-01-02T04:34:56Z"
    finalizers:
    - phasegate.dev/kuscia-job
    generation: 1
    name: train
    namespace: cross-domain
    resourceVersion: "647"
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
      taskInputConfig: "{\"step\": \"load\", \"seconds\": 1}"
    - alias: fit
      appImage: report
      dependencies:
      - load
      parties:
      - domainID: alice
      - domainID: bob
      taskID: train-fit
      taskInputConfig: "{\"step\": \"fit\", \"seconds\": 1}"
    - alias: stat
      appImage: report
      dependencies:
      - load
      parties:
      - domainID: alice
      - domainID: bob
      taskID: train-stat
      taskInputConfig: "{\"step\": \"stat\", \"seconds\": 1}"
      tolerable: true
    - alias: emit
      appImage: report
      dependencies:
      - fit
      parties:
      - domainID: alice
      - domainID: bob
      taskID: train-emit
      taskInputConfig: "{\"step\": \"emit\", \"seconds\": 1}"
  status:
    approveStatus:
      alice: JobAccepted
      bob: JobAccepted
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:56Z"
      status: "True"
      type: JobValidated
    lastReconcileTime: "2027-01-02T04:34:56Z"
    phase: Running
    stageStatus:
      alice: JobCreateStageSucceeded
      bob: JobCreateStageSucceeded
    startTime: "2027-01-02T04:34:56Z"
    taskStatus:
      train-load: Pending
objects:
- apiVersion: kuscia.secretflow/v1alpha1
  kind: KusciaTask
  metadata:
    annotations:
      kuscia.secretflow/job-id: train
      kuscia.secretflow/self-cluster-as-participant: "true"
      kuscia.secretflow/task-alias: load
      phasegate.dev/adopted: KusciaTask/train-load/55c41bfb-bc60-4b3c-bc1d-7206b9fc581d
      phasegate.dev/made-from: 8e069300595d
      phasegate.dev/waiting: "[{\"plugin\":\"kuscia-task\",\"reason\":\"is starting on node\",\"subject\":\"alice/train-load-0\"},{\"plugin\":\"kuscia-task\",\"reason\":\"waits for a node\",\"subject\":\"bob/train-load-0\"}]"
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
    resourceVersion: "669"
    uid: 55c41bfb-bc60-4b3c-bc1d-7206b9fc581d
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
    - lastTransitionTime: "2027-01-02T04:34:56Z"
      status: "True"
      type: PortsAllocated
    - lastTransitionTime: "2027-01-02T04:34:56Z"
      message: spec 951566c41703; AppImages e86f737b7dc2
      status: "True"
      type: Resolved
    - lastTransitionTime: "2027-01-02T04:34:57Z"
      status: "True"
      type: ResourceCreated
    - lastTransitionTime: "2027-01-02T04:34:58Z"
      status: "True"
      type: Running
    lastReconcileTime: "2027-01-02T04:34:58Z"
    partyTaskStatus:
    - domainID: alice
      phase: Running
    - domainID: bob
      phase: Pending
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
        podName: train-load-0
        podPhase: Pending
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
exact: true
expect:
  phase: Running
  effects:
  - op: set-status
    status:
      approveStatus:
        alice: JobAccepted
        bob: JobAccepted
      conditions:
      - lastTransitionTime: "2027-01-02T04:34:56Z"
        status: "True"
        type: JobValidated
      lastReconcileTime: "2027-01-02T04:34:58Z"
      phase: Running
      stageStatus:
        alice: JobCreateStageSucceeded
        bob: JobCreateStageSucceeded
      startTime: "2027-01-02T04:34:56Z"
      taskStatus:
        train-load: Running
  waits:
  - reason: load is under way
    subject: train-load
  - reason: fit waits for load
    subject: train-fit
  - reason: stat waits for load
    subject: train-stat
  - reason: emit waits for fit
    subject: train-emit
  wakeAt: null
---
name: handle-phase at 2027-01-02T04:34:59.662033931Z
call: handle-phase
now: "2027-01-02T04:34:59.662033931Z"
settings:
  enableWorkloadApprove: false
  namespace: cross-domain
  retentionHours: 720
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
      phasegate.dev/adopted: KusciaJob/train/acbfdc53-cc83-4b92-bb87-f4e3f5fe22c0
      phasegate.dev/waiting: "[{\"plugin\":\"kuscia-job\",\"reason\":\"load is under way\",\"subject\":\"train-load\"},{\"plugin\":\"kuscia-job\",\"reason\":\"fit waits for load\",\"subject\":\"train-fit\"},{\"plugin\":\"kuscia-job\",\"reason\":\"stat waits for load\",\"subject\":\"train-stat\"},{\"plugin\":\"kuscia-job\",\"reason\":\"emit waits for fit\",\"subject\":\"train-emit\"}]"
    creationTimestamp: "2027-01-02T04:34:56Z"
    finalizers:
    - phasegate.dev/kuscia-job
    generation: 1
    name: train
    namespace: cross-domain
    resourceVersion: "671"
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
      taskInputConfig: "{\"step\": \"load\", \"seconds\": 1}"
    - alias: fit
      appImage: report
      dependencies:
      - load
      parties:
      - domainID: alice
      - domainID: bob
      taskID: train-fit
      taskInputConfig: "{\"step\": \"fit\", \"seconds\": 1}"
    - alias: stat
      appImage: report
      dependencies:
      - load
      parties:
      - domainID: alice
      - domainID: bob
      taskID: train-stat
      taskInputConfig: "{\"step\": \"stat\", \"seconds\": 1}"
      tolerable: true
    - alias: emit
      appImage: report
      dependencies:
      - fit
      parties:
      - domainID: alice
      - domainID: bob
      taskID: train-emit
      taskInputConfig: "{\"step\": \"emit\", \"seconds\": 1}"
  status:
    approveStatus:
      alice: JobAccepted
      bob: JobAccepted
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:56Z"
      status: "True"
      type: JobValidated
    lastReconcileTime: "2027-01-02T04:34:58Z"
    phase: Running
    stageStatus:
      alice: JobCreateStageSucceeded
      bob: JobCreateStageSucceeded
    startTime: "2027-01-02T04:34:56Z"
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
      phasegate.dev/adopted: KusciaTask/train-load/55c41bfb-bc60-4b3c-bc1d-7206b9fc581d
      phasegate.dev/made-from: 8e069300595d
      phasegate.dev/waiting: "[{\"plugin\":\"kuscia-task\",\"reason\":\"is Running\",\"subject\":\"alice/train-load-0\"},{\"plugin\":\"kuscia-task\",\"reason\":\"is Running\",\"subject\":\"bob/train-load-0\"}]"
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
    resourceVersion: "678"
    uid: 55c41bfb-bc60-4b3c-bc1d-7206b9fc581d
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
    - lastTransitionTime: "2027-01-02T04:34:56Z"
      status: "True"
      type: PortsAllocated
    - lastTransitionTime: "2027-01-02T04:34:56Z"
      message: spec 951566c41703; AppImages e86f737b7dc2
      status: "True"
      type: Resolved
    - lastTransitionTime: "2027-01-02T04:34:57Z"
      status: "True"
      type: ResourceCreated
    - lastTransitionTime: "2027-01-02T04:34:58Z"
      status: "True"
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
exact: true
expect:
  phase: Running
  effects: []
  waits:
  - reason: load is under way
    subject: train-load
  - reason: fit waits for load
    subject: train-fit
  - reason: stat waits for load
    subject: train-stat
  - reason: emit waits for fit
    subject: train-emit
  wakeAt: null
