# Prometheus alert rules. For the Prometheus Operator, this is the `spec` of a PrometheusRule.
# Each `runbook_url` is a place in the manual. Put the address of your copy of the repository before it.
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
          runbook_url: docs/monitoring.md#phasegatenoleader
      - alert: PhasegateLeaderFlapping
        expr: sum(changes(phasegate_leader[30m])) > 8
        labels: {severity: warning}
        annotations:
          summary: Leadership keeps changing.
          description: The host is short of CPU, or the API server answers it too slowly.
          runbook_url: docs/monitoring.md#phasegateleaderflapping
      - alert: PhasegatePluginNotServing
        expr: max by (plugin) (phasegate_plugin_serving) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No version of plugin {{ $labels.plugin }} runs.
          description: The jobs that it owns or guards stand still. `phasegate plugin list` says why.
          runbook_url: docs/monitoring.md#phasegatepluginnotserving
      - alert: PhasegatePluginRefused
        expr: max by (plugin) (phasegate_plugin_ready) == 0 and max by (plugin) (phasegate_plugin_serving) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The host refused the latest version of plugin {{ $labels.plugin }}.
          description: An earlier version still runs. `phasegate plugin list` says why.
          runbook_url: docs/monitoring.md#phasegatepluginrefused
      - alert: PhasegatePluginCallsFailing
        expr: sum by (plugin, result) (rate(phasegate_plugin_calls_total{result!~"ok|unavailable"}[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Calls of plugin {{ $labels.plugin }} keep ending in {{ $labels.result }}.
          description: See `phasegate plugin logs {{ $labels.plugin }}`, and roll the plugin back if it is new.
          runbook_url: docs/monitoring.md#phasegateplugincallsfailing
      - alert: PhasegateTaskOutcomeUnknown
        expr: sum(phasegate_tasks{phase="Unknown"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A step was interrupted and cannot be repeated, so its node needs a look.
          description: Find it with `kubectl get nodetasks`. The alert ends when the task's job is deleted.
          runbook_url: docs/monitoring.md#phasegatetaskoutcomeunknown
      - alert: PhasegateNodeBroken
        expr: max(phasegate_broken_nodes) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: A job has left a node broken. It stays cordoned and counts against its zone.
          description: Its annotation phasegate.dev/broken says why. After the repair, run `phasegate node release NODE`.
          runbook_url: docs/monitoring.md#phasegatenodebroken
      - alert: PhasegateJobNeedsApproval
        expr: sum by (group, kind) (phasegate_jobs_awaiting_approval) > 0
        for: 5m
        labels: {severity: info}
        annotations:
          summary: A {{ $labels.kind }} waits for approval.
          description: Run `phasegate status`, which names the job and the command.
          runbook_url: docs/monitoring.md#phasegatejobneedsapproval
      - alert: PhasegateJobStalled
        expr: sum by (group, kind) (phasegate_jobs_stalled) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A {{ $labels.kind }} has made no progress for its stallAfter.
          description: Run `phasegate status`, which names the job and what it waits for.
          runbook_url: docs/monitoring.md#phasegatejobstalled
      - alert: PhasegateJobNeedsRepair
        expr: sum by (group, kind) (phasegate_jobs_needing_repair) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A {{ $labels.kind }} cannot go on until a person has put something right.
          description: Run `phasegate status`, which names the job and what is wrong.
          runbook_url: docs/monitoring.md#phasegatejobneedsrepair
      - alert: PhasegateJobFailed
        expr: sum by (group, kind) (increase(phasegate_job_failures_total[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: A {{ $labels.kind }} has failed in the last hour.
          description: Run `phasegate job list --state failed`, and `phasegate job explain` for the job.
          runbook_url: docs/monitoring.md#phasegatejobfailed
      - alert: PhasegateAgentSilent
        expr: max(phasegate_silent_agents) > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: A node's agent does not take or finish its task.
          description: Run `phasegate node list --agent silent`, and look at the agent's log there.
          runbook_url: docs/monitoring.md#phasegateagentsilent
      - alert: PhasegateApiRequestsFailing
        expr: >-
          sum(rate(phasegate_api_requests_total{code=~"none|401|403|5.."}[5m]))
          / sum(rate(phasegate_api_requests_total[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over a tenth of the host's API requests fail.
          description: Code 403 means that a role is missing; `phasegate plugin push` writes a plugin's roles again.
          runbook_url: docs/monitoring.md#phasegateapirequestsfailing
      - alert: PhasegateQueueBacklog
        expr: sum by (group, kind) (phasegate_queue_depth) > 100
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Over 100 {{ $labels.kind }}.{{ $labels.group }} jobs keep waiting for their turn.
          description: Raise the plugin's concurrentCalls or writesPerSecond limit, or give the host more CPU.
          runbook_url: docs/monitoring.md#phasegatequeuebacklog
