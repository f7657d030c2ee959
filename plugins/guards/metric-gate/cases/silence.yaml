name: no answer yet holds
settings:
  checks:
    - {name: errors, query: errors, min: 0, max: 0.01}
sources:
  prometheus: {}
expect:
  passage: {closed: {reason: 'check errors: source prometheus has not answered yet'}}
---
name: no data holds
settings:
  checks:
    - {name: errors, query: errors, min: 0, max: 0.01}
sources:
  prometheus:
    replies:
      - body: {status: success, data: {resultType: vector, result: []}}
expect:
  passage: {closed: {reason: 'check errors: no data'}}
---
name: NaN holds
settings:
  checks:
    - {name: errors, query: errors, min: 0, max: 0.01}
sources:
  prometheus:
    replies:
      - body: {status: success, data: {resultType: vector, result: [{metric: {}, value: [1893456000, "NaN"]}]}}
expect:
  passage: {closed: {reason: 'check errors: the value is NaN'}}
---
name: a failed fetch holds
settings:
  checks:
    - {name: errors, query: errors, min: 0, max: 0.01}
sources:
  prometheus:
    replies:
      - error: no answer within 10s
expect:
  passage: {closed: {reason: 'check errors: source prometheus failed: no answer within 10s'}}
---
name: a stale answer holds, and is looked at again
settings:
  checks:
    - {name: errors, query: errors, min: 0, max: 0.01}
sources:
  prometheus:
    replies:
      - age: 51s
        body: {status: success, data: {resultType: vector, result: [{metric: {}, value: [1893456000, "0"]}]}}
expect:
  passage: {closed: {reason: '... is stale, being older than 50s', until: '2030-01-01T00:00:02Z'}}
---
name: a refused query holds
settings:
  checks:
    - {name: errors, query: errors, min: 0, max: 0.01}
sources:
  prometheus:
    replies:
      - status: 400
        body: {status: error, error: parse error}
expect:
  passage: {closed: {reason: 'check errors: source prometheus refused the query: parse error'}}
---
name: a login page holds
settings:
  checks:
    - {name: errors, query: errors, min: 0, max: 0.01}
sources:
  prometheus:
    replies:
      - body: <html>Sign in</html>
expect:
  passage: {closed: {reason: '...not from Prometheus''s query API: <html>Sign in</html>'}}
---
name: a partial answer holds
settings:
  checks:
    - {name: errors, query: errors, min: 0, max: 0.01}
sources:
  prometheus:
    replies:
      - body: {status: success, warnings: [a store is down], data: {resultType: vector, result: [{metric: {}, value: [1893456000, "0"]}]}}
expect:
  passage: {closed: {reason: '...warns about its answer: a store is down'}}
---
name: an error is not the absence of alerts
settings:
  checks:
    - {name: pages, alerts: ''}
sources:
  prometheus:
    replies:
      - status: 503
        body: Service Unavailable
expect:
  passage: {closed: {reason: 'check pages: source prometheus answered with HTTP 503: Service Unavailable'}}
