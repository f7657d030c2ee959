# Calls of change-freeze about KusciaJob cross-domain/held, oldest first.
# Correct `expect` where the answer was wrong.
name: can-downstream-phase at 2026-12-25T15:18:12.932375807Z
call: can-downstream-phase
now: "2026-12-25T15:18:12.932375807Z"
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
    creationTimestamp: "2026-12-25T15:18:12Z"
    finalizers:
    - phasegate.dev/kuscia-job
    generation: 1
    name: held
    namespace: cross-domain
    resourceVersion: "497"
    uid: 0327db87-b60a-4dfe-9386-4a9f5beb26a9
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
