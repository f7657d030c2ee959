//! A plugin author's project folder: making one, building it, and noticing when it changes. It knows no cluster.

pub mod build;
mod files;
mod language;
pub mod scaffold;
mod sdk;
pub mod watch;

pub use files::FileError;
pub use language::Language;
