# Each hash is what system-upgrade-controller d357e23 wrote for the tests' basic Plan with this merged into its spec.
secrets:
  script: {stringData: {run.sh: "echo <a> && é", empty: ""}}
  fixed: {immutable: true, type: example.com/keys, stringData: {b: "2", a: "1"}}
  hollow: {}
plans:
  plain:
    hash: 925a0b8b9a39693868e211b0f222eaecae0acc4dfd4f65abac4baf05
  nobody:
    spec: {serviceAccountName: null, version: v2}
    hash: 10b59848273e9f9d83ea32116666463da025b8eca557597e42eabd79
  secrets:
    spec:
      secrets: [{name: script, path: ""}, {name: absent, path: a, ignoreUpdates: true}, {name: fixed, path: /f}, {name: hollow, path: h}]
    hash: dce87c7e9e4dc1bc55fc2f10bd4cbcc7822a5f14deaab3cd04695878
  first-of-a-list:
    digest: spec.concurrency,spec.upgrade.envs,spec.upgrade.args
    spec: {concurrency: 12345678, upgrade: {args: [" one ", two], envs: [{name: A, value: ""}, {name: B, value: b}]}}
    hash: c83442d9941896aa73a1de106f47d755ab69d378fa9638287afef93f
  container:
    digest: spec.upgrade
    spec:
      upgrade:
        command: [sh, -c]
        args: []
        envs:
          - {name: A, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}
          - {name: B, valueFrom: {secretKeyRef: {name: script, key: empty, optional: false}}}
        securityContext: {privileged: false, runAsUser: 0, capabilities: {}}
    hash: 3f060a03f39cc26e2705bda5dfd007c52f272db69d30f9c25433bf79
  whole-spec:
    digest: spec
    spec:
      cordon: false
      exclusive: true
      jobActiveDeadlineSecs: 0
      postCompleteDelay: 90s
      postCompleteLabels: {value: "", b: c}
      tolerations: [{key: "", operator: Exists}, {key: a, effect: NoExecute, tolerationSeconds: 0}]
      drain: {force: false, gracePeriod: 0, deleteEmptydirData: false, timeout: 1m, podSelector: {matchLabels: {}}}
      window: {days: [monday], startTime: "9am", endTime: "17:00"}
    hash: d98467249e2e2678ee653c7277e5ed89a20e79b1e4d18a537a141cb4
  odd-paths:
    digest: "spec.nothing, spec.version,metadata.labels,metadata.name,spec.secrets.name,spec.cordon"
    spec: {cordon: false, secrets: [{name: script, path: s}]}
    hash: e58b73e1abafa640fcd0cab543cc6d72e1dca971d1f84c64e5d9e7a9
