# Calls of config-update about ConfigUpdateJob paused, oldest first.
# Correct `expect` where the answer was wrong.
name: plan-rollout at 2026-12-25T16:35:11.797437642Z
call: plan-rollout
now: "2026-12-25T16:35:11.797437642Z"
settings:
  eligibleNodes: node-role.kubernetes.io/edge=
grants:
  actions:
  - check
  - backup
  - update-config
  - rollback
job:
  apiVersion: operations.kubeedge.io/v1alpha2
  kind: ConfigUpdateJob
  metadata:
    creationTimestamp: "2026-12-25T16:35:11Z"
    finalizers:
    - kubeedge.io/configupdatejob-controller
    generation: 1
    name: paused
    resourceVersion: "502"
    uid: 27b22d52-2e7f-4c74-ab1e-32f24ad0f521
  spec:
    failureTolerate: "0.5"
    nodeNames:
    - edge-2
    - edge-1
    - edge-3
    updateFields:
      modules.edgeHub.heartbeat: "30"
exact: true
expect:
  plan:
    defaults:
      concurrency: "1"
      failureTolerance: "0.1"
      timeout: 5m
    nodes:
      names:
      - edge-2
      - edge-1
      - edge-3
    policy:
      failureTolerance: "0.5"
    stages:
    - disruptive: true
      name: update
---
name: validate-nodes at 2026-12-25T16:35:11.804945611Z
call: validate-nodes
now: "2026-12-25T16:35:11.804945611Z"
settings:
  eligibleNodes: node-role.kubernetes.io/edge=
grants:
  actions:
  - check
  - backup
  - update-config
  - rollback
job:
  apiVersion: operations.kubeedge.io/v1alpha2
  kind: ConfigUpdateJob
  metadata:
    annotations: {}
    creationTimestamp: "2026-12-25T16:35:11Z"
    generation: 1
    name: paused
    uid: 27b22d52-2e7f-4c74-ab1e-32f24ad0f521
  spec:
    failureTolerate: "0.5"
    nodeNames:
    - edge-2
    - edge-1
    - edge-3
    updateFields:
      modules.edgeHub.heartbeat: "30"
nodes:
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2026-12-25T16:35:02Z"
    labels:
      node-role.kubernetes.io/edge: ""
      phasegate.dev/simulate-fail: update-config
      phasegate.dev/simulated: "true"
      topology.kubernetes.io/zone: z2
    name: edge-2
    resourceVersion: "500"
    uid: 4c4ee468-c304-4657-a80f-2fa6dda1a0c9
  spec: {}
  status:
    conditions:
    - lastHeartbeatTime: null
      lastTransitionTime: null
      status: "True"
      type: Ready
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: amd64
      bootID: ""
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: v1.31.2-kubeedge-v1.20.0
      machineID: ""
      operatingSystem: ""
      osImage: ""
      systemUUID: ""
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2026-12-25T16:35:01Z"
    labels:
      node-role.kubernetes.io/edge: ""
      phasegate.dev/simulated: "true"
      topology.kubernetes.io/zone: z1
    name: edge-1
    resourceVersion: "455"
    uid: 594dba0e-caa3-444f-83a8-a7d8a18b11cc
  spec: {}
  status:
    conditions:
    - lastHeartbeatTime: null
      lastTransitionTime: null
      status: "True"
      type: Ready
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: amd64
      bootID: ""
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: v1.31.2-kubeedge-v1.20.0
      machineID: ""
      operatingSystem: ""
      osImage: ""
      systemUUID: ""
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2026-12-25T16:35:03Z"
    labels:
      node-role.kubernetes.io/edge: ""
      phasegate.dev/simulated: "true"
      topology.kubernetes.io/zone: z3
    name: edge-3
    resourceVersion: "372"
    uid: 5100e878-7996-4f26-b0a9-b3376ff55e28
  spec: {}
  status:
    conditions:
    - lastHeartbeatTime: null
      lastTransitionTime: null
      status: "True"
      type: Ready
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: amd64
      bootID: ""
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: v1.31.2-kubeedge-v1.20.0
      machineID: ""
      operatingSystem: ""
      osImage: ""
      systemUUID: ""
exact: true
expect:
  verdicts:
    edge-1: accept
    edge-2: accept
    edge-3: accept
