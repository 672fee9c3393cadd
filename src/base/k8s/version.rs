use std::fmt;
use std::str::FromStr;

use crate::base::diagnostic::{Code, Problem, quoted};

/// A release of Kubernetes or kind. It may name a minor alone, which sorts before its patch releases.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Version {
    pub major: u16,
    pub minor: u16,
    pub patch: Option<u16>,
}

impl Version {
    pub const fn without_patch(self) -> Self {
        Self {
            patch: None,
            ..self
        }
    }

    /// Whether `release` is this one, or a patch release of this minor.
    pub fn covers(self, release: Self) -> bool {
        self == release || self == release.without_patch()
    }

    /// The Kubernetes release that an image's tag names.
    pub fn of_image(image: &str) -> Option<Self> {
        let name = image.split('@').next()?.rsplit('/').next()?;
        let version: Self = name.split_once(':')?.1.parse().ok()?;
        // A tag such as `v1.2.0` numbers someone's own builds.
        if version.major == 1 && version.minor >= 11 {
            Some(version)
        } else {
            None
        }
    }
}

impl FromStr for Version {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        let bare = text.strip_prefix(['v', 'V']).unwrap_or(text);
        let (numbers, suffix) = bare.split_at(bare.find(['-', '+']).unwrap_or(bare.len()));
        let number = |part: &str| {
            let has_leading_zero = part != "0" && part.starts_with('0');
            if has_leading_zero {
                None
            } else {
                part.parse().ok()
            }
        };
        let numbers: Option<Vec<u16>> = numbers.split('.').take(4).map(number).collect();
        let tidy_suffix = suffix.len() != 1
            && suffix
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || b"-+._".contains(&byte));
        match numbers.as_deref() {
            Some(&[major, minor]) if suffix.is_empty() => Ok(Self {
                major,
                minor,
                patch: None,
            }),
            Some(&[major, minor, patch]) if tidy_suffix => Ok(Self {
                major,
                minor,
                patch: Some(patch),
            }),
            _ => Err(Problem::new(
                Code::InvalidVersion,
                format!("{} is not a version", quoted(text)),
                "write it like `1.34` or `v1.34.0` for Kubernetes, and like `0.31.0` for kind",
            )),
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)?;
        if let Some(patch) = self.patch {
            write!(f, ".{patch}")?;
        }
        Ok(())
    }
}

/// A version of kubeadm's config format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum KubeadmApi {
    /// kind writes it for Kubernetes before 1.23.
    V1beta2,
    /// Arguments are a map.
    V1beta3,
    /// Arguments are a list. kubeadm has it from Kubernetes 1.31, and kind writes it from 1.36.
    V1beta4,
}

impl KubeadmApi {
    pub(crate) const ALL: [Self; 3] = [Self::V1beta2, Self::V1beta3, Self::V1beta4];

    pub(crate) fn api_version(self) -> &'static str {
        match self {
            Self::V1beta2 => "kubeadm.k8s.io/v1beta2",
            Self::V1beta3 => "kubeadm.k8s.io/v1beta3",
            Self::V1beta4 => "kubeadm.k8s.io/v1beta4",
        }
    }

    pub(crate) fn from_api_version(text: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|api| api.api_version() == text)
    }

    pub(crate) fn name(self) -> &'static str {
        self.api_version().trim_start_matches("kubeadm.k8s.io/")
    }

    pub(crate) fn next(self) -> Option<Self> {
        Self::ALL.into_iter().find(|api| *api > self)
    }

    pub(crate) fn has_argument_lists(self) -> bool {
        self >= Self::V1beta4
    }
}

impl fmt::Display for KubeadmApi {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
