# Calls of node-upgrade about NodeUpgradeJob waves, oldest first.
# Correct `expect` where the answer was wrong.
name: plan-rollout at 2027-01-02T04:35:02.578924363Z
call: plan-rollout
now: "2027-01-02T04:35:02.578924363Z"
settings:
  eligibleNodes: node-role.kubernetes.io/edge=
grants:
  actions:
  - check
  - fetch
  - confirm
  - backup
  - upgrade
  - rollback
job:
  apiVersion: operations.kubeedge.io/v1alpha2
  kind: NodeUpgradeJob
  metadata:
    annotations:
      phasegate.dev/adopted: NodeUpgradeJob/waves/fd0ac8b8-6381-40b4-8811-8a61f478f2e3
      phasegate.dev/observed-generation: "1"
      phasegate.dev/rollout: "{drain: {}, healthGate: {stableFor: 0s}, waves: [{nodes: 1, soak: 1s}, {nodes: 1, approval: true}]}"
    creationTimestamp: "2027-01-02T04:35:02Z"
    finalizers:
    - kubeedge.io/nodeupgradejob-controller
    generation: 1
    name: waves
    resourceVersion: "741"
    uid: fd0ac8b8-6381-40b4-8811-8a61f478f2e3
  spec:
    labelSelector:
      matchLabels:
        pool: edge
    version: v1.21.0
exact: true
expect:
  plan:
    defaults:
      concurrency: "1"
      failureTolerance: "0.1"
      timeout: 5m
    nodes:
      selector:
        matchLabels:
          pool: edge
    stages:
    - disruptive: true
      name: upgrade
---
name: validate-nodes at 2027-01-02T04:35:02.629975755Z
call: validate-nodes
now: "2027-01-02T04:35:02.629975755Z"
settings:
  eligibleNodes: node-role.kubernetes.io/edge=
grants:
  actions:
  - check
  - fetch
  - confirm
  - backup
  - upgrade
  - rollback
job:
  apiVersion: operations.kubeedge.io/v1alpha2
  kind: NodeUpgradeJob
  metadata:
    annotations:
      phasegate.dev/rollout: "{drain: {}, healthGate: {stableFor: 0s}, waves: [{nodes: 1, soak: 1s}, {nodes: 1, approval: true}]}"
    creationTimestamp: "2027-01-02T04:35:02Z"
    generation: 1
    name: waves
    uid: fd0ac8b8-6381-40b4-8811-8a61f478f2e3
  spec:
    labelSelector:
      matchLabels:
        pool: edge
    version: v1.21.0
nodes:
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2027-01-02T04:34:25Z"
    labels:
      campaign.phasegate.dev/edge.1: done.1-b80c21
      node-role.kubernetes.io/edge: ""
      phasegate.dev/simulated: "true"
      pool: edge
    name: edge-0
    resourceVersion: "712"
    uid: 2c3949cb-9fc4-4917-84e6-009402b31328
  spec: {}
  status:
    allocatable:
      memory: 4Gi
    conditions:
    - lastHeartbeatTime: "2027-01-02T04:34:49Z"
      lastTransitionTime: "2027-01-02T04:34:49Z"
      status: "True"
      type: Ready
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: ""
      bootID: eb110b29-cb1b-4df0-91c9-a4911b575d1f
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: v1.31.0-kubeedge-v1.20.0
      machineID: ""
      operatingSystem: ""
      osImage: ""
      systemUUID: ""
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2027-01-02T04:34:25Z"
    labels:
      campaign.phasegate.dev/edge.1: done.1-b80c21
      node-role.kubernetes.io/edge: ""
      phasegate.dev/simulated: "true"
      pool: edge
    name: edge-1
    resourceVersion: "713"
    uid: 868d20b4-69ef-4a52-ba50-703b00d1c02e
  spec: {}
  status:
    allocatable:
      memory: 4Gi
    conditions:
    - lastHeartbeatTime: null
      lastTransitionTime: null
      status: "True"
      type: Ready
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: ""
      bootID: ""
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: v1.31.0-kubeedge-v1.20.0
      machineID: ""
      operatingSystem: ""
      osImage: ""
      systemUUID: ""
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2027-01-02T04:34:25Z"
    labels:
      campaign.phasegate.dev/edge.1: done.1-b80c21
      node-role.kubernetes.io/edge: ""
      phasegate.dev/simulated: "true"
      pool: edge
    name: edge-2
    resourceVersion: "717"
    uid: b5b6e029-8555-486e-9195-4d74fdf366be
  spec: {}
  status:
    allocatable:
      memory: 4Gi
    conditions:
    - lastHeartbeatTime: null
      lastTransitionTime: null
      status: "True"
      type: Ready
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: ""
      bootID: ""
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: v1.31.0-kubeedge-v1.20.0
      machineID: ""
      operatingSystem: ""
      osImage: ""
      systemUUID: ""
exact: true
expect:
  verdicts:
    edge-0: accept
    edge-1: accept
    edge-2: accept
---
name: plan-tasks at 2027-01-02T04:35:02.690365673Z
call: plan-tasks
now: "2027-01-02T04:35:02.690365673Z"
settings:
  eligibleNodes: node-role.kubernetes.io/edge=
grants:
  actions:
  - check
  - fetch
  - confirm
  - backup
  - upgrade
  - rollback