---
name: validate-nodes at 2026-12-25T16:35:11.808208539Z
call: validate-nodes
now: "2026-12-25T16:35:11.808208539Z"
settings:
  eligibleNodes: node-role.kubernetes.io/edge=
grants:
  actions:
  - check
  - backup
  - update-config
  - rollback
job:
  apiVersion: operations.kubeedge.io/v1alpha2
  kind: ConfigUpdateJob
  metadata:
    annotations: {}
    creationTimestamp: "2026-12-25T16:35:11Z"
    generation: 1
    name: paused
    uid: 27b22d52-2e7f-4c74-ab1e-32f24ad0f521
  spec:
    failureTolerate: "0.5"
    nodeNames:
    - edge-2
    - edge-1
    - edge-3
    updateFields:
      modules.edgeHub.heartbeat: "30"
nodes:
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2026-12-25T16:35:02Z"
    labels:
      node-role.kubernetes.io/edge: ""
      phasegate.dev/simulate-fail: update-config
      phasegate.dev/simulated: "true"
      topology.kubernetes.io/zone: z2
    name: edge-2
    resourceVersion: "500"
    uid: 4c4ee468-c304-4657-a80f-2fa6dda1a0c9
  spec: {}
  status:
    conditions:
    - lastHeartbeatTime: null
      lastTransitionTime: null
      status: "True"
      type: Ready
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: amd64
      bootID: ""
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: v1.31.2-kubeedge-v1.20.0
      machineID: ""
      operatingSystem: ""
      osImage: ""
      systemUUID: ""
exact: true
expect:
  verdicts:
    edge-2: accept
---
name: plan-tasks at 2026-12-25T16:35:11.808468026Z
call: plan-tasks
now: "2026-12-25T16:35:11.808468026Z"
settings:
  eligibleNodes: node-role.kubernetes.io/edge=
grants:
  actions:
  - check
  - backup
  - update-config
  - rollback
job:
  apiVersion: operations.kubeedge.io/v1alpha2
  kind: ConfigUpdateJob
  metadata:
    annotations: {}
    creationTimestamp: "2026-12-25T16:35:11Z"
    generation: 1
    name: paused
    uid: 27b22d52-2e7f-4c74-ab1e-32f24ad0f521
  spec:
    failureTolerate: "0.5"
    nodeNames:
    - edge-2
    - edge-1
    - edge-3
    updateFields:
      modules.edgeHub.heartbeat: "30"
nodes:
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2026-12-25T16:35:02Z"
    labels:
      node-role.kubernetes.io/edge: ""
      phasegate.dev/simulate-fail: update-config
      phasegate.dev/simulated: "true"
      topology.kubernetes.io/zone: z2
    name: edge-2
    resourceVersion: "500"
    uid: 4c4ee468-c304-4657-a80f-2fa6dda1a0c9
  spec: {}
  status:
    conditions:
    - lastHeartbeatTime: null
      lastTransitionTime: null
      status: "True"
      type: Ready
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: amd64
      bootID: ""
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: v1.31.2-kubeedge-v1.20.0
      machineID: ""
      operatingSystem: ""
      osImage: ""
      systemUUID: ""
stage: update
exact: true
expect:
  steps:
    edge-2:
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
---
name: validate-nodes at 2026-12-25T16:35:13.853192725Z
call: validate-nodes
now: "2026-12-25T16:35:13.853192725Z"
settings:
  eligibleNodes: node-role.kubernetes.io/edge=
grants:
  actions:
  - check
  - backup
  - update-config
  - rollback
job:
  apiVersion: operations.kubeedge.io/v1alpha2
  kind: ConfigUpdateJob
  metadata:
    annotations: {}
    creationTimestamp: "2026-12-25T16:35:11Z"
    generation: 1
    name: paused
    uid: 27b22d52-2e7f-4c74-ab1e-32f24ad0f521
  spec:
    failureTolerate: "0.5"
    nodeNames:
    - edge-2
    - edge-1
    - edge-3
    updateFields:
      modules.edgeHub.heartbeat: "30"
nodes:
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2026-12-25T16:35:01Z"
    labels:
      node-role.kubernetes.io/edge: ""
      phasegate.dev/simulated: "true"
      topology.kubernetes.io/zone: z1
    name: edge-1
    resourceVersion: "455"
    uid: 594dba0e-caa3-444f-83a8-a7d8a18b11cc
  spec: {}
  status:
    conditions:
    - lastHeartbeatTime: null
      lastTransitionTime: null
      status: "True"
      type: Ready
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: amd64
      bootID: ""
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: v1.31.2-kubeedge-v1.20.0
      machineID: ""
      operatingSystem: ""
      osImage: ""
      systemUUID: ""
