name: a check needs a source
settings:
  checks:
    - {name: errors, query: errors, min: 0, max: 0.01}
call: check-settings
expect: {error: 'it needs a Prometheus under `sources`'}
---
name: a misspelt source
settings:
  checks:
    - {name: a, source: prom, query: up, min: 1}
sources:
  prometheus: {}
call: check-settings
expect: {error: 'there is no source "prom"; `sources` has prometheus'}
---
name: a query without a bound could never fail
settings:
  checks:
    - {name: a, query: up}
sources:
  prometheus: {}
call: check-settings
expect: {error: 'check a: it needs a `min`, a `max` or both'}
---
name: bounds that nothing fits
settings:
  checks:
    - {name: a, query: up, min: 2, max: 1}
sources:
  prometheus: {}
call: check-settings
expect: {error: 'its min is above its max'}
---
name: matchers that YAML reads as a map
settings:
  checks:
    - {name: a, alerts: {severity: page}}
sources:
  prometheus: {}
call: check-settings
expect: {error: '`alerts` is label matchers as text'}
---
name: the name of an alert is no matcher
settings:
  checks:
    - {name: a, alerts: DiskFull}
sources:
  prometheus: {}
call: check-settings
expect: {error: '`alerts` is label matchers as text'}
---
name: an age that every answer would reach
settings:
  checks:
    - {name: a, query: up, min: 1, maxAge: 15s}
sources:
  prometheus: {}
call: check-settings
expect: {error: 'must be above the interval'}
---
name: two checks of one name
settings:
  checks:
    - {name: errors, query: errors, min: 0, max: 0.01}
    - {name: errors, query: errors, min: 0, max: 0.01}
sources:
  prometheus: {}
call: check-settings
expect: {error: 'two checks are named errors'}
---
name: a value of the wrong type is named
settings:
  checks:
    - {name: a, query: up, min: 1}
    - {name: b, query: errors, max: 1%}
call: check-settings
expect: {error: 'at settings.checks[1].max'}