job:
  apiVersion: operations.kubeedge.io/v1alpha2
  kind: NodeUpgradeJob
  metadata:
    annotations:
      phasegate.dev/rollout: "{drain: {}, healthGate: {stableFor: 0s}, waves: [{nodes: 1, soak: 1s}, {nodes: 1, approval: true}]}"
    creationTimestamp: "2027-01-02T04:35:02Z"
    generation: 1
    name: waves
    uid: fd0ac8b8-6381-40b4-8811-8a61f478f2e3
  spec:
    labelSelector:
      matchLabels:
        pool: edge
    version: v1.21.0
nodes:
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2027-01-02T04:34:25Z"
    labels:
      campaign.phasegate.dev/edge.1: done.1-b80c21
      node-role.kubernetes.io/edge: ""
      phasegate.dev/simulated: "true"
      pool: edge
    name: edge-0
    resourceVersion: "712"
    uid: 2c3949cb-9fc4-4917-84e6-009402b31328
  spec: {}
  status:
    allocatable:
      memory: 4Gi
    conditions:
    - lastHeartbeatTime: "2027-01-02T04:34:49Z"
      lastTransitionTime: "2027-01-02T04:34:49Z"
      status: "True"
      type: Ready
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: ""
      bootID: eb110b29-cb1b-4df0-91c9-a4911b575d1f
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: v1.31.0-kubeedge-v1.20.0
      machineID: ""
      operatingSystem: ""
      osImage: ""
      systemUUID: ""
stage: upgrade
exact: true
expect:
  steps:
    edge-0:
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
    - name: BackUp
      run:
        agent:
          action: backup
          input: {}
    - name: Upgrade
      onFailure: next
      onSuccess: succeed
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
---
name: validate-nodes at 2027-01-02T04:35:02.925539723Z
call: validate-nodes
now: "2027-01-02T04:35:02.925539723Z"
settings:
  eligibleNodes: node-role.kubernetes.io/edge=
grants:
  actions:
  - check
  - fetch
  - confirm
  - backup
  - upgrade
  - rollback
job:
  apiVersion: operations.kubeedge.io/v1alpha2
  kind: NodeUpgradeJob
  metadata:
    annotations:
      phasegate.dev/rollout: "{drain: {}, healthGate: {stableFor: 0s}, waves: [{nodes: 1, soak: 1s}, {nodes: 1, approval: true}]}"
    creationTimestamp: "2027-01-02T04:35:02Z"
    generation: 1
    name: waves
    uid: fd0ac8b8-6381-40b4-8811-8a61f478f2e3
  spec:
    labelSelector:
      matchLabels:
        pool: edge
    version: v1.21.0
nodes:
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2027-01-02T04:34:25Z"
    labels:
      campaign.phasegate.dev/edge.1: done.1-b80c21
      node-role.kubernetes.io/edge: ""
      phasegate.dev/simulated: "true"
      pool: edge
    name: edge-0
    resourceVersion: "712"
    uid: 2c3949cb-9fc4-4917-84e6-009402b31328
  spec: {}
  status:
    allocatable:
      memory: 4Gi
    conditions:
    - lastHeartbeatTime: "2027-01-02T04:34:49Z"
      lastTransitionTime: "2027-01-02T04:34:49Z"
      status: "True"
      type: Ready
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: ""
      bootID: eb110b29-cb1b-4df0-91c9-a4911b575d1f
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: v1.31.0-kubeedge-v1.20.0
      machineID: ""
      operatingSystem: ""
      osImage: ""
      systemUUID: ""
exact: true
expect:
  verdicts:
    edge-0: accept
---
name: validate-nodes at 2027-01-02T04:35:03.478393546Z
call: validate-nodes
now: "2027-01-02T04:35:03.478393546Z"
settings:
  eligibleNodes: node-role.kubernetes.io/edge=
grants:
  actions:
  - check
  - fetch
  - confirm
  - backup
  - upgrade
  - rollback
job:
  apiVersion: operations.kubeedge.io/v1alpha2
  kind: NodeUpgradeJob
  metadata:
    annotations:
      phasegate.dev/rollout: "{drain: {}, healthGate: {stableFor: 0s}, waves: [{nodes: 1, soak: 1s}, {nodes: 1, approval: true}]}"
    creationTimestamp: "2027-01-02T04:35:02Z"
    generation: 1
    name: waves
    uid: fd0ac8b8-6381-40b4-8811-8a61f478f2e3
  spec:
    labelSelector:
      matchLabels:
        pool: edge
    version: v1.21.0
nodes:
- apiVersion: v1
  kind: Node
  metadata:
    annotations: {}
    creationTimestamp: "2027-01-02T04:34:25Z"
    labels:
      campaign.phasegate.dev/edge.1: done.1-b80c21
      node-role.kubernetes.io/edge: ""
      phasegate.dev/simulated: "true"
      pool: edge
    name: edge-0
    resourceVersion: "754"
    uid: 2c3949cb-9fc4-4917-84e6-009402b31328
  spec: {}
  status:
    allocatable:
      memory: 4Gi
    conditions:
    - lastHeartbeatTime: "2027-01-02T04:34:49Z"
      lastTransitionTime: "2027-01-02T04:34:49Z"
      status: "True"
      type: Ready
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: ""
      bootID: eb110b29-cb1b-4df0-91c9-a4911b575d1f
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: v1.31.0-kubeedge-v1.20.0
      machineID: ""
      operatingSystem: ""
      osImage: ""
      systemUUID: ""
exact: true
expect:
  verdicts:
    edge-0: accept
