//! Finds a Rust that can compile to Wasm.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::cargo::forget_caller;
use crate::{Error, Missing, Result, cache, conda, output_of};

pub const WASM_TARGET: &str = "wasm32-unknown-unknown";
/// For plugins whose libraries need a clock or random numbers. Only rustup has it.
pub const WASI_TARGET: &str = "wasm32-wasip2";
/// The compiler of the bundled plugins. Another version gives other bytes.
pub const PINNED_RUST: &str = "1.96.0";

/// Settings of the caller's native build, which must not shape a plugin.
const NATIVE_SETTINGS: &[&str] = &[
    "RUSTFLAGS",
    "RUSTC_BOOTSTRAP",
    "RUSTC_WORKSPACE_WRAPPER",
    "CARGO_INCREMENTAL",
    "CARGO_PROFILE_",
    "CARGO_UNSTABLE_",
    "CARGO_RESOLVER_FEATURE_UNIFICATION",
];
/// The linker pads every index to five bytes unless it is told not to, which needs the debug sections gone.
const LINKER_FLAGS: [&str; 2] = ["--compress-relocations", "--strip-debug"];

/// A Rust toolchain that has the standard library for [`WASM_TARGET`].
#[derive(Clone, Debug)]
pub struct WasmRust {
    rustc: PathBuf,
    sysroot: PathBuf,
    version: String,
    commit: String,
}

impl WasmRust {
    /// The active Rust if it has the target or rustup can add it; else the pinned one.
    pub fn any() -> Result<Self> {
        if let Some(rust) = Self::at(&active_rustc()).or_else(Self::cached) {
            return Ok(rust);
        }
        match rustup(&["target", "add", WASM_TARGET]).map(|_| Self::at(&active_rustc())) {
            Ok(Some(rust)) => Ok(rust),
            Ok(None) => Self::from_conda("rustup: it does not manage the active Rust".into()),
            Err(reason) => Self::from_conda(reason),
        }
    }

    /// Exactly [`PINNED_RUST`]: the active Rust if it is that, else from rustup, else from conda-forge.
    pub fn pinned() -> Result<Self> {
        let active = Self::at(&active_rustc()).filter(|rust| rust.version == PINNED_RUST);
        active.or_else(Self::cached).map_or_else(|| Self::pinned_by_rustup().or_else(Self::from_conda), Ok)
    }

    /// The active Rust, to which rustup adds [`WASI_TARGET`] if need be.
    pub fn for_wasi() -> Result<Self> {
        let active = || Self::with_target(&active_rustc(), WASI_TARGET);
        let added = || {
            rustup(&["target", "add", WASI_TARGET])?;
            active().ok_or_else(|| "rustup: it does not manage the active Rust".to_owned())
        };
        active().map_or_else(added, Ok).map_err(|failure| {
            Error::Missing(Missing {
                what: format!("a Rust with the {WASI_TARGET} target"),
                tried: vec![failure],
                advice: "Install Rust with rustup (https://rustup.rs), and run this again.".into(),
            })
        })
    }

    pub fn version(&self) -> &str {
        &self.version
    }

    /// This toolchain's cargo, with flags that keep the machine's paths out of what it builds.
    pub fn cargo(&self) -> Command {
        let own = self.sysroot.join("bin/cargo");
        self.command(if own.exists() { own } else { "cargo".into() })
    }

    /// This toolchain's clippy, to be given the arguments `clippy …`, if it has one.
    pub fn clippy(&self) -> Option<Command> {
        let program = self.sysroot.join("bin/cargo-clippy");
        let mut command = self.command(cache::is_executable(&program).then_some(program)?);
        command.env("CARGO", self.cargo().get_program());
        Some(command)
    }

    fn command(&self, program: PathBuf) -> Command {
        let mut command = Command::new(program);
        forget_caller(&mut command, NATIVE_SETTINGS);
        let flags = [self.remap_flags(), LINKER_FLAGS.map(|flag| format!("-Clink-arg={flag}")).into()].concat();
        command.env("RUSTC", &self.rustc).env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"));
        command
    }

