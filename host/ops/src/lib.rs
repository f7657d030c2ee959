//! What a user can see and do with jobs and plugins.

pub mod diff;
pub mod kinds;
pub mod plan;
pub mod request;
