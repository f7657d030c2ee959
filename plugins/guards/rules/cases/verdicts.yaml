name: with no rules, everything passes
nodes: [{metadata: {name: a}}]
expect: {passage: open, rejection: null, verdicts: {a: accept}}
---
name: a job rule rejects the job and every node, and leaves the gate open so that the job can fail
settings:
  rules: [{name: allow-list, job: "job.spec.version in ['v1.22.0']", message: not cleared}]
job: {spec: {version: v1.23.0}}
nodes: [{metadata: {name: a}}]
expect:
  passage: open
  rejection: 'rule "allow-list": not cleared'
  verdicts: {a: {reject: 'rule "allow-list": not cleared'}}
---
name: a rule that fails on one node holds only that node
settings:
  rules: [{name: own-team, node: "node.metadata.labels['team'] == job.metadata.labels['team']"}]
job: {metadata: {labels: {team: shop}}}
nodes:
  - metadata: {name: ours, labels: {team: shop}}
  - metadata: {name: unlabelled}
  - metadata: {name: theirs, labels: {team: bank}}
expect:
  verdicts:
    ours: accept
    unlabelled: {defer: {reason: 'rule "own-team" cannot be evaluated: there is no key "team"...', until: null}}
    theirs: {reject: 'rule "own-team" is not met: ...'}
---
name: a node that waits for the time is asked about again
now: 2030-07-01T06:59:30Z
settings:
  rules: [{name: local-hours, node: "now.getHours(node.metadata.annotations.zone) >= 9", otherwise: defer}]
nodes:
  - metadata: {name: berlin, annotations: {zone: Europe/Berlin}}
  - metadata: {name: tokyo, annotations: {zone: Asia/Tokyo}}
expect:
  verdicts: {berlin: {defer: {until: 2030-07-01T07:00:00Z}}, tokyo: accept}
---
name: a rule in audit mode only logs
settings:
  rules:
    - {name: new, node: "'team' in node.metadata.labels", mode: audit, message: no team}
    - {name: later, job: "false", otherwise: defer, mode: audit, message: not now}
    - {name: old, node: "node.metadata.name != 'b'", otherwise: skip}
nodes: [{metadata: {name: a}}, {metadata: {name: b}}]
expect:
  passage: open
  verdicts: {a: accept, b: {skip: ...}}
  logs:
    - 'audit: would reject node a: rule "new": no team (and objects to 1 more)'
    - 'audit: would defer the job: rule "later": not now'
---
name: a syntax error is pointed at
call: check-settings
settings:
  rules: [{name: typo, job: "job.kind = 'Backup'"}]
expect:
  error: 'rule "typo", line 1, column 10: '
