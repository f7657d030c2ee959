# Calls of upgrade-plan about Plan system-upgrade/k3s, oldest first.
# Correct `expect` where the answer was wrong.
name: plan-rollout at 2027-01-02T04:34:53.119914352Z
call: plan-rollout
now: "2027-01-02T04:34:53.119914352Z"
settings: {}
grants:
  resources:
  - apiVersion: apps/v1
    kind: Deployment
    verbs:
    - list
    namespaces:
    - system-upgrade
  - apiVersion: v1
    kind: Pod
    verbs:
    - list
    namespaces:
    - system-upgrade
  - apiVersion: coordination.k8s.io/v1
    kind: Lease
    verbs:
    - list
    namespaces:
    - system-upgrade
  - apiVersion: batch/v1
    kind: Job
    verbs:
    - list
    namespaces:
    - system-upgrade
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
  actions:
  - drain
  secrets:
  - system-upgrade/*
  podImages:
  - "*"
  privilegedPods: true
  podServiceAccounts:
  - system-upgrade/system-upgrade
  - system-upgrade/default
  nodeLabels:
  - "*"
job:
  apiVersion: upgrade.cattle.io/v1
  kind: Plan
  metadata:
    annotations:
      phasegate.dev/adopted: Plan/k3s/b4912da6-1ae4-4e93-bef4-f40012de0998
      phasegate.dev/observed-generation: "1"
    creationTimestamp: "2027-01-02T04:34:52Z"
    finalizers:
    - phasegate.dev/rollout
    generation: 1
    name: k3s
    namespace: system-upgrade
    resourceVersion: "595"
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
objects:
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:34Z"
    generation: 1
    name: campaign
    namespace: phasegate-system
    resourceVersion: "464"
    uid: c27e66f1-2f6f-4f48-8c36-08f4a3a84b99
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:19bd7bf8ab878f42e25ef7990f1663c09081b9f3254ebf00a4b92874bf36f704) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:19bd7bf8ab878f42e25ef7990f1663c09081b9f3254ebf00a4b92874bf36f704) runs
      reason: Running
      status: "True"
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
      description: "Runs a Campaign: jobs of any kind in order, for late nodes too, or on a schedule"
      grants:
        podImages:
        - "*"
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
        - "*"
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
          "":
          - Waiting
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:34Z"
    generation: 1
    name: config-update
    namespace: phasegate-system
    resourceVersion: "435"
    uid: 68cecd6c-b089-4905-aadf-e41bf643220d
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:26a83a04cade36ddb0f76916393d57f5ae3168b370c4b160f4c5f4f70d8c8d13) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:26a83a04cade36ddb0f76916393d57f5ae3168b370c4b160f4c5f4f70d8c8d13) runs
      reason: Running
      status: "True"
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
          value: "[previous]"
        - field: /metadata/annotations/phasegate.dev~1undoes
          ifMissing: its agent kept no copy of the config for a revert, as one of 0.1.0 does not
          output: /job
          step: Update
        - field: /metadata/annotations/phasegate.dev~1staged
        succeeded:
        - Completed
        transitions:
          "":
          - Init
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:35Z"
    generation: 1
    name: image-prepull
    namespace: phasegate-system
    resourceVersion: "456"
    uid: 4856f623-302f-4212-8cd9-098c2fe60c74
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:f5b819eba1e9c8135a25a058df50cee3f68003f4ddd4be7a929a0665faf32e66) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:f5b819eba1e9c8135a25a058df50cee3f68003f4ddd4be7a929a0665faf32e66) runs
      reason: Running
      status: "True"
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
        - "*"
        secrets:
        - "*"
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
          "":
          - Init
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:35Z"
    generation: 1
    name: kuscia-job
    namespace: phasegate-system
    resourceVersion: "449"
    uid: 0e0f4c72-cdad-4a5a-9362-0b4431b6268a
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:30a40cc696927ab1c6cf028489fa4349123fae7106c18118694f429ffcc62a6b) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:30a40cc696927ab1c6cf028489fa4349123fae7106c18118694f429ffcc62a6b) runs
      reason: Running
      status: "True"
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
      description: "Runs a KusciaJob: a graph of tasks that several parties approve"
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
          "":
          - initialized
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:35Z"
    generation: 1
    name: kuscia-task
    namespace: phasegate-system
    resourceVersion: "440"
    uid: 702dc4ba-0a9e-4e0e-9503-302ca4c2b402
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:e18b59839786fd48198d6b4ffcf775b64addc897d91eb1b63409eb33e8fab5ab) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:e18b59839786fd48198d6b4ffcf775b64addc897d91eb1b63409eb33e8fab5ab) runs
      reason: Running
      status: "True"
      type: Serving
    digest: sha256:e18b59839786fd48198d6b4ffcf775b64addc897d91eb1b63409eb33e8fab5ab
    grants:
      podImages:
      - "*"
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
        - "*"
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
        - "*"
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
          "":
          - Pending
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:35Z"
    generation: 1
    name: node-command
    namespace: phasegate-system
    resourceVersion: "455"
    uid: 28e85ab8-7d75-476e-b433-2b4f1345ab12
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:bbf4cfa3002b2bb328a2cb9b59d5f739aa2c07f9756181e3b4e58db5a7037402) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:bbf4cfa3002b2bb328a2cb9b59d5f739aa2c07f9756181e3b4e58db5a7037402) runs
      reason: Running
      status: "True"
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
        - "*"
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
          "":
          - Running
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:34Z"
    generation: 1
    name: node-reboot
    namespace: phasegate-system
    resourceVersion: "471"
    uid: 855eb137-b8fb-4d5d-8bf8-4cf6b9d21141
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:d17bee638c21dc0b946449c7f75a365ded23abf4fe736bad78486e1cd4975987) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:d17bee638c21dc0b946449c7f75a365ded23abf4fe736bad78486e1cd4975987) runs
      reason: Running
      status: "True"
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
          "":
          - Running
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:35Z"
    generation: 1
    name: node-upgrade
    namespace: phasegate-system
    resourceVersion: "458"
    uid: 0670d642-7063-4a69-9809-8f9c697d9e6d
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:cb387ad67e8af1f3a1792880e5e85cc9bccc62d62dd916fdf6ee0885a526495e) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:cb387ad67e8af1f3a1792880e5e85cc9bccc62d62dd916fdf6ee0885a526495e) runs
      reason: Running
      status: "True"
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
        - "*"
        privilegedPods: true
        secrets:
        - "*"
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
        - cutAt: "@"
          field: /spec/image
        - field: /spec/imageDigestGatter
        - field: /metadata/annotations/phasegate.dev~1allow-downgrade
          value: "true"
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
          "":
          - Init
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:35Z"
    generation: 1
    name: pod-replace
    namespace: phasegate-system
    resourceVersion: "443"
    uid: 25d7b0a6-3644-4607-8852-3d2dccfe2d38
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:f707bb998074add09a37f02e281883a746ec698bf93f301ece23ae2a8e0e1bfe) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:f707bb998074add09a37f02e281883a746ec698bf93f301ece23ae2a8e0e1bfe) runs
      reason: Running
      status: "True"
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
          "":
          - Pending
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:42Z"
    generation: 1
    name: rules
    namespace: phasegate-system
    resourceVersion: "476"
    uid: 81714e64-b089-4230-95df-de0dda2138a7
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:42Z"
      message: >-
        version 0.2.0
        (sha256:680658e36e0b2d238466402404854c38ca803ada45b932e5da47be658021f5f7) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:42Z"
      message: >-
        version 0.2.0
        (sha256:680658e36e0b2d238466402404854c38ca803ada45b932e5da47be658021f5f7) runs
      reason: Running
      status: "True"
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:35Z"
    generation: 1
    name: upgrade-plan
    namespace: phasegate-system
    resourceVersion: "467"
    uid: 18d68e09-39ca-43ab-aa95-dfd3415769b2
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:c89e77ee361f54a43203a3505163dc7d16f6e606fc206b58b58b866c091b4696) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:c89e77ee361f54a43203a3505163dc7d16f6e606fc206b58b58b866c091b4696) runs
      reason: Running
      status: "True"
      type: Serving
    digest: sha256:c89e77ee361f54a43203a3505163dc7d16f6e606fc206b58b58b866c091b4696
    grants:
      actions:
      - drain
      nodeLabels:
      - "*"
      podImages:
      - "*"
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
        - "*"
        podImages:
        - "*"
        podServiceAccounts:
        - "*"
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
        - "*"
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
          "":
          - NotReady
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
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2027-01-02T04:34:25Z"
    labels:
      kubernetes.io/hostname: k3s-0
      phasegate.dev/simulated: "true"
      pool: k3s
    name: k3s-0
    resourceVersion: "222"
    uid: 01804d25-3b7a-4e01-b813-2b3ac5704f93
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
  plan:
    defaults:
      healthGate:
        stableFor: 30s
        timeout: 10m
      timeout: 15m
      unavailable: skip
    nodes:
      names:
      - k3s-0
    policy:
      concurrency: "1"
    run:
      goal: >-
        v1.33.4-k3s1 abe372452d389dd6e01c16fa0f44dbcaff680482de72a49b6cbc604e
        1-fff9292b 0
    stages:
    - disruptive: true
      name: upgrade
---
name: plan-tasks at 2027-01-02T04:34:53.174520889Z
call: plan-tasks
now: "2027-01-02T04:34:53.174520889Z"
settings: {}
grants:
  resources:
  - apiVersion: apps/v1
    kind: Deployment
    verbs:
    - list
    namespaces:
    - system-upgrade
  - apiVersion: v1
    kind: Pod
    verbs:
    - list
    namespaces:
    - system-upgrade
  - apiVersion: coordination.k8s.io/v1
    kind: Lease
    verbs:
    - list
    namespaces:
    - system-upgrade
  - apiVersion: batch/v1
    kind: Job
    verbs:
    - list
    namespaces:
    - system-upgrade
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
  actions:
  - drain
  secrets:
  - system-upgrade/*
  podImages:
  - "*"
  privilegedPods: true
  podServiceAccounts:
  - system-upgrade/system-upgrade
  - system-upgrade/default
  nodeLabels:
  - "*"
job:
  apiVersion: upgrade.cattle.io/v1
  kind: Plan
  metadata:
    annotations:
      phasegate.dev/run: >-
        v1.33.4-k3s1 abe372452d389dd6e01c16fa0f44dbcaff680482de72a49b6cbc604e
        1-fff9292b 0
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
nodes:
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2027-01-02T04:34:25Z"
    labels:
      kubernetes.io/hostname: k3s-0
      phasegate.dev/simulated: "true"
      pool: k3s
    name: k3s-0
    resourceVersion: "222"
    uid: 01804d25-3b7a-4e01-b813-2b3ac5704f93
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
    k3s-0:
    - inJobNamespace:
        labels:
          plan.upgrade.cattle.io/k3s: abe372452d389dd6e01c16fa0f44dbcaff680482de72a49b6cbc604e
          upgrade.cattle.io/controller: system-upgrade-controller
          upgrade.cattle.io/exclusive: "false"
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
            priorityClassName: ""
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
    - afterwards: true
      name: label
      run:
        host:
          action: label
          labels:
            plan.upgrade.cattle.io/k3s: abe372452d389dd6e01c16fa0f44dbcaff680482de72a49b6cbc604e
          unless: plan.upgrade.cattle.io/k3s=disabled
---
name: handle-phase at 2027-01-02T04:34:53.28653951Z
call: handle-phase
now: "2027-01-02T04:34:53.28653951Z"
settings: {}
grants:
  resources:
  - apiVersion: apps/v1
    kind: Deployment
    verbs:
    - list
    namespaces:
    - system-upgrade
  - apiVersion: v1
    kind: Pod
    verbs:
    - list
    namespaces:
    - system-upgrade
  - apiVersion: coordination.k8s.io/v1
    kind: Lease
    verbs:
    - list
    namespaces:
    - system-upgrade
  - apiVersion: batch/v1
    kind: Job
    verbs:
    - list
    namespaces:
    - system-upgrade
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
  actions:
  - drain
  secrets:
  - system-upgrade/*
  podImages:
  - "*"
  privilegedPods: true
  podServiceAccounts:
  - system-upgrade/system-upgrade
  - system-upgrade/default
  nodeLabels:
  - "*"
job:
  apiVersion: upgrade.cattle.io/v1
  kind: Plan
  metadata:
    annotations:
      phasegate.dev/adopted: Plan/k3s/b4912da6-1ae4-4e93-bef4-f40012de0998
      phasegate.dev/observed-generation: "1"
      upgrade-plan.phasegate.dev/record: "{\"edition\":\"1-fff9292b\",\"hash\":\"abe372452d389dd6e01c16fa0f44dbcaff680482de72a49b6cbc604e\",\"openRun\":\"v1.33.4-k3s1 abe372452d389dd6e01c16fa0f44dbcaff680482de72a49b6cbc604e 1-fff9292b 0\"}"
    creationTimestamp: "2027-01-02T04:34:52Z"
    finalizers:
    - phasegate.dev/rollout
    generation: 1
    name: k3s
    namespace: system-upgrade
    resourceVersion: "601"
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
objects:
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:34Z"
    generation: 1
    name: campaign
    namespace: phasegate-system
    resourceVersion: "464"
    uid: c27e66f1-2f6f-4f48-8c36-08f4a3a84b99
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:19bd7bf8ab878f42e25ef7990f1663c09081b9f3254ebf00a4b92874bf36f704) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:19bd7bf8ab878f42e25ef7990f1663c09081b9f3254ebf00a4b92874bf36f704) runs
      reason: Running
      status: "True"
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
      description: "Runs a Campaign: jobs of any kind in order, for late nodes too, or on a schedule"
      grants:
        podImages:
        - "*"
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
        - "*"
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
          "":
          - Waiting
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:34Z"
    generation: 1
    name: config-update
    namespace: phasegate-system
    resourceVersion: "435"
    uid: 68cecd6c-b089-4905-aadf-e41bf643220d
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:26a83a04cade36ddb0f76916393d57f5ae3168b370c4b160f4c5f4f70d8c8d13) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:26a83a04cade36ddb0f76916393d57f5ae3168b370c4b160f4c5f4f70d8c8d13) runs
      reason: Running
      status: "True"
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
          value: "[previous]"
        - field: /metadata/annotations/phasegate.dev~1undoes
          ifMissing: its agent kept no copy of the config for a revert, as one of 0.1.0 does not
          output: /job
          step: Update
        - field: /metadata/annotations/phasegate.dev~1staged
        succeeded:
        - Completed
        transitions:
          "":
          - Init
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:35Z"
    generation: 1
    name: image-prepull
    namespace: phasegate-system
    resourceVersion: "456"
    uid: 4856f623-302f-4212-8cd9-098c2fe60c74
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:f5b819eba1e9c8135a25a058df50cee3f68003f4ddd4be7a929a0665faf32e66) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:f5b819eba1e9c8135a25a058df50cee3f68003f4ddd4be7a929a0665faf32e66) runs
      reason: Running
      status: "True"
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
        - "*"
        secrets:
        - "*"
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
          "":
          - Init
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:35Z"
    generation: 1
    name: kuscia-job
    namespace: phasegate-system
    resourceVersion: "449"
    uid: 0e0f4c72-cdad-4a5a-9362-0b4431b6268a
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:30a40cc696927ab1c6cf028489fa4349123fae7106c18118694f429ffcc62a6b) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:30a40cc696927ab1c6cf028489fa4349123fae7106c18118694f429ffcc62a6b) runs
      reason: Running
      status: "True"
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
      description: "Runs a KusciaJob: a graph of tasks that several parties approve"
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
          "":
          - initialized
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:35Z"
    generation: 1
    name: kuscia-task
    namespace: phasegate-system
    resourceVersion: "440"
    uid: 702dc4ba-0a9e-4e0e-9503-302ca4c2b402
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:e18b59839786fd48198d6b4ffcf775b64addc897d91eb1b63409eb33e8fab5ab) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:e18b59839786fd48198d6b4ffcf775b64addc897d91eb1b63409eb33e8fab5ab) runs
      reason: Running
      status: "True"
      type: Serving
    digest: sha256:e18b59839786fd48198d6b4ffcf775b64addc897d91eb1b63409eb33e8fab5ab
    grants:
      podImages:
      - "*"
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
        - "*"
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
        - "*"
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
          "":
          - Pending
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:35Z"
    generation: 1
    name: node-command
    namespace: phasegate-system
    resourceVersion: "455"
    uid: 28e85ab8-7d75-476e-b433-2b4f1345ab12
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:bbf4cfa3002b2bb328a2cb9b59d5f739aa2c07f9756181e3b4e58db5a7037402) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:bbf4cfa3002b2bb328a2cb9b59d5f739aa2c07f9756181e3b4e58db5a7037402) runs
      reason: Running
      status: "True"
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
        - "*"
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
          "":
          - Running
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:34Z"
    generation: 1
    name: node-reboot
    namespace: phasegate-system
    resourceVersion: "471"
    uid: 855eb137-b8fb-4d5d-8bf8-4cf6b9d21141
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:d17bee638c21dc0b946449c7f75a365ded23abf4fe736bad78486e1cd4975987) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:d17bee638c21dc0b946449c7f75a365ded23abf4fe736bad78486e1cd4975987) runs
      reason: Running
      status: "True"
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
          "":
          - Running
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:35Z"
    generation: 1
    name: node-upgrade
    namespace: phasegate-system
    resourceVersion: "458"
    uid: 0670d642-7063-4a69-9809-8f9c697d9e6d
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:cb387ad67e8af1f3a1792880e5e85cc9bccc62d62dd916fdf6ee0885a526495e) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:cb387ad67e8af1f3a1792880e5e85cc9bccc62d62dd916fdf6ee0885a526495e) runs
      reason: Running
      status: "True"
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
        - "*"
        privilegedPods: true
        secrets:
        - "*"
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
        - cutAt: "@"
          field: /spec/image
        - field: /spec/imageDigestGatter
        - field: /metadata/annotations/phasegate.dev~1allow-downgrade
          value: "true"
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
          "":
          - Init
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:35Z"
    generation: 1
    name: pod-replace
    namespace: phasegate-system
    resourceVersion: "443"
    uid: 25d7b0a6-3644-4607-8852-3d2dccfe2d38
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:f707bb998074add09a37f02e281883a746ec698bf93f301ece23ae2a8e0e1bfe) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:f707bb998074add09a37f02e281883a746ec698bf93f301ece23ae2a8e0e1bfe) runs
      reason: Running
      status: "True"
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
          "":
          - Pending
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:42Z"
    generation: 1
    name: rules
    namespace: phasegate-system
    resourceVersion: "476"
    uid: 81714e64-b089-4230-95df-de0dda2138a7
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:42Z"
      message: >-
        version 0.2.0
        (sha256:680658e36e0b2d238466402404854c38ca803ada45b932e5da47be658021f5f7) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:42Z"
      message: >-
        version 0.2.0
        (sha256:680658e36e0b2d238466402404854c38ca803ada45b932e5da47be658021f5f7) runs
      reason: Running
      status: "True"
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:35Z"
    generation: 1
    name: upgrade-plan
    namespace: phasegate-system
    resourceVersion: "467"
    uid: 18d68e09-39ca-43ab-aa95-dfd3415769b2
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:c89e77ee361f54a43203a3505163dc7d16f6e606fc206b58b58b866c091b4696) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:c89e77ee361f54a43203a3505163dc7d16f6e606fc206b58b58b866c091b4696) runs
      reason: Running
      status: "True"
      type: Serving
    digest: sha256:c89e77ee361f54a43203a3505163dc7d16f6e606fc206b58b58b866c091b4696
    grants:
      actions:
      - drain
      nodeLabels:
      - "*"
      podImages:
      - "*"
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
        - "*"
        podImages:
        - "*"
        podServiceAccounts:
        - "*"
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
        - "*"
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
          "":
          - NotReady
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
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2027-01-02T04:34:25Z"
    labels:
      kubernetes.io/hostname: k3s-0
      phasegate.dev/simulated: "true"
      pool: k3s
    name: k3s-0
    resourceVersion: "222"
    uid: 01804d25-3b7a-4e01-b813-2b3ac5704f93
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
  goal: >-
    v1.33.4-k3s1 abe372452d389dd6e01c16fa0f44dbcaff680482de72a49b6cbc604e
    1-fff9292b 0
  stage: upgrade
  started: true
  nodes:
  - name: k3s-0
    state: Running
    stage: upgrade
exact: true
expect:
  phase: SyncJob
  effects:
  - op: set-status
    status:
      applying:
      - k3s-0
      conditions:
      - lastUpdateTime: "2027-01-02T04:34:53Z"
        message: 0 of 1 nodes are done
        reason: SyncJob
        status: "False"
        type: Complete
      - lastUpdateTime: "2027-01-02T04:34:53Z"
        reason: PlanIsValid
        status: "True"
        type: Validated
      - lastUpdateTime: "2027-01-02T04:34:53Z"
        reason: Version
        status: "True"
        type: LatestResolved
      latestHash: abe372452d389dd6e01c16fa0f44dbcaff680482de72a49b6cbc604e
      latestVersion: v1.33.4-k3s1
  - message: >-
      the version is v1.33.4-k3s1, and the hash
      abe372452d389dd6e01c16fa0f44dbcaff680482de72a49b6cbc604e
    op: event
    reason: Resolved
    type: Normal
  waits: []
  wakeAt: null
---
name: can-downstream-phase at 2027-01-02T04:34:53.309131393Z
call: can-downstream-phase
now: "2027-01-02T04:34:53.309131393Z"
settings: {}
grants:
  resources:
  - apiVersion: apps/v1
    kind: Deployment
    verbs:
    - list
    namespaces:
    - system-upgrade
  - apiVersion: v1
    kind: Pod
    verbs:
    - list
    namespaces:
    - system-upgrade
  - apiVersion: coordination.k8s.io/v1
    kind: Lease
    verbs:
    - list
    namespaces:
    - system-upgrade
  - apiVersion: batch/v1
    kind: Job
    verbs:
    - list
    namespaces:
    - system-upgrade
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
  actions:
  - drain
  secrets:
  - system-upgrade/*
  podImages:
  - "*"
  privilegedPods: true
  podServiceAccounts:
  - system-upgrade/system-upgrade
  - system-upgrade/default
  nodeLabels:
  - "*"
job:
  apiVersion: upgrade.cattle.io/v1
  kind: Plan
  metadata:
    annotations:
      phasegate.dev/adopted: Plan/k3s/b4912da6-1ae4-4e93-bef4-f40012de0998
      phasegate.dev/observed-generation: "1"
      upgrade-plan.phasegate.dev/record: "{\"edition\":\"1-fff9292b\",\"hash\":\"abe372452d389dd6e01c16fa0f44dbcaff680482de72a49b6cbc604e\",\"openRun\":\"v1.33.4-k3s1 abe372452d389dd6e01c16fa0f44dbcaff680482de72a49b6cbc604e 1-fff9292b 0\"}"
    creationTimestamp: "2027-01-02T04:34:52Z"
    finalizers:
    - phasegate.dev/rollout
    generation: 1
    name: k3s
    namespace: system-upgrade
    resourceVersion: "601"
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
objects:
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:34Z"
    generation: 1
    name: campaign
    namespace: phasegate-system
    resourceVersion: "464"
    uid: c27e66f1-2f6f-4f48-8c36-08f4a3a84b99
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:19bd7bf8ab878f42e25ef7990f1663c09081b9f3254ebf00a4b92874bf36f704) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:19bd7bf8ab878f42e25ef7990f1663c09081b9f3254ebf00a4b92874bf36f704) runs
      reason: Running
      status: "True"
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
      description: "Runs a Campaign: jobs of any kind in order, for late nodes too, or on a schedule"
      grants:
        podImages:
        - "*"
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
        - "*"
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
          "":
          - Waiting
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:34Z"
    generation: 1
    name: config-update
    namespace: phasegate-system
    resourceVersion: "435"
    uid: 68cecd6c-b089-4905-aadf-e41bf643220d
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:26a83a04cade36ddb0f76916393d57f5ae3168b370c4b160f4c5f4f70d8c8d13) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:26a83a04cade36ddb0f76916393d57f5ae3168b370c4b160f4c5f4f70d8c8d13) runs
      reason: Running
      status: "True"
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
          value: "[previous]"
        - field: /metadata/annotations/phasegate.dev~1undoes
          ifMissing: its agent kept no copy of the config for a revert, as one of 0.1.0 does not
          output: /job
          step: Update
        - field: /metadata/annotations/phasegate.dev~1staged
        succeeded:
        - Completed
        transitions:
          "":
          - Init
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:35Z"
    generation: 1
    name: image-prepull
    namespace: phasegate-system
    resourceVersion: "456"
    uid: 4856f623-302f-4212-8cd9-098c2fe60c74
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:f5b819eba1e9c8135a25a058df50cee3f68003f4ddd4be7a929a0665faf32e66) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:f5b819eba1e9c8135a25a058df50cee3f68003f4ddd4be7a929a0665faf32e66) runs
      reason: Running
      status: "True"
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
        - "*"
        secrets:
        - "*"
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
          "":
          - Init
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:35Z"
    generation: 1
    name: kuscia-job
    namespace: phasegate-system
    resourceVersion: "449"
    uid: 0e0f4c72-cdad-4a5a-9362-0b4431b6268a
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:30a40cc696927ab1c6cf028489fa4349123fae7106c18118694f429ffcc62a6b) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:30a40cc696927ab1c6cf028489fa4349123fae7106c18118694f429ffcc62a6b) runs
      reason: Running
      status: "True"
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
      description: "Runs a KusciaJob: a graph of tasks that several parties approve"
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
          "":
          - initialized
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:35Z"
    generation: 1
    name: kuscia-task
    namespace: phasegate-system
    resourceVersion: "440"
    uid: 702dc4ba-0a9e-4e0e-9503-302ca4c2b402
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:e18b59839786fd48198d6b4ffcf775b64addc897d91eb1b63409eb33e8fab5ab) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:e18b59839786fd48198d6b4ffcf775b64addc897d91eb1b63409eb33e8fab5ab) runs
      reason: Running
      status: "True"
      type: Serving
    digest: sha256:e18b59839786fd48198d6b4ffcf775b64addc897d91eb1b63409eb33e8fab5ab
    grants:
      podImages:
      - "*"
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
        - "*"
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
        - "*"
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
          "":
          - Pending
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:35Z"
    generation: 1
    name: node-command
    namespace: phasegate-system
    resourceVersion: "455"
    uid: 28e85ab8-7d75-476e-b433-2b4f1345ab12
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:bbf4cfa3002b2bb328a2cb9b59d5f739aa2c07f9756181e3b4e58db5a7037402) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:bbf4cfa3002b2bb328a2cb9b59d5f739aa2c07f9756181e3b4e58db5a7037402) runs
      reason: Running
      status: "True"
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
        - "*"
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
          "":
          - Running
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:34Z"
    generation: 1
    name: node-reboot
    namespace: phasegate-system
    resourceVersion: "471"
    uid: 855eb137-b8fb-4d5d-8bf8-4cf6b9d21141
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:d17bee638c21dc0b946449c7f75a365ded23abf4fe736bad78486e1cd4975987) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:d17bee638c21dc0b946449c7f75a365ded23abf4fe736bad78486e1cd4975987) runs
      reason: Running
      status: "True"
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
          "":
          - Running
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:35Z"
    generation: 1
    name: node-upgrade
    namespace: phasegate-system
    resourceVersion: "458"
    uid: 0670d642-7063-4a69-9809-8f9c697d9e6d
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:cb387ad67e8af1f3a1792880e5e85cc9bccc62d62dd916fdf6ee0885a526495e) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:cb387ad67e8af1f3a1792880e5e85cc9bccc62d62dd916fdf6ee0885a526495e) runs
      reason: Running
      status: "True"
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
        - "*"
        privilegedPods: true
        secrets:
        - "*"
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
        - cutAt: "@"
          field: /spec/image
        - field: /spec/imageDigestGatter
        - field: /metadata/annotations/phasegate.dev~1allow-downgrade
          value: "true"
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
          "":
          - Init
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:35Z"
    generation: 1
    name: pod-replace
    namespace: phasegate-system
    resourceVersion: "443"
    uid: 25d7b0a6-3644-4607-8852-3d2dccfe2d38
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:f707bb998074add09a37f02e281883a746ec698bf93f301ece23ae2a8e0e1bfe) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:f707bb998074add09a37f02e281883a746ec698bf93f301ece23ae2a8e0e1bfe) runs
      reason: Running
      status: "True"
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
          "":
          - Pending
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:42Z"
    generation: 1
    name: rules
    namespace: phasegate-system
    resourceVersion: "476"
    uid: 81714e64-b089-4230-95df-de0dda2138a7
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:42Z"
      message: >-
        version 0.2.0
        (sha256:680658e36e0b2d238466402404854c38ca803ada45b932e5da47be658021f5f7) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:42Z"
      message: >-
        version 0.2.0
        (sha256:680658e36e0b2d238466402404854c38ca803ada45b932e5da47be658021f5f7) runs
      reason: Running
      status: "True"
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:35Z"
    generation: 1
    name: upgrade-plan
    namespace: phasegate-system
    resourceVersion: "467"
    uid: 18d68e09-39ca-43ab-aa95-dfd3415769b2
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:c89e77ee361f54a43203a3505163dc7d16f6e606fc206b58b58b866c091b4696) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:c89e77ee361f54a43203a3505163dc7d16f6e606fc206b58b58b866c091b4696) runs
      reason: Running
      status: "True"
      type: Serving
    digest: sha256:c89e77ee361f54a43203a3505163dc7d16f6e606fc206b58b58b866c091b4696
    grants:
      actions:
      - drain
      nodeLabels:
      - "*"
      podImages:
      - "*"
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
        - "*"
        podImages:
        - "*"
        podServiceAccounts:
        - "*"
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
        - "*"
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
          "":
          - NotReady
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
exact: true
expect:
  passage: open
---
name: validate-nodes at 2027-01-02T04:34:53.309131393Z
call: validate-nodes
now: "2027-01-02T04:34:53.309131393Z"
settings: {}
grants:
  resources:
  - apiVersion: apps/v1
    kind: Deployment
    verbs:
    - list
    namespaces:
    - system-upgrade
  - apiVersion: v1
    kind: Pod
    verbs:
    - list
    namespaces:
    - system-upgrade
  - apiVersion: coordination.k8s.io/v1
    kind: Lease
    verbs:
    - list
    namespaces:
    - system-upgrade
  - apiVersion: batch/v1
    kind: Job
    verbs:
    - list
    namespaces:
    - system-upgrade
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
  actions:
  - drain
  secrets:
  - system-upgrade/*
  podImages:
  - "*"
  privilegedPods: true
  podServiceAccounts:
  - system-upgrade/system-upgrade
  - system-upgrade/default
  nodeLabels:
  - "*"
job:
  apiVersion: upgrade.cattle.io/v1
  kind: Plan
  metadata:
    annotations:
      phasegate.dev/run: >-
        v1.33.4-k3s1 abe372452d389dd6e01c16fa0f44dbcaff680482de72a49b6cbc604e
        1-fff9292b 0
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
nodes:
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2027-01-02T04:34:25Z"
    labels:
      kubernetes.io/hostname: k3s-0
      phasegate.dev/simulated: "true"
      pool: k3s
    name: k3s-0
    resourceVersion: "222"
    uid: 01804d25-3b7a-4e01-b813-2b3ac5704f93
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
    k3s-0: accept
---
name: handle-phase at 2027-01-02T04:34:55.257796169Z
call: handle-phase
now: "2027-01-02T04:34:55.257796169Z"
settings: {}
grants:
  resources:
  - apiVersion: apps/v1
    kind: Deployment
    verbs:
    - list
    namespaces:
    - system-upgrade
  - apiVersion: v1
    kind: Pod
    verbs:
    - list
    namespaces:
    - system-upgrade
  - apiVersion: coordination.k8s.io/v1
    kind: Lease
    verbs:
    - list
    namespaces:
    - system-upgrade
  - apiVersion: batch/v1
    kind: Job
    verbs:
    - list
    namespaces:
    - system-upgrade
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
  actions:
  - drain
  secrets:
  - system-upgrade/*
  podImages:
  - "*"
  privilegedPods: true
  podServiceAccounts:
  - system-upgrade/system-upgrade
  - system-upgrade/default
  nodeLabels:
  - "*"
job:
  apiVersion: upgrade.cattle.io/v1
  kind: Plan
  metadata:
    annotations:
      phasegate.dev/adopted: Plan/k3s/b4912da6-1ae4-4e93-bef4-f40012de0998
      phasegate.dev/observed-generation: "1"
      upgrade-plan.phasegate.dev/record: "{\"edition\":\"1-fff9292b\",\"hash\":\"abe372452d389dd6e01c16fa0f44dbcaff680482de72a49b6cbc604e\",\"openRun\":\"v1.33.4-k3s1 abe372452d389dd6e01c16fa0f44dbcaff680482de72a49b6cbc604e 1-fff9292b 0\"}"
    creationTimestamp: "2027-01-02T04:34:52Z"
    finalizers:
    - phasegate.dev/rollout
    generation: 1
    name: k3s
    namespace: system-upgrade
    resourceVersion: "602"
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
    applying:
    - k3s-0
    conditions:
    - lastUpdateTime: "2027-01-02T04:34:53Z"
      message: 0 of 1 nodes are done
      reason: SyncJob
      status: "False"
      type: Complete
    - lastUpdateTime: "2027-01-02T04:34:53Z"
      reason: PlanIsValid
      status: "True"
      type: Validated
    - lastUpdateTime: "2027-01-02T04:34:53Z"
      reason: Version
      status: "True"
      type: LatestResolved
    latestHash: abe372452d389dd6e01c16fa0f44dbcaff680482de72a49b6cbc604e
    latestVersion: v1.33.4-k3s1
objects:
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:34Z"
    generation: 1
    name: campaign
    namespace: phasegate-system
    resourceVersion: "464"
    uid: c27e66f1-2f6f-4f48-8c36-08f4a3a84b99
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:19bd7bf8ab878f42e25ef7990f1663c09081b9f3254ebf00a4b92874bf36f704) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:19bd7bf8ab878f42e25ef7990f1663c09081b9f3254ebf00a4b92874bf36f704) runs
      reason: Running
      status: "True"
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
      description: "Runs a Campaign: jobs of any kind in order, for late nodes too, or on a schedule"
      grants:
        podImages:
        - "*"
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
        - "*"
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
          "":
          - Waiting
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:34Z"
    generation: 1
    name: config-update
    namespace: phasegate-system
    resourceVersion: "435"
    uid: 68cecd6c-b089-4905-aadf-e41bf643220d
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:26a83a04cade36ddb0f76916393d57f5ae3168b370c4b160f4c5f4f70d8c8d13) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:26a83a04cade36ddb0f76916393d57f5ae3168b370c4b160f4c5f4f70d8c8d13) runs
      reason: Running
      status: "True"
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
          value: "[previous]"
        - field: /metadata/annotations/phasegate.dev~1undoes
          ifMissing: its agent kept no copy of the config for a revert, as one of 0.1.0 does not
          output: /job
          step: Update
        - field: /metadata/annotations/phasegate.dev~1staged
        succeeded:
        - Completed
        transitions:
          "":
          - Init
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:35Z"
    generation: 1
    name: image-prepull
    namespace: phasegate-system
    resourceVersion: "456"
    uid: 4856f623-302f-4212-8cd9-098c2fe60c74
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:f5b819eba1e9c8135a25a058df50cee3f68003f4ddd4be7a929a0665faf32e66) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:f5b819eba1e9c8135a25a058df50cee3f68003f4ddd4be7a929a0665faf32e66) runs
      reason: Running
      status: "True"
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
        - "*"
        secrets:
        - "*"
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
          "":
          - Init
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:35Z"
    generation: 1
    name: kuscia-job
    namespace: phasegate-system
    resourceVersion: "449"
    uid: 0e0f4c72-cdad-4a5a-9362-0b4431b6268a
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:30a40cc696927ab1c6cf028489fa4349123fae7106c18118694f429ffcc62a6b) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:30a40cc696927ab1c6cf028489fa4349123fae7106c18118694f429ffcc62a6b) runs
      reason: Running
      status: "True"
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
      description: "Runs a KusciaJob: a graph of tasks that several parties approve"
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
          "":
          - initialized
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:35Z"
    generation: 1
    name: kuscia-task
    namespace: phasegate-system
    resourceVersion: "440"
    uid: 702dc4ba-0a9e-4e0e-9503-302ca4c2b402
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:e18b59839786fd48198d6b4ffcf775b64addc897d91eb1b63409eb33e8fab5ab) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:e18b59839786fd48198d6b4ffcf775b64addc897d91eb1b63409eb33e8fab5ab) runs
      reason: Running
      status: "True"
      type: Serving
    digest: sha256:e18b59839786fd48198d6b4ffcf775b64addc897d91eb1b63409eb33e8fab5ab
    grants:
      podImages:
      - "*"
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
        - "*"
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
        - "*"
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
          "":
          - Pending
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:35Z"
    generation: 1
    name: node-command
    namespace: phasegate-system
    resourceVersion: "455"
    uid: 28e85ab8-7d75-476e-b433-2b4f1345ab12
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:bbf4cfa3002b2bb328a2cb9b59d5f739aa2c07f9756181e3b4e58db5a7037402) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:bbf4cfa3002b2bb328a2cb9b59d5f739aa2c07f9756181e3b4e58db5a7037402) runs
      reason: Running
      status: "True"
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
        - "*"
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
          "":
          - Running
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:34Z"
    generation: 1
    name: node-reboot
    namespace: phasegate-system
    resourceVersion: "471"
    uid: 855eb137-b8fb-4d5d-8bf8-4cf6b9d21141
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:d17bee638c21dc0b946449c7f75a365ded23abf4fe736bad78486e1cd4975987) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:d17bee638c21dc0b946449c7f75a365ded23abf4fe736bad78486e1cd4975987) runs
      reason: Running
      status: "True"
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
          "":
          - Running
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:35Z"
    generation: 1
    name: node-upgrade
    namespace: phasegate-system
    resourceVersion: "458"
    uid: 0670d642-7063-4a69-9809-8f9c697d9e6d
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:cb387ad67e8af1f3a1792880e5e85cc9bccc62d62dd916fdf6ee0885a526495e) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:cb387ad67e8af1f3a1792880e5e85cc9bccc62d62dd916fdf6ee0885a526495e) runs
      reason: Running
      status: "True"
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
        - "*"
        privilegedPods: true
        secrets:
        - "*"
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
        - cutAt: "@"
          field: /spec/image
        - field: /spec/imageDigestGatter
        - field: /metadata/annotations/phasegate.dev~1allow-downgrade
          value: "true"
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
          "":
          - Init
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:35Z"
    generation: 1
    name: pod-replace
    namespace: phasegate-system
    resourceVersion: "443"
    uid: 25d7b0a6-3644-4607-8852-3d2dccfe2d38
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:f707bb998074add09a37f02e281883a746ec698bf93f301ece23ae2a8e0e1bfe) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:f707bb998074add09a37f02e281883a746ec698bf93f301ece23ae2a8e0e1bfe) runs
      reason: Running
      status: "True"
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
          "":
          - Pending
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:42Z"
    generation: 1
    name: rules
    namespace: phasegate-system
    resourceVersion: "476"
    uid: 81714e64-b089-4230-95df-de0dda2138a7
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:42Z"
      message: >-
        version 0.2.0
        (sha256:680658e36e0b2d238466402404854c38ca803ada45b932e5da47be658021f5f7) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:42Z"
      message: >-
        version 0.2.0
        (sha256:680658e36e0b2d238466402404854c38ca803ada45b932e5da47be658021f5f7) runs
      reason: Running
      status: "True"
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:35Z"
    generation: 1
    name: upgrade-plan
    namespace: phasegate-system
    resourceVersion: "467"
    uid: 18d68e09-39ca-43ab-aa95-dfd3415769b2
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:c89e77ee361f54a43203a3505163dc7d16f6e606fc206b58b58b866c091b4696) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:c89e77ee361f54a43203a3505163dc7d16f6e606fc206b58b58b866c091b4696) runs
      reason: Running
      status: "True"
      type: Serving
    digest: sha256:c89e77ee361f54a43203a3505163dc7d16f6e606fc206b58b58b866c091b4696
    grants:
      actions:
      - drain
      nodeLabels:
      - "*"
      podImages:
      - "*"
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
        - "*"
        podImages:
        - "*"
        podServiceAccounts:
        - "*"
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
        - "*"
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
          "":
          - NotReady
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
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2027-01-02T04:34:25Z"
    labels:
      kubernetes.io/hostname: k3s-0
      phasegate.dev/simulated: "true"
      plan.upgrade.cattle.io/k3s: abe372452d389dd6e01c16fa0f44dbcaff680482de72a49b6cbc604e
      pool: k3s
    name: k3s-0
    resourceVersion: "618"
    uid: 01804d25-3b7a-4e01-b813-2b3ac5704f93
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
  goal: >-
    v1.33.4-k3s1 abe372452d389dd6e01c16fa0f44dbcaff680482de72a49b6cbc604e
    1-fff9292b 0
  stage: upgrade
  started: true
  nodes:
  - name: k3s-0
    state: Running
    stage: upgrade
    step: policy/health-gate
    results:
    - name: upgrade
      outcome: Succeeded
      finishedAt: "2027-01-02T04:34:54.06474752Z"
exact: true
expect:
  phase: SyncJob
  effects: []
  waits: []
  wakeAt: null
---
name: plan-rollout at 2027-01-02T04:34:55.303504398Z
call: plan-rollout
now: "2027-01-02T04:34:55.303504398Z"
settings: {}
grants:
  resources:
  - apiVersion: apps/v1
    kind: Deployment
    verbs:
    - list
    namespaces:
    - system-upgrade
  - apiVersion: v1
    kind: Pod
    verbs:
    - list
    namespaces:
    - system-upgrade
  - apiVersion: coordination.k8s.io/v1
    kind: Lease
    verbs:
    - list
    namespaces:
    - system-upgrade
  - apiVersion: batch/v1
    kind: Job
    verbs:
    - list
    namespaces:
    - system-upgrade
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
  actions:
  - drain
  secrets:
  - system-upgrade/*
  podImages:
  - "*"
  privilegedPods: true
  podServiceAccounts:
  - system-upgrade/system-upgrade
  - system-upgrade/default
  nodeLabels:
  - "*"
job:
  apiVersion: upgrade.cattle.io/v1
  kind: Plan
  metadata:
    annotations:
      phasegate.dev/adopted: Plan/k3s/b4912da6-1ae4-4e93-bef4-f40012de0998
      phasegate.dev/observed-generation: "1"
      upgrade-plan.phasegate.dev/record: "{\"edition\":\"1-fff9292b\",\"hash\":\"abe372452d389dd6e01c16fa0f44dbcaff680482de72a49b6cbc604e\",\"openRun\":\"v1.33.4-k3s1 abe372452d389dd6e01c16fa0f44dbcaff680482de72a49b6cbc604e 1-fff9292b 0\"}"
    creationTimestamp: "2027-01-02T04:34:52Z"
    finalizers:
    - phasegate.dev/rollout
    generation: 1
    name: k3s
    namespace: system-upgrade
    resourceVersion: "602"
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
    applying:
    - k3s-0
    conditions:
    - lastUpdateTime: "2027-01-02T04:34:53Z"
      message: 0 of 1 nodes are done
      reason: SyncJob
      status: "False"
      type: Complete
    - lastUpdateTime: "2027-01-02T04:34:53Z"
      reason: PlanIsValid
      status: "True"
      type: Validated
    - lastUpdateTime: "2027-01-02T04:34:53Z"
      reason: Version
      status: "True"
      type: LatestResolved
    latestHash: abe372452d389dd6e01c16fa0f44dbcaff680482de72a49b6cbc604e
    latestVersion: v1.33.4-k3s1
objects:
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:34Z"
    generation: 1
    name: campaign
    namespace: phasegate-system
    resourceVersion: "464"
    uid: c27e66f1-2f6f-4f48-8c36-08f4a3a84b99
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:19bd7bf8ab878f42e25ef7990f1663c09081b9f3254ebf00a4b92874bf36f704) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:19bd7bf8ab878f42e25ef7990f1663c09081b9f3254ebf00a4b92874bf36f704) runs
      reason: Running
      status: "True"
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
      description: "Runs a Campaign: jobs of any kind in order, for late nodes too, or on a schedule"
      grants:
        podImages:
        - "*"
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
        - "*"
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
          "":
          - Waiting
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:34Z"
    generation: 1
    name: config-update
    namespace: phasegate-system
    resourceVersion: "435"
    uid: 68cecd6c-b089-4905-aadf-e41bf643220d
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:26a83a04cade36ddb0f76916393d57f5ae3168b370c4b160f4c5f4f70d8c8d13) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:26a83a04cade36ddb0f76916393d57f5ae3168b370c4b160f4c5f4f70d8c8d13) runs
      reason: Running
      status: "True"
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
          value: "[previous]"
        - field: /metadata/annotations/phasegate.dev~1undoes
          ifMissing: its agent kept no copy of the config for a revert, as one of 0.1.0 does not
          output: /job
          step: Update
        - field: /metadata/annotations/phasegate.dev~1staged
        succeeded:
        - Completed
        transitions:
          "":
          - Init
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:35Z"
    generation: 1
    name: image-prepull
    namespace: phasegate-system
    resourceVersion: "456"
    uid: 4856f623-302f-4212-8cd9-098c2fe60c74
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:f5b819eba1e9c8135a25a058df50cee3f68003f4ddd4be7a929a0665faf32e66) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:f5b819eba1e9c8135a25a058df50cee3f68003f4ddd4be7a929a0665faf32e66) runs
      reason: Running
      status: "True"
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
        - "*"
        secrets:
        - "*"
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
          "":
          - Init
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:35Z"
    generation: 1
    name: kuscia-job
    namespace: phasegate-system
    resourceVersion: "449"
    uid: 0e0f4c72-cdad-4a5a-9362-0b4431b6268a
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:30a40cc696927ab1c6cf028489fa4349123fae7106c18118694f429ffcc62a6b) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:30a40cc696927ab1c6cf028489fa4349123fae7106c18118694f429ffcc62a6b) runs
      reason: Running
      status: "True"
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
      description: "Runs a KusciaJob: a graph of tasks that several parties approve"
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
          "":
          - initialized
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:35Z"
    generation: 1
    name: kuscia-task
    namespace: phasegate-system
    resourceVersion: "440"
    uid: 702dc4ba-0a9e-4e0e-9503-302ca4c2b402
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:e18b59839786fd48198d6b4ffcf775b64addc897d91eb1b63409eb33e8fab5ab) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:e18b59839786fd48198d6b4ffcf775b64addc897d91eb1b63409eb33e8fab5ab) runs
      reason: Running
      status: "True"
      type: Serving
    digest: sha256:e18b59839786fd48198d6b4ffcf775b64addc897d91eb1b63409eb33e8fab5ab
    grants:
      podImages:
      - "*"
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
        - "*"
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
        - "*"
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
          "":
          - Pending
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:35Z"
    generation: 1
    name: node-command
    namespace: phasegate-system
    resourceVersion: "455"
    uid: 28e85ab8-7d75-476e-b433-2b4f1345ab12
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:bbf4cfa3002b2bb328a2cb9b59d5f739aa2c07f9756181e3b4e58db5a7037402) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:bbf4cfa3002b2bb328a2cb9b59d5f739aa2c07f9756181e3b4e58db5a7037402) runs
      reason: Running
      status: "True"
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
        - "*"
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
          "":
          - Running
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:34Z"
    generation: 1
    name: node-reboot
    namespace: phasegate-system
    resourceVersion: "471"
    uid: 855eb137-b8fb-4d5d-8bf8-4cf6b9d21141
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:d17bee638c21dc0b946449c7f75a365ded23abf4fe736bad78486e1cd4975987) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:d17bee638c21dc0b946449c7f75a365ded23abf4fe736bad78486e1cd4975987) runs
      reason: Running
      status: "True"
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
          "":
          - Running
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:35Z"
    generation: 1
    name: node-upgrade
    namespace: phasegate-system
    resourceVersion: "458"
    uid: 0670d642-7063-4a69-9809-8f9c697d9e6d
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:cb387ad67e8af1f3a1792880e5e85cc9bccc62d62dd916fdf6ee0885a526495e) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:cb387ad67e8af1f3a1792880e5e85cc9bccc62d62dd916fdf6ee0885a526495e) runs
      reason: Running
      status: "True"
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
        - "*"
        privilegedPods: true
        secrets:
        - "*"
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
        - cutAt: "@"
          field: /spec/image
        - field: /spec/imageDigestGatter
        - field: /metadata/annotations/phasegate.dev~1allow-downgrade
          value: "true"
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
          "":
          - Init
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:35Z"
    generation: 1
    name: pod-replace
    namespace: phasegate-system
    resourceVersion: "443"
    uid: 25d7b0a6-3644-4607-8852-3d2dccfe2d38
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:f707bb998074add09a37f02e281883a746ec698bf93f301ece23ae2a8e0e1bfe) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:f707bb998074add09a37f02e281883a746ec698bf93f301ece23ae2a8e0e1bfe) runs
      reason: Running
      status: "True"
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
          "":
          - Pending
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:42Z"
    generation: 1
    name: rules
    namespace: phasegate-system
    resourceVersion: "476"
    uid: 81714e64-b089-4230-95df-de0dda2138a7
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:42Z"
      message: >-
        version 0.2.0
        (sha256:680658e36e0b2d238466402404854c38ca803ada45b932e5da47be658021f5f7) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:42Z"
      message: >-
        version 0.2.0
        (sha256:680658e36e0b2d238466402404854c38ca803ada45b932e5da47be658021f5f7) runs
      reason: Running
      status: "True"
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:35Z"
    generation: 1
    name: upgrade-plan
    namespace: phasegate-system
    resourceVersion: "467"
    uid: 18d68e09-39ca-43ab-aa95-dfd3415769b2
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:c89e77ee361f54a43203a3505163dc7d16f6e606fc206b58b58b866c091b4696) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:c89e77ee361f54a43203a3505163dc7d16f6e606fc206b58b58b866c091b4696) runs
      reason: Running
      status: "True"
      type: Serving
    digest: sha256:c89e77ee361f54a43203a3505163dc7d16f6e606fc206b58b58b866c091b4696
    grants:
      actions:
      - drain
      nodeLabels:
      - "*"
      podImages:
      - "*"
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
        - "*"
        podImages:
        - "*"
        podServiceAccounts:
        - "*"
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
        - "*"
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
          "":
          - NotReady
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
progress:
  totals:
    nodes: 1
    pending: 0
    running: 0
    succeeded: 1
    failed: 0
    unknown: 0
    rejected: 0
    skipped: 0
    cancelled: 0
  goal: >-
    v1.33.4-k3s1 abe372452d389dd6e01c16fa0f44dbcaff680482de72a49b6cbc604e
    1-fff9292b 0
  stage: upgrade
  started: true
  conclusion:
    ending: Succeeded
  nodes:
  - name: k3s-0
    state: Succeeded
    stage: upgrade
    results:
    - name: upgrade
      outcome: Succeeded
      finishedAt: "2027-01-02T04:34:54.06474752Z"
    - name: policy/health-gate
      outcome: Succeeded
      finishedAt: "2027-01-02T04:34:55.223001887Z"
    - name: label
      outcome: Succeeded
      finishedAt: "2027-01-02T04:34:55.257171076Z"
exact: true
expect:
  plan: null
---
name: handle-phase at 2027-01-02T04:34:55.303504398Z
call: handle-phase
now: "2027-01-02T04:34:55.303504398Z"
settings: {}
grants:
  resources:
  - apiVersion: apps/v1
    kind: Deployment
    verbs:
    - list
    namespaces:
    - system-upgrade
  - apiVersion: v1
    kind: Pod
    verbs:
    - list
    namespaces:
    - system-upgrade
  - apiVersion: coordination.k8s.io/v1
    kind: Lease
    verbs:
    - list
    namespaces:
    - system-upgrade
  - apiVersion: batch/v1
    kind: Job
    verbs:
    - list
    namespaces:
    - system-upgrade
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
  actions:
  - drain
  secrets:
  - system-upgrade/*
  podImages:
  - "*"
  privilegedPods: true
  podServiceAccounts:
  - system-upgrade/system-upgrade
  - system-upgrade/default
  nodeLabels:
  - "*"
job:
  apiVersion: upgrade.cattle.io/v1
  kind: Plan
  metadata:
    annotations:
      phasegate.dev/adopted: Plan/k3s/b4912da6-1ae4-4e93-bef4-f40012de0998
      phasegate.dev/observed-generation: "1"
      upgrade-plan.phasegate.dev/record: "{\"edition\":\"1-fff9292b\",\"hash\":\"abe372452d389dd6e01c16fa0f44dbcaff680482de72a49b6cbc604e\",\"openRun\":\"v1.33.4-k3s1 abe372452d389dd6e01c16fa0f44dbcaff680482de72a49b6cbc604e 1-fff9292b 0\"}"
    creationTimestamp: "2027-01-02T04:34:52Z"
    finalizers:
    - phasegate.dev/rollout
    generation: 1
    name: k3s
    namespace: system-upgrade
    resourceVersion: "602"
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
    applying:
    - k3s-0
    conditions:
    - lastUpdateTime: "2027-01-02T04:34:53Z"
      message: 0 of 1 nodes are done
      reason: SyncJob
      status: "False"
      type: Complete
    - lastUpdateTime: "2027-01-02T04:34:53Z"
      reason: PlanIsValid
      status: "True"
      type: Validated
    - lastUpdateTime: "2027-01-02T04:34:53Z"
      reason: Version
      status: "True"
      type: LatestResolved
    latestHash: abe372452d389dd6e01c16fa0f44dbcaff680482de72a49b6cbc604e
    latestVersion: v1.33.4-k3s1
objects:
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:34Z"
    generation: 1
    name: campaign
    namespace: phasegate-system
    resourceVersion: "464"
    uid: c27e66f1-2f6f-4f48-8c36-08f4a3a84b99
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:19bd7bf8ab878f42e25ef7990f1663c09081b9f3254ebf00a4b92874bf36f704) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:19bd7bf8ab878f42e25ef7990f1663c09081b9f3254ebf00a4b92874bf36f704) runs
      reason: Running
      status: "True"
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
      description: "Runs a Campaign: jobs of any kind in order, for late nodes too, or on a schedule"
      grants:
        podImages:
        - "*"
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
        - "*"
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
          "":
          - Waiting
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:34Z"
    generation: 1
    name: config-update
    namespace: phasegate-system
    resourceVersion: "435"
    uid: 68cecd6c-b089-4905-aadf-e41bf643220d
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:26a83a04cade36ddb0f76916393d57f5ae3168b370c4b160f4c5f4f70d8c8d13) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:26a83a04cade36ddb0f76916393d57f5ae3168b370c4b160f4c5f4f70d8c8d13) runs
      reason: Running
      status: "True"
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
          value: "[previous]"
        - field: /metadata/annotations/phasegate.dev~1undoes
          ifMissing: its agent kept no copy of the config for a revert, as one of 0.1.0 does not
          output: /job
          step: Update
        - field: /metadata/annotations/phasegate.dev~1staged
        succeeded:
        - Completed
        transitions:
          "":
          - Init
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:35Z"
    generation: 1
    name: image-prepull
    namespace: phasegate-system
    resourceVersion: "456"
    uid: 4856f623-302f-4212-8cd9-098c2fe60c74
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:f5b819eba1e9c8135a25a058df50cee3f68003f4ddd4be7a929a0665faf32e66) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:f5b819eba1e9c8135a25a058df50cee3f68003f4ddd4be7a929a0665faf32e66) runs
      reason: Running
      status: "True"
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
        - "*"
        secrets:
        - "*"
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
          "":
          - Init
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:35Z"
    generation: 1
    name: kuscia-job
    namespace: phasegate-system
    resourceVersion: "449"
    uid: 0e0f4c72-cdad-4a5a-9362-0b4431b6268a
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:30a40cc696927ab1c6cf028489fa4349123fae7106c18118694f429ffcc62a6b) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:30a40cc696927ab1c6cf028489fa4349123fae7106c18118694f429ffcc62a6b) runs
      reason: Running
      status: "True"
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
      description: "Runs a KusciaJob: a graph of tasks that several parties approve"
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
          "":
          - initialized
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:35Z"
    generation: 1
    name: kuscia-task
    namespace: phasegate-system
    resourceVersion: "440"
    uid: 702dc4ba-0a9e-4e0e-9503-302ca4c2b402
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:e18b59839786fd48198d6b4ffcf775b64addc897d91eb1b63409eb33e8fab5ab) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:e18b59839786fd48198d6b4ffcf775b64addc897d91eb1b63409eb33e8fab5ab) runs
      reason: Running
      status: "True"
      type: Serving
    digest: sha256:e18b59839786fd48198d6b4ffcf775b64addc897d91eb1b63409eb33e8fab5ab
    grants:
      podImages:
      - "*"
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
        - "*"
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
        - "*"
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
          "":
          - Pending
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:35Z"
    generation: 1
    name: node-command
    namespace: phasegate-system
    resourceVersion: "455"
    uid: 28e85ab8-7d75-476e-b433-2b4f1345ab12
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:bbf4cfa3002b2bb328a2cb9b59d5f739aa2c07f9756181e3b4e58db5a7037402) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:bbf4cfa3002b2bb328a2cb9b59d5f739aa2c07f9756181e3b4e58db5a7037402) runs
      reason: Running
      status: "True"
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
        - "*"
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
          "":
          - Running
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:34Z"
    generation: 1
    name: node-reboot
    namespace: phasegate-system
    resourceVersion: "471"
    uid: 855eb137-b8fb-4d5d-8bf8-4cf6b9d21141
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:d17bee638c21dc0b946449c7f75a365ded23abf4fe736bad78486e1cd4975987) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:d17bee638c21dc0b946449c7f75a365ded23abf4fe736bad78486e1cd4975987) runs
      reason: Running
      status: "True"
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
          "":
          - Running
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:35Z"
    generation: 1
    name: node-upgrade
    namespace: phasegate-system
    resourceVersion: "458"
    uid: 0670d642-7063-4a69-9809-8f9c697d9e6d
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:cb387ad67e8af1f3a1792880e5e85cc9bccc62d62dd916fdf6ee0885a526495e) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:cb387ad67e8af1f3a1792880e5e85cc9bccc62d62dd916fdf6ee0885a526495e) runs
      reason: Running
      status: "True"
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
        - "*"
        privilegedPods: true
        secrets:
        - "*"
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
        - cutAt: "@"
          field: /spec/image
        - field: /spec/imageDigestGatter
        - field: /metadata/annotations/phasegate.dev~1allow-downgrade
          value: "true"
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
          "":
          - Init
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:35Z"
    generation: 1
    name: pod-replace
    namespace: phasegate-system
    resourceVersion: "443"
    uid: 25d7b0a6-3644-4607-8852-3d2dccfe2d38
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:f707bb998074add09a37f02e281883a746ec698bf93f301ece23ae2a8e0e1bfe) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:f707bb998074add09a37f02e281883a746ec698bf93f301ece23ae2a8e0e1bfe) runs
      reason: Running
      status: "True"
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
          "":
          - Pending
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:42Z"
    generation: 1
    name: rules
    namespace: phasegate-system
    resourceVersion: "476"
    uid: 81714e64-b089-4230-95df-de0dda2138a7
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:42Z"
      message: >-
        version 0.2.0
        (sha256:680658e36e0b2d238466402404854c38ca803ada45b932e5da47be658021f5f7) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:42Z"
      message: >-
        version 0.2.0
        (sha256:680658e36e0b2d238466402404854c38ca803ada45b932e5da47be658021f5f7) runs
      reason: Running
      status: "True"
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:35Z"
    generation: 1
    name: upgrade-plan
    namespace: phasegate-system
    resourceVersion: "467"
    uid: 18d68e09-39ca-43ab-aa95-dfd3415769b2
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:c89e77ee361f54a43203a3505163dc7d16f6e606fc206b58b58b866c091b4696) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:c89e77ee361f54a43203a3505163dc7d16f6e606fc206b58b58b866c091b4696) runs
      reason: Running
      status: "True"
      type: Serving
    digest: sha256:c89e77ee361f54a43203a3505163dc7d16f6e606fc206b58b58b866c091b4696
    grants:
      actions:
      - drain
      nodeLabels:
      - "*"
      podImages:
      - "*"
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
        - "*"
        podImages:
        - "*"
        podServiceAccounts:
        - "*"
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
        - "*"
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
          "":
          - NotReady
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
progress:
  totals:
    nodes: 1
    pending: 0
    running: 0
    succeeded: 1
    failed: 0
    unknown: 0
    rejected: 0
    skipped: 0
    cancelled: 0
  goal: >-
    v1.33.4-k3s1 abe372452d389dd6e01c16fa0f44dbcaff680482de72a49b6cbc604e
    1-fff9292b 0
  stage: upgrade
  started: true
  conclusion:
    ending: Succeeded
  nodes:
  - name: k3s-0
    state: Succeeded
    stage: upgrade
    results:
    - name: upgrade
      outcome: Succeeded
      finishedAt: "2027-01-02T04:34:54.06474752Z"
    - name: policy/health-gate
      outcome: Succeeded
      finishedAt: "2027-01-02T04:34:55.223001887Z"
    - name: label
      outcome: Succeeded
      finishedAt: "2027-01-02T04:34:55.257171076Z"
exact: true
expect:
  phase: SyncJob
  effects:
  - op: patch
    patch:
      metadata:
        annotations:
          upgrade-plan.phasegate.dev/record: "{\"continues\":true,\"edition\":\"1-fff9292b\",\"hash\":\"abe372452d389dd6e01c16fa0f44dbcaff680482de72a49b6cbc604e\"}"
    target:
      apiVersion: upgrade.cattle.io/v1
      kind: Plan
      name: k3s
      namespace: system-upgrade
      resourceVersion: "602"
      uid: b4912da6-1ae4-4e93-bef4-f40012de0998
  waits: []
  wakeAt: null
---
name: handle-phase at 2027-01-02T04:34:55.330500152Z
call: handle-phase
now: "2027-01-02T04:34:55.330500152Z"
settings: {}
grants:
  resources:
  - apiVersion: apps/v1
    kind: Deployment
    verbs:
    - list
    namespaces:
    - system-upgrade
  - apiVersion: v1
    kind: Pod
    verbs:
    - list
    namespaces:
    - system-upgrade
  - apiVersion: coordination.k8s.io/v1
    kind: Lease
    verbs:
    - list
    namespaces:
    - system-upgrade
  - apiVersion: batch/v1
    kind: Job
    verbs:
    - list
    namespaces:
    - system-upgrade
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
  actions:
  - drain
  secrets:
  - system-upgrade/*
  podImages:
  - "*"
  privilegedPods: true
  podServiceAccounts:
  - system-upgrade/system-upgrade
  - system-upgrade/default
  nodeLabels:
  - "*"
job:
  apiVersion: upgrade.cattle.io/v1
  kind: Plan
  metadata:
    annotations:
      phasegate.dev/adopted: Plan/k3s/b4912da6-1ae4-4e93-bef4-f40012de0998
      phasegate.dev/observed-generation: "1"
      upgrade-plan.phasegate.dev/record: "{\"continues\":true,\"edition\":\"1-fff9292b\",\"hash\":\"abe372452d389dd6e01c16fa0f44dbcaff680482de72a49b6cbc604e\"}"
    creationTimestamp: "2027-01-02T04:34:52Z"
    finalizers:
    - phasegate.dev/rollout
    generation: 1
    name: k3s
    namespace: system-upgrade
    resourceVersion: "621"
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
    applying:
    - k3s-0
    conditions:
    - lastUpdateTime: "2027-01-02T04:34:53Z"
      message: 0 of 1 nodes are done
      reason: SyncJob
      status: "False"
      type: Complete
    - lastUpdateTime: "2027-01-02T04:34:53Z"
      reason: PlanIsValid
      status: "True"
      type: Validated
    - lastUpdateTime: "2027-01-02T04:34:53Z"
      reason: Version
      status: "True"
      type: LatestResolved
    latestHash: abe372452d389dd6e01c16fa0f44dbcaff680482de72a49b6cbc604e
    latestVersion: v1.33.4-k3s1
objects:
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:34Z"
    generation: 1
    name: campaign
    namespace: phasegate-system
    resourceVersion: "464"
    uid: c27e66f1-2f6f-4f48-8c36-08f4a3a84b99
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:19bd7bf8ab878f42e25ef7990f1663c09081b9f3254ebf00a4b92874bf36f704) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:19bd7bf8ab878f42e25ef7990f1663c09081b9f3254ebf00a4b92874bf36f704) runs
      reason: Running
      status: "True"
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
      description: "Runs a Campaign: jobs of any kind in order, for late nodes too, or on a schedule"
      grants:
        podImages:
        - "*"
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
        - "*"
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
          "":
          - Waiting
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:34Z"
    generation: 1
    name: config-update
    namespace: phasegate-system
    resourceVersion: "435"
    uid: 68cecd6c-b089-4905-aadf-e41bf643220d
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:26a83a04cade36ddb0f76916393d57f5ae3168b370c4b160f4c5f4f70d8c8d13) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:26a83a04cade36ddb0f76916393d57f5ae3168b370c4b160f4c5f4f70d8c8d13) runs
      reason: Running
      status: "True"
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
          value: "[previous]"
        - field: /metadata/annotations/phasegate.dev~1undoes
          ifMissing: its agent kept no copy of the config for a revert, as one of 0.1.0 does not
          output: /job
          step: Update
        - field: /metadata/annotations/phasegate.dev~1staged
        succeeded:
        - Completed
        transitions:
          "":
          - Init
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:35Z"
    generation: 1
    name: image-prepull
    namespace: phasegate-system
    resourceVersion: "456"
    uid: 4856f623-302f-4212-8cd9-098c2fe60c74
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:f5b819eba1e9c8135a25a058df50cee3f68003f4ddd4be7a929a0665faf32e66) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:f5b819eba1e9c8135a25a058df50cee3f68003f4ddd4be7a929a0665faf32e66) runs
      reason: Running
      status: "True"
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
        - "*"
        secrets:
        - "*"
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
          "":
          - Init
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:35Z"
    generation: 1
    name: kuscia-job
    namespace: phasegate-system
    resourceVersion: "449"
    uid: 0e0f4c72-cdad-4a5a-9362-0b4431b6268a
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:30a40cc696927ab1c6cf028489fa4349123fae7106c18118694f429ffcc62a6b) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:30a40cc696927ab1c6cf028489fa4349123fae7106c18118694f429ffcc62a6b) runs
      reason: Running
      status: "True"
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
      description: "Runs a KusciaJob: a graph of tasks that several parties approve"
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
          "":
          - initialized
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:35Z"
    generation: 1
    name: kuscia-task
    namespace: phasegate-system
    resourceVersion: "440"
    uid: 702dc4ba-0a9e-4e0e-9503-302ca4c2b402
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:e18b59839786fd48198d6b4ffcf775b64addc897d91eb1b63409eb33e8fab5ab) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:e18b59839786fd48198d6b4ffcf775b64addc897d91eb1b63409eb33e8fab5ab) runs
      reason: Running
      status: "True"
      type: Serving
    digest: sha256:e18b59839786fd48198d6b4ffcf775b64addc897d91eb1b63409eb33e8fab5ab
    grants:
      podImages:
      - "*"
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
        - "*"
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
        - "*"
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
          "":
          - Pending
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:35Z"
    generation: 1
    name: node-command
    namespace: phasegate-system
    resourceVersion: "455"
    uid: 28e85ab8-7d75-476e-b433-2b4f1345ab12
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:bbf4cfa3002b2bb328a2cb9b59d5f739aa2c07f9756181e3b4e58db5a7037402) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:bbf4cfa3002b2bb328a2cb9b59d5f739aa2c07f9756181e3b4e58db5a7037402) runs
      reason: Running
      status: "True"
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
        - "*"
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
          "":
          - Running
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:34Z"
    generation: 1
    name: node-reboot
    namespace: phasegate-system
    resourceVersion: "471"
    uid: 855eb137-b8fb-4d5d-8bf8-4cf6b9d21141
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:d17bee638c21dc0b946449c7f75a365ded23abf4fe736bad78486e1cd4975987) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:d17bee638c21dc0b946449c7f75a365ded23abf4fe736bad78486e1cd4975987) runs
      reason: Running
      status: "True"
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
          "":
          - Running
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:35Z"
    generation: 1
    name: node-upgrade
    namespace: phasegate-system
    resourceVersion: "458"
    uid: 0670d642-7063-4a69-9809-8f9c697d9e6d
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:cb387ad67e8af1f3a1792880e5e85cc9bccc62d62dd916fdf6ee0885a526495e) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:cb387ad67e8af1f3a1792880e5e85cc9bccc62d62dd916fdf6ee0885a526495e) runs
      reason: Running
      status: "True"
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
        - "*"
        privilegedPods: true
        secrets:
        - "*"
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
        - cutAt: "@"
          field: /spec/image
        - field: /spec/imageDigestGatter
        - field: /metadata/annotations/phasegate.dev~1allow-downgrade
          value: "true"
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
          "":
          - Init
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:35Z"
    generation: 1
    name: pod-replace
    namespace: phasegate-system
    resourceVersion: "443"
    uid: 25d7b0a6-3644-4607-8852-3d2dccfe2d38
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:f707bb998074add09a37f02e281883a746ec698bf93f301ece23ae2a8e0e1bfe) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:f707bb998074add09a37f02e281883a746ec698bf93f301ece23ae2a8e0e1bfe) runs
      reason: Running
      status: "True"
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
          "":
          - Pending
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:42Z"
    generation: 1
    name: rules
    namespace: phasegate-system
    resourceVersion: "476"
    uid: 81714e64-b089-4230-95df-de0dda2138a7
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:42Z"
      message: >-
        version 0.2.0
        (sha256:680658e36e0b2d238466402404854c38ca803ada45b932e5da47be658021f5f7) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:42Z"
      message: >-
        version 0.2.0
        (sha256:680658e36e0b2d238466402404854c38ca803ada45b932e5da47be658021f5f7) runs
      reason: Running
      status: "True"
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:35Z"
    generation: 1
    name: upgrade-plan
    namespace: phasegate-system
    resourceVersion: "467"
    uid: 18d68e09-39ca-43ab-aa95-dfd3415769b2
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:c89e77ee361f54a43203a3505163dc7d16f6e606fc206b58b58b866c091b4696) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:c89e77ee361f54a43203a3505163dc7d16f6e606fc206b58b58b866c091b4696) runs
      reason: Running
      status: "True"
      type: Serving
    digest: sha256:c89e77ee361f54a43203a3505163dc7d16f6e606fc206b58b58b866c091b4696
    grants:
      actions:
      - drain
      nodeLabels:
      - "*"
      podImages:
      - "*"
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
        - "*"
        podImages:
        - "*"
        podServiceAccounts:
        - "*"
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
        - "*"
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
          "":
          - NotReady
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
progress:
  totals:
    nodes: 1
    pending: 0
    running: 0
    succeeded: 1
    failed: 0
    unknown: 0
    rejected: 0
    skipped: 0
    cancelled: 0
  goal: >-
    v1.33.4-k3s1 abe372452d389dd6e01c16fa0f44dbcaff680482de72a49b6cbc604e
    1-fff9292b 0
  stage: upgrade
  started: true
  conclusion:
    ending: Succeeded
  nodes:
  - name: k3s-0
    state: Succeeded
    stage: upgrade
    results:
    - name: upgrade
      outcome: Succeeded
      finishedAt: "2027-01-02T04:34:54.06474752Z"
    - name: policy/health-gate
      outcome: Succeeded
      finishedAt: "2027-01-02T04:34:55.223001887Z"
    - name: label
      outcome: Succeeded
      finishedAt: "2027-01-02T04:34:55.257171076Z"
exact: true
expect:
  phase: Complete
  effects:
  - op: set-status
    status:
      conditions:
      - lastUpdateTime: "2027-01-02T04:34:55Z"
        reason: Complete
        status: "True"
        type: Complete
      - lastUpdateTime: "2027-01-02T04:34:53Z"
        reason: PlanIsValid
        status: "True"
        type: Validated
      - lastUpdateTime: "2027-01-02T04:34:53Z"
        reason: Version
        status: "True"
        type: LatestResolved
      latestHash: abe372452d389dd6e01c16fa0f44dbcaff680482de72a49b6cbc604e
      latestVersion: v1.33.4-k3s1
  - message: no node is due for version v1.33.4-k3s1
    op: event
    reason: Complete
    type: Normal
  waits: []
  wakeAt: null
---
name: plan-rollout at 2027-01-02T04:34:55.382360101Z
call: plan-rollout
now: "2027-01-02T04:34:55.382360101Z"
settings: {}
grants:
  resources:
  - apiVersion: apps/v1
    kind: Deployment
    verbs:
    - list
    namespaces:
    - system-upgrade
  - apiVersion: v1
    kind: Pod
    verbs:
    - list
    namespaces:
    - system-upgrade
  - apiVersion: coordination.k8s.io/v1
    kind: Lease
    verbs:
    - list
    namespaces:
    - system-upgrade
  - apiVersion: batch/v1
    kind: Job
    verbs:
    - list
    namespaces:
    - system-upgrade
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
  actions:
  - drain
  secrets:
  - system-upgrade/*
  podImages:
  - "*"
  privilegedPods: true
  podServiceAccounts:
  - system-upgrade/system-upgrade
  - system-upgrade/default
  nodeLabels:
  - "*"
job:
  apiVersion: upgrade.cattle.io/v1
  kind: Plan
  metadata:
    annotations:
      phasegate.dev/adopted: Plan/k3s/b4912da6-1ae4-4e93-bef4-f40012de0998
      phasegate.dev/observed-generation: "1"
      upgrade-plan.phasegate.dev/record: "{\"continues\":true,\"edition\":\"1-fff9292b\",\"hash\":\"abe372452d389dd6e01c16fa0f44dbcaff680482de72a49b6cbc604e\"}"
    creationTimestamp: "2027-01-02T04:34:52Z"
    finalizers:
    - phasegate.dev/rollout
    generation: 1
    name: k3s
    namespace: system-upgrade
    resourceVersion: "622"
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
      status: "True"
      type: Complete
    - lastUpdateTime: "2027-01-02T04:34:53Z"
      reason: PlanIsValid
      status: "True"
      type: Validated
    - lastUpdateTime: "2027-01-02T04:34:53Z"
      reason: Version
      status: "True"
      type: LatestResolved
    latestHash: abe372452d389dd6e01c16fa0f44dbcaff680482de72a49b6cbc604e
    latestVersion: v1.33.4-k3s1
objects:
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:34Z"
    generation: 1
    name: campaign
    namespace: phasegate-system
    resourceVersion: "464"
    uid: c27e66f1-2f6f-4f48-8c36-08f4a3a84b99
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:19bd7bf8ab878f42e25ef7990f1663c09081b9f3254ebf00a4b92874bf36f704) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:19bd7bf8ab878f42e25ef7990f1663c09081b9f3254ebf00a4b92874bf36f704) runs
      reason: Running
      status: "True"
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
      description: "Runs a Campaign: jobs of any kind in order, for late nodes too, or on a schedule"
      grants:
        podImages:
        - "*"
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
        - "*"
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
          "":
          - Waiting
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:34Z"
    generation: 1
    name: config-update
    namespace: phasegate-system
    resourceVersion: "435"
    uid: 68cecd6c-b089-4905-aadf-e41bf643220d
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:26a83a04cade36ddb0f76916393d57f5ae3168b370c4b160f4c5f4f70d8c8d13) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:26a83a04cade36ddb0f76916393d57f5ae3168b370c4b160f4c5f4f70d8c8d13) runs
      reason: Running
      status: "True"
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
          value: "[previous]"
        - field: /metadata/annotations/phasegate.dev~1undoes
          ifMissing: its agent kept no copy of the config for a revert, as one of 0.1.0 does not
          output: /job
          step: Update
        - field: /metadata/annotations/phasegate.dev~1staged
        succeeded:
        - Completed
        transitions:
          "":
          - Init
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:35Z"
    generation: 1
    name: image-prepull
    namespace: phasegate-system
    resourceVersion: "456"
    uid: 4856f623-302f-4212-8cd9-098c2fe60c74
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:f5b819eba1e9c8135a25a058df50cee3f68003f4ddd4be7a929a0665faf32e66) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:f5b819eba1e9c8135a25a058df50cee3f68003f4ddd4be7a929a0665faf32e66) runs
      reason: Running
      status: "True"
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
        - "*"
        secrets:
        - "*"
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
          "":
          - Init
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:35Z"
    generation: 1
    name: kuscia-job
    namespace: phasegate-system
    resourceVersion: "449"
    uid: 0e0f4c72-cdad-4a5a-9362-0b4431b6268a
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:30a40cc696927ab1c6cf028489fa4349123fae7106c18118694f429ffcc62a6b) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:30a40cc696927ab1c6cf028489fa4349123fae7106c18118694f429ffcc62a6b) runs
      reason: Running
      status: "True"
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
      description: "Runs a KusciaJob: a graph of tasks that several parties approve"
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
          "":
          - initialized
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:35Z"
    generation: 1
    name: kuscia-task
    namespace: phasegate-system
    resourceVersion: "440"
    uid: 702dc4ba-0a9e-4e0e-9503-302ca4c2b402
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:e18b59839786fd48198d6b4ffcf775b64addc897d91eb1b63409eb33e8fab5ab) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:e18b59839786fd48198d6b4ffcf775b64addc897d91eb1b63409eb33e8fab5ab) runs
      reason: Running
      status: "True"
      type: Serving
    digest: sha256:e18b59839786fd48198d6b4ffcf775b64addc897d91eb1b63409eb33e8fab5ab
    grants:
      podImages:
      - "*"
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
        - "*"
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
        - "*"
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
          "":
          - Pending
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:35Z"
    generation: 1
    name: node-command
    namespace: phasegate-system
    resourceVersion: "455"
    uid: 28e85ab8-7d75-476e-b433-2b4f1345ab12
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:bbf4cfa3002b2bb328a2cb9b59d5f739aa2c07f9756181e3b4e58db5a7037402) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:bbf4cfa3002b2bb328a2cb9b59d5f739aa2c07f9756181e3b4e58db5a7037402) runs
      reason: Running
      status: "True"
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
        - "*"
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
          "":
          - Running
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:34Z"
    generation: 1
    name: node-reboot
    namespace: phasegate-system
    resourceVersion: "471"
    uid: 855eb137-b8fb-4d5d-8bf8-4cf6b9d21141
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:d17bee638c21dc0b946449c7f75a365ded23abf4fe736bad78486e1cd4975987) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:d17bee638c21dc0b946449c7f75a365ded23abf4fe736bad78486e1cd4975987) runs
      reason: Running
      status: "True"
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
          "":
          - Running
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:35Z"
    generation: 1
    name: node-upgrade
    namespace: phasegate-system
    resourceVersion: "458"
    uid: 0670d642-7063-4a69-9809-8f9c697d9e6d
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:cb387ad67e8af1f3a1792880e5e85cc9bccc62d62dd916fdf6ee0885a526495e) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:cb387ad67e8af1f3a1792880e5e85cc9bccc62d62dd916fdf6ee0885a526495e) runs
      reason: Running
      status: "True"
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
        - "*"
        privilegedPods: true
        secrets:
        - "*"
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
        - cutAt: "@"
          field: /spec/image
        - field: /spec/imageDigestGatter
        - field: /metadata/annotations/phasegate.dev~1allow-downgrade
          value: "true"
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
          "":
          - Init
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:35Z"
    generation: 1
    name: pod-replace
    namespace: phasegate-system
    resourceVersion: "443"
    uid: 25d7b0a6-3644-4607-8852-3d2dccfe2d38
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:f707bb998074add09a37f02e281883a746ec698bf93f301ece23ae2a8e0e1bfe) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:f707bb998074add09a37f02e281883a746ec698bf93f301ece23ae2a8e0e1bfe) runs
      reason: Running
      status: "True"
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
          "":
          - Pending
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:42Z"
    generation: 1
    name: rules
    namespace: phasegate-system
    resourceVersion: "476"
    uid: 81714e64-b089-4230-95df-de0dda2138a7
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:42Z"
      message: >-
        version 0.2.0
        (sha256:680658e36e0b2d238466402404854c38ca803ada45b932e5da47be658021f5f7) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:42Z"
      message: >-
        version 0.2.0
        (sha256:680658e36e0b2d238466402404854c38ca803ada45b932e5da47be658021f5f7) runs
      reason: Running
      status: "True"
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:35Z"
    generation: 1
    name: upgrade-plan
    namespace: phasegate-system
    resourceVersion: "467"
    uid: 18d68e09-39ca-43ab-aa95-dfd3415769b2
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:c89e77ee361f54a43203a3505163dc7d16f6e606fc206b58b58b866c091b4696) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:c89e77ee361f54a43203a3505163dc7d16f6e606fc206b58b58b866c091b4696) runs
      reason: Running
      status: "True"
      type: Serving
    digest: sha256:c89e77ee361f54a43203a3505163dc7d16f6e606fc206b58b58b866c091b4696
    grants:
      actions:
      - drain
      nodeLabels:
      - "*"
      podImages:
      - "*"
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
        - "*"
        podImages:
        - "*"
        podServiceAccounts:
        - "*"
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
        - "*"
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
          "":
          - NotReady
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
progress:
  totals:
    nodes: 1
    pending: 0
    running: 0
    succeeded: 1
    failed: 0
    unknown: 0
    rejected: 0
    skipped: 0
    cancelled: 0
  goal: >-
    v1.33.4-k3s1 abe372452d389dd6e01c16fa0f44dbcaff680482de72a49b6cbc604e
    1-fff9292b 0
  stage: upgrade
  started: true
  conclusion:
    ending: Succeeded
  nodes:
  - name: k3s-0
    state: Succeeded
    stage: upgrade
    results:
    - name: upgrade
      outcome: Succeeded
      finishedAt: "2027-01-02T04:34:54.06474752Z"
    - name: policy/health-gate
      outcome: Succeeded
      finishedAt: "2027-01-02T04:34:55.223001887Z"
    - name: label
      outcome: Succeeded
      finishedAt: "2027-01-02T04:34:55.257171076Z"
exact: true
expect:
  plan:
    defaults:
      healthGate:
        stableFor: 30s
        timeout: 10m
      timeout: 15m
      unavailable: skip
    nodes:
      names: []
    policy:
      concurrency: "1"
    run:
      continues: true
      goal: >-
        v1.33.4-k3s1 abe372452d389dd6e01c16fa0f44dbcaff680482de72a49b6cbc604e
        1-fff9292b 0
    stages:
    - disruptive: true
      name: upgrade
---
name: handle-phase at 2027-01-02T04:34:55.382360101Z
call: handle-phase
now: "2027-01-02T04:34:55.382360101Z"
settings: {}
grants:
  resources:
  - apiVersion: apps/v1
    kind: Deployment
    verbs:
    - list
    namespaces:
    - system-upgrade
  - apiVersion: v1
    kind: Pod
    verbs:
    - list
    namespaces:
    - system-upgrade
  - apiVersion: coordination.k8s.io/v1
    kind: Lease
    verbs:
    - list
    namespaces:
    - system-upgrade
  - apiVersion: batch/v1
    kind: Job
    verbs:
    - list
    namespaces:
    - system-upgrade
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
  actions:
  - drain
  secrets:
  - system-upgrade/*
  podImages:
  - "*"
  privilegedPods: true
  podServiceAccounts:
  - system-upgrade/system-upgrade
  - system-upgrade/default
  nodeLabels:
  - "*"
job:
  apiVersion: upgrade.cattle.io/v1
  kind: Plan
  metadata:
    annotations:
      phasegate.dev/adopted: Plan/k3s/b4912da6-1ae4-4e93-bef4-f40012de0998
      phasegate.dev/observed-generation: "1"
      upgrade-plan.phasegate.dev/record: "{\"continues\":true,\"edition\":\"1-fff9292b\",\"hash\":\"abe372452d389dd6e01c16fa0f44dbcaff680482de72a49b6cbc604e\"}"
    creationTimestamp: "2027-01-02T04:34:52Z"
    finalizers:
    - phasegate.dev/rollout
    generation: 1
    name: k3s
    namespace: system-upgrade
    resourceVersion: "622"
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
      status: "True"
      type: Complete
    - lastUpdateTime: "2027-01-02T04:34:53Z"
      reason: PlanIsValid
      status: "True"
      type: Validated
    - lastUpdateTime: "2027-01-02T04:34:53Z"
      reason: Version
      status: "True"
      type: LatestResolved
    latestHash: abe372452d389dd6e01c16fa0f44dbcaff680482de72a49b6cbc604e
    latestVersion: v1.33.4-k3s1
objects:
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:34Z"
    generation: 1
    name: campaign
    namespace: phasegate-system
    resourceVersion: "464"
    uid: c27e66f1-2f6f-4f48-8c36-08f4a3a84b99
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:19bd7bf8ab878f42e25ef7990f1663c09081b9f3254ebf00a4b92874bf36f704) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:19bd7bf8ab878f42e25ef7990f1663c09081b9f3254ebf00a4b92874bf36f704) runs
      reason: Running
      status: "True"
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
      description: "Runs a Campaign: jobs of any kind in order, for late nodes too, or on a schedule"
      grants:
        podImages:
        - "*"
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
        - "*"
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
          "":
          - Waiting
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:34Z"
    generation: 1
    name: config-update
    namespace: phasegate-system
    resourceVersion: "435"
    uid: 68cecd6c-b089-4905-aadf-e41bf643220d
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:26a83a04cade36ddb0f76916393d57f5ae3168b370c4b160f4c5f4f70d8c8d13) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:26a83a04cade36ddb0f76916393d57f5ae3168b370c4b160f4c5f4f70d8c8d13) runs
      reason: Running
      status: "True"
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
          value: "[previous]"
        - field: /metadata/annotations/phasegate.dev~1undoes
          ifMissing: its agent kept no copy of the config for a revert, as one of 0.1.0 does not
          output: /job
          step: Update
        - field: /metadata/annotations/phasegate.dev~1staged
        succeeded:
        - Completed
        transitions:
          "":
          - Init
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:35Z"
    generation: 1
    name: image-prepull
    namespace: phasegate-system
    resourceVersion: "456"
    uid: 4856f623-302f-4212-8cd9-098c2fe60c74
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:f5b819eba1e9c8135a25a058df50cee3f68003f4ddd4be7a929a0665faf32e66) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:f5b819eba1e9c8135a25a058df50cee3f68003f4ddd4be7a929a0665faf32e66) runs
      reason: Running
      status: "True"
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
        - "*"
        secrets:
        - "*"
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
          "":
          - Init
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:35Z"
    generation: 1
    name: kuscia-job
    namespace: phasegate-system
    resourceVersion: "449"
    uid: 0e0f4c72-cdad-4a5a-9362-0b4431b6268a
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:30a40cc696927ab1c6cf028489fa4349123fae7106c18118694f429ffcc62a6b) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:30a40cc696927ab1c6cf028489fa4349123fae7106c18118694f429ffcc62a6b) runs
      reason: Running
      status: "True"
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
      description: "Runs a KusciaJob: a graph of tasks that several parties approve"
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
          "":
          - initialized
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:35Z"
    generation: 1
    name: kuscia-task
    namespace: phasegate-system
    resourceVersion: "440"
    uid: 702dc4ba-0a9e-4e0e-9503-302ca4c2b402
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:e18b59839786fd48198d6b4ffcf775b64addc897d91eb1b63409eb33e8fab5ab) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:e18b59839786fd48198d6b4ffcf775b64addc897d91eb1b63409eb33e8fab5ab) runs
      reason: Running
      status: "True"
      type: Serving
    digest: sha256:e18b59839786fd48198d6b4ffcf775b64addc897d91eb1b63409eb33e8fab5ab
    grants:
      podImages:
      - "*"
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
        - "*"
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
        - "*"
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
          "":
          - Pending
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:35Z"
    generation: 1
    name: node-command
    namespace: phasegate-system
    resourceVersion: "455"
    uid: 28e85ab8-7d75-476e-b433-2b4f1345ab12
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:bbf4cfa3002b2bb328a2cb9b59d5f739aa2c07f9756181e3b4e58db5a7037402) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:bbf4cfa3002b2bb328a2cb9b59d5f739aa2c07f9756181e3b4e58db5a7037402) runs
      reason: Running
      status: "True"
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
        - "*"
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
          "":
          - Running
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:34Z"
    generation: 1
    name: node-reboot
    namespace: phasegate-system
    resourceVersion: "471"
    uid: 855eb137-b8fb-4d5d-8bf8-4cf6b9d21141
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:d17bee638c21dc0b946449c7f75a365ded23abf4fe736bad78486e1cd4975987) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:34Z"
      message: >-
        version 0.2.0
        (sha256:d17bee638c21dc0b946449c7f75a365ded23abf4fe736bad78486e1cd4975987) runs
      reason: Running
      status: "True"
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
          "":
          - Running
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:35Z"
    generation: 1
    name: node-upgrade
    namespace: phasegate-system
    resourceVersion: "458"
    uid: 0670d642-7063-4a69-9809-8f9c697d9e6d
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:cb387ad67e8af1f3a1792880e5e85cc9bccc62d62dd916fdf6ee0885a526495e) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:cb387ad67e8af1f3a1792880e5e85cc9bccc62d62dd916fdf6ee0885a526495e) runs
      reason: Running
      status: "True"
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
        - "*"
        privilegedPods: true
        secrets:
        - "*"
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
        - cutAt: "@"
          field: /spec/image
        - field: /spec/imageDigestGatter
        - field: /metadata/annotations/phasegate.dev~1allow-downgrade
          value: "true"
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
          "":
          - Init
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:35Z"
    generation: 1
    name: pod-replace
    namespace: phasegate-system
    resourceVersion: "443"
    uid: 25d7b0a6-3644-4607-8852-3d2dccfe2d38
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:f707bb998074add09a37f02e281883a746ec698bf93f301ece23ae2a8e0e1bfe) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:f707bb998074add09a37f02e281883a746ec698bf93f301ece23ae2a8e0e1bfe) runs
      reason: Running
      status: "True"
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
          "":
          - Pending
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:42Z"
    generation: 1
    name: rules
    namespace: phasegate-system
    resourceVersion: "476"
    uid: 81714e64-b089-4230-95df-de0dda2138a7
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:42Z"
      message: >-
        version 0.2.0
        (sha256:680658e36e0b2d238466402404854c38ca803ada45b932e5da47be658021f5f7) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:42Z"
      message: >-
        version 0.2.0
        (sha256:680658e36e0b2d238466402404854c38ca803ada45b932e5da47be658021f5f7) runs
      reason: Running
      status: "True"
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
- apiVersion: phasegate.dev/v1alpha1
  kind: PluginStatus
  metadata:
    creationTimestamp: "2027-01-02T04:34:35Z"
    generation: 1
    name: upgrade-plan
    namespace: phasegate-system
    resourceVersion: "467"
    uid: 18d68e09-39ca-43ab-aa95-dfd3415769b2
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:c89e77ee361f54a43203a3505163dc7d16f6e606fc206b58b58b866c091b4696) runs
      reason: Loaded
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-02T04:34:35Z"
      message: >-
        version 0.2.0
        (sha256:c89e77ee361f54a43203a3505163dc7d16f6e606fc206b58b58b866c091b4696) runs
      reason: Running
      status: "True"
      type: Serving
    digest: sha256:c89e77ee361f54a43203a3505163dc7d16f6e606fc206b58b58b866c091b4696
    grants:
      actions:
      - drain
      nodeLabels:
      - "*"
      podImages:
      - "*"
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
        - "*"
        podImages:
        - "*"
        podServiceAccounts:
        - "*"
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
        - "*"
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
          "":
          - NotReady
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
progress:
  totals:
    nodes: 1
    pending: 0
    running: 0
    succeeded: 1
    failed: 0
    unknown: 0
    rejected: 0
    skipped: 0
    cancelled: 0
  goal: >-
    v1.33.4-k3s1 abe372452d389dd6e01c16fa0f44dbcaff680482de72a49b6cbc604e
    1-fff9292b 0
  stage: upgrade
  started: true
  conclusion:
    ending: Succeeded
  nodes:
  - name: k3s-0
    state: Succeeded
    stage: upgrade
    results:
    - name: upgrade
      outcome: Succeeded
      finishedAt: "2027-01-02T04:34:54.06474752Z"
    - name: policy/health-gate
      outcome: Succeeded
      finishedAt: "2027-01-02T04:34:55.223001887Z"
    - name: label
      outcome: Succeeded
      finishedAt: "2027-01-02T04:34:55.257171076Z"
exact: true
expect:
  phase: Complete
  effects: []
  waits: []
  wakeAt: null
