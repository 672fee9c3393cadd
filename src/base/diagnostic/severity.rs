use serde::Serialize;

/// How much a [`Diagnostic`](crate::Diagnostic) matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Severity {
    /// The cluster would not start, or would not be what the topology says.
    Error,
    /// A setting would be lost, or is doubtful.
    Warning,
}
