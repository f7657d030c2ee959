# Health checks for Flux 2.5 or later. Add this to the Kustomization that applies your plugins and
# jobs, and keep plugin-status.yaml beside each plugin.
spec:
  wait: true
  healthCheckExprs:
    - apiVersion: phasegate.dev/v1alpha1
      kind: PluginStatus
      inProgress: >-
        status.?observedVersion.orValue('none yet') != metadata.?annotations[?'phasegate.dev/version'].orValue('not given')
      current: status.?conditions.orValue([]).exists(c, c.type == 'Ready' && c.status == 'True')
      failed: status.?conditions.orValue([]).exists(c, c.type == 'Ready' && c.status == 'False')
    - apiVersion: operations.kubeedge.io/v1alpha2
      kind: NodeUpgradeJob
      inProgress: &unseen >-
        metadata.?annotations[?'phasegate.dev/observed-generation'].orValue('') != string(metadata.generation)
      current: &completed status.?phase.orValue('') == 'Completed'
      failed: &failed >-
        status.?phase.orValue('') == 'Failure' || metadata.?annotations[?'phasegate.dev/unapplied-edit'].hasValue()
    - {apiVersion: operations.kubeedge.io/v1alpha2, kind: ImagePrePullJob, inProgress: *unseen, current: *completed, failed: *failed}
    - {apiVersion: operations.kubeedge.io/v1alpha2, kind: ConfigUpdateJob, inProgress: *unseen, current: *completed, failed: *failed}
    - apiVersion: kuscia.secretflow/v1alpha1
      kind: KusciaJob
      current: status.?phase.orValue('') == 'Succeeded'
      failed: &refused >-
        status.?phase.orValue('') in ['Failed', 'Cancelled', 'ApprovalReject']
        || metadata.?annotations[?'phasegate.dev/unapplied-edit'].hasValue()
    - apiVersion: kuscia.secretflow/v1alpha1
      kind: KusciaTask
      current: status.?phase.orValue('') == 'Succeeded'
      failed: *refused
    - apiVersion: apps.kusionstack.io/v1alpha1
      kind: OperationJob
      current: status.?progress.orValue('') == 'Succeeded'
      failed: status.?progress.orValue('') == 'Failed'
    - apiVersion: fleet.phasegate.dev/v1alpha1
      kind: NodeRebootJob
      inProgress: *unseen
      current: &succeeded status.?phase.orValue('') == 'Succeeded'
      failed: *refused
    - {apiVersion: fleet.phasegate.dev/v1alpha1, kind: NodeCommandJob, inProgress: *unseen, current: *succeeded, failed: *refused}
    - apiVersion: fleet.phasegate.dev/v1alpha1
      kind: Campaign
      inProgress: has(status.observedGeneration) && string(status.observedGeneration) != string(metadata.generation)
      current: status.?phase.orValue('') in ['Succeeded', 'Idle']
      failed: status.?phase.orValue('') == 'Failed'
    - apiVersion: upgrade.cattle.io/v1
      kind: Plan
      inProgress: *unseen
      current: status.?conditions.orValue([]).exists(c, c.type == 'Complete' && c.?reason.orValue('') == 'Complete')
      failed: status.?conditions.orValue([]).exists(c, c.type == 'Complete' && c.?reason.orValue('') in ['JobFailed', 'Cancelled'])
