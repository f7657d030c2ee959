# Two parties run four tasks: load, then fit and stat side by side, then emit.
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
  name: report
spec:
  image:
    name: busybox
    tag: "1.37"
  configTemplates:
    report.txt: |
      {{.KUSCIA_DOMAIN_ID}} does {{{.TASK_INPUT_CONFIG.step}}} on port {{{.ALLOCATED_PORTS.ports[name=peer].port}}}
      bob is at {{{.TASK_CLUSTER_DEFINE.parties[name=bob].services[portName=peer].endpoints[0]}}}
    seconds: "{{{.TASK_INPUT_CONFIG.seconds}}}"
  deployTemplates:
    - name: report
      replicas: 1
      spec:
        containers:
          - name: main
            workingDir: /work
            command: [sh, -c]
            # The termination log outlives the pod, in the task's status.
            args:
              - trap 'exit 1' TERM; tee /dev/termination-log < report.txt; sleep "$(cat seconds)" & wait
            configVolumeMounts:
              - {mountPath: report.txt, subPath: report.txt}
              - {mountPath: seconds, subPath: seconds}
            ports:
              - {name: peer, scope: Cluster}
---
apiVersion: kuscia.secretflow/v1alpha1
kind: KusciaJob
metadata:
  name: train
  namespace: cross-domain
spec:
  initiator: alice
  maxParallelism: 2
  tasks:
    - alias: load
      taskID: train-load
      appImage: report
      taskInputConfig: '{"step": "load", "seconds": 1}'
      parties: [{domainID: alice}, {domainID: bob}]
    - alias: fit
      taskID: train-fit
      dependencies: [load]
      appImage: report
      taskInputConfig: '{"step": "fit", "seconds": 1}'
      parties: [{domainID: alice}, {domainID: bob}]
    - alias: stat
      taskID: train-stat
      dependencies: [load]
      tolerable: true
      appImage: report
      taskInputConfig: '{"step": "stat", "seconds": 1}'
      parties: [{domainID: alice}, {domainID: bob}]
    - alias: emit
      taskID: train-emit
      dependencies: [fit]
      appImage: report
      taskInputConfig: '{"step": "emit", "seconds": 1}'
      parties: [{domainID: alice}, {domainID: bob}]
