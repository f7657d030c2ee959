grants:
  actions: [check, backup, update-config, rollback]
settings:
  # A label selector. Other nodes are refused; "" admits every node.
  eligibleNodes: node-role.kubernetes.io/edge=
