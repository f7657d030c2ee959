grants:
  actions: [check, pull]
settings:
  # A label selector. Other nodes are refused; "" admits every node.
  eligibleNodes: node-role.kubernetes.io/edge=
