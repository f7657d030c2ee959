grants:
  resources:
    # Without a selector, because a task's name may be held by a task that no job made.
    - apiVersion: kuscia.secretflow/v1alpha1
      kind: KusciaTask
      verbs: [get, list, create, patch-status, delete]
    - apiVersion: kuscia.secretflow/v1alpha1
      kind: AppImage
      verbs: [get]
    - apiVersion: v1
      kind: Namespace
      verbs: [get]
settings:
  # Where jobs are served. Keep it equal to the same setting of kuscia-task.
  namespace: cross-domain
  # Whether every party but the initiator must approve a job.
  enableWorkloadApprove: false
  # How long a completed job is kept. 0 keeps it for good.
  retentionHours: 720
