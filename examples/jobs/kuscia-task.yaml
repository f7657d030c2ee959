# One task without a job: alice leads, and bob runs two workers of which one must succeed.
# Jobs and tasks live in cross-domain. Each party is a namespace.
apiVersion: v1
kind: Namespace
metadata:
  name: cross-domain
---
apiVersion: v1
kind: Namespace
metadata:
  name: alice
---
apiVersion: v1
kind: Namespace
metadata:
  name: bob
---
apiVersion: kuscia.secretflow/v1alpha1
kind: AppImage
metadata:
  name: roll-call
spec:
  image:
    name: busybox
    tag: "1.37"
  configTemplates:
    task.json: |
      {
        "task": "{{.TASK_ID}}",
        "input": "{{.TASK_INPUT_CONFIG}}",
        "role": "{{{.TASK_CLUSTER_DEFINE.parties[.TASK_CLUSTER_DEFINE.selfPartyIdx].role}}}",
        "replica": {{{.TASK_CLUSTER_DEFINE.selfEndpointIdx}}}
      }
  deployTemplates:
    - name: any-role
      replicas: 1
      spec:
        containers:
          - name: main
            workingDir: /work
            command: [cp, task.json, /dev/termination-log]
            configVolumeMounts:
              - {mountPath: task.json, subPath: task.json}
            ports:
              - {name: gossip, scope: Domain}
---
apiVersion: kuscia.secretflow/v1alpha1
kind: KusciaTask
metadata:
  name: roll-call
  namespace: cross-domain
spec:
  initiator: alice
  taskInputConfig: say "here"
  parties:
    - domainID: alice
      appImageRef: roll-call
      role: leader
    - domainID: bob
      appImageRef: roll-call
      role: worker
      minReservedPods: 1
      template:
        replicas: 2
