# KubeEdge's edgecore, as `keadm join` installs it.
binary: /usr/local/bin/edgecore
config: /etc/kubeedge/config/edgecore.yaml
dataFiles:
  - /var/lib/kubeedge/edgecore.db
  - /var/lib/kubeedge/edgecore.db-journal
  - /var/lib/kubeedge/edgecore.db-wal
  - /var/lib/kubeedge/edgecore.db-shm
stop: [systemctl, stop, edgecore]
restart: [systemctl, restart, edgecore]
pid: [systemctl, show, --property=MainPID, --value, edgecore]
version: ["/proc/{pid}/exe", --version]
health: [systemctl, is-active, edgecore]
