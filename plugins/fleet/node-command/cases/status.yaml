name: the status says how many answers a large job has no room for
job: {spec: {labelSelector: {}, run: {command: kernel}, disruptive: false}, status: {phase: Running}}
progress:
  totals: {nodes: 5000, succeeded: 5000}
  conclusion: {ending: Succeeded}
  nodes:
    - name: a
      state: Succeeded
      results: [{name: Run, outcome: Succeeded, message: "6.1", output: {exitCode: 0}, finishedAt: "2030-01-01T00:00:00Z"}]
    - {name: b, state: Succeeded}
expect:
  status:
    phase: Succeeded
    summary: {nodes: 5000, succeeded: 5000}
    results: [{count: 1, nodes: [a], exitCode: 0, message: "6.1"}]
    omitted: 4999
---
name: a query that no node has answered fails, though it tolerates failures
job: {spec: {nodeNames: [a, b], run: {command: kernel}, disruptive: false}, status: {phase: Running}}
progress:
  totals: {nodes: 2, failed: 1, rejected: 1}
  conclusion: {ending: Succeeded}
expect:
  status: {phase: Failed, message: every node failed}
