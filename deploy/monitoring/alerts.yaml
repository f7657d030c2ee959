# Prometheus alert rules. For the Prometheus Operator, this is the `spec` of a PrometheusRule.
groups:
  - name: phasegate
    rules:
      - alert: PhasegateNoLeader
        expr: max(phasegate_leader) == 0 or absent(phasegate_leader)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No Phasegate host leads, so no job advances.
          description: Check the host's pods, and their logs for errors about the Lease.
      - alert: PhasegateLeaderFlapping
        expr: sum(changes(phasegate_leader[30m])) > 8
        labels: {severity: warning}
        annotations:
          summary: Leadership keeps changing.
          description: The host is short of CPU, or the API server answers it too slowly.
      - alert: PhasegatePluginNotServing
        expr: max by (plugin) (phasegate_plugin_serving) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No version of plugin {{ $labels.plugin }} runs.
          description: The jobs that it owns or guards stand still. `phasegate plugin list` says why.
      - alert: PhasegatePluginRefused
        expr: max by (plugin) (phasegate_plugin_ready) == 0 and max by (plugin) (phasegate_plugin_serving) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The host refused the latest version of plugin {{ $labels.plugin }}.
          description: An earlier version still runs. `phasegate plugin list` says why.
      - alert: PhasegatePluginCallsFailing
        expr: sum by (plugin, result) (rate(phasegate_plugin_calls_total{result!~"ok|unavailable"}[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Calls of plugin {{ $labels.plugin }} keep ending in {{ $labels.result }}.
          description: See `phasegate plugin logs {{ $labels.plugin }}`, and roll the plugin back if it is new.
      - alert: PhasegateTaskOutcomeUnknown
        expr: sum(phasegate_tasks{phase="Unknown"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A step was interrupted and cannot be repeated, so its node needs a look.
          description: Find it with `kubectl get nodetasks`. The alert ends when the task's job is deleted.
      - alert: PhasegateNodeBroken
        expr: max(phasegate_broken_nodes) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: A job has left a node broken. It stays cordoned and counts against its zone.
          description: Its annotation phasegate.dev/broken says why. After the repair, run `phasegate node release NODE`.
      - alert: PhasegateApiRequestsFailing
        expr: >-
          sum(rate(phasegate_api_requests_total{code=~"none|401|403|5.."}[5m]))
          / sum(rate(phasegate_api_requests_total[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over a tenth of the host's API requests fail.
          description: Code 403 means that a role is missing; `phasegate plugin push` writes a plugin's roles again.
      - alert: PhasegateQueueBacklog
        expr: sum by (group, kind) (phasegate_queue_depth) > 100
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Over 100 {{ $labels.kind }}.{{ $labels.group }} jobs keep waiting for their turn.
          description: Raise the plugin's concurrentCalls or writesPerSecond limit, or give the host more CPU.
