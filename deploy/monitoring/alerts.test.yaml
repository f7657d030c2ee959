# promtool test rules alerts.test.yaml
rule_files: [alerts.yaml]
tests:
  - name: a healthy leader and its standby raise nothing
    interval: 1m
    input_series:
      - {series: 'phasegate_leader{instance="a"}', values: 1x40}
      - {series: 'phasegate_leader{instance="b"}', values: 0x40}
      - {series: 'phasegate_plugin_ready{plugin="p"}', values: 1x40}
      - {series: 'phasegate_plugin_serving{plugin="p"}', values: 1x40}
      - {series: 'phasegate_plugin_calls_total{plugin="p",result="unavailable"}', values: 0+5x40}
      - {series: 'phasegate_api_requests_total{code="409"}', values: 0+5x40}
      - {series: 'phasegate_tasks{phase="Failed"}', values: 1x40}
      - {series: 'phasegate_job_failures_total{kind="K"}', values: 2x40}
      - {series: 'phasegate_jobs_awaiting_approval{kind="K"}', values: 1x3 stale}
      - {series: phasegate_silent_agents, values: 0x40}
      - {series: 'phasegate_queue_depth{kind="K"}', values: 500x5 3x35}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 35m, exp_samples: []}

  - name: a host that is gone raises an alert
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples: [{labels: '{alertname="PhasegateNoLeader"}', value: 1}]

  - name: each fault raises its own alert
    interval: 1m
    input_series:
      - {series: 'phasegate_leader{instance="a"}', values: 0x10 1 0 1 0 1 0 1 0 1 0x20}
      - {series: 'phasegate_plugin_ready{plugin="refused"}', values: 0x40}
      - {series: 'phasegate_plugin_serving{plugin="refused"}', values: 1x40}
      - {series: 'phasegate_plugin_ready{plugin="down"}', values: 0x40}
      - {series: 'phasegate_plugin_serving{plugin="down"}', values: 0x40}
      - {series: 'phasegate_plugin_calls_total{plugin="p",result="trap"}', values: 0+1x40}
      - {series: 'phasegate_api_requests_total{code="ok"}', values: 0+10x40}
      - {series: 'phasegate_api_requests_total{code="403"}', values: 0+5x40}
      - {series: 'phasegate_tasks{phase="Unknown"}', values: 1x40}
      - {series: phasegate_broken_nodes, values: 1x40}
      - {series: 'phasegate_jobs_awaiting_approval{kind="K"}', values: 1x40}
      - {series: 'phasegate_jobs_stalled{kind="K"}', values: 1x40}
      - {series: 'phasegate_jobs_needing_repair{kind="K"}', values: 1x40}
      - {series: 'phasegate_job_failures_total{kind="K"}', values: 0x10 1x30}
      - {series: phasegate_silent_agents, values: 1x40}
      - {series: 'phasegate_queue_depth{kind="K"}', values: 500x40}
    promql_expr_test:
      - expr: count by (alertname, plugin) (ALERTS{alertstate="firing"})
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="PhasegateNoLeader"}', value: 1}
          - {labels: '{alertname="PhasegateLeaderFlapping"}', value: 1}
          - {labels: '{alertname="PhasegatePluginNotServing",plugin="down"}', value: 1}
          - {labels: '{alertname="PhasegatePluginRefused",plugin="refused"}', value: 1}
          - {labels: '{alertname="PhasegatePluginCallsFailing",plugin="p"}', value: 1}
          - {labels: '{alertname="PhasegateTaskOutcomeUnknown"}', value: 1}
          - {labels: '{alertname="PhasegateNodeBroken"}', value: 1}
          - {labels: '{alertname="PhasegateJobNeedsApproval"}', value: 1}
          - {labels: '{alertname="PhasegateJobStalled"}', value: 1}
          - {labels: '{alertname="PhasegateJobNeedsRepair"}', value: 1}
          - {labels: '{alertname="PhasegateJobFailed"}', value: 1}
          - {labels: '{alertname="PhasegateAgentSilent"}', value: 1}
          - {labels: '{alertname="PhasegateApiRequestsFailing"}', value: 1}
          - {labels: '{alertname="PhasegateQueueBacklog"}', value: 1}
