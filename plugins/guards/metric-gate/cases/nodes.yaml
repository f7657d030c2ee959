name: each node is asked about by its name
settings:
  checks:
    - {name: load, query: 'load{node=$node}', max: 8}
sources:
  prometheus:
    replies:
      - query: {query: 'load{node="a"}'}
        body: {status: success, data: {resultType: vector, result: [{metric: {}, value: [1893456000, "1"]}]}}
      - query: {query: 'load{node="b"}'}
        body: {status: success, data: {resultType: vector, result: [{metric: {}, value: [1893456000, "9"]}]}}
nodes: [{metadata: {name: a}}, {metadata: {name: b}}, {metadata: {name: c}}]
expect:
  passage: open
  verdicts:
    a: accept
    b: {defer: {reason: 'check load: 9 is above max 8'}}
    c: {defer: {reason: '...has not answered yet'}}
---
name: one query serves all nodes by a label
settings:
  checks:
    - {name: load, query: load, max: 8, nodeLabel: instance}
sources:
  prometheus:
    replies:
      - body: {status: success, data: {resultType: vector, result: [{metric: {instance: "a:9100"}, value: [1893456000, "1"]}, {metric: {instance: b}, value: [1893456000, "9"]}]}}
nodes: [{metadata: {name: a}}, {metadata: {name: b}}, {metadata: {name: c}}]
expect:
  passage: open
  verdicts:
    a: accept
    b: {defer: {reason: 'check load: 9 is above max 8 for {instance="b"}'}}
    c: {defer: {reason: 'check load: no data, as no series names the node in its label instance'}}
---
name: an alert defers only its own node
settings:
  checks:
    - {name: pages, alerts: '', nodeLabel: node}
sources:
  prometheus:
    replies:
      - body: {status: success, data: {resultType: vector, result: [{metric: {alertname: DiskFull, node: b}, value: [1893456000, "1"]}]}}
nodes: [{metadata: {name: a}}, {metadata: {name: b}}]
expect:
  verdicts:
    a: accept
    b: {defer: {reason: 'check pages: firing: DiskFull'}}
---
name: an alert that names no node may be about any
settings:
  checks:
    - {name: pages, alerts: '', nodeLabel: nodename}
sources:
  prometheus:
    replies:
      - body: {status: success, data: {resultType: vector, result: [{metric: {alertname: DiskFull, node: b}, value: [0, "1"]}]}}
nodes: [{metadata: {name: a}}]
expect:
  verdicts:
    a: {defer: {reason: 'check pages: DiskFull has no label nodename; ...'}}
