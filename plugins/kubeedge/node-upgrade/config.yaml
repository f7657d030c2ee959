grants:
  actions: [check, fetch, confirm, backup, upgrade, rollback]
settings:
  # A label selector. Other nodes are refused; "" admits every node.
  eligibleNodes: node-role.kubernetes.io/edge=
