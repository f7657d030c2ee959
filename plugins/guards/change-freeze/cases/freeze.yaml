name: a job waits until the freeze ends
settings:
  freezes: [{reason: year-end change freeze, from: 2026-12-20T00:00:00Z, until: 2027-01-04T00:00:00Z}]
  exemptLabel: example.com/emergency
now: 2026-12-24T12:00:00Z
job: {}
expect:
  passage: {closed: {reason: year-end change freeze, until: "2027-01-04T00:00:00Z"}}
---
name: an emergency passes
settings:
  freezes: [{reason: year-end change freeze, from: 2026-12-20T00:00:00Z, until: 2027-01-04T00:00:00Z}]
  exemptLabel: example.com/emergency
now: 2026-12-24T12:00:00Z
job: {metadata: {labels: {example.com/emergency: "true"}}}
expect:
  passage: open
---
name: a job passes before the freeze
settings:
  freezes: [{reason: year-end change freeze, from: 2026-12-20T00:00:00Z, until: 2027-01-04T00:00:00Z}]
  exemptLabel: example.com/emergency
now: 2026-12-19T23:59:59Z
job: {}
expect:
  passage: open
---
name: a job passes from the moment that the freeze ends
settings:
  freezes: [{reason: year-end change freeze, from: 2026-12-20T00:00:00Z, until: 2027-01-04T00:00:00Z}]
  exemptLabel: example.com/emergency
now: 2027-01-04T00:00:00Z
job: {}
expect:
  passage: open
---
name: a freeze without dates lasts until the settings change
settings: {freezes: [{reason: incident}]}
job: {}
expect:
  passage: {closed: {reason: incident}}