exact: true
expect:
  verdicts:
    edge-1: accept
---
name: plan-tasks at 2026-12-25T16:35:13.854813684Z
call: plan-tasks
now: "2026-12-25T16:35:13.854813684Z"
settings:
  eligibleNodes: node-role.kubernetes.io/edge=
grants:
  actions:
  - check
  - backup
  - update-config
  - rollback
job:
  apiVersion: operations.kubeedge.io/v1alpha2
  kind: ConfigUpdateJob
  metadata:
    annotations: {}
    creationTimestamp: "2026-12-25T16:35:11Z"
    generation: 1
    name: paused
    uid: 27b22d52-2e7f-4c74-ab1e-32f24ad0f521
  spec:
    failureTolerate: "0.5"
    nodeNames:
    - edge-2
    - edge-1
    - edge-3
    updateFields:
      modules.edgeHub.heartbeat: "30"
nodes:
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2026-12-25T16:35:01Z"
    labels:
      node-role.kubernetes.io/edge: ""
      phasegate.dev/simulated: "true"
      topology.kubernetes.io/zone: z1
    name: edge-1
    resourceVersion: "455"
    uid: 594dba0e-caa3-444f-83a8-a7d8a18b11cc
  spec: {}
  status:
    conditions:
    - lastHeartbeatTime: null
      lastTransitionTime: null
      status: "True"
      type: Ready
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: amd64
      bootID: ""
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: v1.31.2-kubeedge-v1.20.0
      machineID: ""
      operatingSystem: ""
      osImage: ""
      systemUUID: ""
stage: update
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
---
name: handle-phase at 2026-12-25T16:35:14.063431961Z
call: handle-phase
now: "2026-12-25T16:35:14.063431961Z"
settings:
  eligibleNodes: node-role.kubernetes.io/edge=
grants:
  actions:
  - check
  - backup
  - update-config
  - rollback
job:
  apiVersion: operations.kubeedge.io/v1alpha2
  kind: ConfigUpdateJob
  metadata:
    creationTimestamp: "2026-12-25T16:35:11Z"
    finalizers:
    - kubeedge.io/configupdatejob-controller
    generation: 1
    name: paused
    resourceVersion: "515"
    uid: 27b22d52-2e7f-4c74-ab1e-32f24ad0f521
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
        status: "True"
        time: "2026-12-25T16:35:13Z"
      - action: BackUp
        status: "True"
        time: "2026-12-25T16:35:13Z"
      - action: Update
        reason: simulated failure of Update
        status: "False"
        time: "2026-12-25T16:35:13Z"
      - action: RollBack
        status: "True"
        time: "2026-12-25T16:35:13Z"
      nodeName: edge-2
      phase: Failure
      reason: simulated failure of Update
    - nodeName: edge-1
      phase: Pending
    - nodeName: edge-3
      phase: Pending
    phase: InProgress
    summary:
      failed: 1
      nodes: 3
      skipped: 0
      succeeded: 0
progress:
  totals:
    nodes: 3
    pending: 1
    running: 1
    succeeded: 0
    failed: 1
    unknown: 0
    rejected: 0
    skipped: 0
    cancelled: 0
  stage: update
  started: true
  nodes:
  - name: edge-2
    state: Failed
    reason: simulated failure of Update
    stage: update
    results:
    - name: Check
      outcome: Succeeded
      finishedAt: "2026-12-25T16:35:13.84314814Z"
    - name: BackUp
      outcome: Succeeded
      output:
        current: v1.20.0
      finishedAt: "2026-12-25T16:35:13.843203324Z"
    - name: Update
      outcome: Failed
      message: simulated failure of Update
      finishedAt: "2026-12-25T16:35:13.843223802Z"
    - name: RollBack
      outcome: Succeeded
      output:
        current: v1.20.0
      finishedAt: "2026-12-25T16:35:13.843235865Z"
  - name: edge-1
    state: Running
    stage: update
    step: Check
  - name: edge-3
    state: Pending
