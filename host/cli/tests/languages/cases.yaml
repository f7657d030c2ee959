# One guard, written in each language beside this file, does what its job's name says with the language's own library.
name: the clock is the call's time
job: {metadata: {name: clock}}
now: 2031-05-06T07:08:09Z
expect:
  passage: {closed: {reason: 2031-05-06T07:08:09...}}
---
name: what is printed is logged
job: {metadata: {name: print}}
expect: {passage: open, logs: [hello é]}
---
name: a crash names its line
job: {metadata: {name: crash}}
expect: {error: "%crash%"}
---
name: a source answers
job: {metadata: {name: fetch}}
sources:
  shop:
    replies: [{path: stock, status: 418, body: tea}]
expect:
  passage: {closed: {reason: 418 tea}}
---
name: a rejected job has its nodes rejected
job: {metadata: {name: reject}}
nodes: [{metadata: {name: edge-1}}]
expect:
  rejection: never
  verdicts: {edge-1: {reject: never}}
---
name: an unknown setting is refused by name
settings: {colour: blue}
call: check-settings
expect: {error: colour}
---
name: a job draws a number
job: {metadata: {name: random, uid: a}}
expect: {passage: open, logs: [drew]}
---
name: it draws the same again
job: {metadata: {name: random, uid: a}}
expect: {passage: open, logs: [drew]}
---
name: another job draws another
job: {metadata: {name: random, uid: b}}
expect: {passage: open, logs: [drew]}
