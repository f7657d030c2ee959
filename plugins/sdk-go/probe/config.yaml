grants:
  actions: [upgrade, rollback, drain]
  stepObjects: [{apiVersion: firmware.example/v1, kind: Flash}]
  resources: [{apiVersion: v1, kind: ConfigMap, verbs: [get, list]}]
# The case from pressure.sh is slow on a busy machine.
limits: {time: 60s}
