name: a value on its bound passes
settings:
  checks:
    - {name: errors, query: errors, min: 0, max: 0.01}
sources:
  prometheus:
    replies:
      - body: {status: success, data: {resultType: vector, result: [{metric: {}, value: [1893456000, "0.01"]}, {metric: {job: web}, value: [1893456000, "0"]}]}}
expect: {passage: open}
---
name: a value above its bound holds, and both are shown
settings:
  checks:
    - {name: errors, query: errors, min: 0, max: 0.01}
sources:
  prometheus:
    replies:
      - body: {status: success, data: {resultType: vector, result: [{metric: {job: db}, value: [1893456000, "0"]}, {metric: {job: web}, value: [1893456000, "0.0341234567"]}, {metric: {job: api}, value: [1893456000, "+Inf"]}]}}
expect:
  passage: {closed: {reason: 'check errors: 0.03412 is above max 0.01 for {job="web"} and 1 more'}}
---
name: rounding never hides the breach
settings:
  checks:
    - {name: errors, query: errors, min: 0, max: 0.01}
sources:
  prometheus:
    replies:
      - body: {status: success, data: {resultType: vector, result: [{metric: {}, value: [1893456000, "0.010000001"]}]}}
expect:
  passage: {closed: {reason: 'check errors: 0.010000001 is above max 0.01'}}
---
name: a scalar is judged too
settings:
  checks:
    - {name: errors, query: errors, min: 0, max: 0.01}
sources:
  prometheus:
    replies:
      - body: {status: success, data: {resultType: scalar, result: [1893456000, "-1"]}}
expect:
  passage: {closed: {reason: 'check errors: -1 is below min 0'}}
---
name: every check that fails is named
settings:
  checks:
    - {name: errors, query: errors, min: 0, max: 0.01}
    - {name: load, query: load, max: 0.5}
sources:
  prometheus:
    replies:
      - body: {status: success, data: {resultType: vector, result: [{metric: {}, value: [1893456000, "1"]}]}}
expect:
  passage: {closed: {reason: 'check errors: 1 is above max 0.01; check load: 1 is above max 0.5'}}
