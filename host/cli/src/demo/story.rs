//! What happens in the demo, and the check of each outcome.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use phasegate_api::{PluginState, TaskPhase};
use phasegate_contract::StepOutcome;
use serde_json::json;

use super::fleet::{FAULTY, Node, OLD_VERSION, PINNED, PINNED_LABEL};
use super::screen::Screen;
use super::snapshot::Snapshot;
use super::stage::Stage;

const FREEZE: &str = "change-freeze";
const ACTS: [&str; 8] = [
    "Nodes upgrade two at a time",
    "A node fails its health check and rolls back",
    "A guard arrives by ConfigMap and holds the job",
    "A corrupt version of the guard is refused",
    "The freeze is lifted, but a metric gate holds the job",
    "The error ratio falls, and the job goes on",
    "A rule in CEL skips the node that is pinned",
    "The job completes, and the host never restarted",
];
const CONCURRENCY: usize = 2;
/// How long a held job is watched, to see that nothing starts.
const HOLD_DURATION: Duration = Duration::from_secs(2);
/// How long the story waits for each thing to happen.
const WAIT_TIMEOUT: Duration = Duration::from_secs(120);

struct Story<'a> {
    stage: &'a mut Stage,
    screen: Screen,
    now: Snapshot,
}

pub async fn tell(stage: &mut Stage) -> Result<()> {
    let screen = Screen::new(stage, &ACTS);
    let mut story = Story { stage, screen, now: Snapshot::default() };
    let told = story.all_acts().await;
    story.screen.close(&story.now, told.is_ok());
    told.with_context(|| {
        let log = phasegate_testbed::tail(story.stage.host.log_path(), 10);
        format!("the demo did not go as it should. The host's log ends:\n{log}\nWhat went wrong")
    })
}

fn component(name: &str) -> Result<&'static [u8]> {
    Ok(phasegate_bundle::named(name).with_context(|| format!("{name} is not bundled"))?.component)
}

