# Each rule is a CEL expression that must be true. With no rules, every job and node passes.
appliesTo: ["*"]
# grants:                        # all that get() and list() may read
#   resources:
#     - {apiVersion: velero.io/v1, kind: Backup, verbs: [list]}
settings:
  rules:
    # - name: allow-list
    #   job: job.kind != 'NodeUpgradeJob' || job.spec.version in ['v1.22.0', 'v1.23.0']
    #   message: this version has not been cleared
    # - name: not-pinned
    #   node: "!('example.com/pinned' in node.metadata.labels)"
    #   otherwise: skip          # reject (the default), skip or defer
    # - name: no-backup
    #   job: "!list('velero.io/v1', 'Backup').exists(b, b.?status.phase.orValue('') == 'InProgress')"
    #   otherwise: defer
    #   mode: audit              # only logs what this rule would do
