name: a decision moves the phase on
job:
  status: {phase: Running}
  spec:
    decision:
      effects: [{op: set-status, status: {phase: Done, count: 3}}]
      waits: [{subject: ada, reason: has not approved}]
expect:
  phase: Done
  status: {count: 3}
  effects: [{op: set-status}]
  waits: [{reason: has not...}]
  wakeAt: null
---
name: reads see the objects that the grants open
job:
  spec: {do: [[list, v1, Pod], [progress]]}
objects:
  - {apiVersion: v1, kind: Pod, metadata: {namespace: a, name: ours, labels: {team: ours}}}
  - {apiVersion: v1, kind: Pod, metadata: {namespace: a, name: theirs}}
progress: {stage: second}
expect:
  logs: ['found ["ours"]', '"stage":"second"']
---
name: a plan, verdicts and steps
job:
  spec:
    plan: {nodes: {names: [one, two]}, stages: [{name: only}]}
    steps:
      - [{name: Check, run: {agent: {action: check}}}]
      - [{name: Reboot, run: {agent: {action: reboot}}}]
nodes: [{metadata: {name: one}}, {metadata: {name: two}}]
expect:
  passage: open
  plan: {stages: [{name: only}]}
  verdicts: {one: accept, two: accept}
  steps:
    one: [{name: Check}]
    two: {reject: ...reboot...}
---
name: no plan
expect: {plan: null}
---
name: nothing to finalize
expect: {finalized: true}
---
name: a revoked grant ends the call
grants: {}
job:
  spec: {do: [[list, v1, Pod]]}
expect: {error: list Pod}
---
name: settings can be refused
call: check-settings
settings: {do: [[fail, too blue]]}
expect: {error: too blue}