impl Story<'_> {
    async fn all_acts(&mut self) -> Result<()> {
        self.upgrade_begins().await?;
        self.a_node_rolls_back().await?;
        let digest = self.a_guard_holds().await?;
        self.a_corrupt_guard_is_refused(&digest).await?;
        self.a_metric_gate_holds().await?;
        self.the_errors_fall().await?;
        self.a_rule_skips_a_node().await?;
        self.the_job_completes().await
    }

    async fn upgrade_begins(&mut self) -> Result<()> {
        let is_ready = |(_, state): &(String, PluginState)| state.is(PluginState::READY);
        self.until("the plugin to load", |now| now.plugins.iter().any(is_ready)).await?;
        self.stage.job.create().await?;
        self.until("two nodes to run", |now| now.count(TaskPhase::Running) == CONCURRENCY).await?;
        self.screen.passed("");
        Ok(())
    }

    async fn a_node_rolls_back(&mut self) -> Result<()> {
        self.until("the faulty node to end", |now| now.task(FAULTY).is_some_and(|task| !task.holds_node())).await?;
        let task = self.now.task(FAULTY).context("the faulty node's task is gone")?;
        let [.., upgrade, rollback] = task.results() else { bail!("{FAULTY} ended early: {:?}", task.status) };
        ensure!(
            task.phase() == TaskPhase::Failed
                && upgrade.message.contains("not healthy")
                && rollback.outcome == StepOutcome::Succeeded,
            "{FAULTY} did not fail its health check and roll back: {:?}",
            task.status
        );
        self.screen.passed(&format!("{FAULTY} is back on {}", rollback.output["current"].as_str().unwrap_or("?")));
        Ok(())
    }

    /// Returns the guard's digest.
    async fn a_guard_holds(&mut self) -> Result<String> {
        let freeze = json!({"appliesTo": ["*"], "settings": {"freezes": [{"reason": "change freeze for the audit"}]}});
        let guard = self.load_guard(FREEZE, &freeze).await?;
        self.stage.nodes.iter().for_each(Node::finish_restart);
        self.until("the guard to hold the job", |now| now.hold().is_some()).await?;
        self.until("the nodes in flight to finish", |now| now.in_flight() == 0).await?;
        let waiting = self.stays_held().await?;
        self.screen.passed(&format!("{waiting} nodes wait"));
        Ok(guard.digest)
    }

    async fn a_corrupt_guard_is_refused(&mut self, digest: &str) -> Result<()> {
        let mut corrupt = zstd::decode_all(component(FREEZE)?)?;
        corrupt.truncate(corrupt.len() / 2);
        let guard = self.put_guard(FREEZE, &corrupt, &json!({"appliesTo": ["*"]})).await?;
        ensure!(
            !guard.is(PluginState::READY) && guard.is(PluginState::SERVING) && guard.digest == digest,
            "the corrupt guard was not refused in favour of the running one: {:?}",
            guard.conditions
        );
        self.stays_held().await?;
        self.screen.passed("the old one still holds");
        Ok(())
    }

    async fn a_metric_gate_holds(&mut self) -> Result<()> {
        let sources = json!({"prometheus": {"url": self.stage.error_ratio.url, "interval": "1s"}});
        let checks = [json!({"name": "errors", "query": "job:error_ratio:rate5m", "max": 0.01})];
        self.load_guard(
            "metric-gate",
            &json!({"appliesTo": ["*"], "sources": sources, "settings": {"checks": checks}}),
        )
        .await?;
        self.load_guard(FREEZE, &json!({"appliesTo": ["*"]})).await?;
        self.until("the gate to hold the job", |now| now.hold().is_some_and(|why| why.contains("above max"))).await?;
        self.stays_held().await?;
        self.screen.passed("the demo plays Prometheus");
        Ok(())
    }

    /// The rule comes first, while nothing can start.
    async fn the_errors_fall(&mut self) -> Result<()> {
        let expression = format!("!('{PINNED_LABEL}' in node.metadata.labels)");
        let rule =
            json!({"name": "not-pinned", "node": expression, "otherwise": "skip", "message": "the node is pinned"});
        self.load_guard("rules", &json!({"appliesTo": ["*"], "settings": {"rules": [rule]}})).await?;
        let started = self.now.tasks.len();
        self.stage.error_ratio.fall();
        self.until("the next node to start", |now| now.tasks.len() > started).await?;
        self.screen.passed("");
        Ok(())
    }

    async fn a_rule_skips_a_node(&mut self) -> Result<()> {
        self.until("a node to be skipped", |now| now.exclusion.as_ref().is_some_and(|why| why.contains("pinned")))
            .await?;
        ensure!(self.now.task(PINNED).is_none(), "{PINNED} got a task");
        self.screen.passed(&format!("{PINNED} stays on {OLD_VERSION}"));
        Ok(())
    }

    async fn the_job_completes(&mut self) -> Result<()> {
        self.until("the job to complete", |now| now.job_phase() == "Completed").await?;
        for node in &self.stage.nodes {
            node.check_serves(if [FAULTY, PINNED].contains(&node.name.as_str()) {
                OLD_VERSION
            } else {
                &self.stage.job.version
            })
            .await?;
        }
        let upgraded = self.now.count(TaskPhase::Succeeded);
        ensure!(upgraded == self.stage.nodes.len() - 2, "{upgraded} nodes succeeded");
        self.screen.passed(&format!("{upgraded} services run {}", self.stage.job.version));
        Ok(())
    }

    /// Puts a bundled guard into the cluster, and waits until it runs.
    async fn load_guard(&mut self, name: &str, config: &serde_json::Value) -> Result<PluginState> {
        let guard = self.put_guard(name, component(name)?, config).await?;
        ensure!(guard.is(PluginState::READY), "{name} did not load: {:?}", guard.conditions);
        Ok(guard)
    }

    /// Returns the host's answer.
    async fn put_guard(&mut self, name: &str, component: &[u8], config: &serde_json::Value) -> Result<PluginState> {
        let version = self.stage.put_guard(name, component, config).await?;
        let is_judged =
            |guard: &PluginState| guard.condition(PluginState::READY).is_some_and(|ready| ready.status != "Unknown");
        self.until("the host to judge the guard", |now| now.guard_at(name, &version).is_some_and(is_judged)).await?;
        self.now.guard_at(name, &version).cloned().context("the guard's status is gone")
    }

    /// Returns how many nodes wait.
    async fn stays_held(&mut self) -> Result<usize> {
        let (started, since) = (self.now.tasks.len(), Instant::now());
        self.until("time to pass", |_| since.elapsed() >= HOLD_DURATION).await?;
        let waiting = self.stage.nodes.len() - started;
        ensure!(
            waiting > 0 && self.now.tasks.len() == started && self.now.hold().is_some(),
            "the guard did not hold the job"
        );
        Ok(waiting)
    }

    /// Shows the cluster until `is_reached`, and checks in each snapshot what must always hold.
    async fn until(&mut self, what: &str, is_reached: impl Fn(&Snapshot) -> bool) -> Result<()> {
        let since = Instant::now();
        loop {
            self.stage.check_running()?;
            self.now = Snapshot::take(self.stage).await?;
            self.screen.show(&self.now);
            ensure!(self.now.in_flight() <= CONCURRENCY, "{} nodes were in flight at once", self.now.in_flight());
            ensure!(self.now.job_phase() != "Failure", "the job failed");
            if is_reached(&self.now) {
                return Ok(());
            }
            ensure!(since.elapsed() < WAIT_TIMEOUT, "waited {} s for {what}", WAIT_TIMEOUT.as_secs());
            tokio::time::sleep(Duration::from_millis(150)).await;
        }
    }
}
