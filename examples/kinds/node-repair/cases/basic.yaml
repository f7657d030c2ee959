name: each node is drained and rebooted
job: {spec: {nodeNames: [edge-1]}}
nodes: [{metadata: {name: edge-1}}]
expect:
  plan:
    stages: [{name: reboot, disruptive: true}]
    defaults: {drain: {enabled: true}, healthGate: {stableFor: 5s}}
  steps:
    edge-1: [{name: Reboot, run: {agent: {action: reboot}}}]
