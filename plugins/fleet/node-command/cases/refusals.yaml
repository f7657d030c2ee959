name: a job with a privileged script cannot call itself harmless
job: {spec: {nodeNames: [a], run: {command: a}, verify: {script: b, image: c, privileged: true}, disruptive: false}}
call: plan-rollout
expect: {error: allowPrivilegedQueries}
---
name: nor does it get another task once the operator has taken that back
job: {spec: {nodeNames: [a], run: {script: b, image: c, privileged: true}, disruptive: false}}
nodes: [{metadata: {name: a}}]
expect:
  verdicts: {a: {reject: ...allowPrivilegedQueries...}}
---
name: the operator can allow privileged queries
settings: {allowPrivilegedQueries: true}
grants: {actions: [phasegate/command], podImages: [c], privilegedPods: true}
job: {spec: {nodeNames: [a], run: {script: b, image: c, privileged: true}, disruptive: false}}
expect:
  plan: {stages: [{disruptive: false}]}
---
name: every step's mistake is named at once
job: {spec: {nodeNames: [a], check: {}, run: {script: a}, verify: {command: a, privileged: true}, undo: {command: rm -r}}}
call: plan-rollout
expect:
  error: >-
    check needs either a command or a script; run has a script, so it needs an image; verify has a command, which the
    node's agent runs; image and privileged are for a script; undo has a command with a space
---
name: no program can be given a NUL
job: {spec: {nodeNames: [a], run: {command: a, args: ["a\0b"]}}}
call: plan-rollout
expect: {error: run holds a NUL character}
---
name: success cannot mean a skip
job: {spec: {nodeNames: [a], check: {command: a, skipExitCodes: [0]}, run: {command: a}}}
call: plan-rollout
expect: {error: check.skipExitCodes has 0}
