# Calls of rules about NodeUpgradeJob waves, oldest first.
# Correct `expect` where the answer was wrong.
name: validate-nodes at 2027-01-02T04:35:02.629975755Z
call: validate-nodes
now: "2027-01-02T04:35:02.629975755Z"
settings:
  rules:
  - job: job.spec.version != 'v6.6.6'
    message: this version has not been cleared
    name: cleared
  - name: not-pinned
    node: "!('example.com/pinned' in node.metadata.labels)"
    otherwise: skip
grants: {}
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
name: validate-nodes at 2027-01-02T04:35:02.925539723Z
call: validate-nodes
now: "2027-01-02T04:35:02.925539723Z"
settings:
  rules:
  - job: job.spec.version != 'v6.6.6'
    message: this version has not been cleared
    name: cleared
  - name: not-pinned
    node: "!('example.com/pinned' in node.metadata.labels)"
    otherwise: skip
grants: {}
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
  rules:
  - job: job.spec.version != 'v6.6.6'
    message: this version has not been cleared
    name: cleared
  - name: not-pinned
    node: "!('example.com/pinned' in node.metadata.labels)"
    otherwise: skip
grants: {}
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
name: validate-nodes at 2027-01-02T04:35:06.030263061Z
call: validate-nodes
now: "2027-01-02T04:35:06.030263061Z"
settings:
  rules:
  - job: job.spec.version != 'v6.6.6'
    message: this version has not been cleared
    name: cleared
  - name: not-pinned
    node: "!('example.com/pinned' in node.metadata.labels)"
    otherwise: skip
grants: {}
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
name: validate-nodes at 2027-01-02T04:35:06.100890575Z
call: validate-nodes
now: "2027-01-02T04:35:06.100890575Z"
settings:
  rules:
  - job: job.spec.version != 'v6.6.6'
    message: this version has not been cleared
    name: cleared
  - name: not-pinned
    node: "!('example.com/pinned' in node.metadata.labels)"
    otherwise: skip
grants: {}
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
name: can-downstream-phase at 2027-01-02T04:35:06.491375902Z
call: can-downstream-phase
now: "2027-01-02T04:35:06.491375902Z"
settings:
  rules:
  - job: job.spec.version != 'v6.6.6'
    message: this version has not been cleared
    name: cleared
  - name: not-pinned
    node: "!('example.com/pinned' in node.metadata.labels)"
    otherwise: skip
grants: {}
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
