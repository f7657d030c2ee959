name: a reboot is drained for and ends at the health gate
job: {spec: {nodeNames: [a, b]}}
expect:
  plan:
    nodes: {names: [a, b]}
    stages: [{name: reboot, disruptive: true}]
    defaults: {drain: {enabled: true}, healthGate: {stableFor: 30s}, superseded: run, timeout: 20m}
---
name: a plain reboot has only what an agent of 0.1.0 knows
job: {spec: {nodeNames: [a]}}
nodes: [{metadata: {name: a}}]
exact: true
expect:
  steps: {a: [{name: Reboot, run: {agent: {action: reboot, input: {}}}}]}
---
name: onlyIfNeeded asks the node before the drain
job: {spec: {labelSelector: {}, onlyIfNeeded: true}}
nodes: [{metadata: {name: a}}]
expect:
  steps:
    a:
      - {name: NeedsReboot, run: {agent: {action: phasegate/needs-reboot}}, preparation: true, maySkip: true}
      - {name: Reboot}
---
name: a job that chooses no nodes does not mean all of them
job: {spec: {}}
call: plan-rollout
expect: {error: set nodeNames or labelSelector}
---
name: nodes are chosen in one way
job: {spec: {nodeNames: [a], labelSelector: {}}}
call: plan-rollout
expect: {error: not both}
---
name: a selector without matchLabels fails the job, and does not choose every node
job: {spec: {labelSelector: {zone: east}}}
expect:
  status: {phase: Failed, message: ...zone...matchLabels...}