exact: true
expect:
  phase: InProgress
  effects:
  - op: set-status
    status:
      nodeStatus:
      - actionFlow:
        - action: Check
          status: "True"
          time: "2026-12-25T16:35:13Z"
        - action: BackUp
          status: "True"
          time: "2026-12-25T16:35:13Z"
        - action: Update
          reason: simulated failure of Update
          status: "False"
          time: "2026-12-25T16:35:13Z"
        - action: RollBack
          status: "True"
          time: "2026-12-25T16:35:13Z"
        nodeName: edge-2
        phase: Failure
        reason: simulated failure of Update
      - nodeName: edge-1
        phase: InProgress
      - nodeName: edge-3
        phase: Pending
      phase: InProgress
      summary:
        failed: 1
        nodes: 3
        skipped: 0
        succeeded: 0
  waits: []
  wakeAt: null
---
name: can-downstream-phase at 2026-12-25T16:35:14.07957387Z
call: can-downstream-phase
now: "2026-12-25T16:35:14.07957387Z"
settings:
  eligibleNodes: node-role.kubernetes.io/edge=
grants:
  actions:
  - check
  - backup
  - update-config
  - rollback
job:
  apiVersion: operations.kubeedge.io/v1alpha2
  kind: ConfigUpdateJob
  metadata:
    creationTimestamp: "2026-12-25T16:35:11Z"
    finalizers:
    - kubeedge.io/configupdatejob-controller
    generation: 1
    name: paused
    resourceVersion: "516"
    uid: 27b22d52-2e7f-4c74-ab1e-32f24ad0f521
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
        status: "True"
        time: "2026-12-25T16:35:13Z"
      - action: BackUp
        status: "True"
        time: "2026-12-25T16:35:13Z"
      - action: Update
        reason: simulated failure of Update
        status: "False"
        time: "2026-12-25T16:35:13Z"
      - action: RollBack
        status: "True"
        time: "2026-12-25T16:35:13Z"
      nodeName: edge-2
      phase: Failure
      reason: simulated failure of Update
    - nodeName: edge-1
      phase: InProgress
    - nodeName: edge-3
      phase: Pending
    phase: InProgress
    summary:
      failed: 1
      nodes: 3
      skipped: 0
      succeeded: 0
exact: true
expect:
  passage: open
---
name: handle-phase at 2026-12-25T16:35:15.916095951Z
call: handle-phase
now: "2026-12-25T16:35:15.916095951Z"
settings:
  eligibleNodes: node-role.kubernetes.io/edge=
grants:
  actions:
  - check
  - backup
  - update-config
  - rollback
job:
  apiVersion: operations.kubeedge.io/v1alpha2
  kind: ConfigUpdateJob
  metadata:
    creationTimestamp: "2026-12-25T16:35:11Z"
    finalizers:
    - kubeedge.io/configupdatejob-controller
    generation: 1
    name: paused
    resourceVersion: "516"
    uid: 27b22d52-2e7f-4c74-ab1e-32f24ad0f521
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
        status: "True"
        time: "2026-12-25T16:35:13Z"
      - action: BackUp
        status: "True"
        time: "2026-12-25T16:35:13Z"
      - action: Update
        reason: simulated failure of Update
        status: "False"
        time: "2026-12-25T16:35:13Z"
      - action: RollBack
        status: "True"
        time: "2026-12-25T16:35:13Z"
      nodeName: edge-2
      phase: Failure
      reason: simulated failure of Update
    - nodeName: edge-1
      phase: InProgress
    - nodeName: edge-3
      phase: Pending
    phase: InProgress
    summary:
      failed: 1
      nodes: 3
      skipped: 0
      succeeded: 0
progress:
  totals:
    nodes: 3
    pending: 1
    running: 0
    succeeded: 1
    failed: 1
    unknown: 0
    rejected: 0
    skipped: 0
    cancelled: 0
  stage: update
  started: true
  nodes:
  - name: edge-2
    state: Failed
    reason: simulated failure of Update
    stage: update
    results:
    - name: Check
      outcome: Succeeded
      finishedAt: "2026-12-25T16:35:13.84314814Z"
    - name: BackUp
      outcome: Succeeded
      output:
        current: v1.20.0
      finishedAt: "2026-12-25T16:35:13.843203324Z"
    - name: Update
      outcome: Failed
      message: simulated failure of Update
      finishedAt: "2026-12-25T16:35:13.843223802Z"
    - name: RollBack
      outcome: Succeeded
      output:
        current: v1.20.0
      finishedAt: "2026-12-25T16:35:13.843235865Z"
  - name: edge-1
    state: Succeeded
    stage: update
    results:
    - name: Check
      outcome: Succeeded
      finishedAt: "2026-12-25T16:35:15.906172704Z"
    - name: BackUp
      outcome: Succeeded
      output:
        current: v1.21.0
      finishedAt: "2026-12-25T16:35:15.906229911Z"
    - name: Update
      outcome: Succeeded
      finishedAt: "2026-12-25T16:35:15.906248215Z"
  - name: edge-3
    state: Pending
