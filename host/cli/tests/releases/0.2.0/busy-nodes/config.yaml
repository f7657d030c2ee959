appliesTo: ["*"]
grants:
  resources:
    - {apiVersion: v1, kind: Pod, verbs: [list]}
settings:
  podLabel: example.com/do-not-disturb
