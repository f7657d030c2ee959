//! Builds a TypeScript project into a component.
//!
//! npm installs the tools that the project and its SDK pin. The SDK's own script then bundles the plugin, puts it into
//! a component with QuickJS, and writes the CRDs.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, io};

use sha2::{Digest, Sha256};

use super::built::BuiltPlugin;
use crate::{Error, Missing, Result, cache, conda, output_of};

/// The first Node.js in which `--import` can register a loader, as major and minor version.
const OLDEST_NODE: (u32, u32) = (20, 6);
/// What is installed for a user who has no Node.js, or an older one.
const PINNED_NODE: &str = "22.22.3";
const BUILD_FOLDER: &str = ".phasegate";
/// Holds the digest of the files that the last installation followed. It goes when `node_modules` does.
const INSTALLED: &str = "node_modules/.phasegate-installed";
const COMPILER: &str = "node_modules/typescript/bin/tsc";
const LOADER: &str = "node_modules/tsx";

/// `sdk` is the project's copy of the SDK, which has the contract in `wit`.
///
/// The tools' messages go to stderr. Calls for one project take turns.
pub fn build_typescript(project: &Path, sdk: &Path) -> Result<BuiltPlugin> {
    let problem = |problem: String| Error::Plugin { manifest: project.join("package.json"), problem };
    let script = sdk.join("build/main.ts");
    if !script.is_file() {
        let advice = "copy it from a project that `phasegate plugin new --lang typescript` has made";
        return Err(problem(format!("the SDK is not in {}; {advice}", sdk.display())));
    }
    let node = Node::find(&env::var_os("PATH").unwrap_or_default())?;
    let folder = project.join(BUILD_FOLDER);
    let _lock = cache::lock(&folder.join("build.lock"))?;

    install_packages(&node, project, sdk)?;
    if ![COMPILER, LOADER].iter().all(|tool| project.join(tool).exists()) {
        return Err(problem("the build needs typescript and tsx; run `npm install --save-dev typescript tsx`".into()));
    }
    run("tsc", node.command("node", project).args([COMPILER, "--noEmit"]))?;
    run("node build/main.ts", node.command("node", project).args(["--import", "tsx"]).arg(script).arg(&folder))?;

    let read = |name: &str| fs::read(folder.join(name)).map_err(Error::io("read", folder.join(name)));
    let mut built = BuiltPlugin::new(read("plugin.wasm")?);
    built
        .add_crds(&String::from_utf8_lossy(&read("crds.json")?))
        .map_err(|error| problem(format!("the SDK did not write a JSON array of CRDs: {error}")))?;
    Ok(built)
}

/// Runs `npm install`, unless nothing that it reads has changed since the last time.
fn install_packages(node: &Node, project: &Path, sdk: &Path) -> Result<()> {
    let inputs = [project.join("package.json"), project.join("package-lock.json"), sdk.join("package.json")];
    let digest = || {
        let texts: Vec<u8> = inputs.iter().flat_map(|input| fs::read(input).unwrap_or_default()).collect();
        hex::encode(Sha256::digest(texts))
    };
    let stamp = project.join(INSTALLED);
    if fs::read_to_string(&stamp).is_ok_and(|installed| installed == digest()) {
        return Ok(());
    }
    eprintln!("Installing the packages of {}", project.display());
    // The tools come prebuilt, and nothing that an install script could compile would run in a component.
    let options = ["--ignore-scripts", "--include=dev", "--no-audit", "--no-fund", "--loglevel=error"];
    run("npm install", node.command("npm", project).arg("install").args(options))?;
    let written = fs::create_dir_all(project.join("node_modules")).and_then(|()| fs::write(&stamp, digest()));
    written.map_err(Error::io("write", stamp))
}

/// Runs a tool with all that it prints going to stderr. `name` is what an error calls it.
fn run(name: &str, command: &mut Command) -> Result<()> {
    let status = command.stdin(Stdio::null()).stdout(io::stderr()).status();
    if status.map_err(Error::io("run", command.get_program()))?.success() {
        Ok(())
    } else {
        Err(Error::Command { command: name.into(), output: String::new() })
    }
}

/// A search path that has npm and a Node.js that is new enough.
struct Node {
    search_path: OsString,
}

impl Node {
    /// The user's own, else the pinned one.
    fn find(search_path: &OsStr) -> Result<Self> {
        let own_failure = match Self::on(search_path) {
            Ok(node) => return Ok(node),
            Err(reason) => reason,
        };
        let prefix = cache::cache_dir()?.join(format!("node-{PINNED_NODE}"));
        let pinned = conda::install(search_path, &prefix, &[format!("nodejs={PINNED_NODE}")]).and_then(|()| {
            let folders: Vec<PathBuf> = [prefix.join("bin")].into_iter().chain(env::split_paths(search_path)).collect();
            Self::on(&env::join_paths(folders).map_err(|error| format!("conda-forge: {error}"))?)
        });
        pinned.map_err(|conda_failure| {
            let (major, minor) = OLDEST_NODE;
            Error::Missing(Missing {
                what: format!("Node.js {major}.{minor} or later, with npm"),
                tried: vec![own_failure, conda_failure],
                advice: "Install Node.js (https://nodejs.org) or micromamba, and run this again.".into(),
            })
        })
    }

    fn on(search_path: &OsStr) -> std::result::Result<Self, String> {
        let find = |name: &str| cache::find_in(search_path, name).ok_or_else(|| format!("PATH: it has no {name}"));
        let node = find("node")?;
        let version = output_of(Command::new(&node).arg("--version")).map_err(|error| error.in_full())?;
        if !is_new_enough(&version) {
            return Err(format!("PATH: {} is {}", node.display(), version.trim()));
        }
        find("npm").map(|_| Self { search_path: search_path.into() })
    }

    /// npm looks for `node` on its own `PATH`, so each program gets this one.
    fn command(&self, program: &str, project: &Path) -> Command {
        let mut command = Command::new(cache::find_in(&self.search_path, program).unwrap_or_else(|| program.into()));
        command.env("PATH", &self.search_path).current_dir(project);
        command
    }
}

/// `version` is as `node --version` prints it.
fn is_new_enough(version: &str) -> bool {
    let mut numbers = version.trim_start_matches('v').split('.').map(|number| number.parse::<u32>().ok());
    numbers.next().flatten().zip(numbers.next().flatten()).is_some_and(|version| version >= OLDEST_NODE)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_of_node_is_compared_by_its_numbers() {
        let versions = ["v18.20.8\n", "v20.5.1\n", "v20.6.0\n", "v20.20.2\n", "v22.0.0\n", "", "Bun 1.2"];
        assert_eq!(versions.map(is_new_enough), [false, false, true, true, true, false, false]);
    }

    #[test]
    fn a_project_without_the_sdk_is_told_so_before_anything_is_installed() {
        let project = tempfile::tempdir().unwrap();
        let error = build_typescript(project.path(), &project.path().join("vendor/phasegate")).unwrap_err();
        assert!(error.to_string().contains("the SDK is not in"), "{error}");
        assert_eq!(fs::read_dir(project.path()).unwrap().count(), 0);
    }
}
