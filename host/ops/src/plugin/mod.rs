//! What a user can learn about plugins.

pub mod cases;
pub mod diagram;
pub mod inspect;
pub mod list;
pub mod logs;
pub mod preflight;
pub mod records;
