grants:
  actions: [drain, reboot]