---
name: plan-tasks at 2027-01-02T04:35:05.861303699Z
call: plan-tasks
now: "2027-01-02T04:35:05.861303699Z"
settings:
  eligibleNodes: node-role.kubernetes.io/edge=
grants:
  actions:
  - check
  - fetch
  - confirm
  - backup
  - upgrade
  - rollback
job:
  apiVersion: operations.kubeedge.io/v1alpha2
  kind: NodeUpgradeJob
  metadata:
    annotations:
      phasegate.dev/rollout: "{drain: {}, healthGate: {stableFor: 0s}, waves: [{nodes: 1, soak: 1s}, {nodes: 1, approval: true}]}"
    creationTimestamp: "2027-01-02T04:35:02Z"
    generation: 1
    name: waves
    uid: fd0ac8b8-6381-40b4-8811-8a61f478f2e3
  spec:
    labelSelector:
      matchLabels:
        pool: edge
    version: v1.21.0
nodes:
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2027-01-02T04:34:25Z"
    labels:
      campaign.phasegate.dev/edge.1: done.1-b80c21
      node-role.kubernetes.io/edge: ""
      phasegate.dev/simulated: "true"
      pool: edge
    name: edge-1
    resourceVersion: "713"
    uid: 868d20b4-69ef-4a52-ba50-703b00d1c02e
  spec: {}
  status:
    allocatable:
      memory: 4Gi
    conditions:
    - lastHeartbeatTime: null
      lastTransitionTime: null
      status: "True"
      type: Ready
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: ""
      bootID: ""
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: v1.31.0-kubeedge-v1.20.0
      machineID: ""
      operatingSystem: ""
      osImage: ""
      systemUUID: ""
stage: upgrade
exact: true
expect:
  steps:
    edge-1:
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
    - name: BackUp
      run:
        agent:
          action: backup
          input: {}
    - name: Upgrade
      onFailure: next
      onSuccess: succeed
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
---
name: validate-nodes at 2027-01-02T04:35:06.030263061Z
call: validate-nodes
now: "2027-01-02T04:35:06.030263061Z"
settings:
  eligibleNodes: node-role.kubernetes.io/edge=
grants:
  actions:
  - check
  - fetch
  - confirm
  - backup
  - upgrade
  - rollback
job:
  apiVersion: operations.kubeedge.io/v1alpha2
  kind: NodeUpgradeJob
  metadata:
    annotations:
      phasegate.dev/rollout: "{drain: {}, healthGate: {stableFor: 0s}, waves: [{nodes: 1, soak: 1s}, {nodes: 1, approval: true}]}"
    creationTimestamp: "2027-01-02T04:35:02Z"
    generation: 1
    name: waves
    uid: fd0ac8b8-6381-40b4-8811-8a61f478f2e3
  spec:
    labelSelector:
      matchLabels:
        pool: edge
    version: v1.21.0
nodes:
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2027-01-02T04:34:25Z"
    labels:
      campaign.phasegate.dev/edge.1: done.1-b80c21
      node-role.kubernetes.io/edge: ""
      phasegate.dev/simulated: "true"
      pool: edge
    name: edge-1
    resourceVersion: "713"
    uid: 868d20b4-69ef-4a52-ba50-703b00d1c02e
  spec: {}
  status:
    allocatable:
      memory: 4Gi
    conditions:
    - lastHeartbeatTime: null
      lastTransitionTime: null
      status: "True"
      type: Ready
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: ""
      bootID: ""
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: v1.31.0-kubeedge-v1.20.0
      machineID: ""
      operatingSystem: ""
      osImage: ""
      systemUUID: ""
exact: true
expect:
  verdicts:
    edge-1: accept
---
name: handle-phase at 2027-01-02T04:35:06.050810403Z
call: handle-phase
now: "2027-01-02T04:35:06.050810403Z"
settings:
  eligibleNodes: node-role.kubernetes.io/edge=
grants:
  actions:
  - check
  - fetch
  - confirm
  - backup
  - upgrade
  - rollback
job:
  apiVersion: operations.kubeedge.io/v1alpha2
  kind: NodeUpgradeJob
  metadata:
    annotations:
      phasegate.dev/adopted: NodeUpgradeJob/waves/fd0ac8b8-6381-40b4-8811-8a61f478f2e3
      phasegate.dev/observed-generation: "1"
      phasegate.dev/rollout: "{drain: {}, healthGate: {stableFor: 0s}, waves: [{nodes: 1, soak: 1s}, {nodes: 1, approval: true}]}"
    creationTimestamp: "2027-01-02T04:35:02Z"
    finalizers:
    - kubeedge.io/nodeupgradejob-controller
    generation: 1
    name: waves
    resourceVersion: "778"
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
        status: "True"
        time: "2027-01-02T04:35:02Z"
      - action: WaitingConfirmation
        status: "True"
        time: "2027-01-02T04:35:02Z"
      - action: BackUp
        status: "True"
        time: "2027-01-02T04:35:03Z"
      - action: Upgrade
        status: "True"
        time: "2027-01-02T04:35:03Z"
      currentVersion: v1.21.0
      event: Upgrade
      historicVersion: v1.20.0
      nodeName: edge-0
      phase: Successful
      state: Successful
      time: "2027-01-02T04:35:03Z"
    - nodeName: edge-1
      phase: Pending
      state: Init
    - nodeName: edge-2
      phase: Pending
      state: Init
    phase: InProgress
    state: Checking
    summary:
      failed: 0
      nodes: 3
      skipped: 0
      succeeded: 1
    time: "2027-01-02T04:35:03Z"
