# Upgrades the agents of a k3s cluster, two at a time. See docs/kinds/upgrade-plan.md.
apiVersion: upgrade.cattle.io/v1
kind: Plan
metadata:
  name: k3s-agents
  namespace: system-upgrade
spec:
  version: v1.33.4+k3s1
  concurrency: 2
  serviceAccountName: system-upgrade
  nodeSelector:
    matchExpressions:
      - {key: node-role.kubernetes.io/control-plane, operator: DoesNotExist}
  drain: {force: true}
  upgrade:
    image: rancher/k3s-upgrade
