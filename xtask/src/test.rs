//! `cargo xtask test`: every test that this machine can run.
//!
//! A test that needs more than a cluster is `#[ignore]`d and sits in a module named after its tier.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Result, ensure};
use phasegate_toolchain::{Program, WASI_TARGET, WasmRust, cargo, on_path};

use crate::workspace;

const NODE_PROGRAMS: &[&str] =
    &["containerd", "ctr", "runc", "docker-registry", "busybox", "unshare", "nsenter", "helm"];
const TOOLS: &[&str] =
    &["docker-registry", "helm", "oras", "cosign", "prometheus", "promtool", "lua", "go", "npm", "python3"];

#[derive(clap::Args)]
pub struct Args {
    /// Run only the tests whose names contain one of these
    #[arg(value_name = "FILTER")]
    filters: Vec<String>,
    /// Run every fault scenario instead of a seeded sample
    #[arg(long)]
    faults: bool,
    /// Fail, instead of leaving a tier out, if this machine lacks what the tier needs
    #[arg(long, value_name = "TIER", value_delimiter = ',')]
    require: Vec<Tier>,
    /// Arguments for the test programs, such as --nocapture
    #[arg(last = true)]
    more: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Tier {
    /// Tests on a real containerd and kubelet
    Root,
    /// Tests that run helm, oras, cosign and other projects' programs
    Tools,
    /// Tests of the web page in Chromium
    Browser,
    /// Tests of a component built for wasm32-wasip2
    Wasip2,
    /// Tests on the CRDs and examples of KubeEdge, Kuscia, Kuperator and system-upgrade-controller
    Upstream,
    /// The upgrade from Phasegate 0.1.0's own program
    RealFirstRelease,
    /// Tests beside KubeEdge's cloudcore and edgecore
    RealKubeedge,
    /// Tests beside Kuperator's manager
    RealKuperator,
    /// Tests beside Kuscia's controllers and scheduler
    RealKuscia,
    /// Tests beside system-upgrade-controller
    RealSuc,
}

impl Tier {
    const ALL: [Self; 10] = [
        Self::Root,
        Self::Tools,
        Self::Browser,
        Self::Wasip2,
        Self::Upstream,
        Self::RealFirstRelease,
        Self::RealKubeedge,
        Self::RealKuperator,
        Self::RealKuscia,
        Self::RealSuc,
    ];

    fn module(self) -> &'static str {
        match self {
            Self::Root => "root",
            Self::Tools => "tools",
            Self::Browser => "browser",
            Self::Wasip2 => "wasip2",
            Self::Upstream => "upstream",
            Self::RealFirstRelease => "real_first_release",
            Self::RealKubeedge => "real_kubeedge",
            Self::RealKuperator => "real_kuperator",
            Self::RealKuscia => "real_kuscia",
            Self::RealSuc => "real_suc",
        }
    }

    /// What this machine lacks for the tier.
    fn lacks(self) -> Vec<String> {
        let missing = |programs: &'static [&str]| {
            programs.iter().filter(|name| on_path(name).is_none()).map(|name| name.to_string())
        };
        let folder = |variable: &str| {
            let is_set = std::env::var_os(variable).is_some_and(|dir| Path::new(&dir).is_dir());
            Vec::from_iter((!is_set).then(|| format!("a folder named by {variable}")))
        };
        match self {
            Self::Root => {
                let is_root = std::fs::metadata("/proc/self").is_ok_and(|process| process.uid() == 0);
                (!is_root).then(|| "root on Linux".into()).into_iter().chain(missing(NODE_PROGRAMS)).collect()
            }
            Self::Tools => missing(TOOLS).collect(),
            Self::Browser => missing(&["chromium", "chromedriver"]).collect(),
            Self::Wasip2 => Vec::from_iter(WasmRust::for_wasi().err().map(|_| format!("Rust's target {WASI_TARGET}"))),
            Self::Upstream => folder("PHASEGATE_UPSTREAM"),
            Self::RealFirstRelease => folder("PHASEGATE_FIRST_RELEASE"),
            Self::RealKubeedge => [Self::Root.lacks(), folder("PHASEGATE_KUBEEDGE")].concat(),
            Self::RealKuperator => [Self::Root.lacks(), folder("PHASEGATE_KUPERATOR")].concat(),
            Self::RealSuc => [Self::Root.lacks(), folder("PHASEGATE_SUC")].concat(),
            Self::RealKuscia => {
                [Self::Root.lacks(), missing(&["openssl"]).collect(), folder("PHASEGATE_KUSCIA")].concat()
            }
        }
    }
}

pub fn run(args: Args) -> Result<()> {
    let (mut skips, mut notes) = (Vec::new(), String::new());
    for tier in Tier::ALL {
        let (name, lacks) = (tier.module(), tier.lacks().join(", "));
        if lacks.is_empty() {
            notes += &format!("Tier {name}: on\n");
        } else {
            ensure!(!args.require.contains(&tier), "the {name} tier is required, but this machine lacks {lacks}");
            notes += &format!("Tier {name}: LEFT OUT, as this machine lacks {lacks}\n");
            skips.push(format!("--skip={name}::"));
        }
    }
    eprint!("{notes}");

    // Installed here, a failure is one message instead of one in every test.
    workspace::install_cluster_programs()?;
    WasmRust::any()?;
    if Tier::Root.lacks().is_empty() {
        Program::Kubelet.find().and(Program::Scheduler.find())?;
    }

    let passes = |targets: &str, selection: &[String]| -> Result<bool> {
        let mut test = cargo();
        test.args(["test", "--workspace", "--no-fail-fast", targets, "--"]);
        test.args(selection).args(&args.filters).args(&args.more);
        Ok(test.envs(args.faults.then_some(("PHASEGATE_FAULTS", "all"))).status()?.success())
    };
    let documentation = passes("--doc", &[])?;
    let tests = passes("--tests", &[vec!["--include-ignored".into()], skips].concat())?;
    eprint!("{notes}");
    ensure!(documentation && tests, "some tests failed");
    Ok(())
}
