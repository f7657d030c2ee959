# Health checks for Flux 2.5 or later. Add this to the Kustomization that applies your plugins and
# jobs, and keep plugin-status.yaml beside each plugin.
spec:
  wait: true
  healthCheckExprs:
    - apiVersion: phasegate.dev/v1alpha1
      kind: PluginStatus
      current: status.?conditions.orValue([]).exists(c, c.type == 'Ready' && c.status == 'True')
      failed: status.?conditions.orValue([]).exists(c, c.type == 'Ready' && c.status == 'False')
    - apiVersion: operations.kubeedge.io/v1alpha2
      kind: NodeUpgradeJob
      current: status.?phase.orValue('') == 'Completed'
      failed: status.?phase.orValue('') == 'Failure'
    - apiVersion: operations.kubeedge.io/v1alpha2
      kind: ImagePrePullJob
      current: status.?phase.orValue('') == 'Completed'
      failed: status.?phase.orValue('') == 'Failure'
    - apiVersion: operations.kubeedge.io/v1alpha2
      kind: ConfigUpdateJob
      current: status.?phase.orValue('') == 'Completed'
      failed: status.?phase.orValue('') == 'Failure'
    - apiVersion: kuscia.secretflow/v1alpha1
      kind: KusciaJob
      current: status.?phase.orValue('') == 'Succeeded'
      failed: status.?phase.orValue('') in ['Failed', 'Cancelled', 'ApprovalReject']
    - apiVersion: kuscia.secretflow/v1alpha1
      kind: KusciaTask
      current: status.?phase.orValue('') == 'Succeeded'
      failed: status.?phase.orValue('') == 'Failed'
    - apiVersion: apps.kusionstack.io/v1alpha1
      kind: OperationJob
      current: status.?progress.orValue('') == 'Succeeded'
      failed: status.?progress.orValue('') == 'Failed'