progress:
  totals:
    nodes: 3
    pending: 1
    running: 1
    succeeded: 1
    failed: 0
    unknown: 0
    rejected: 0
    skipped: 0
    cancelled: 0
  stage: upgrade
  started: true
  nodes:
  - name: edge-0
    state: Succeeded
    stage: upgrade
    results:
    - name: Check
      outcome: Succeeded
      finishedAt: "2027-01-02T04:35:02.877226598Z"
    - name: Fetch
      outcome: Succeeded
      finishedAt: "2027-01-02T04:35:02.877403221Z"
    - name: policy/cordon
      outcome: Succeeded
      finishedAt: "2027-01-02T04:35:03.065484097Z"
    - name: policy/drain
      outcome: Succeeded
      finishedAt: "2027-01-02T04:35:03.128608435Z"
    - name: BackUp
      outcome: Succeeded
      output:
        current: v1.20.0
      finishedAt: "2027-01-02T04:35:03.564540239Z"
    - name: Upgrade
      outcome: Succeeded
      output:
        current: v1.21.0
        job: fd0ac8b8-6381-40b4-8811-8a61f478f2e3
        previous: v1.20.0
      finishedAt: "2027-01-02T04:35:03.606426294Z"
    - name: policy/health-gate
      outcome: Succeeded
      finishedAt: "2027-01-02T04:35:04.711854441Z"
    - name: policy/uncordon
      outcome: Succeeded
      finishedAt: "2027-01-02T04:35:04.775096856Z"
  - name: edge-1
    state: Running
    stage: upgrade
    step: policy/cordon
    results:
    - name: Check
      outcome: Succeeded
      finishedAt: "2027-01-02T04:35:06.001651645Z"
    - name: Fetch
      outcome: Succeeded
      finishedAt: "2027-01-02T04:35:06.001845104Z"
  - name: edge-2
    state: Pending
exact: true
expect:
  phase: InProgress
  effects:
  - op: set-status
    status:
      action: Success
      event: Check
      nodeStatus:
      - action: Success
        actionFlow:
        - action: Check
          status: "True"
          time: "2027-01-02T04:35:02Z"
        - action: WaitingConfirmation
          status: "True"
          time: "2027-01-02T04:35:02Z"
        - action: BackUp
          status: "True"
          time: "2027-01-02T04:35:03Z"
        - action: Upgrade
          status: "True"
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
          status: "True"
          time: "2027-01-02T04:35:06Z"
        - action: WaitingConfirmation
          status: "True"
          time: "2027-01-02T04:35:06Z"
        event: Check
        nodeName: edge-1
        phase: InProgress
        state: Checking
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
        succeeded: 1
      time: "2027-01-02T04:35:06Z"
  waits: []
  wakeAt: null
---
name: validate-nodes at 2027-01-02T04:35:06.100890575Z
call: validate-nodes
now: "2027-01-02T04:35:06.100890575Z"
settings:
  eligibleNodes: node-role.kubernetes.io/edge=
grants:
  actions:
  - check
  - fetch
  - confirm
  - backup
  - upgrade
  - rollback
job:
  apiVersion: operations.kubeedge.io/v1alpha2
  kind: NodeUpgradeJob
  metadata:
    annotations:
      phasegate.dev/rollout: "{drain: {}, healthGate: {stableFor: 0s}, waves: [{nodes: 1, soak: 1s}, {nodes: 1, approval: true}]}"
    creationTimestamp: "2027-01-02T04:35:02Z"
    generation: 1
    name: waves
    uid: fd0ac8b8-6381-40b4-8811-8a61f478f2e3
  spec:
    labelSelector:
      matchLabels:
        pool: edge
    version: v1.21.0
nodes:
- apiVersion: v1
  kind: Node
  metadata:
    annotations: {}
    creationTimestamp: "2027-01-02T04:34:25Z"
    labels:
      campaign.phasegate.dev/edge.1: done.1-b80c21
      node-role.kubernetes.io/edge: ""
      phasegate.dev/simulated: "true"
      pool: edge
    name: edge-1
    resourceVersion: "788"
    uid: 868d20b4-69ef-4a52-ba50-703b00d1c02e
  spec: {}
  status:
    allocatable:
      memory: 4Gi
    conditions:
    - lastHeartbeatTime: null
      lastTransitionTime: null
      status: "True"
      type: Ready
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: ""
      bootID: ""
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: v1.31.0-kubeedge-v1.20.0
      machineID: ""
      operatingSystem: ""
      osImage: ""
      systemUUID: ""
exact: true
expect:
  verdicts:
    edge-1: accept
---
name: handle-phase at 2027-01-02T04:35:06.258310918Z
call: handle-phase
now: "2027-01-02T04:35:06.258310918Z"
settings:
  eligibleNodes: node-role.kubernetes.io/edge=
grants:
  actions:
  - check
  - fetch
  - confirm
  - backup
  - upgrade
  - rollback
