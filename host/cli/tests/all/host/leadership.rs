use std::process::Command;
use std::time::Duration;

use phasegate_testbed::proxy::{Fault, Match};
use serde_json::{Value, json};

use super::{done, metric, script, serving_tag, ship_anew, start, start_with};
use crate::harness::{LEASE, Rig, Setup, eventually, run};

async fn holder(rig: &Rig) -> Value {
    rig.get("Lease", LEASE).await["spec"]["holderIdentity"].take()
}

#[tokio::test]
async fn a_standby_takes_over_after_a_stop_and_after_a_crash() {
    let rig = start().await;
    serving_tag(&rig, "under-first").await;
    let (first, kubeconfig) = (holder(&rig).await, rig.host_kubeconfig().await);
    assert_eq!((rig.host_page("/readyz").await.0, metric(&rig, &["phasegate_leader"]).await), (200, 1));

    let second = rig.spawn_host("second", &kubeconfig, &[]).await;
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let page = async |path| client.get(format!("http://{}{path}", second.port)).send().await.unwrap();
    eventually("the standby to be ready", async || page("/readyz").await.status() == 200).await;
    assert!(page("/metrics").await.text().await.unwrap().contains("phasegate_leader 0"));
    assert_eq!(holder(&rig).await, first);

    // A lease that is released, not left to expire, has no holder for a moment.
    let history = rig.record("Lease").await;
    assert!(rig.stop_host().await.success());
    serving_tag(&rig, "under-second").await;
    let is_free = |lease: &Value| lease["metadata"]["name"] == "phasegate" && lease["spec"]["holderIdentity"].is_null();
    assert_eq!(history.most_at_once(is_free).await, 1);

    let _third = rig.spawn_host("third", &kubeconfig, &[]).await;
    drop(second);
    serving_tag(&rig, "under-third").await;
    assert_eq!(rig.get("Lease", LEASE).await["spec"]["leaseTransitions"], 2);
}

#[tokio::test]
async fn a_leader_that_cannot_renew_stops_writing_before_its_successor_starts() {
    let rig = start_with(Setup { proxy: true, ..Setup::default() }).await;
    serving_tag(&rig, "before").await;
    let first = holder(&rig).await;
    let standby = rig.spawn_host("standby", &rig.direct_host_kubeconfig().await, &[]).await;

    // The old leader still sees every job, and nothing tells it that its lease is gone.
    let blocked = rig.proxy().inject(Match::all().of("leases"), Fault::Disconnect);
    eventually("the fence to close", async || metric(&rig, &["phasegate_leader"]).await == 0).await;
    assert_eq!(holder(&rig).await, first);
    let job_writes = || rig.proxy().writes().iter().filter(|write| write.request.resource != "leases").count();
    let before = job_writes();
    script(&rig, "during", json!({})).await;
    done(&rig, "during").await;
    assert_ne!(holder(&rig).await, first);
    assert_eq!(job_writes(), before);

    // It stands by once it can read the lease again, and can lead a second time.
    drop(blocked);
    let mut standby = standby.process;
    assert!(standby.terminate().await.unwrap().success());
    serving_tag(&rig, "after").await;
    assert_eq!(holder(&rig).await, first);
}

#[tokio::test]
async fn probes_and_the_lease_stay_on_time_while_six_plugins_reload_on_one_cpu() {
    /// What the shipped liveness probe allows.
    const PROBE_TIMEOUT: Duration = Duration::from_secs(5);
    let rig = Rig::start("all").await;
    let allowed = rustix::thread::sched_getaffinity(None).unwrap();
    let cpu = (0..rustix::thread::CpuSet::MAX_CPU).find(|cpu| allowed.is_set(*cpu)).unwrap();
    let mut confine = Command::new("taskset");
    confine.args(["--all-tasks", "--cpu-list", "--pid", &cpu.to_string(), &rig.host_pid().to_string()]);
    run(confine, "").await.ok();

    let first = holder(&rig).await;
    let reload = futures::future::join_all(phasegate_bundle::kinds().map(async |plugin| {
        let digest = ship_anew(&rig, plugin.name).await;
        assert_eq!(rig.plugin_ready(plugin.name).await["digest"], digest);
    }));
    let probe = async {
        let mut period = tokio::time::interval(Duration::from_millis(250));
        loop {
            period.tick().await;
            assert_eq!(tokio::time::timeout(PROBE_TIMEOUT, rig.host_page("/healthz")).await.unwrap().0, 200);
            assert_eq!(metric(&rig, &["phasegate_leader"]).await, 1, "a renewal was late");
        }
    };
    tokio::select! {
        _ = reload => assert_eq!(holder(&rig).await, first),
        () = probe => {}
    }
}

/// The host runs in this process, with a log that panics at a line which only a plugin's loader writes.
#[tokio::test]
async fn a_panic_in_any_task_ends_the_term_and_frees_the_lease() {
    struct Tripwire;
    impl std::io::Write for Tripwire {
        fn write(&mut self, line: &[u8]) -> std::io::Result<usize> {
            assert!(!String::from_utf8_lossy(line).contains("plugin=\"corrupt\""), "on purpose");
            Ok(line.len())
        }
        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }
    let rig = Rig::with(Setup { plugins: "none", no_host: true, ..Setup::default() }).await;
    let _log =
        tracing::subscriber::set_default(tracing_subscriber::fmt().with_ansi(false).with_writer(|| Tripwire).finish());
    let sandbox = phasegate_sandbox::Options { compiler: env!("CARGO_BIN_EXE_phasegate").into(), cache_dir: None };
    let options = phasegate_controller::Options {
        config: phasegate_cluster::Connection::to(rig.host_kubeconfig().await).config().await.unwrap(),
        namespace: crate::harness::SYSTEM.into(),
        name: "doomed".into(),
        sandbox: phasegate_sandbox::Sandbox::new(sandbox).unwrap().into(),
        listener: tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap(),
        webhook_listener: None,
    };
    let trip = async {
        eventually("the host to lead", async || holder(&rig).await.is_string()).await;
        rig.put_plugin("corrupt", b"corrupt", "").await;
        eventually("the lease to be freed", async || holder(&rig).await.is_null()).await;
    };
    let (ended, ()) = tokio::join!(phasegate_controller::run(options, std::future::pending()), trip);
    assert!(ended.unwrap_err().to_string().contains("has panicked"));
}
