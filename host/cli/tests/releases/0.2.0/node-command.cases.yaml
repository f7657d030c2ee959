# Calls of node-command about NodeCommandJob patch, oldest first.
# Correct `expect` where the answer was wrong.
name: plan-rollout at 2027-01-02T04:34:51.274442276Z
call: plan-rollout
now: "2027-01-02T04:34:51.274442276Z"
settings:
  allowPrivilegedQueries: false
grants:
  actions:
  - phasegate/command
job:
  apiVersion: fleet.phasegate.dev/v1alpha1
  kind: NodeCommandJob
  metadata:
    annotations:
      phasegate.dev/adopted: NodeCommandJob/patch/e6a3c9a4-f34c-45cf-a0bc-dedb25efd9c4
      phasegate.dev/observed-generation: "1"
    creationTimestamp: "2027-01-02T04:34:51Z"
    finalizers:
    - phasegate.dev/rollout
    generation: 1
    name: patch
    resourceVersion: "568"
    uid: e6a3c9a4-f34c-45cf-a0bc-dedb25efd9c4
  spec:
    nodeNames:
    - edge-3
    run:
      command: patch
    undo:
      command: restore
exact: true
expect:
  plan:
    defaults:
      healthGate:
        stableFor: 30s
        timeout: 10m
      superseded: run
      timeout: 30m
    nodes:
      names:
      - edge-3
    stages:
    - disruptive: true
      name: run
---
name: handle-phase at 2027-01-02T04:34:51.274442276Z
call: handle-phase
now: "2027-01-02T04:34:51.274442276Z"
settings:
  allowPrivilegedQueries: false
grants:
  actions:
  - phasegate/command
job:
  apiVersion: fleet.phasegate.dev/v1alpha1
  kind: NodeCommandJob
  metadata:
    annotations:
      phasegate.dev/adopted: NodeCommandJob/patch/e6a3c9a4-f34c-45cf-a0bc-dedb25efd9c4
      phasegate.dev/observed-generation: "1"
    creationTimestamp: "2027-01-02T04:34:51Z"
    finalizers:
    - phasegate.dev/rollout
    generation: 1
    name: patch
    resourceVersion: "568"
    uid: e6a3c9a4-f34c-45cf-a0bc-dedb25efd9c4
  spec:
    nodeNames:
    - edge-3
    run:
      command: patch
    undo:
      command: restore
exact: true
expect:
  phase: ""
  effects: []
  waits: []
  wakeAt: null
---
name: can-downstream-phase at 2027-01-02T04:34:51.309363988Z
call: can-downstream-phase
now: "2027-01-02T04:34:51.309363988Z"
settings:
  allowPrivilegedQueries: false
grants:
  actions:
  - phasegate/command
job:
  apiVersion: fleet.phasegate.dev/v1alpha1
  kind: NodeCommandJob
  metadata:
    annotations:
      phasegate.dev/adopted: NodeCommandJob/patch/e6a3c9a4-f34c-45cf-a0bc-dedb25efd9c4
      phasegate.dev/observed-generation: "1"
    creationTimestamp: "2027-01-02T04:34:51Z"
    finalizers:
    - phasegate.dev/rollout
    generation: 1
    name: patch
    resourceVersion: "568"
    uid: e6a3c9a4-f34c-45cf-a0bc-dedb25efd9c4
  spec:
    nodeNames:
    - edge-3
    run:
      command: patch
    undo:
      command: restore
exact: true
expect:
  passage: open
---
name: validate-nodes at 2027-01-02T04:34:51.31702462Z
call: validate-nodes
now: "2027-01-02T04:34:51.31702462Z"
settings:
  allowPrivilegedQueries: false
grants:
  actions:
  - phasegate/command
job:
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
nodes:
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2027-01-02T04:34:25Z"
    labels:
      node-role.kubernetes.io/edge: ""
      phasegate.dev/simulate-exit-code: "1"
      phasegate.dev/simulated: "true"
    name: edge-3
    resourceVersion: "566"
    uid: 2e21abc9-5468-4f2c-92ed-fbffdc1d4334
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
    edge-3: accept
---
name: plan-tasks at 2027-01-02T04:34:51.32939496Z
call: plan-tasks
now: "2027-01-02T04:34:51.32939496Z"
settings:
  allowPrivilegedQueries: false
grants:
  actions:
  - phasegate/command