job:
  apiVersion: operations.kubeedge.io/v1alpha2
  kind: NodeUpgradeJob
  metadata:
    annotations:
      phasegate.dev/adopted: NodeUpgradeJob/waves/fd0ac8b8-6381-40b4-8811-8a61f478f2e3
      phasegate.dev/observed-generation: "1"
      phasegate.dev/rollout: "{drain: {}, healthGate: {stableFor: 0s}, waves: [{nodes: 1, soak: 1s}, {nodes: 1, approval: true}]}"
    creationTimestamp: "2027-01-02T04:35:02Z"
    finalizers:
    - kubeedge.io/nodeupgradejob-controller
    generation: 1
    name: waves
    resourceVersion: "787"
    uid: fd0ac8b8-6381-40b4-8811-8a61f478f2e3
  spec:
    labelSelector:
      matchLabels:
        pool: edge
    version: v1.21.0
  status:
    action: Success
    event: Check
    nodeStatus:
    - action: Success
      actionFlow:
      - action: Check
        status: "True"
        time: "2027-01-02T04:35:02Z"
      - action: WaitingConfirmation
        status: "True"
        time: "2027-01-02T04:35:02Z"
      - action: BackUp
        status: "True"
        time: "2027-01-02T04:35:03Z"
      - action: Upgrade
        status: "True"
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
        status: "True"
        time: "2027-01-02T04:35:06Z"
      - action: WaitingConfirmation
        status: "True"
        time: "2027-01-02T04:35:06Z"
      event: Check
      nodeName: edge-1
      phase: InProgress
      state: Checking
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
      succeeded: 1
    time: "2027-01-02T04:35:06Z"
progress:
  totals:
    nodes: 3
    pending: 1
    running: 1
    succeeded: 1
    failed: 0
    unknown: 0
    rejected: 0
    skipped: 0
    cancelled: 0
  stage: upgrade
  started: true
  nodes:
  - name: edge-0
    state: Succeeded
    stage: upgrade
    results:
    - name: Check
      outcome: Succeeded
      finishedAt: "2027-01-02T04:35:02.877226598Z"
    - name: Fetch
      outcome: Succeeded
      finishedAt: "2027-01-02T04:35:02.877403221Z"
    - name: policy/cordon
      outcome: Succeeded
      finishedAt: "2027-01-02T04:35:03.065484097Z"
    - name: policy/drain
      outcome: Succeeded
      finishedAt: "2027-01-02T04:35:03.128608435Z"
    - name: BackUp
      outcome: Succeeded
      output:
        current: v1.20.0
      finishedAt: "2027-01-02T04:35:03.564540239Z"
    - name: Upgrade
      outcome: Succeeded
      output:
        current: v1.21.0
        job: fd0ac8b8-6381-40b4-8811-8a61f478f2e3
        previous: v1.20.0
      finishedAt: "2027-01-02T04:35:03.606426294Z"
    - name: policy/health-gate
      outcome: Succeeded
      finishedAt: "2027-01-02T04:35:04.711854441Z"
    - name: policy/uncordon
      outcome: Succeeded
      finishedAt: "2027-01-02T04:35:04.775096856Z"
  - name: edge-1
    state: Running
    stage: upgrade
    step: BackUp
    results:
    - name: Check
      outcome: Succeeded
      finishedAt: "2027-01-02T04:35:06.001651645Z"
    - name: Fetch
      outcome: Succeeded
      finishedAt: "2027-01-02T04:35:06.001845104Z"
    - name: policy/cordon
      outcome: Succeeded
      finishedAt: "2027-01-02T04:35:06.128275701Z"
    - name: policy/drain
      outcome: Succeeded
      finishedAt: "2027-01-02T04:35:06.193946739Z"
  - name: edge-2
    state: Pending
exact: true
expect:
  phase: InProgress
  effects:
  - op: set-status
    status:
      action: Success
      event: Check
      nodeStatus:
      - action: Success
        actionFlow:
        - action: Check
          status: "True"
          time: "2027-01-02T04:35:02Z"
        - action: WaitingConfirmation
          status: "True"
          time: "2027-01-02T04:35:02Z"
        - action: BackUp
          status: "True"
          time: "2027-01-02T04:35:03Z"
        - action: Upgrade
          status: "True"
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
          status: "True"
          time: "2027-01-02T04:35:06Z"
        - action: WaitingConfirmation
          status: "True"
          time: "2027-01-02T04:35:06Z"
        event: Check
        nodeName: edge-1
        phase: InProgress
        state: BackingUp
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
        succeeded: 1
      time: "2027-01-02T04:35:06Z"
  waits: []
  wakeAt: null
---
name: handle-phase at 2027-01-02T04:35:06.464591142Z
call: handle-phase
now: "2027-01-02T04:35:06.464591142Z"
settings:
  eligibleNodes: node-role.kubernetes.io/edge=
grants:
  actions:
  - check
  - fetch
  - confirm
  - backup
  - upgrade
  - rollback
job:
  apiVersion: operations.kubeedge.io/v1alpha2
  kind: NodeUpgradeJob
  metadata:
    annotations:
      phasegate.dev/adopted: NodeUpgradeJob/waves/fd0ac8b8-6381-40b4-8811-8a61f478f2e3
      phasegate.dev/observed-generation: "1"
      phasegate.dev/rollout: "{drain: {}, healthGate: {stableFor: 0s}, waves: [{nodes: 1, soak: 1s}, {nodes: 1, approval: true}]}"
    creationTimestamp: "2027-01-02T04:35:02Z"
    finalizers:
    - kubeedge.io/nodeupgradejob-controller
    generation: 1
    name: waves
    resourceVersion: "793"
    uid: fd0ac8b8-6381-40b4-8811-8a61f478f2e3
  spec:
    labelSelector:
      matchLabels:
        pool: edge
    version: v1.21.0
  status:
    action: Success
    event: Check
    nodeStatus:
    - action: Success
      actionFlow:
      - action: Check
        status: "True"
        time: "2027-01-02T04:35:02Z"
      - action: WaitingConfirmation
        status: "True"
        time: "2027-01-02T04:35:02Z"
      - action: BackUp
        status: "True"
        time: "2027-01-02T04:35:03Z"
      - action: Upgrade
        status: "True"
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
        status: "True"
        time: "2027-01-02T04:35:06Z"
      - action: WaitingConfirmation
        status: "True"
        time: "2027-01-02T04:35:06Z"
      event: Check
      nodeName: edge-1
      phase: InProgress
      state: BackingUp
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
      succeeded: 1
    time: "2027-01-02T04:35:06Z"
