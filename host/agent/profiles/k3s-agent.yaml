# A k3s agent, as its install script sets it up. The image is rancher/k3s-upgrade.
binary: /usr/local/bin/k3s
binaryInImage: /opt/k3s
config: /etc/rancher/k3s/config.yaml
restart: [systemctl, restart, k3s-agent]
pid: [systemctl, show, --property=MainPID, --value, k3s-agent]
version: [/usr/local/bin/k3s, --version]
health: [systemctl, is-active, k3s-agent]
refusesDowngrade: true
# The unit has no start timeout. This leaves time for the health check within a task's default 300 s.
restartTimeout: 2m