    /// Paths inside a workspace are relative already. Of several matches, the last applies.
    fn remap_flags(&self) -> Vec<String> {
        let home = std::env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(dirs::home_dir()?.join(".cargo")));
        let mut prefixes = vec![(self.sysroot.join("lib/rustlib/src/rust"), format!("/rustc/{}", self.commit))];
        if let Some(home) = home {
            // A mirror's sources are in a folder named after it.
            let registries = std::fs::read_dir(home.join("registry/src")).into_iter().flatten().flatten();
            let mut registries: Vec<_> = registries.map(|entry| (entry.path(), "/crates".into())).collect();
            registries.sort();
            prefixes.push((home, "/cargo".into()));
            prefixes.extend(registries);
        }
        prefixes.iter().map(|(from, to)| format!("--remap-path-prefix={}={to}", from.display())).collect()
    }

    fn at(rustc: &Path) -> Option<Self> {
        Self::with_target(rustc, WASM_TARGET)
    }

    fn with_target(rustc: &Path, target: &str) -> Option<Self> {
        let sysroot = PathBuf::from(output_of(Command::new(rustc).arg("--print=sysroot")).ok()?.trim());
        sysroot.join("lib/rustlib").join(target).is_dir().then_some(())?;
        let about = output_of(Command::new(rustc).arg("-vV")).ok()?;
        let field = |name| about.lines().find_map(|line| line.strip_prefix(name)).map(String::from);
        let own = sysroot.join("bin/rustc");
        let rustc = if own.exists() { own } else { rustc.into() };
        Some(Self { rustc, sysroot, version: field("release: ")?, commit: field("commit-hash: ")? })
    }

    fn cached() -> Option<Self> {
        let prefix = conda_prefix().ok().filter(|prefix| cache::is_installed(prefix))?;
        Self::at(&prefix.join("bin/rustc"))
    }

    fn pinned_by_rustup() -> std::result::Result<Self, String> {
        let installed = || Self::at(Path::new(rustup(&["which", "--toolchain", PINNED_RUST, "rustc"]).ok()?.trim()));
        if let Some(rust) = installed() {
            return Ok(rust);
        }
        let parts = ["--profile=minimal", "--component=clippy", "--target", WASM_TARGET, "--no-self-update"];
        rustup(&[&["toolchain", "install", PINNED_RUST], &parts[..]].concat())?;
        installed().ok_or_else(|| format!("rustup: its Rust {PINNED_RUST} lacks the target"))
    }

    fn from_conda(rustup_failure: String) -> Result<Self> {
        let prefix = conda_prefix()?;
        let packages = [format!("rust={PINNED_RUST}"), format!("rust-std-{WASM_TARGET}={PINNED_RUST}")];
        let rust = conda::install(&std::env::var_os("PATH").unwrap_or_default(), &prefix, &packages).and_then(|()| {
            Self::cached().ok_or_else(|| format!("conda-forge: the Rust in {} is damaged; delete it", prefix.display()))
        });
        rust.map_err(|conda_failure| {
            Error::Missing(Missing {
                what: format!("a Rust with the {WASM_TARGET} target"),
                tried: vec![rustup_failure, conda_failure],
                advice: "Install rustup (https://rustup.rs) or micromamba, and run this again.".into(),
            })
        })
    }
}

fn active_rustc() -> PathBuf {
    std::env::var_os("RUSTC").unwrap_or_else(|| "rustc".into()).into()
}

fn conda_prefix() -> Result<PathBuf> {
    Ok(cache::cache_dir()?.join(format!("rust-{PINNED_RUST}")))
}

fn rustup(arguments: &[&str]) -> std::result::Result<String, String> {
    let rustup = cache::on_path("rustup").ok_or("rustup: it is not on PATH")?;
    output_of(Command::new(rustup).args(arguments).env("RUSTUP_AUTO_INSTALL", "0"))
        .map_err(|error| format!("rustup: {}", error.in_full()))
}
