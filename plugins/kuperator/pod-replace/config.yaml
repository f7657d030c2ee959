grants:
  resources:
    - {apiVersion: v1, kind: Pod, verbs: [get, list, patch, evict]}
    # Other jobs that work on the same pod or owner.
    - {apiVersion: apps.kusionstack.io/v1alpha1, kind: OperationJob, verbs: [get, list]}
    # A pod's owners, and the controllers that might adopt it while it is detached.
    - {apiVersion: apps/v1, kind: ReplicaSet, verbs: [get, list]}
    - {apiVersion: apps/v1, kind: Deployment, verbs: [get]}
    - {apiVersion: apps/v1, kind: StatefulSet, verbs: [get]}
    - {apiVersion: apps/v1, kind: DaemonSet, verbs: [get, list]}
    - {apiVersion: v1, kind: ReplicationController, verbs: [list]}
    # Selectors that must still match a detached pod.
    - {apiVersion: v1, kind: Service, verbs: [list]}
    - {apiVersion: policy/v1, kind: PodDisruptionBudget, verbs: [list]}
    - {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, verbs: [list]}
limits:
  # Up to four for each of a job's 1,000 targets, and its status.
  effects: 4096