progress:
  totals:
    nodes: 3
    pending: 1
    running: 1
    succeeded: 1
    failed: 0
    unknown: 0
    rejected: 0
    skipped: 0
    cancelled: 0
  stage: upgrade
  started: true
  nodes:
  - name: edge-0
    state: Succeeded
    stage: upgrade
    results:
    - name: Check
      outcome: Succeeded
      finishedAt: "2027-01-02T04:35:02.877226598Z"
    - name: Fetch
      outcome: Succeeded
      finishedAt: "2027-01-02T04:35:02.877403221Z"
    - name: policy/cordon
      outcome: Succeeded
      finishedAt: "2027-01-02T04:35:03.065484097Z"
    - name: policy/drain
      outcome: Succeeded
      finishedAt: "2027-01-02T04:35:03.128608435Z"
    - name: BackUp
      outcome: Succeeded
      output:
        current: v1.20.0
      finishedAt: "2027-01-02T04:35:03.564540239Z"
    - name: Upgrade
      outcome: Succeeded
      output:
        current: v1.21.0
        job: fd0ac8b8-6381-40b4-8811-8a61f478f2e3
        previous: v1.20.0
      finishedAt: "2027-01-02T04:35:03.606426294Z"
    - name: policy/health-gate
      outcome: Succeeded
      finishedAt: "2027-01-02T04:35:04.711854441Z"
    - name: policy/uncordon
      outcome: Succeeded
      finishedAt: "2027-01-02T04:35:04.775096856Z"
  - name: edge-1
    state: Running
    stage: upgrade
    step: policy/health-gate
    results:
    - name: Check
      outcome: Succeeded
      finishedAt: "2027-01-02T04:35:06.001651645Z"
    - name: Fetch
      outcome: Succeeded
      finishedAt: "2027-01-02T04:35:06.001845104Z"
    - name: policy/cordon
      outcome: Succeeded
      finishedAt: "2027-01-02T04:35:06.128275701Z"
    - name: policy/drain
      outcome: Succeeded
      finishedAt: "2027-01-02T04:35:06.193946739Z"
    - name: BackUp
      outcome: Succeeded
      output:
        current: v1.20.0
      finishedAt: "2027-01-02T04:35:06.322361368Z"
    - name: Upgrade
      outcome: Succeeded
      output:
        current: v1.21.0
        job: fd0ac8b8-6381-40b4-8811-8a61f478f2e3
        previous: v1.20.0
      finishedAt: "2027-01-02T04:35:06.336142353Z"
  - name: edge-2
    state: Pending
exact: true
expect:
  phase: InProgress
  effects:
  - op: set-status
    status:
      action: Success
      event: Upgrade
      nodeStatus:
      - action: Success
        actionFlow:
        - action: Check
          status: "True"
          time: "2027-01-02T04:35:02Z"
        - action: WaitingConfirmation
          status: "True"
          time: "2027-01-02T04:35:02Z"
        - action: BackUp
          status: "True"
          time: "2027-01-02T04:35:03Z"
        - action: Upgrade
          status: "True"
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
          status: "True"
          time: "2027-01-02T04:35:06Z"
        - action: WaitingConfirmation
          status: "True"
          time: "2027-01-02T04:35:06Z"
        - action: BackUp
          status: "True"
          time: "2027-01-02T04:35:06Z"
        - action: Upgrade
          status: "True"
          time: "2027-01-02T04:35:06Z"
        currentVersion: v1.21.0
        event: Upgrade
        historicVersion: v1.20.0
        nodeName: edge-1
        phase: InProgress
        state: Upgrading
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
        succeeded: 1
      time: "2027-01-02T04:35:06Z"
  waits: []
  wakeAt: null
---
name: can-downstream-phase at 2027-01-02T04:35:06.497254334Z
call: can-downstream-phase
now: "2027-01-02T04:35:06.497254334Z"
settings:
  eligibleNodes: node-role.kubernetes.io/edge=
grants:
  actions:
  - check
  - fetch
  - confirm
  - backup
  - upgrade
  - rollback
job:
  apiVersion: operations.kubeedge.io/v1alpha2
  kind: NodeUpgradeJob
  metadata:
    annotations:
      phasegate.dev/adopted: NodeUpgradeJob/waves/fd0ac8b8-6381-40b4-8811-8a61f478f2e3
      phasegate.dev/observed-generation: "1"
      phasegate.dev/rollout: "{drain: {}, healthGate: {stableFor: 0s}, waves: [{nodes: 1, soak: 1s}, {nodes: 1, approval: true}]}"
    creationTimestamp: "2027-01-02T04:35:02Z"
    finalizers:
    - kubeedge.io/nodeupgradejob-controller
    generation: 1
    name: waves
    resourceVersion: "800"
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
        status: "True"
        time: "2027-01-02T04:35:02Z"
      - action: WaitingConfirmation
        status: "True"
        time: "2027-01-02T04:35:02Z"
      - action: BackUp
        status: "True"
        time: "2027-01-02T04:35:03Z"
      - action: Upgrade
        status: "True"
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
        status: "True"
        time: "2027-01-02T04:35:06Z"
      - action: WaitingConfirmation
        status: "True"
        time: "2027-01-02T04:35:06Z"
      - action: BackUp
        status: "True"
        time: "2027-01-02T04:35:06Z"
      - action: Upgrade
        status: "True"
        time: "2027-01-02T04:35:06Z"
      currentVersion: v1.21.0
      event: Upgrade
      historicVersion: v1.20.0
      nodeName: edge-1
      phase: InProgress
      state: Upgrading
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
      succeeded: 1
    time: "2027-01-02T04:35:06Z"
