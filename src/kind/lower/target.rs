use crate::base::k8s::Version;

/// Who will read the config.
#[derive(Clone, Copy, Default)]
pub(crate) struct Target {
    /// The release of kind, if it has been asked.
    pub installed: Option<Version>,
}

impl Target {
    pub fn installed(installed: Option<Version>) -> Self {
        Self { installed }
    }
}
