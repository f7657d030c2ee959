# Calls of config-update about ConfigUpdateJob paused, oldest first.
# Correct `expect` where the answer was wrong.
name: plan-rollout at 2026-12-25T15:18:00.633243668Z
call: plan-rollout
now: "2026-12-25T15:18:00.633243668Z"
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
    creationTimestamp: "2026-12-25T15:18:00Z"
    finalizers:
    - kubeedge.io/configupdatejob-controller
    generation: 1
    name: paused
    resourceVersion: "463"
    uid: 4b686342-66fd-43b2-b464-bfb9f24638b1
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
name: validate-nodes at 2026-12-25T15:18:00.640798765Z
call: validate-nodes
now: "2026-12-25T15:18:00.640798765Z"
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
    creationTimestamp: "2026-12-25T15:18:00Z"
    generation: 1
    name: paused
    uid: 4b686342-66fd-43b2-b464-bfb9f24638b1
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
    creationTimestamp: "2026-12-25T15:17:51Z"
    labels:
      node-role.kubernetes.io/edge: ""
      phasegate.dev/simulate-fail: update-config
      phasegate.dev/simulated: "true"
      topology.kubernetes.io/zone: z2
    name: edge-2
    resourceVersion: "460"
    uid: 58b38076-a6bf-4bb9-82e4-2b7ee7f695f1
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
    creationTimestamp: "2026-12-25T15:17:51Z"
    labels:
      node-role.kubernetes.io/edge: ""
      phasegate.dev/simulated: "true"
      topology.kubernetes.io/zone: z1
    name: edge-1
    resourceVersion: "416"
    uid: a037893a-6b3a-4b79-b3ec-a120382ec30d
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
    creationTimestamp: "2026-12-25T15:17:52Z"
    labels:
      node-role.kubernetes.io/edge: ""
      phasegate.dev/simulated: "true"
      topology.kubernetes.io/zone: z3
    name: edge-3
    resourceVersion: "330"
    uid: eff728cc-1f19-4957-b72a-2171b0422dac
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
name: validate-nodes at 2026-12-25T15:18:00.642380371Z
call: validate-nodes
now: "2026-12-25T15:18:00.642380371Z"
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
    creationTimestamp: "2026-12-25T15:18:00Z"
    generation: 1
    name: paused
    uid: 4b686342-66fd-43b2-b464-bfb9f24638b1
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
    creationTimestamp: "2026-12-25T15:17:51Z"
    labels:
      node-role.kubernetes.io/edge: ""
      phasegate.dev/simulate-fail: update-config
      phasegate.dev/simulated: "true"
      topology.kubernetes.io/zone: z2
    name: edge-2
    resourceVersion: "460"
    uid: 58b38076-a6bf-4bb9-82e4-2b7ee7f695f1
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
name: plan-tasks at 2026-12-25T15:18:00.642751607Z
call: plan-tasks
now: "2026-12-25T15:18:00.642751607Z"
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
    creationTimestamp: "2026-12-25T15:18:00Z"
    generation: 1
    name: paused
    uid: 4b686342-66fd-43b2-b464-bfb9f24638b1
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
    creationTimestamp: "2026-12-25T15:17:51Z"
    labels:
      node-role.kubernetes.io/edge: ""
      phasegate.dev/simulate-fail: update-config
      phasegate.dev/simulated: "true"
      topology.kubernetes.io/zone: z2
    name: edge-2
    resourceVersion: "460"
    uid: 58b38076-a6bf-4bb9-82e4-2b7ee7f695f1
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
name: validate-nodes at 2026-12-25T15:18:02.686890578Z
call: validate-nodes
now: "2026-12-25T15:18:02.686890578Z"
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
    creationTimestamp: "2026-12-25T15:18:00Z"
    generation: 1
    name: paused
    uid: 4b686342-66fd-43b2-b464-bfb9f24638b1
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
    creationTimestamp: "2026-12-25T15:17:51Z"
    labels:
      node-role.kubernetes.io/edge: ""
      phasegate.dev/simulated: "true"
      topology.kubernetes.io/zone: z1
    name: edge-1
    resourceVersion: "416"
    uid: a037893a-6b3a-4b79-b3ec-a120382ec30d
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
name: plan-tasks at 2026-12-25T15:18:02.689244211Z
call: plan-tasks
now: "2026-12-25T15:18:02.689244211Z"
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
    creationTimestamp: "2026-12-25T15:18:00Z"
    generation: 1
    name: paused
    uid: 4b686342-66fd-43b2-b464-bfb9f24638b1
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
    creationTimestamp: "2026-12-25T15:17:51Z"
    labels:
      node-role.kubernetes.io/edge: ""
      phasegate.dev/simulated: "true"
      topology.kubernetes.io/zone: z1
    name: edge-1
    resourceVersion: "416"
    uid: a037893a-6b3a-4b79-b3ec-a120382ec30d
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
name: handle-phase at 2026-12-25T15:18:02.895939342Z
call: handle-phase
now: "2026-12-25T15:18:02.895939342Z"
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
    creationTimestamp: "2026-12-25T15:18:00Z"
    finalizers:
    - kubeedge.io/configupdatejob-controller
    generation: 1
    name: paused
    resourceVersion: "476"
    uid: 4b686342-66fd-43b2-b464-bfb9f24638b1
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
        time: "2026-12-25T15:18:02Z"
      - action: BackUp
        status: "True"
        time: "2026-12-25T15:18:02Z"
      - action: Update
        reason: simulated failure of Update
        status: "False"
        time: "2026-12-25T15:18:02Z"
      - action: RollBack
        status: "True"
        time: "2026-12-25T15:18:02Z"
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
      finishedAt: "2026-12-25T15:18:02.677072868Z"
    - name: BackUp
      outcome: Succeeded
      output:
        current: v1.20.0
      finishedAt: "2026-12-25T15:18:02.677154802Z"
    - name: Update
      outcome: Failed
      message: simulated failure of Update
      finishedAt: "2026-12-25T15:18:02.677175401Z"
    - name: RollBack
      outcome: Succeeded
      output:
        current: v1.20.0
      finishedAt: "2026-12-25T15:18:02.67718589Z"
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
          time: "2026-12-25T15:18:02Z"
        - action: BackUp
          status: "True"
          time: "2026-12-25T15:18:02Z"
        - action: Update
          reason: simulated failure of Update
          status: "False"
          time: "2026-12-25T15:18:02Z"
        - action: RollBack
          status: "True"
          time: "2026-12-25T15:18:02Z"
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
name: can-downstream-phase at 2026-12-25T15:18:02.911284406Z
call: can-downstream-phase
now: "2026-12-25T15:18:02.911284406Z"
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
    creationTimestamp: "2026-12-25T15:18:00Z"
    finalizers:
    - kubeedge.io/configupdatejob-controller
    generation: 1
    name: paused
    resourceVersion: "477"
    uid: 4b686342-66fd-43b2-b464-bfb9f24638b1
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
        time: "2026-12-25T15:18:02Z"
      - action: BackUp
        status: "True"
        time: "2026-12-25T15:18:02Z"
      - action: Update
        reason: simulated failure of Update
        status: "False"
        time: "2026-12-25T15:18:02Z"
      - action: RollBack
        status: "True"
        time: "2026-12-25T15:18:02Z"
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
name: handle-phase at 2026-12-25T15:18:04.727233971Z
call: handle-phase
now: "2026-12-25T15:18:04.727233971Z"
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
    creationTimestamp: "2026-12-25T15:18:00Z"
    finalizers:
    - kubeedge.io/configupdatejob-controller
    generation: 1
    name: paused
    resourceVersion: "477"
    uid: 4b686342-66fd-43b2-b464-bfb9f24638b1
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
        time: "2026-12-25T15:18:02Z"
      - action: BackUp
        status: "True"
        time: "2026-12-25T15:18:02Z"
      - action: Update
        reason: simulated failure of Update
        status: "False"
        time: "2026-12-25T15:18:02Z"
      - action: RollBack
        status: "True"
        time: "2026-12-25T15:18:02Z"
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
      finishedAt: "2026-12-25T15:18:02.677072868Z"
    - name: BackUp
      outcome: Succeeded
      output:
        current: v1.20.0
      finishedAt: "2026-12-25T15:18:02.677154802Z"
    - name: Update
      outcome: Failed
      message: simulated failure of Update
      finishedAt: "2026-12-25T15:18:02.677175401Z"
    - name: RollBack
      outcome: Succeeded
      output:
        current: v1.20.0
      finishedAt: "2026-12-25T15:18:02.67718589Z"
  - name: edge-1
    state: Succeeded
    stage: update
    results:
    - name: Check
      outcome: Succeeded
      finishedAt: "2026-12-25T15:18:04.715861807Z"
    - name: BackUp
      outcome: Succeeded
      output:
        current: v1.21.0
      finishedAt: "2026-12-25T15:18:04.715918824Z"
    - name: Update
      outcome: Succeeded
      finishedAt: "2026-12-25T15:18:04.715940324Z"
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
          time: "2026-12-25T15:18:02Z"
        - action: BackUp
          status: "True"
          time: "2026-12-25T15:18:02Z"
        - action: Update
          reason: simulated failure of Update
          status: "False"
          time: "2026-12-25T15:18:02Z"
        - action: RollBack
          status: "True"
          time: "2026-12-25T15:18:02Z"
        nodeName: edge-2
        phase: Failure
        reason: simulated failure of Update
      - actionFlow:
        - action: Check
          status: "True"
          time: "2026-12-25T15:18:04Z"
        - action: BackUp
          status: "True"
          time: "2026-12-25T15:18:04Z"
        - action: Update
          status: "True"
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
  waits: []
  wakeAt: null
