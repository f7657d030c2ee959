//! What the webhook makes of one request.

#[derive(Debug, PartialEq, Eq)]
pub enum Outcome {
    /// A write that the webhook never judges.
    Exempt,
    /// With what the user should know, the most important first.
    Admitted(Vec<String>),
    /// Admitted for want of an answer, and why there is none.
    Unchecked(String),
    Refused(String),
}

impl Outcome {
    /// For metrics.
    pub fn label(&self) -> &'static str {
        match self {
            Self::Exempt => "exempt",
            Self::Admitted(warnings) if warnings.is_empty() => "admitted",
            Self::Admitted(_) => "warned",
            Self::Unchecked(_) => "unchecked",
            Self::Refused(_) => "refused",
        }
    }
}

/// For a failure whose cause may pass, such as an object that the same apply has yet to create.
pub fn failure_warning(why: &str) -> String {
    format!("as the cluster stands, the job would fail: {why}")
}
