name: a job is disruptive unless it says otherwise
job: {spec: {nodeNames: [a], run: {command: patch}}}
expect:
  plan:
    stages: [{name: run, disruptive: true}]
    defaults: {healthGate: {stableFor: 30s}, drain: null, concurrency: null, failureTolerance: null, superseded: run}
---
name: a query asks many nodes at once, and goes on after failures
job: {spec: {labelSelector: {}, run: {command: kernel}, disruptive: false}}
expect:
  plan:
    stages: [{name: run, disruptive: false}]
    defaults: {concurrency: "100", failureTolerance: "1", healthGate: null}
---
name: a failed run or verification leads to the undo, and a crash repeats only the steps that look
job:
  spec:
    nodeNames: [a]
    check: {command: look, skipExitCodes: [10]}
    run: {command: patch, args: ["$(id); a b"]}
    verify: {command: test}
    undo: {command: restore}
nodes: [{metadata: {name: a}}]
expect:
  steps:
    a:
      - {name: Check, run: {agent: {input: {name: look, repeatable: true, skipExitCodes: [10]}}}, maySkip: true, onFailure: null}
      - {name: Run, run: {agent: {input: {name: patch, args: ["$(id); a b"], repeatable: null}}}, onFailure: {goto: Undo}}
      - {name: Verify, run: {agent: {input: {repeatable: true}}}, onSuccess: succeed, onFailure: {goto: Undo}}
      - {name: Undo, run: {agent: {input: {repeatable: null}}}, onSuccess: fail, cleanup: true}
---
name: a repeatable job says so to the agent, and a check without exit codes cannot skip
job: {spec: {nodeNames: [a], check: {command: look}, run: {command: patch}, repeatable: true}}
nodes: [{metadata: {name: a}}]
expect:
  steps:
    a:
      - {name: Check, preparation: true, maySkip: null}
      - {name: Run, run: {agent: {input: {repeatable: true}}}, onFailure: null}
---
name: a script and its arguments are hidden from the kubelet's expansion, and get nothing of the node
grants: {actions: [phasegate/command], podImages: [busybox]}
job: {spec: {nodeNames: [a], run: {script: echo $$ $(date), image: busybox, args: [$(PHASEGATE_NODE)]}}}
nodes: [{metadata: {name: a}}]
expect:
  steps:
    a:
      - run:
          pod:
            spec:
              volumes: null
              containers:
                - command: [/bin/sh, -c, ..., ..., ..., "", /bin/sh, -c, --, echo $$$$ $$(date), script, $$(PHASEGATE_NODE)]
---
name: a privileged script has the node's files
grants: {actions: [phasegate/command], podImages: [busybox], privilegedPods: true}
job: {spec: {nodeNames: [a], run: {script: chroot /host true, image: busybox, privileged: true}}}
nodes: [{metadata: {name: a}}]
expect:
  steps: {a: [{run: {pod: {spec: {hostPID: true, volumes: [{hostPath: {path: /}}]}}}}]}
