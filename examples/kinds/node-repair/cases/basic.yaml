name: each node is drained, and waits for its repair
job: {spec: {nodeNames: [edge-1]}}
nodes: [{metadata: {name: edge-1}}]
expect:
  plan:
    stages: [{name: repair, disruptive: true}]
    defaults: {timeout: 2m}
  steps:
    edge-1:
      - {name: Cordon}
      - {name: Drain}
      - {name: Repair, run: {agent: {action: confirm}}}
      - {name: Ready, run: {host: {stableFor: 5s}}}
      - {name: Uncordon}
