use std::{fmt, str::FromStr};

use serde::{Serialize, Serializer};

use super::{Problem, did_you_mean, quoted};

const REFERENCE: &str = include_str!("../../docs/diagnostics.md");

macro_rules! codes {
    ($($variant:ident $name:literal)*) => {
        /// The stable name of a kind of problem. [`Code::explanation`] gives its cause and cure.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[non_exhaustive]
        pub enum Code {
            $(#[doc = concat!("`", $name, "`")] $variant,)*
        }

        impl Code {
            /// Every code, in alphabetical order.
            pub const ALL: &[Code] = &[$(Code::$variant),*];

            /// The code as users write it, such as `port-conflict`.
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Code::$variant => $name,)*
                }
            }
        }
    };
}

codes! {
    ArgNotAString "arg-not-a-string"
    ArgsShape "args-shape"
    ClusterPatchOnJoiningNode "cluster-patch-on-joining-node"
    ContainerdMirrors "containerd-mirrors"
    CpuPolicyNeedsReservation "cpu-policy-needs-reservation"
    DefaultTaintDropped "default-taint-dropped"
    DuplicateKey "duplicate-key"
    DuplicateNodeName "duplicate-node-name"
    EmptyFile "empty-file"
    EvenControlPlanes "even-control-planes"
    ExtraDocument "extra-document"
    FeatureGate "feature-gate"
    FileNotMounted "file-not-mounted"
    InitPatchOnJoiningNode "init-patch-on-joining-node"
    InvalidLabel "invalid-label"
    InvalidMount "invalid-mount"
    InvalidName "invalid-name"
    InvalidPatch "invalid-patch"
    InvalidPort "invalid-port"
    InvalidSubnet "invalid-subnet"
    InvalidTaint "invalid-taint"
    InvalidValue "invalid-value"
    InvalidVariable "invalid-variable"
    InvalidVersion "invalid-version"
    JoinPatchOnFirstNode "join-patch-on-first-node"
    KindCompatibility "kind-compatibility"
    KubeletConfigLeaks "kubelet-config-leaks"
    LabelsOverwritten "labels-overwritten"
    LegacyMaster "legacy-master"
    LimitExceeded "limit-exceeded"
    ManagedArgument "managed-argument"
    MissingField "missing-field"
    MountSource "mount-source"
    NameTooLong "name-too-long"
    NeedsApply "needs-apply"
    NoControlPlane "no-control-plane"
    NodeWithoutRole "node-without-role"
    NothingSchedulable "nothing-schedulable"
    PatchApiVersion "patch-api-version"
    PatchMatchesNothing "patch-matches-nothing"
    PatchOverwrites "patch-overwrites"
    PortConflict "port-conflict"
    ReservedLabel "reserved-label"
    SingleNodeTaints "single-node-taints"
    UnknownField "unknown-field"
    UnknownFlag "unknown-flag"
    UnlistedVersion "unlisted-version"
    UnreadableFile "unreadable-file"
    UnsetVariable "unset-variable"
    VersionSkew "version-skew"
    WrongFileType "wrong-file-type"
    YamlSyntax "yaml-syntax"
}

impl Code {
    /// The cause, the cure, and a wrong and a right example, in Markdown.
    pub fn explanation(self) -> &'static str {
        REFERENCE.split("\n## ").find(|section| section.lines().next() == Some(self.as_str())).map_or("", str::trim_end)
    }

    /// The code that users write as `name`.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|code| code.as_str() == name)
    }
}

/// A code as a topology's `allow` names it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Allowed(pub Code);

impl FromStr for Allowed {
    type Err = Problem;

    fn from_str(name: &str) -> Result<Self, Problem> {
        Code::from_name(name).map(Self).ok_or_else(|| {
            let help = did_you_mean(name, Code::ALL.iter().map(|code| code.as_str()));
            Problem::new(
                Code::InvalidValue,
                format!("there is no diagnostic code {}", quoted(name)),
                help.unwrap_or_else(|| "`kind-config explain` lists the codes".into()),
            )
        })
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl Serialize for Code {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}
