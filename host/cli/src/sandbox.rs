//! The sandbox of the commands that run a plugin on this machine.

use anyhow::{Context, Result};
use phasegate_sandbox::{Options, Sandbox};

/// This program is its own compiler, and keeps compiled code in the user's cache folder.
pub fn options() -> Result<Options> {
    let compiler = std::env::current_exe().context("cannot find this program's own file")?;
    let cache_dir = phasegate_toolchain::cache_dir().ok().map(|cache| cache.join("compiled"));
    Ok(Options { compiler, cache_dir })
}

pub fn start() -> Result<Sandbox> {
    Ok(Sandbox::new(options()?)?)
}
