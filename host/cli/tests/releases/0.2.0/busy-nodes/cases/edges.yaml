name: pods that are over, on no node, or labelled with another value hold nothing
settings: {podLabel: tier=batch}
job: {}
nodes: [{metadata: {name: edge-1}}]
objects:
  - apiVersion: v1
    kind: Pod
    metadata: {name: done, namespace: ml, labels: {tier: batch}}
    spec: {nodeName: edge-1}
    status: {phase: Succeeded}
  - {apiVersion: v1, kind: Pod, metadata: {name: queued, namespace: ml, labels: {tier: batch}}, spec: {}}
  - {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: ml, labels: {tier: web}}, spec: {nodeName: edge-1}}
expect:
  passage: open
  verdicts: {edge-1: accept}
---
name: an empty label, which would match every pod, is refused
settings: {podLabel: ""}
call: check-settings
expect:
  error: podLabel must be key or key=value
---
name: a misspelt setting is refused
settings: {podLable: busy}
call: check-settings
expect:
  error: podLable
