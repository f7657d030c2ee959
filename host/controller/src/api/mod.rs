//! Requests to the API server.

mod error;
mod reader;
mod writer;

pub use error::ApiError;
pub use reader::{Reader, Resource};
pub use writer::Writer;