---
name: handle-phase at 2026-12-25T15:18:11.626244288Z
call: handle-phase
now: "2026-12-25T15:18:11.626244288Z"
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
    creationTimestamp: "2026-12-25T15:18:00Z"
    finalizers:
    - kubeedge.io/configupdatejob-controller
    generation: 1
    name: paused
    resourceVersion: "484"
    uid: 4b686342-66fd-43b2-b464-bfb9f24638b1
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
        time: "2026-12-25T15:18:02Z"
      - action: BackUp
        status: "True"
        time: "2026-12-25T15:18:02Z"
      - action: Update
        reason: simulated failure of Update
        status: "False"
        time: "2026-12-25T15:18:02Z"
      - action: RollBack
        status: "True"
        time: "2026-12-25T15:18:02Z"
      nodeName: edge-2
      phase: Failure
      reason: simulated failure of Update
    - actionFlow:
      - action: Check
        status: "True"
        time: "2026-12-25T15:18:04Z"
      - action: BackUp
        status: "True"
        time: "2026-12-25T15:18:04Z"
      - action: Update
        status: "True"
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
      finishedAt: "2026-12-25T15:18:02.677072868Z"
    - name: BackUp
      outcome: Succeeded
      output:
        current: v1.20.0
      finishedAt: "2026-12-25T15:18:02.677154802Z"
    - name: Update
      outcome: Failed
      message: simulated failure of Update
      finishedAt: "2026-12-25T15:18:02.677175401Z"
    - name: RollBack
      outcome: Succeeded
      output:
        current: v1.20.0
      finishedAt: "2026-12-25T15:18:02.67718589Z"
  - name: edge-1
    state: Succeeded
    stage: update
    results:
    - name: Check
      outcome: Succeeded
      finishedAt: "2026-12-25T15:18:04.715861807Z"
    - name: BackUp
      outcome: Succeeded
      output:
        current: v1.21.0
      finishedAt: "2026-12-25T15:18:04.715918824Z"
    - name: Update
      outcome: Succeeded
      finishedAt: "2026-12-25T15:18:04.715940324Z"
  - name: edge-3
    state: Pending
exact: true
expect:
  phase: InProgress
  effects: []
  waits: []
  wakeAt: null
