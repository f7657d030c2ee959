//! Builds a Python project into a component.
//!
//! This finds a Python and gives it componentize-py. The rest is in the SDK's `phasegate_build`, because the world and
//! the CRD are read from the author's classes.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::built::BuiltPlugin;
use crate::{Error, Missing, Result, cache, conda, output_of};

const COMPONENTIZE_PY: &str = "0.25.1";
/// The least version that the SDK runs on.
const MIN_PYTHON: &str = "3.11";
/// The version that is installed for a user who has none. It is the one that runs inside a component.
const PINNED_PYTHON: &str = "3.14";
const PYTHON_NAMES: [&str; 5] = ["python3", "python3.14", "python3.13", "python3.12", "python3.11"];
/// Prints the interpreter's version, if it can make a virtual environment with pip. Debian packages that part apart.
const PROBE: &str = "import sys, venv, ensurepip; print('%d.%d' % sys.version_info[:2])";
/// Runs the SDK's build. Its first argument is the SDK's folder, as `-I` ignores `PYTHONPATH`.
const BUILD: &str = "import sys; sys.path.append(sys.argv.pop(1)); from phasegate_build.build import main; main()";
/// Within the project.
const BUILD_FOLDER: &str = ".phasegate";

/// `sdk` is the project's copy of the SDK, which has the contract in `wit`. Python's messages go to stderr.
pub fn build_python(project: &Path, sdk: &Path) -> Result<BuiltPlugin> {
    let problem = |problem: String| Error::Plugin { manifest: project.join("pyproject.toml"), problem };
    if !sdk.join("phasegate_build").is_dir() {
        let advice = "make that folder, and run `phasegate plugin build --update-sdk`";
        return Err(problem(format!("there is no SDK in {}; {advice}", sdk.display())));
    }
    let python = python_with_tools(&std::env::var_os("PATH").unwrap_or_default())?;

    let out = project.join(BUILD_FOLDER);
    let _lock = cache::lock(&out.join("build.lock"))?;
    let mut build = Command::new(&python);
    build.args(["-I", "-B", "-X", "utf8", "-c", BUILD]).arg(sdk).arg(&out).current_dir(project);
    let status = build.stdin(Stdio::null()).stdout(std::io::stderr()).status().map_err(Error::io("run", &python))?;
    if !status.success() {
        return Err(problem("the build failed".into()));
    }

    let read = |name: &str| fs::read(out.join(name)).map_err(Error::io("read", out.join(name)));
    let mut built = BuiltPlugin::new(read("plugin.wasm")?);
    let crds = built.add_crds(&String::from_utf8_lossy(&read("crds.json")?));
    crds.map_err(|error| problem(format!("the CRD is not JSON: {error}")))?;
    Ok(built)
}

/// The Python of a virtual environment in the user's cache, which has pip and componentize-py.
fn python_with_tools(search_path: &OsStr) -> Result<PathBuf> {
    let (base, version) = find_python(search_path, &cache::cache_dir()?)?;
    let environment = cache::cache_dir()?.join(format!("componentize-py-{COMPONENTIZE_PY}-python-{version}"));
    let python = environment.join("bin/python");
    // The environment links to the Python that made it, which its owner may since have removed.
    if cache::is_installed(&environment) && !cache::is_executable(&python) {
        fs::remove_dir_all(&environment).map_err(Error::io("remove", &environment))?;
    }
    let installed = cache::install_once(&environment, || {
        eprintln!("Installing componentize-py {COMPONENTIZE_PY} into {}", environment.display());
        output_of(Command::new(&base).args(["-Im", "venv"]).arg(&environment))?;
        let mut pip = Command::new(&python);
        pip.args(["-Im", "pip", "install", "--no-input", "--disable-pip-version-check", "--only-binary=:all:"]);
        output_of(pip.arg(format!("componentize-py=={COMPONENTIZE_PY}"))).map(drop)
    });
    installed.map(|()| python).map_err(|error| {
        Error::Missing(Missing {
            what: format!("componentize-py {COMPONENTIZE_PY}"),
            tried: vec![error.in_full()],
            advice: "Let pip reach a package index that has it, as with PIP_INDEX_URL, and run this again.".into(),
        })
    })
}

/// A Python on the search path, or else from conda-forge, and its version.
fn find_python(search_path: &OsStr, cache: &Path) -> Result<(PathBuf, String)> {
    let mut tried = Vec::new();
    for python in PYTHON_NAMES.iter().filter_map(|name| cache::find_in(search_path, name)) {
        match output_of(Command::new(&python).args(["-Ic", PROBE])) {
            Ok(version) if minor(&version) >= minor(MIN_PYTHON) => return Ok((python, version.trim().into())),
            Ok(version) => tried.push(format!("{}: it is Python {}", python.display(), version.trim())),
            Err(_) => tried.push(format!("{}: it does not run, or lacks the module venv", python.display())),
        }
    }
    if tried.is_empty() {
        tried.push("PATH: it has no python3".into());
    }
    let prefix = cache.join(format!("python-{PINNED_PYTHON}"));
    match conda::install(search_path, &prefix, &[format!("python={PINNED_PYTHON}")]) {
        Ok(()) => return Ok((prefix.join("bin/python3"), PINNED_PYTHON.into())),
        Err(reason) => tried.push(reason),
    }
    Err(Error::Missing(Missing {
        what: format!("Python {MIN_PYTHON} or later"),
        tried,
        advice: "Install it with its module venv (on Debian, `apt install python3-venv`), and run this again.".into(),
    }))
}

/// The 11 of `3.11`.
fn minor(version: &str) -> Option<u32> {
    version.trim().strip_prefix("3.")?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_compare_as_numbers() {
        assert!(minor("3.9\n") < minor(MIN_PYTHON) && minor("2.17") < minor(MIN_PYTHON));
        assert!(minor("3.100\n") > minor(MIN_PYTHON));
    }

    #[test]
    fn a_user_without_python_or_conda_is_told_what_to_install() {
        let empty = tempfile::tempdir().unwrap();
        let error = find_python(empty.path().as_os_str(), empty.path()).unwrap_err().to_string();
        for words in ["Python 3.11 or later", "no python3", "micromamba", "python3-venv"] {
            assert!(error.contains(words), "{error}");
        }
    }

    #[test]
    fn a_project_without_its_copy_of_the_sdk_is_told_how_to_get_one() {
        let project = tempfile::tempdir().unwrap();
        let error = build_python(project.path(), &project.path().join("vendor/phasegate")).unwrap_err();
        assert!(error.to_string().contains("--update-sdk"), "{error}");
    }
}
