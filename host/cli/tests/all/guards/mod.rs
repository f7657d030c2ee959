//! The bundled guards, and the guards that a kind requires.
#![allow(clippy::unwrap_used, reason = "a panic fails the test")]

mod bundled;
pub mod recipes;
mod required;
mod rules;
mod rules_offline;
