appliesTo: ["*"]
# sources:
#   prometheus: {url: "http://prometheus.monitoring:9090", interval: 15s}
# settings:
#   checks:
#     - {name: errors, query: "job:error_ratio:rate5m", max: 0.01, for: 5m}
#     - {name: pages, alerts: 'severity="critical"'}
#     - {name: load, query: "node_load1{node=$node}", max: 8}
