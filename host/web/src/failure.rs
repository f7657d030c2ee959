//! An error as the page gets it: a status and one sentence.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};

pub(crate) struct Failure(pub StatusCode, pub String);

/// The cluster or a check has refused what was asked.
impl<E: Into<anyhow::Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self(StatusCode::UNPROCESSABLE_ENTITY, phasegate_api::abridge(&format!("{:#}", error.into())).to_string())
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (self.0, self.1).into_response()
    }
}
