use std::fmt;

use serde::{Serialize, Serializer};

const REFERENCE: &str = include_str!("../../../docs/diagnostics.md");

macro_rules! codes {
    ($($variant:ident $number:literal $name:literal)*) => {
        /// The stable name of a kind of problem. [`Code::explanation`] gives its cause and fix.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[non_exhaustive]
        pub enum Code {
            $(#[doc = concat!("`", $name, "`")] $variant = $number,)*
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

// A number is part of the API, so a new code takes the next one.
codes! {
    ArgNotAString 0 "arg-not-a-string"
    ArgsShape 1 "args-shape"
    BreaksBootstrap 65 "breaks-bootstrap"
    ClusterPatchOnJoiningNode 2 "cluster-patch-on-joining-node"
    ConflictingSettings 63 "conflicting-settings"
    ContainerdConfig 70 "containerd-config"
    ContainerdMirrors 3 "containerd-mirrors"
    ControlPlanesDiffer 86 "control-planes-differ"
    CpuPolicyNeedsReservation 4 "cpu-policy-needs-reservation"
    DefaultTaintDropped 5 "default-taint-dropped"
    DuplicateKey 6 "duplicate-key"
    DuplicateNodeName 7 "duplicate-node-name"
    EmptyArgument 81 "empty-argument"
    EmptyFile 8 "empty-file"
    EvenControlPlanes 9 "even-control-planes"
    ExtraDocument 10 "extra-document"
    FeatureGate 11 "feature-gate"
    FileNotMounted 12 "file-not-mounted"
    GateRequirement 67 "gate-requirement"
    HostSysctl 54 "host-sysctl"
    IgnoredRegistrySetting 82 "ignored-registry-setting"
    ImageDigest 73 "image-digest"
    IngressWithoutPorts 77 "ingress-without-ports"
    InitPatchOnJoiningNode 13 "init-patch-on-joining-node"
    InvalidImage 72 "invalid-image"
    InvalidLabel 14 "invalid-label"
    InvalidMount 15 "invalid-mount"
    InvalidName 16 "invalid-name"
    InvalidPatch 17 "invalid-patch"
    InvalidPort 18 "invalid-port"
    InvalidResource 57 "invalid-resource"
    InvalidSubnet 19 "invalid-subnet"
    InvalidTaint 20 "invalid-taint"
    InvalidValue 21 "invalid-value"
    InvalidVariable 22 "invalid-variable"
    InvalidVersion 23 "invalid-version"
    IssuerWithoutDiscovery 83 "issuer-without-discovery"
    JinjaTemplate 88 "jinja-template"
    JoinPatchOnFirstNode 24 "join-patch-on-first-node"
    KindCompatibility 25 "kind-compatibility"
    KubeletConfigLeaks 26 "kubelet-config-leaks"
    LabelsOverwritten 27 "labels-overwritten"
    LegacyMaster 28 "legacy-master"
    LimitExceeded 29 "limit-exceeded"
    MalformedValue 60 "malformed-value"
    ManagedArgument 30 "managed-argument"
    MirrorEndpoint 84 "mirror-endpoint"
    MissingField 31 "missing-field"
    MissingInput 55 "missing-input"
    MissingSetting 64 "missing-setting"
    MountSource 32 "mount-source"
    NameTooLong 33 "name-too-long"
    NeedsAContainer 59 "needs-a-container"
    NeedsApply 34 "needs-apply"
    NeedsUp 56 "needs-up"
    NoControlPlane 35 "no-control-plane"
    NodeWithoutRole 36 "node-without-role"
    NotInClusterApi 87 "not-in-cluster-api"
    NothingSchedulable 37 "nothing-schedulable"
    OutOfRange 61 "out-of-range"
    OverriddenSetting 52 "overridden-setting"
    PatchApiVersion 38 "patch-api-version"
    PatchMatchesNothing 39 "patch-matches-nothing"
    PatchOverwrites 40 "patch-overwrites"
    PortConflict 41 "port-conflict"
    RelativePath 68 "relative-path"
    RemoteAddress 85 "remote-address"
    ReservedLabel 42 "reserved-label"
    ReservedMount 69 "reserved-mount"
    ResourceConflict 58 "resource-conflict"
    SimilarPool 79 "similar-pool"
    SingleNodeTaints 43 "single-node-taints"
    StartFailed 53 "start-failed"
    SubnetOverlap 74 "subnet-overlap"
    TooManyPods 75 "too-many-pods"
    UnknownApi 66 "unknown-api"
    UnknownChoice 62 "unknown-choice"
    UnknownField 44 "unknown-field"
    UnknownFlag 45 "unknown-flag"
    UnknownRuntime 71 "unknown-runtime"
    UnlistedVersion 46 "unlisted-version"
    UnreadableFile 47 "unreadable-file"
    UnsetVariable 48 "unset-variable"
    UnusedSpread 80 "unused-spread"
    UnusedVariable 78 "unused-variable"
    VersionSkew 49 "version-skew"
    WildcardAddress 76 "wildcard-address"
    WrongFileType 50 "wrong-file-type"
    YamlSyntax 51 "yaml-syntax"
}

impl Code {
    /// Returns the cause, the fix, and a wrong and a right example, in Markdown.
    pub fn explanation(self) -> &'static str {
        REFERENCE
            .split("\n## ")
            .find(|section| section.lines().next() == Some(self.as_str()))
            .map_or("", str::trim_end)
    }

    /// The code that users write as `name`.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|code| code.as_str() == name)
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
