//! How a request can fail, sorted by what the caller knows afterwards.

use kube::core::Status;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ApiError {
    /// The API server said no.
    #[error("{message}")]
    Answered { code: u16, reason: String, message: String },
    /// The API server knows no such path. That says nothing about any object: a kind also goes unserved while a server
    /// starts, and while its definition is changed.
    #[error("{0}")]
    NotServed(String),
    /// A write may or may not have happened.
    #[error("{0}")]
    NoAnswer(String),
    /// The write was not sent, because this host cannot be sure that it still leads.
    #[error("the host's lease is not current")]
    Fenced,
}

impl ApiError {
    pub fn code(&self) -> Option<u16> {
        match self {
            Self::Answered { code, .. } => Some(*code),
            _ => None,
        }
    }

    /// The API server has said that this very object, or its namespace, does not exist.
    pub fn is_not_found(&self) -> bool {
        self.code() == Some(404)
    }

    pub fn is_already_exists(&self) -> bool {
        matches!(self, Self::Answered { reason, .. } if reason == "AlreadyExists")
    }

    /// The object has changed since it was read.
    pub fn is_conflict(&self) -> bool {
        self.code() == Some(409) && !self.is_already_exists()
    }

    /// A pod under two disruption budgets can never be evicted, which the API server reports as its own fault.
    pub fn has_several_budgets(&self) -> bool {
        self.code() == Some(500) && self.to_string().contains("more than one PodDisruptionBudget")
    }

    pub fn is_namespace_terminating(&self) -> bool {
        self.code() == Some(403) && self.to_string().ends_with("because it is being terminated")
    }

    /// Whether the write may have happened all the same. A server that fails or times out may have stored it first.
    pub fn is_in_doubt(&self) -> bool {
        matches!(self, Self::NoAnswer(_) | Self::Answered { code: 500.., .. })
    }

    pub(crate) fn answered(code: u16, reason: &str, message: String) -> Self {
        Self::Answered { code, reason: reason.into(), message }
    }
}

impl From<Status> for ApiError {
    fn from(status: Status) -> Self {
        if is_unknown_path(&status) {
            return Self::NotServed(status.message);
        }
        let Status { code, reason, message, details, .. } = status;
        // An eviction names its disruption budget only among the causes.
        let causes = details.filter(|_| code == 429).map(|details| details.causes).unwrap_or_default();
        let message = causes.iter().fold(message, |message, cause| format!("{message} {}", cause.message));
        Self::Answered { code, reason, message }
    }
}

impl From<kube::Error> for ApiError {
    fn from(error: kube::Error) -> Self {
        match error {
            kube::Error::Api(status) => (*status).into(),
            other => Self::NoAnswer(describe(&other)),
        }
    }
}

impl From<kube::core::request::Error> for ApiError {
    fn from(error: kube::core::request::Error) -> Self {
        Self::answered(400, "BadRequest", error.to_string())
    }
}

impl From<serde_json::Error> for ApiError {
    fn from(error: serde_json::Error) -> Self {
        Self::NoAnswer(format!("cannot read the API server's answer: {error}"))
    }
}

impl From<tokio::time::error::Elapsed> for ApiError {
    fn from(_: tokio::time::error::Elapsed) -> Self {
        Self::NoAnswer("no answer from the API server in time".into())
    }
}

/// Whether the API server has said that the object does not exist, and not merely that it knows no such path.
pub fn is_absent(error: &kube::Error) -> bool {
    matches!(error, kube::Error::Api(status) if status.code == 404 && !is_unknown_path(status))
}

fn is_unknown_path(status: &Status) -> bool {
    status.code == 404 && status.details.as_ref().is_none_or(|about| about.name.is_empty())
}

/// The HTTP status of an error that the API server itself sent.
pub fn status_code(error: &kube::Error) -> Option<u16> {
    match error {
        kube::Error::Api(status) => Some(status.code),
        _ => None,
    }
}

/// An error in one line for users: the API server's own message, or the innermost cause.
pub fn describe(error: &kube::Error) -> String {
    match error {
        kube::Error::Api(status) => status.message.clone(),
        other => {
            let causes = std::iter::successors(Some(other as &dyn std::error::Error), |error| error.source());
            format!("no answer from the API server: {}", causes.last().unwrap_or(other))
        }
    }
}
