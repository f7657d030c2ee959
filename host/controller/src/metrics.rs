//! The host's Prometheus metrics. Label values are the names of plugins and sources, declared phases and fixed words,
//! never the names of jobs or nodes.

use std::collections::HashMap;
use std::time::Duration;

use phasegate_api::TaskPhase;
use phasegate_cluster::{ApiError, RequestMetrics};
use phasegate_contract::{EventType, Kind};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};

type Labels<const COUNT: usize> = [(&'static str, String); COUNT];

/// Why a job needs a person. Each has a gauge, and an Event when it begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Alert {
    NeedsApproval,
    Stalled,
    NeedsRepair,
}

impl Alert {
    pub fn reason(self) -> &'static str {
        match self {
            Self::NeedsApproval => "NeedsApproval",
            Self::Stalled => "Stalled",
            Self::NeedsRepair => "NeedsRepair",
        }
    }

    pub fn event_type(self) -> EventType {
        if self == Self::NeedsApproval { EventType::Normal } else { EventType::Warning }
    }
}

pub struct Metrics {
    registry: Registry,
    calls: Family<Labels<3>, Counter>,
    call_seconds: Family<Labels<2>, Histogram>,
    loads: Family<Labels<2>, Counter>,
    ready: Family<Labels<1>, Gauge>,
    serving: Family<Labels<1>, Gauge>,
    jobs: Family<Labels<3>, Gauge>,
    tasks: Family<Labels<1>, Gauge>,
    job_failures: Family<Labels<2>, Counter>,
    awaiting_approval: Family<Labels<2>, Gauge>,
    stalled: Family<Labels<2>, Gauge>,
    needing_repair: Family<Labels<2>, Gauge>,
    silent_agents: Gauge,
    broken_nodes: Gauge,
    queue_depth: Family<Labels<2>, Gauge>,
    api_requests: Family<Labels<2>, Counter>,
    fetches: Family<Labels<3>, Counter>,
    subscriptions: Family<Labels<2>, Gauge>,
    admissions: Family<Labels<1>, Counter>,
    pub leader: Gauge,
    pub watches: Gauge,
}

/// Counts one thing in a gauge until it is dropped.
pub struct Counted(Gauge);

impl Drop for Counted {
    fn drop(&mut self) {
        self.0.dec();
    }
}

impl Default for Metrics {
    fn default() -> Self {
        fn add<M: Metric + Clone + Default>(registry: &mut Registry, name: &str, help: &str) -> M {
            let metric = M::default();
            registry.register(name, help, metric.clone());
            metric
        }
        let mut registry = Registry::with_prefix("phasegate");
        let buckets: fn() -> Histogram = || Histogram::new(exponential_buckets(0.000_05, 4.0, 10));
        let call_seconds = Family::new_with_constructor(buckets);
        registry.register("plugin_call_seconds", "Time of one plugin call", call_seconds.clone());
        let to = &mut registry;
        Self {
            call_seconds,
            calls: add(to, "plugin_calls", "Plugin calls; a result other than ok or unavailable is a fault"),
            loads: add(to, "plugin_loads", "Attempts to load a plugin, by result: loaded or refused"),
            ready: add(to, "plugin_ready", "1 if the plugin's ConfigMap as it stands is what runs"),
            serving: add(to, "plugin_serving", "1 if some version of the plugin runs"),
            jobs: add(to, "jobs", "Jobs by kind and phase"),
            tasks: add(to, "tasks", "NodeTasks by phase"),
            job_failures: add(to, "job_failures", "Jobs that have failed, other than by being cancelled"),
            awaiting_approval: add(to, "jobs_awaiting_approval", "Jobs that wait for an approval"),
            stalled: add(to, "jobs_stalled", "Jobs that have made no progress for their stallAfter"),
            needing_repair: add(to, "jobs_needing_repair", "Jobs that wait for a person to put something right"),
            silent_agents: add(to, "silent_agents", "Nodes whose agent has not taken or finished a task in time"),
            broken_nodes: add(to, "broken_nodes", "Nodes that a task has left broken, and that still are"),
            queue_depth: add(to, "queue_depth", "Jobs that are being handled or wait for their turn"),
            api_requests: add(to, "api_requests", "Requests to the API server; the code is ok, none or an HTTP status"),
            fetches: add(to, "source_fetches", "Fetches from sources; the code is an HTTP status, or none"),
            subscriptions: add(to, "source_subscriptions", "Distinct requests that are being fetched again and again"),
            admissions: add(to, "admissions", "Requests that the webhook has answered, by result"),
            leader: add(to, "leader", "1 if this host holds the lease and may write"),
            watches: add(to, "watches", "Open watches"),
            registry,
        }
    }
}

