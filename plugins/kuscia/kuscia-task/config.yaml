grants:
  resources:
    - apiVersion: v1
      kind: Pod
      verbs: [get, list, create, delete]
      labelSelector: kuscia.secretflow/controller=kusciatask
    - apiVersion: v1
      kind: Service
      verbs: [get, list, create, delete]
      labelSelector: kuscia.secretflow/controller=kusciatask
    - apiVersion: v1
      kind: ConfigMap
      verbs: [get, list, create, delete]
      labelSelector: kuscia.secretflow/controller=kusciatask
    # Used only inside a Kuscia.
    - apiVersion: kuscia.secretflow/v1alpha1
      kind: TaskResourceGroup
      verbs: [get, create, delete]
      labelSelector: kuscia.secretflow/controller=kusciatask
    - apiVersion: kuscia.secretflow/v1alpha1
      kind: AppImage
      verbs: [get]
    - apiVersion: v1
      kind: Namespace
      verbs: [get]
  # Whoever may write an AppImage chooses the image. Narrow this to the registries that you trust.
  podImages: ["*"]
settings:
  # Where tasks are served. Keep it equal to the same setting of kuscia-job.
  namespace: cross-domain
