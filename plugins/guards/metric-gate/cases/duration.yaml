name: a minute within bounds passes, though its series take turns
settings:
  checks:
    - {name: errors, query: errors, max: 0.01, for: 1m}
sources:
  prometheus:
    replies:
      - query: {query: errors}
        body: {status: success, data: {resultType: vector, result: [{metric: {}, value: [1893456000, "0"]}]}}
      - query: {query: "(errors\n)[75s:15s]"}
        body: {status: success, data: {resultType: matrix, result: [{metric: {pod: a}, values: [[1893455940, "0"], [1893455955, "0"], [1893455970, "0"]]}, {metric: {pod: b}, values: [[1893455985, "0"], [1893456000, "0"]]}]}}
expect: {passage: open}
---
name: the latest breach is named
settings:
  checks:
    - {name: errors, query: errors, max: 0.01, for: 1m}
sources:
  prometheus:
    replies:
      - query: {query: errors}
        body: {status: success, data: {resultType: vector, result: [{metric: {}, value: [1893456000, "0"]}]}}
      - body: {status: success, data: {resultType: matrix, result: [{metric: {}, values: [[1893455940, "1"], [1893455955, "0.5"], [1893455970, "0"], [1893455985, "0"], [1893456000, "0"]]}]}}
expect:
  passage: {closed: {reason: 'check errors: it must hold for 1m, and at 2029-12-31T23:59:15Z, 0.5 is above max 0.01'}}
---
name: a gap holds
settings:
  checks:
    - {name: errors, query: errors, max: 0.01, for: 1m}
sources:
  prometheus:
    replies:
      - query: {query: errors}
        body: {status: success, data: {resultType: vector, result: [{metric: {}, value: [1893456000, "0"]}]}}
      - body: {status: success, data: {resultType: matrix, result: [{metric: {}, values: [[1893455940, "0"], [1893455955, "0"], [1893455985, "0"], [1893456000, "0"]]}]}}
expect:
  passage: {closed: {reason: 'check errors: it must hold for 1m, and there is data for only 45s of that'}}
---
name: an alert that has ended holds for the duration
settings:
  checks:
    - {name: pages, alerts: '{severity="page"}', for: 10m}
sources:
  prometheus:
    replies:
      - query: {query: "ALERTS{alertstate=\"firing\", severity=\"page\"\n}"}
        body: {status: success, data: {resultType: vector, result: []}}
      - body: {status: success, data: {resultType: vector, result: [{metric: {alertname: Slow}, value: [1893456000, "1"]}]}}
expect:
  passage: {closed: {reason: 'check pages: Slow fired within the last 10m'}}