impl Metrics {
    pub fn render(&self) -> String {
        let mut text = String::new();
        // Writing to a String cannot fail.
        let _ = prometheus_client::encoding::text::encode(&mut text, &self.registry);
        text
    }

    pub fn call(&self, plugin: &str, export: &str, result: &str, duration: Duration) {
        let (plugin, export) = (("plugin", plugin.to_owned()), ("export", export.to_owned()));
        self.calls.get_or_create(&[plugin.clone(), export.clone(), ("result", result.into())]).inc();
        self.call_seconds.get_or_create(&[plugin, export]).observe(duration.as_secs_f64());
    }

    pub fn fetch(&self, plugin: &str, source: &str, status: Option<u16>) {
        let code = status.map_or_else(|| "none".into(), |status| status.to_string());
        self.fetches.get_or_create(&[("plugin", plugin.into()), ("source", source.into()), ("code", code)]).inc();
    }

    pub fn subscription(&self, plugin: &str, source: &str) -> Counted {
        let gauge = self.subscriptions.get_or_create(&[("plugin", plugin.into()), ("source", source.into())]).clone();
        gauge.inc();
        Counted(gauge)
    }

    pub fn load(&self, plugin: &str, loaded: bool) {
        let result = if loaded { "loaded" } else { "refused" };
        self.loads.get_or_create(&[("plugin", plugin.into()), ("result", result.into())]).inc();
    }

    pub fn admission(&self, result: &str) {
        self.admissions.get_or_create(&[("result", result.into())]).inc();
    }

    pub fn plugin_state(&self, plugin: &str, ready: bool, serving: bool) {
        let labels = [("plugin", plugin.to_owned())];
        self.ready.get_or_create(&labels).set(ready.into());
        self.serving.get_or_create(&labels).set(serving.into());
    }

    pub fn plugin_removed(&self, plugin: &str) {
        let labels = [("plugin", plugin.to_owned())];
        self.ready.remove(&labels);
        self.serving.remove(&labels);
    }

    /// A standby must not keep reporting what it knew as the leader.
    pub fn term_ended(&self) {
        for family in [&self.ready, &self.serving, &self.tasks] {
            family.clear();
        }
        self.broken_nodes.set(0);
        self.silent_agents.set(0);
    }

    pub fn job(&self, kind: &Kind, phase: &str) -> Counted {
        let labels = [("group", kind.group().into()), ("kind", kind.kind.clone()), ("phase", phase.into())];
        count(self.jobs.get_or_create_owned(&labels))
    }

    pub fn queued(&self, kind: &Kind) -> Counted {
        count(self.queue_depth.get_or_create_owned(&of_kind(kind)))
    }

    /// Starts a kind's series at 0. Prometheus would not see a counter's first value as an increase.
    pub fn add_kind(&self, kind: &Kind) {
        self.job_failures(kind);
        for family in [&self.awaiting_approval, &self.stalled, &self.needing_repair] {
            family.get_or_create_owned(&of_kind(kind));
        }
    }

    pub fn job_failures(&self, kind: &Kind) -> Counter {
        self.job_failures.get_or_create_owned(&of_kind(kind))
    }

    pub fn alert(&self, alert: Alert, kind: &Kind) -> Counted {
        let family = match alert {
            Alert::NeedsApproval => &self.awaiting_approval,
            Alert::Stalled => &self.stalled,
            Alert::NeedsRepair => &self.needing_repair,
        };
        count(family.get_or_create_owned(&of_kind(kind)))
    }

    pub fn set_silent_agents(&self, count: usize) {
        self.silent_agents.set(i64::try_from(count).unwrap_or(i64::MAX));
    }

    pub fn set_broken_nodes(&self, count: usize) {
        self.broken_nodes.set(i64::try_from(count).unwrap_or(i64::MAX));
    }

    pub fn set_tasks(&self, counts: &HashMap<TaskPhase, usize>) {
        self.tasks.clear();
        for (phase, count) in counts {
            self.tasks.get_or_create(&[("phase", phase.to_string())]).set(i64::try_from(*count).unwrap_or(i64::MAX));
        }
    }
}

impl RequestMetrics for Metrics {
    fn count_request(&self, verb: &str, error: Option<&ApiError>) {
        let code = error.map_or("ok".into(), |error| error.code().map_or("none".into(), |code| code.to_string()));
        self.api_requests.get_or_create(&[("verb", verb.into()), ("code", code)]).inc();
    }
}

fn of_kind(kind: &Kind) -> Labels<2> {
    [("group", kind.group().into()), ("kind", kind.kind.clone())]
}

fn count(gauge: Gauge) -> Counted {
    gauge.inc();
    Counted(gauge)
}