job:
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
nodes:
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2027-01-02T04:34:25Z"
    labels:
      node-role.kubernetes.io/edge: ""
      phasegate.dev/simulate-exit-code: "1"
      phasegate.dev/simulated: "true"
    name: edge-3
    resourceVersion: "566"
    uid: 2e21abc9-5468-4f2c-92ed-fbffdc1d4334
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
stage: run
exact: true
expect:
  steps:
    edge-3:
    - name: Run
      onFailure:
        goto: Undo
      onSuccess: succeed
      run:
        agent:
          action: phasegate/command
          input:
            name: patch
    - cleanup: true
      name: Undo
      onSuccess: fail
      run:
        agent:
          action: phasegate/command
          input:
            name: restore
---
name: handle-phase at 2027-01-02T04:34:51.384052693Z
call: handle-phase
now: "2027-01-02T04:34:51.384052693Z"
settings:
  allowPrivilegedQueries: false
grants:
  actions:
  - phasegate/command
job:
  apiVersion: fleet.phasegate.dev/v1alpha1
  kind: NodeCommandJob
  metadata:
    annotations:
      phasegate.dev/adopted: NodeCommandJob/patch/e6a3c9a4-f34c-45cf-a0bc-dedb25efd9c4
      phasegate.dev/observed-generation: "1"
    creationTimestamp: "2027-01-02T04:34:51Z"
    finalizers:
    - phasegate.dev/rollout
    generation: 1
    name: patch
    resourceVersion: "568"
    uid: e6a3c9a4-f34c-45cf-a0bc-dedb25efd9c4
  spec:
    nodeNames:
    - edge-3
    run:
      command: patch
    undo:
      command: restore
progress:
  totals:
    nodes: 1
    pending: 0
    running: 1
    succeeded: 0
    failed: 0
    unknown: 0
    rejected: 0
    skipped: 0
    cancelled: 0
  stage: run
  started: true
  nodes:
  - name: edge-3
    state: Running
    stage: run
exact: true
expect:
  phase: Running
  effects:
  - op: set-status
    status:
      phase: Running
      summary:
        cancelled: 0
        failed: 0
        nodes: 1
        skipped: 0
        succeeded: 0
  waits: []
  wakeAt: null
---
name: handle-phase at 2027-01-02T04:34:51.430927022Z
call: handle-phase
now: "2027-01-02T04:34:51.430927022Z"
settings:
  allowPrivilegedQueries: false
grants:
  actions:
  - phasegate/command
job:
  apiVersion: fleet.phasegate.dev/v1alpha1
  kind: NodeCommandJob
  metadata:
    annotations:
      phasegate.dev/adopted: NodeCommandJob/patch/e6a3c9a4-f34c-45cf-a0bc-dedb25efd9c4
      phasegate.dev/observed-generation: "1"
    creationTimestamp: "2027-01-02T04:34:51Z"
    finalizers:
    - phasegate.dev/rollout
    generation: 1
    name: patch
    resourceVersion: "573"
    uid: e6a3c9a4-f34c-45cf-a0bc-dedb25efd9c4
  spec:
    nodeNames:
    - edge-3
    run:
      command: patch
    undo:
      command: restore
  status:
    phase: Running
    summary:
      cancelled: 0
      failed: 0
      nodes: 1
      skipped: 0
      succeeded: 0
progress:
  totals:
    nodes: 1
    pending: 0
    running: 1
    succeeded: 0
    failed: 0
    unknown: 0
    rejected: 0
    skipped: 0
    cancelled: 0
  stage: run
  started: true
  nodes:
  - name: edge-3
    state: Running
    stage: run
exact: true
expect:
  phase: Running
  effects: []
  waits: []
  wakeAt: null
---
name: handle-phase at 2027-01-02T04:34:51.595078789Z
call: handle-phase
now: "2027-01-02T04:34:51.595078789Z"
settings:
  allowPrivilegedQueries: false
grants:
  actions:
  - phasegate/command
job:
  apiVersion: fleet.phasegate.dev/v1alpha1
  kind: NodeCommandJob
  metadata:
    annotations:
      phasegate.dev/adopted: NodeCommandJob/patch/e6a3c9a4-f34c-45cf-a0bc-dedb25efd9c4
      phasegate.dev/observed-generation: "1"
    creationTimestamp: "2027-01-02T04:34:51Z"
    finalizers:
    - phasegate.dev/rollout
    generation: 1
    name: patch
    resourceVersion: "573"
    uid: e6a3c9a4-f34c-45cf-a0bc-dedb25efd9c4
  spec:
    nodeNames:
    - edge-3
    run:
      command: patch
    undo:
      command: restore
  status:
    phase: Running
    summary:
      cancelled: 0
      failed: 0
      nodes: 1
      skipped: 0
      succeeded: 0
