grants:
  actions: [drain, confirm]