exact: true
expect:
  phase: InProgress
  effects:
  - op: set-status
    status:
      nodeStatus:
      - actionFlow:
        - action: Check
          status: "True"
          time: "2026-12-25T16:35:13Z"
        - action: BackUp
          status: "True"
          time: "2026-12-25T16:35:13Z"
        - action: Update
          reason: simulated failure of Update
          status: "False"
          time: "2026-12-25T16:35:13Z"
        - action: RollBack
          status: "True"
          time: "2026-12-25T16:35:13Z"
        nodeName: edge-2
        phase: Failure
        reason: simulated failure of Update
      - actionFlow:
        - action: Check
          status: "True"
          time: "2026-12-25T16:35:15Z"
        - action: BackUp
          status: "True"
          time: "2026-12-25T16:35:15Z"
        - action: Update
          status: "True"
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
  waits: []
  wakeAt: null
---
name: handle-phase at 2026-12-25T16:35:22.64739625Z
call: handle-phase
now: "2026-12-25T16:35:22.64739625Z"
settings:
  eligibleNodes: node-role.kubernetes.io/edge=
grants:
  actions:
  - check
  - backup
  - update-config
  - rollback
job:
  apiVersion: operations.kubeedge.io/v1alpha2
  kind: ConfigUpdateJob
  metadata:
    creationTimestamp: "2026-12-25T16:35:11Z"
    finalizers:
    - kubeedge.io/configupdatejob-controller
    generation: 1
    name: paused
    resourceVersion: "522"
    uid: 27b22d52-2e7f-4c74-ab1e-32f24ad0f521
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
        status: "True"
        time: "2026-12-25T16:35:13Z"
      - action: BackUp
        status: "True"
        time: "2026-12-25T16:35:13Z"
      - action: Update
        reason: simulated failure of Update
        status: "False"
        time: "2026-12-25T16:35:13Z"
      - action: RollBack
        status: "True"
        time: "2026-12-25T16:35:13Z"
      nodeName: edge-2
      phase: Failure
      reason: simulated failure of Update
    - actionFlow:
      - action: Check
        status: "True"
        time: "2026-12-25T16:35:15Z"
      - action: BackUp
        status: "True"
        time: "2026-12-25T16:35:15Z"
      - action: Update
        status: "True"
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
progress:
  totals:
    nodes: 3
    pending: 1
    running: 0
    succeeded: 1
    failed: 1
    unknown: 0
    rejected: 0
    skipped: 0
    cancelled: 0
  stage: update
  started: true
  nodes:
  - name: edge-2
    state: Failed
    reason: simulated failure of Update
    stage: update
    results:
    - name: Check
      outcome: Succeeded
      finishedAt: "2026-12-25T16:35:13.84314814Z"
    - name: BackUp
      outcome: Succeeded
      output:
        current: v1.20.0
      finishedAt: "2026-12-25T16:35:13.843203324Z"
    - name: Update
      outcome: Failed
      message: simulated failure of Update
      finishedAt: "2026-12-25T16:35:13.843223802Z"
    - name: RollBack
      outcome: Succeeded
      output:
        current: v1.20.0
      finishedAt: "2026-12-25T16:35:13.843235865Z"
  - name: edge-1
    state: Succeeded
    stage: update
    results:
    - name: Check
      outcome: Succeeded
      finishedAt: "2026-12-25T16:35:15.906172704Z"
    - name: BackUp
      outcome: Succeeded
      output:
        current: v1.21.0
      finishedAt: "2026-12-25T16:35:15.906229911Z"
    - name: Update
      outcome: Succeeded
      finishedAt: "2026-12-25T16:35:15.906248215Z"
  - name: edge-3
    state: Pending
exact: true
expect:
  phase: InProgress
  effects: []
  waits: []
  wakeAt: null
