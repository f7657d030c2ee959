name: a job runs until its rollout has concluded
job: {spec: {nodeNames: [a, b]}}
progress:
  totals: {nodes: 2, succeeded: 1, running: 1}
  nodes: [{name: a, state: Succeeded}, {name: b, state: Running}]
expect:
  status: {phase: Running, summary: {nodes: 2, succeeded: 1}, results: [{state: Succeeded, nodes: [a]}], omitted: null}
---
name: a job in which no node needed a reboot succeeds
job: {spec: {nodeNames: [a], onlyIfNeeded: true}, status: {phase: Running}}
progress:
  totals: {nodes: 1, skipped: 1}
  conclusion: {ending: NoNodes}
  nodes: [{name: a, state: Skipped, reason: no reboot is needed}]
expect:
  status: {phase: Succeeded, message: null, results: [{state: Skipped, count: 1, message: no reboot is needed}]}
---
name: a selector that matches nothing fails the job
job: {spec: {labelSelector: {matchLabels: {zone: east}}}}
progress: {conclusion: {ending: NoNodes}}
expect:
  status: {phase: Failed, message: labelSelector matches no node}
---
name: a job that succeeds within its tolerance still names the node that it left broken
job: {spec: {nodeNames: [a, b]}, status: {phase: Running}}
progress:
  totals: {nodes: 2, succeeded: 1, failed: 1}
  conclusion: {ending: Succeeded}
  nodes: [{name: a, state: Succeeded}, {name: b, state: Failed, recovery: Broken, reason: no heartbeat}]
expect:
  status:
    phase: Succeeded
    message: 1 of 2 nodes failed, within the tolerance; node b was left broken
    results: [{state: Failed, recovery: Broken, message: no heartbeat}, {state: Succeeded}]
---
name: a job over its tolerance fails with the rollout's reason
job: {spec: {nodeNames: [a, b]}, status: {phase: Running}}
progress:
  totals: {nodes: 2, unknown: 1, cancelled: 1}
  conclusion: {ending: ToleranceExceeded, reason: 1 of 2 nodes failed}
expect:
  status: {phase: Failed, message: 1 of 2 nodes failed, summary: {failed: 1, cancelled: 1}, omitted: 2}
---
name: a job that has ended is left alone
job: {spec: {nodeNames: [a]}, status: {phase: Failed}}
progress: {totals: {nodes: 1, succeeded: 1}, conclusion: {ending: Succeeded}}
expect: {effects: [], passage: {closed: {reason: the job has ended}}}