exact: true
expect:
  passage: open
---
name: handle-phase at 2027-01-02T04:35:07.667393998Z
call: handle-phase
now: "2027-01-02T04:35:07.667393998Z"
settings:
  eligibleNodes: node-role.kubernetes.io/edge=
grants:
  actions:
  - check
  - fetch
  - confirm
  - backup
  - upgrade
  - rollback
job:
  apiVersion: operations.kubeedge.io/v1alpha2
  kind: NodeUpgradeJob
  metadata:
    annotations:
      phasegate.dev/adopted: NodeUpgradeJob/waves/fd0ac8b8-6381-40b4-8811-8a61f478f2e3
      phasegate.dev/observed-generation: "1"
      phasegate.dev/rollout: "{drain: {}, healthGate: {stableFor: 0s}, waves: [{nodes: 1, soak: 1s}, {nodes: 1, approval: true}]}"
    creationTimestamp: "2027-01-02T04:35:02Z"
    finalizers:
    - kubeedge.io/nodeupgradejob-controller
    generation: 1
    name: waves
    resourceVersion: "800"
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
        status: "True"
        time: "2027-01-02T04:35:02Z"
      - action: WaitingConfirmation
        status: "True"
        time: "2027-01-02T04:35:02Z"
      - action: BackUp
        status: "True"
        time: "2027-01-02T04:35:03Z"
      - action: Upgrade
        status: "True"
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
        status: "True"
        time: "2027-01-02T04:35:06Z"
      - action: WaitingConfirmation
        status: "True"
        time: "2027-01-02T04:35:06Z"
      - action: BackUp
        status: "True"
        time: "2027-01-02T04:35:06Z"
      - action: Upgrade
        status: "True"
        time: "2027-01-02T04:35:06Z"
      currentVersion: v1.21.0
      event: Upgrade
      historicVersion: v1.20.0
      nodeName: edge-1
      phase: InProgress
      state: Upgrading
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
      succeeded: 1
    time: "2027-01-02T04:35:06Z"
progress:
  totals:
    nodes: 3
    pending: 1
    running: 0
    succeeded: 2
    failed: 0
    unknown: 0
    rejected: 0
    skipped: 0
    cancelled: 0
  stage: upgrade
  started: true
  nodes:
  - name: edge-0
    state: Succeeded
    stage: upgrade
    results:
    - name: Check
      outcome: Succeeded
      finishedAt: "2027-01-02T04:35:02.877226598Z"
    - name: Fetch
      outcome: Succeeded
      finishedAt: "2027-01-02T04:35:02.877403221Z"
    - name: policy/cordon
      outcome: Succeeded
      finishedAt: "2027-01-02T04:35:03.065484097Z"
    - name: policy/drain
      outcome: Succeeded
      finishedAt: "2027-01-02T04:35:03.128608435Z"
    - name: BackUp
      outcome: Succeeded
      output:
        current: v1.20.0
      finishedAt: "2027-01-02T04:35:03.564540239Z"
    - name: Upgrade
      outcome: Succeeded
      output:
        current: v1.21.0
        job: fd0ac8b8-6381-40b4-8811-8a61f478f2e3
        previous: v1.20.0
      finishedAt: "2027-01-02T04:35:03.606426294Z"
    - name: policy/health-gate
      outcome: Succeeded
      finishedAt: "2027-01-02T04:35:04.711854441Z"
    - name: policy/uncordon
      outcome: Succeeded
      finishedAt: "2027-01-02T04:35:04.775096856Z"
  - name: edge-1
    state: Succeeded
    stage: upgrade
    results:
    - name: Check
      outcome: Succeeded
      finishedAt: "2027-01-02T04:35:06.001651645Z"
    - name: Fetch
      outcome: Succeeded
      finishedAt: "2027-01-02T04:35:06.001845104Z"
    - name: policy/cordon
      outcome: Succeeded
      finishedAt: "2027-01-02T04:35:06.128275701Z"
    - name: policy/drain
      outcome: Succeeded
      finishedAt: "2027-01-02T04:35:06.193946739Z"
    - name: BackUp
      outcome: Succeeded
      output:
        current: v1.20.0
      finishedAt: "2027-01-02T04:35:06.322361368Z"
    - name: Upgrade
      outcome: Succeeded
      output:
        current: v1.21.0
        job: fd0ac8b8-6381-40b4-8811-8a61f478f2e3
        previous: v1.20.0
      finishedAt: "2027-01-02T04:35:06.336142353Z"
    - name: policy/health-gate
      outcome: Succeeded
      finishedAt: "2027-01-02T04:35:07.458301407Z"
    - name: policy/uncordon
      outcome: Succeeded
      finishedAt: "2027-01-02T04:35:07.515796575Z"
  - name: edge-2
    state: Pending
