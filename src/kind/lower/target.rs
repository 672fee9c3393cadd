use crate::base::k8s::Version;

/// The kind that will read the generated config.
#[derive(Clone, Copy, Default)]
pub(crate) struct Target {
    /// The installed release of kind, if it is known.
    pub installed: Option<Version>,
}

impl Target {
    pub fn installed(installed: Option<Version>) -> Self {
        Self { installed }
    }
}
