//! The functions that a rule can call, but for those that read the cluster.

mod ordered;
mod patterns;
mod quantity;
mod semver;

use std::sync::Arc;

use cel::Env;
use phasegate_sdk::{Error, Result};

/// CEL's standard functions and ours, and no variables.
pub fn context() -> Result<cel::Context<'static, 'static>> {
    let mut env = Env::stdlib();
    let parts = [cel::extensions::strings, patterns::declare, quantity::declare, semver::declare];
    parts.iter().try_for_each(|declare| declare(&mut env)).map_err(|error| Error::new(error.to_string()))?;
    Ok(cel::Context::with_env(Arc::new(env)))
}
