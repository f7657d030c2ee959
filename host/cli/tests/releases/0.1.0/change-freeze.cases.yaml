# Calls of change-freeze about KusciaJob cross-domain/held, oldest first.
# Correct `expect` where the answer was wrong.
name: can-downstream-phase at 2026-12-25T16:35:23.364217504Z
call: can-downstream-phase
now: "2026-12-25T16:35:23.364217504Z"
settings:
  exemptLabel: example.com/emergency
  freezes:
  - reason: stocktaking
grants: {}
job:
  apiVersion: kuscia.secretflow/v1alpha1
  kind: KusciaJob
  metadata:
    annotations:
      phasegate.dev/waiting: "[{\"plugin\":\"change-freeze\",\"reason\":\"stocktaking\"}]"
    creationTimestamp: "2026-12-25T16:35:23Z"
    finalizers:
    - phasegate.dev/kuscia-job
    generation: 1
    name: held
    namespace: cross-domain
    resourceVersion: "536"
    uid: 186c530c-a056-4265-9ecc-43c27dbed9bb
  spec:
    initiator: alice
    maxParallelism: 2
    tasks:
    - alias: load
      appImage: report
      parties:
      - domainID: alice
      - domainID: bob
      taskID: held-load
      taskInputConfig: "{\"step\": \"load\", \"seconds\": 1}"
exact: true
expect:
  passage:
    closed:
      reason: stocktaking
