grants:
  actions: [reboot, phasegate/needs-reboot, drain]