exact: true
expect:
  phase: InProgress
  effects:
  - op: set-status
    status:
      action: Success
      event: Upgrade
      nodeStatus:
      - action: Success
        actionFlow:
        - action: Check
          status: "True"
          time: "2027-01-02T04:35:02Z"
        - action: WaitingConfirmation
          status: "True"
          time: "2027-01-02T04:35:02Z"
        - action: BackUp
          status: "True"
          time: "2027-01-02T04:35:03Z"
        - action: Upgrade
          status: "True"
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
          status: "True"
          time: "2027-01-02T04:35:06Z"
        - action: WaitingConfirmation
          status: "True"
          time: "2027-01-02T04:35:06Z"
        - action: BackUp
          status: "True"
          time: "2027-01-02T04:35:06Z"
        - action: Upgrade
          status: "True"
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
  waits: []
  wakeAt: null
---
name: handle-phase at 2027-01-02T04:35:07.691427221Z
call: handle-phase
now: "2027-01-02T04:35:07.691427221Z"
settings:
  eligibleNodes: node-role.kubernetes.io/edge=
grants:
  actions:
  - check
  - fetch
  - confirm
  - backup
  - upgrade
  - rollback
job:
  apiVersion: operations.kubeedge.io/v1alpha2
  kind: NodeUpgradeJob
  metadata:
    annotations:
      phasegate.dev/adopted: NodeUpgradeJob/waves/fd0ac8b8-6381-40b4-8811-8a61f478f2e3
      phasegate.dev/observed-generation: "1"
      phasegate.dev/rollout: "{drain: {}, healthGate: {stableFor: 0s}, waves: [{nodes: 1, soak: 1s}, {nodes: 1, approval: true}]}"
    creationTimestamp: "2027-01-02T04:35:02Z"
    finalizers:
    - kubeedge.io/nodeupgradejob-controller
    generation: 1
    name: waves
    resourceVersion: "809"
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
        status: "True"
        time: "2027-01-02T04:35:02Z"
      - action: WaitingConfirmation
        status: "True"
        time: "2027-01-02T04:35:02Z"
      - action: BackUp
        status: "True"
        time: "2027-01-02T04:35:03Z"
      - action: Upgrade
        status: "True"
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
        status: "True"
        time: "2027-01-02T04:35:06Z"
      - action: WaitingConfirmation
        status: "True"
        time: "2027-01-02T04:35:06Z"
      - action: BackUp
        status: "True"
        time: "2027-01-02T04:35:06Z"
      - action: Upgrade
        status: "True"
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
progress:
  totals:
    nodes: 3
    pending: 1
    running: 0
    succeeded: 2
    failed: 0
    unknown: 0
    rejected: 0
    skipped: 0
    cancelled: 0
  stage: upgrade
  started: true
  nodes:
  - name: edge-0
    state: Succeeded
    stage: upgrade
    results:
    - name: Check
      outcome: Succeeded
      finishedAt: "2027-01-02T04:35:02.877226598Z"
    - name: Fetch
      outcome: Succeeded
      finishedAt: "2027-01-02T04:35:02.877403221Z"
    - name: policy/cordon
      outcome: Succeeded
      finishedAt: "2027-01-02T04:35:03.065484097Z"
    - name: policy/drain
      outcome: Succeeded
      finishedAt: "2027-01-02T04:35:03.128608435Z"
    - name: BackUp
      outcome: Succeeded
      output:
        current: v1.20.0
      finishedAt: "2027-01-02T04:35:03.564540239Z"
    - name: Upgrade
      outcome: Succeeded
      output:
        current: v1.21.0
        job: fd0ac8b8-6381-40b4-8811-8a61f478f2e3
        previous: v1.20.0
      finishedAt: "2027-01-02T04:35:03.606426294Z"
    - name: policy/health-gate
      outcome: Succeeded
      finishedAt: "2027-01-02T04:35:04.711854441Z"
    - name: policy/uncordon
      outcome: Succeeded
      finishedAt: "2027-01-02T04:35:04.775096856Z"
  - name: edge-1
    state: Succeeded
    stage: upgrade
    results:
    - name: Check
      outcome: Succeeded
      finishedAt: "2027-01-02T04:35:06.001651645Z"
    - name: Fetch
      outcome: Succeeded
      finishedAt: "2027-01-02T04:35:06.001845104Z"
    - name: policy/cordon
      outcome: Succeeded
      finishedAt: "2027-01-02T04:35:06.128275701Z"
    - name: policy/drain
      outcome: Succeeded
      finishedAt: "2027-01-02T04:35:06.193946739Z"
    - name: BackUp
      outcome: Succeeded
      output:
        current: v1.20.0
      finishedAt: "2027-01-02T04:35:06.322361368Z"
    - name: Upgrade
      outcome: Succeeded
      output:
        current: v1.21.0
        job: fd0ac8b8-6381-40b4-8811-8a61f478f2e3
        previous: v1.20.0
      finishedAt: "2027-01-02T04:35:06.336142353Z"
    - name: policy/health-gate
      outcome: Succeeded
      finishedAt: "2027-01-02T04:35:07.458301407Z"
    - name: policy/uncordon
      outcome: Succeeded
      finishedAt: "2027-01-02T04:35:07.515796575Z"
  - name: edge-2
    state: Pending
exact: true
expect:
  phase: InProgress
  effects: []
  waits: []
  wakeAt: null
