//! Builds a Go project into a component.
//!
//! Go compiles to a module for WASI preview 1. The SDK speaks the canonical ABI, so the module lacks only the types of
//! its world and the adapter to WASI 0.2.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde::Deserialize;
use serde_json::Value;
use wasi_preview1_component_adapter_provider::{
    WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER,
};
use wit_component::{ComponentEncoder, StringEncoding, embed_component_metadata};
use wit_parser::Resolve;

use super::built::BuiltPlugin;
use crate::{Error, Missing, Result, cache, conda, output_of};

/// The first release that can export functions from Wasm.
const OLDEST_GO: (u32, u32) = (1, 24);
/// What is installed for a user who has no Go.
const PINNED_GO: &str = "1.26.3";
/// Neither the machine's paths nor the state of git shape the module, and it has no symbols. The SDK takes memory for
/// the host from the runtime's `sbrk`, which the linker allows only without its check.
const BUILD_FLAGS: [&str; 4] =
    ["-buildmode=c-shared", "-trimpath", "-buildvcs=false", "-ldflags=-s -w -buildid= -checklinkname=0"];

/// What `sdk.Serve` prints, as the last line, when the plugin runs natively.
#[derive(Debug, Deserialize)]
struct Description {
    world: String,
    crds: Value,
}

/// `sdk` is the project's copy of the SDK, which has the contract in `wit`. The compiler's messages go to stderr.
pub fn build_go(project: &Path, sdk: &Path) -> Result<BuiltPlugin> {
    let problem = |problem: String| Error::Plugin { manifest: project.into(), problem };
    let go = Go::find(project)?;

    // Go has printed the cause by then.
    let run = |command: &mut Command| match output_of(command.stderr(Stdio::inherit())) {
        Err(Error::Command { .. }) => Err(problem("the build failed".into())),
        other => other,
    };
    let printed = run(go.command().args(["run", "-buildvcs=false", "."]))?;
    let description = description_in(&printed).map_err(problem)?;

    let scratch = tempfile::tempdir().map_err(Error::io("make a folder in", std::env::temp_dir()))?;
    let module = scratch.path().join("module.wasm");
    let mut build = go.command();
    build.arg("build").args(BUILD_FLAGS).arg("-o").arg(&module).arg(".");
    run(build.env("GOOS", "wasip1").env("GOARCH", "wasm"))?;
    let module = std::fs::read(&module).map_err(Error::io("read", &module))?;

    let component = componentize(module, &sdk.join("wit/plugin.wit"), &description.world);
    let component = component.map_err(|cause| problem(format!("the module cannot be made a component: {cause}")))?;
    let mut built = BuiltPlugin::new(component);
    built.add_crds(&description.crds.to_string()).map_err(|error| problem(format!("cannot read the CRDs: {error}")))?;
    Ok(built)
}

fn description_in(printed: &str) -> std::result::Result<Description, String> {
    let description = printed.lines().rev().find_map(|line| serde_json::from_str(line).ok());
    description.ok_or_else(|| "the program serves no plugin; call sdk.Serve from main".into())
}

fn componentize(mut module: Vec<u8>, wit: &Path, world: &str) -> std::result::Result<Vec<u8>, String> {
    let mut resolve = Resolve::default();
    let encoded = resolve.push_file(wit).and_then(|package| {
        let world = resolve.select_world(&[package], Some(world))?;
        embed_component_metadata(&mut module, &resolve, world, StringEncoding::UTF8, false)?;
        ComponentEncoder::default()
            .validate(true)
            .module(&module)?
            .adapter(WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER)?
            .encode()
    });
    encoded.map_err(|error| format!("{error:#}"))
}

/// A Go toolchain that is new enough, at work in one project.
struct Go<'a> {
    program: PathBuf,
    project: &'a Path,
    is_from_conda: bool,
}

impl<'a> Go<'a> {
    /// The user's Go if it is new enough, else the pinned one from conda-forge.
    fn find(project: &'a Path) -> Result<Self> {
        let path_failure = match cache::on_path("go").map(|program| Self { program, project, is_from_conda: false }) {
            None => "go: it is not on PATH".to_owned(),
            Some(go) => match output_of(go.command().arg("version")) {
                Ok(version) if is_new_enough(&version) => return Ok(go),
                Ok(version) => format!("{}: it is {}", go.program.display(), version.trim()),
                Err(error) => error.in_full(),
            },
        };
        let prefix = cache::cache_dir()?.join(format!("go-{PINNED_GO}"));
        let search_path = std::env::var_os("PATH").unwrap_or_default();
        conda::install(&search_path, &prefix, &[format!("go-nocgo={PINNED_GO}")]).map_err(|conda_failure| {
            Error::Missing(Missing {
                what: format!("Go {}.{} or later", OLDEST_GO.0, OLDEST_GO.1),
                tried: vec![path_failure, conda_failure],
                advice: "Install Go (https://go.dev/dl) or micromamba, and run this again.".into(),
            })
        })?;
        Ok(Self { program: prefix.join("bin/go"), project, is_from_conda: true })
    }

    /// It builds for this machine, whatever the caller cross-compiles for, and needs no C compiler.
    fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.current_dir(self.project).stdin(Stdio::null());
        command.env_remove("GOOS").env_remove("GOARCH").env("CGO_ENABLED", "0");
        if self.is_from_conda {
            command.env_remove("GOROOT");
        }
        command
    }
}

/// Reads what `go version` prints, such as `go version go1.26.3 linux/amd64`.
fn is_new_enough(version: &str) -> bool {
    let mut numbers = version.split(|c: char| !c.is_ascii_digit()).filter_map(|number| number.parse::<u32>().ok());
    numbers.next().zip(numbers.next()).is_some_and(|release| release >= OLDEST_GO)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_go_that_cannot_export_functions_is_too_old() {
        let versions = ["go1.9.7", "go1.23.12", "go1.24rc1", "go1.26.3", "devel go1.27-4f2c", "go2.0"];
        let accepted = versions.map(|version| is_new_enough(&format!("go version {version} linux/amd64")));
        assert_eq!(accepted, [false, false, true, true, true, true]);
    }

    #[test]
    fn the_description_is_found_among_what_the_author_prints() {
        let printed = "starting\n{\"world\":\"guard\",\"crds\":[]}\n{\"done\":true}\n";
        assert_eq!(description_in(printed).unwrap().world, "guard");
        assert!(description_in("starting\n").unwrap_err().contains("sdk.Serve"));
    }
}