progress:
  totals:
    nodes: 1
    pending: 0
    running: 0
    succeeded: 0
    failed: 1
    unknown: 0
    rejected: 0
    skipped: 0
    cancelled: 0
  stage: run
  started: true
  nodes:
  - name: edge-3
    state: Failed
    reason: simulated patch
    stage: run
    results:
    - name: Run
      outcome: Failed
      message: simulated patch
      output:
        exitCode: 1
      finishedAt: "2027-01-02T04:34:51.51704348Z"
    - name: Undo
      outcome: Failed
      message: simulated restore
      output:
        exitCode: 1
      finishedAt: "2027-01-02T04:34:51.517313002Z"
exact: true
expect:
  phase: Running
  effects:
  - op: set-status
    status:
      phase: Running
      results:
      - count: 1
        exitCode: 1
        message: simulated patch
        nodes:
        - edge-3
        state: Failed
        step: Run
      summary:
        cancelled: 0
        failed: 1
        nodes: 1
        skipped: 0
        succeeded: 0
  waits: []
  wakeAt: null
---
name: handle-phase at 2027-01-02T04:34:51.670004388Z
call: handle-phase
now: "2027-01-02T04:34:51.670004388Z"
settings:
  allowPrivilegedQueries: false
grants:
  actions:
  - phasegate/command
job:
  apiVersion: fleet.phasegate.dev/v1alpha1
  kind: NodeCommandJob
  metadata:
    annotations:
      phasegate.dev/adopted: NodeCommandJob/patch/e6a3c9a4-f34c-45cf-a0bc-dedb25efd9c4
      phasegate.dev/observed-generation: "1"
    creationTimestamp: "2027-01-02T04:34:51Z"
    finalizers:
    - phasegate.dev/rollout
    generation: 1
    name: patch
    resourceVersion: "579"
    uid: e6a3c9a4-f34c-45cf-a0bc-dedb25efd9c4
  spec:
    nodeNames:
    - edge-3
    run:
      command: patch
    undo:
      command: restore
  status:
    phase: Running
    results:
    - count: 1
      exitCode: 1
      message: simulated patch
      nodes:
      - edge-3
      state: Failed
      step: Run
    summary:
      cancelled: 0
      failed: 1
      nodes: 1
      skipped: 0
      succeeded: 0
progress:
  totals:
    nodes: 1
    pending: 0
    running: 0
    succeeded: 0
    failed: 1
    unknown: 0
    rejected: 0
    skipped: 0
    cancelled: 0
  stage: run
  started: true
  conclusion:
    ending: ToleranceExceeded
    reason: 1 of 1 nodes failed, which exceeds the failure tolerance of 0
  nodes:
  - name: edge-3
    state: Failed
    reason: "still broken: simulated patch; Undo failed: simulated restore"
    stage: run
    recovery: Broken
    results:
    - name: Run
      outcome: Failed
      message: simulated patch
      output:
        exitCode: 1
      finishedAt: "2027-01-02T04:34:51.51704348Z"
    - name: Undo
      outcome: Failed
      message: simulated restore
      output:
        exitCode: 1
      finishedAt: "2027-01-02T04:34:51.517313002Z"
exact: true
expect:
  phase: Failed
  effects:
  - op: set-status
    status:
      message: >-
        1 of 1 nodes failed, which exceeds the failure tolerance of 0; node edge-3 was
        left broken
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
  waits: []
  wakeAt: null
---
name: handle-phase at 2027-01-02T04:34:51.71229726Z
call: handle-phase
now: "2027-01-02T04:34:51.71229726Z"
settings:
  allowPrivilegedQueries: false
grants:
  actions:
  - phasegate/command
job:
  apiVersion: fleet.phasegate.dev/v1alpha1
  kind: NodeCommandJob
  metadata:
    annotations:
      phasegate.dev/adopted: NodeCommandJob/patch/e6a3c9a4-f34c-45cf-a0bc-dedb25efd9c4
      phasegate.dev/observed-generation: "1"
    creationTimestamp: "2027-01-02T04:34:51Z"
    finalizers:
    - phasegate.dev/rollout
    generation: 1
    name: patch
    resourceVersion: "581"
    uid: e6a3c9a4-f34c-45cf-a0bc-dedb25efd9c4
  spec:
    nodeNames:
    - edge-3
    run:
      command: patch
    undo:
      command: restore
  status:
    message: >-
      1 of 1 nodes failed, which exceeds the failure tolerance of 0; node edge-3 was
      left broken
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
exact: true
expect:
  phase: Failed
  effects: []
  waits: []
  wakeAt: null
