//! Builds a Python project into a component.

use std::path::Path;

use super::built::BuiltPlugin;
use crate::{Error, Result};

/// `sdk` is the project's copy of the SDK, which has the contract in `wit`.
pub fn build_python(project: &Path, _sdk: &Path) -> Result<BuiltPlugin> {
    Err(Error::Plugin { manifest: project.into(), problem: "Python cannot be built yet".into() })
}
