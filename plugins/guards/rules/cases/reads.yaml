name: a rule reads a kind that is granted
grants:
  resources: [{apiVersion: v1, kind: Pod, verbs: [list], namespaces: [shop]}]
settings:
  rules:
    - name: empty
      node: "list('v1', 'Pod', {'fields': 'spec.nodeName=' + node.metadata.name}).size() == 0"
      otherwise: defer
objects:
  - {apiVersion: v1, kind: Pod, metadata: {namespace: shop, name: web}, spec: {nodeName: a}}
  - {apiVersion: v1, kind: Pod, metadata: {namespace: bank, name: unseen}, spec: {nodeName: b}}
nodes: [{metadata: {name: a}}, {metadata: {name: b}}]
expect:
  verdicts: {a: {defer: {}}, b: accept}
---
name: a read that is not granted names the grant
settings:
  rules: [{name: quiet, job: "list('velero.io/v1', 'Backup').size() == 0", otherwise: defer}]
expect:
  error: asks to list Backup (velero.io/v1), which its grants do not allow
---
name: a read that an earlier one makes needless is not made
grants:
  resources: [{apiVersion: v1, kind: Pod, verbs: [list]}]
settings:
  rules: [{name: lazy, job: "list('v1', 'Pod').size() == 0 || list('velero.io/v1', 'Backup').size() == 0"}]
expect: {passage: open}
---
name: no grant lets a rule read a Secret
grants:
  secrets: ["*"]
  resources: [{apiVersion: v1, kind: Secret, verbs: [get, list]}]
settings:
  rules: [{name: nosy, job: "get('v1', 'Secret', 'shop', 'token').hasValue()"}]
expect:
  error: asks to get Secret (v1) shop/token, which its grants do not allow
