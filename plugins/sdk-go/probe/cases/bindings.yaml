name: settings are refused with the reason
settings: {word: fail}
call: check-settings
expect:
  error: it was asked to fail
---
name: an unknown setting is refused by name
settings: {wrod: a}
call: check-settings
expect:
  error: wrod
---
name: every optional answer can be absent
job: {spec: {do: nothing}}
expect:
  passage: open
  rejection: null
  plan: null
  effects: []
---
name: a reason that is not UTF-8 is mended
job: {spec: {do: close}}
expect:
  passage: {closed: {reason: "é\uFFFD", until: null}}
---
name: a hold has its time
job: {spec: {do: until}}
expect:
  passage: {closed: {reason: soon, until: 2030-01-01T01:00:00Z}}
---
name: a rejected job has every node rejected
job: {spec: {do: reject}}
nodes: [{metadata: {name: a}}]
expect:
  rejection: never
  verdicts: {a: {reject: never}}
---
name: each verdict crosses
job: {spec: {do: nothing}}
nodes:
  - metadata: {name: accepted}
  - metadata: {name: deferred}
  - metadata: {name: until}
  - metadata: {name: skipped}
  - metadata: {name: rejected}
expect:
  verdicts:
    accepted: accept
    deferred: {defer: {reason: busy, until: null}}
    until: {defer: {reason: soon, until: 2030-01-01T01:00:00Z}}
    skipped: {skip: done}
    rejected: {reject: unfit}
---
name: each read crosses
job: {spec: {do: read}}
settings: {word: hello}
progress: {totals: {failed: 1, rejected: 2}}
refused: [{verb: create, target: {apiVersion: v1, kind: Pod, name: a}, code: 409, reason: AlreadyExists, message: taken}]
objects:
  - {apiVersion: v1, kind: ConfigMap, metadata: {namespace: a, name: one, labels: {x: ""}}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {namespace: a, name: two, labels: {x: ""}}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {namespace: a, name: three}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {namespace: b, name: four, labels: {x: ""}}}
expect:
  status: {saw: ConfigMap a/one true 1 3 409 false hello}
---
name: each reply of a source crosses
job: {spec: {do: fetch}}
sources:
  web:
    interval: 15s
    timeout: 3s
    replies:
      - {path: answered, query: {a: "1", b: ""}, status: 503, body: busy, age: 2s}
      - {path: failed, error: no route}
expect:
  status: {saw: "[{web 15s 3s}] {1 503 busy 2s } {2 0  0s no route} {0 0  0s }"}
---
name: goroutines, sleeps and printing work
# It writes the time into its status.
rehearse: false
job: {spec: {do: sleep}}
expect:
  effects: [{op: set-status, status: {saw: "2030-01-01T00:00:00Z"}}, {op: event, reason: Slept, message: ""}]
  wakeAt: 2030-01-01T00:01:00Z
  logs: [printed, logged 1]
---
name: a panic has its message
job: {spec: {do: panic}}
expect:
  error: "strings: negative Repeat count"
---
name: a panic has the author's file
job: {spec: {do: panic}}
expect:
  error: "/main.go:"
---
name: a job that does not fit is handled with the cause
job: {spec: {do: 5}}
expect:
  status: {saw: "cannot read the job: expected string, found number, at spec.do"}
---
name: a job that does not fit is finalized
job: {spec: {do: 5}}
expect:
  finalized: true
---
name: finalizing can wait
job: {spec: {do: linger}}
expect:
  finalized: false
  waits: [{reason: lingering}]
---
name: a plan crosses
job: {spec: {do: plan}}
expect:
  plan:
    nodes: {selector: {}}
    stages: [{name: flash, disruptive: true}]
    defaults: {concurrency: 25%, timeout: 1m30s, drain: {enabled: true, force: false}}
---
name: each node gets its steps or its error
job: {spec: {do: plan}}
nodes: [{metadata: {name: a}}, {metadata: {name: b}}]
earlier: {a: [{name: Backup, outcome: Succeeded, output: {current: v2}, finishedAt: 2030-01-01T00:00:00Z}]}
expect:
  steps:
    a:
      - {name: Approve, run: {host: {action: approval}}}
      - {name: Flash, run: {object: {object: {spec: {stage: flash}}}}}
      - {name: Upgrade, run: {agent: {action: upgrade, input: {version: v2}}}, onSuccess: succeed, onFailure: {goto: Undo}}
      - {name: Undo, cleanup: true}
    b: {reject: it was asked to fail}
---
name: an object step is read
job: {spec: {do: plan}}
nodes: [{metadata: {name: a}}]
objectStep: {name: Flash, object: {status: {phase: Busy}}, stopping: true}
expect:
  reading: {state: Running, message: Flash a Busy true}
---
name: read-step can fail
job: {spec: {do: fail}}
nodes: [{metadata: {name: a}}]
objectStep: {name: Flash, object: {status: {phase: Busy}}, stopping: true}
call: read-step
expect:
  error: it was asked to fail
---
name: validate-nodes can fail
job: {spec: {do: fail nodes}}
nodes: [{metadata: {name: a}}]
call: validate-nodes
expect:
  error: it was asked to fail
---
name: can-downstream-phase can fail
job: {spec: {do: fail}}
call: can-downstream-phase
expect:
  error: it was asked to fail
---
name: reject-job can fail
job: {spec: {do: fail}}
call: reject-job
expect:
  error: it was asked to fail
---
name: handle-phase can fail
job: {spec: {do: fail}}
call: handle-phase
expect:
  error: it was asked to fail
---
name: finalize can fail
job: {spec: {do: fail}}
call: finalize
expect:
  error: it was asked to fail
---
name: plan-rollout can fail
job: {spec: {do: fail}}
call: plan-rollout
expect:
  error: it was asked to fail
