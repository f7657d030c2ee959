name: only a node with a labelled pod waits
job: {}
nodes: [{metadata: {name: edge-1}}, {metadata: {name: edge-2}}]
objects:
  - apiVersion: v1
    kind: Pod
    metadata: {name: train, namespace: ml, labels: {example.com/do-not-disturb: "true"}}
    spec: {nodeName: edge-1}
  - {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {nodeName: edge-2}}
expect:
  verdicts:
    edge-1: {defer: {reason: it runs Pod ml/train}}
    edge-2: accept
