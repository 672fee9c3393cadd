//! Defines the scalar values of a topology that are checked as they are read.

use std::str::FromStr;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

use crate::base::common::{Mount, host_path};
use crate::base::diagnostic::{Allowed, Code, Problem, quoted};
use crate::base::k8s::{LabelKey, LabelValue, Quantity, Taint, TaintEffect, Version, label};
use crate::base::yaml::ShortOrLong;
use crate::base::{k8s, yaml};

yaml::deserialize_from_str!(
    Allowed,
    LabelKey,
    LabelValue,
    PoolLabel,
    TypedVersion,
    ArgName,
    EffectName,
    TypedDuration,
    Amount
);

/// Declares a string that `$check` accepts.
macro_rules! checked_text {
    ($($name:ident: $check:expr;)*) => {$(
        #[derive(Clone, Debug, PartialEq, Eq, Hash)]
        pub(crate) struct $name(pub String);

        impl FromStr for $name {
            type Err = Problem;

            fn from_str(text: &str) -> Result<Self, Problem> {
                $check(text).map(|()| Self(text.into()))
            }
        }

        yaml::deserialize_from_str!($name);
    )*};
}

checked_text! {
    Text: |_| Ok::<(), Problem>(());
    PoolName: check_pool_name;
    NamespaceName: check_namespace;
    NodeName: check_node_name;
    ApiGroup: |group: &str| require(k8s::is_dns_subdomain(group), Code::InvalidValue, group, "API group", "write it with no version, like `infrastructure.cluster.x-k8s.io`");
    ObjectKind: check_object_kind;
    ObjectName: |name: &str| require(k8s::is_dns_subdomain(name), Code::InvalidName, name, "name of an object", "write lower-case letters, digits, `-` and `.`, with a letter or digit at each end");
    ClusterImage: check_image;
    RegistryHost: check_registry;
    MirrorUrl: check_mirror;
    EngineName: |name: &str| check_word(name, "-_.", "name for the engine", "write letters, digits, `-`, `_` and `.`");
    ResourceName: |name: &str| check_word(name, "-_./:", "resource", "write it like `deployment/web` or `pods`");
    SysctlName: |name: &str| check_word(name, "-_./", "sysctl", "write it like `net.ipv4.ip_forward`");
    Subnet: |text: &str| require(text.parse::<ipnet::IpNet>().is_ok_and(|net| net == net.trunc()), Code::InvalidValue, text, "subnet", "write it like `172.30.0.0/16`");
    NodeResource: |name: &str| label::check_key(name, Code::InvalidResource, "resource");
    TaintKey: |key: &str| label::check_key(key, Code::InvalidTaint, "taint");
    TaintValue: |value: &str| label::check_value(value, Code::InvalidTaint, "taint");
}

fn require(valid: bool, code: Code, text: &str, noun: &str, help: &str) -> Result<(), Problem> {
    if valid {
        Ok(())
    } else {
        Err(Problem::new(
            code,
            format!("{} is not a valid {noun}", quoted(text)),
            help,
        ))
    }
}

fn consists_of(text: &str, punctuation: &str) -> bool {
    !text.is_empty()
        && text
            .chars()
            .all(|character| character.is_ascii_alphanumeric() || punctuation.contains(character))
}

/// Checks a word that is passed to a program. It must start with a letter or a digit, so that it
/// cannot be taken for a flag.
fn check_word(text: &str, punctuation: &str, noun: &str, help: &str) -> Result<(), Problem> {
    let valid = consists_of(text, punctuation)
        && text.starts_with(|first: char| first.is_ascii_alphanumeric());
    require(valid, Code::InvalidValue, text, noun, help)
}

fn check_pool_name(name: &str) -> Result<(), Problem> {
    let help = "it becomes a label's value: write up to 63 letters, digits, `-`, `_` and `.`, with a letter or digit at each end";
    require(
        label::name_fault(name).is_none(),
        Code::InvalidName,
        name,
        "pool name",
        help,
    )
}

fn check_node_name(name: &str) -> Result<(), Problem> {
    let help = "write lower-case letters, digits, `-` and `.`, with a letter or digit at each end";
    require(
        k8s::is_dns_subdomain(name),
        Code::InvalidName,
        name,
        "node name",
        help,
    )
}

fn check_namespace(name: &str) -> Result<(), Problem> {
    let valid = k8s::is_dns_subdomain(name) && !name.contains('.') && name.len() <= 63;
    let help =
        "write up to 63 lower-case letters, digits and `-`, with a letter or digit at each end";
    require(valid, Code::InvalidName, name, "namespace", help)
}

fn check_object_kind(kind: &str) -> Result<(), Problem> {
    let valid = consists_of(kind, "")
        && kind.len() <= 63
        && kind.starts_with(|first: char| first.is_ascii_uppercase());
    require(
        valid,
        Code::InvalidValue,
        kind,
        "kind",
        "write it like `AWSCluster` or `AWSMachineTemplate`",
    )
}

fn check_image(image: &str) -> Result<(), Problem> {
    let valid = consists_of(image, "-_./:@[]")
        && image.len() <= 512
        && !image.starts_with(['-', ':'])
        && !image.ends_with([':', '@', '/']);
    require(
        valid,
        Code::InvalidValue,
        image,
        "image",
        "write it like `kindest/node:v1.34.0`",
    )
}

fn check_registry(host: &str) -> Result<(), Problem> {
    let valid = consists_of(host, "-_.:[]") && host.len() <= 253 && !host.starts_with('.');
    require(
        valid,
        Code::InvalidValue,
        host,
        "registry",
        "write its host, such as `docker.io` or `localhost:5000`, with no scheme or path",
    )
}

fn check_mirror(url: &str) -> Result<(), Problem> {
    let rest = url
        .strip_prefix("http://")
        .or(url.strip_prefix("https://"))
        .unwrap_or_default();
    let valid = !rest.is_empty()
        && !rest.starts_with(['/', ':'])
        && !rest.contains(|character: char| character.is_whitespace() || character.is_control());
    require(
        valid,
        Code::InvalidValue,
        url,
        "mirror",
        "write a URL that starts with `http://` or `https://`",
    )
}

/// A short item of `loadImages`: an image's name, or the path of an archive.
#[derive(Debug)]
pub(crate) enum ImageOrArchive {
    Image(ClusterImage),
    Archive(String),
}

impl FromStr for ImageOrArchive {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        if is_archive_path(text) {
            Ok(Self::Archive(text.into()))
        } else {
            text.parse().map(Self::Image)
        }
    }
}

/// Whether `text` is clearly the path of an archive. `app:v1.tar` and `localhost:5000/app.tar` are
/// images.
fn is_archive_path(text: &str) -> bool {
    const SUFFIXES: [&str; 5] = [".tar", ".tar.gz", ".tgz", ".tar.zst", ".tar.xz"];
    let starts_as_path =
        text.starts_with(['.', '/', '~']) || host_path::after_drive(text).is_some();
    SUFFIXES.iter().any(|suffix| text.ends_with(suffix)) && (starts_as_path || !text.contains(':'))
}

/// The `true` or `false` of a field that also takes a map of settings.
#[derive(Debug)]
pub(crate) struct Switch(pub bool);

impl FromStr for Switch {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        let problem = || {
            Problem::new(
                Code::InvalidValue,
                format!("{} is not true or false", quoted(text)),
                "write `true`, or a map of settings",
            )
        };
        yaml::parse_bool(text).map(Self).ok_or_else(problem)
    }
}

/// A quantity with its text.
#[derive(Clone, Debug)]
pub(crate) struct Amount {
    pub quantity: Quantity,
    pub text: String,
}

impl FromStr for Amount {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        Ok(Self {
            quantity: text.parse()?,
            text: text.into(),
        })
    }
}

/// A duration such as `90s`. A bare number is seconds.
#[derive(Debug)]
pub(crate) struct TypedDuration(pub Duration);

impl FromStr for TypedDuration {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        let duration = text
            .parse()
            .map(Duration::from_secs)
            .or_else(|_| humantime::parse_duration(text));
        duration.map(Self).map_err(|_| {
            Problem::new(
                Code::InvalidValue,
                format!("{} is not a duration", quoted(text)),
                "write it like `90s` or `5m`",
            )
        })
    }
}

/// A flag's name, without the dashes that people type out of habit.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ArgName(pub String);

impl FromStr for ArgName {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        let name = text.trim_start_matches('-');
        require(
            consists_of(name, "-_."),
            Code::InvalidValue,
            text,
            "flag name",
            "write `name: value`, such as `v: 4`",
        )?;
        Ok(Self(name.into()))
    }
}

/// A version with its text, which may end in a pre-release such as `-rc.1`.
#[derive(Clone, Debug)]
pub(crate) struct TypedVersion {
    pub version: Version,
    pub text: String,
}

impl FromStr for TypedVersion {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        Ok(Self {
            version: text.parse()?,
            text: text.into(),
        })
    }
}

#[derive(Clone, Debug)]
pub(crate) enum PoolLabel {
    Default,
    Off,
    Key(LabelKey),
}

impl FromStr for PoolLabel {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        match yaml::parse_bool(text) {
            Some(true) => Ok(Self::Default),
            Some(false) => Ok(Self::Off),
            None => text.parse().map(Self::Key),
        }
    }
}

/// A taint, written as `key=value:Effect` or as a map.
#[derive(Clone, Debug)]
pub(crate) struct TaintRule(pub Taint);

/// A taint, as Kubernetes writes it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct LongTaint {
    /// The key.
    #[schemars(with = "LabelKey")]
    key: TaintKey,
    /// The value. Default: none.
    #[schemars(with = "Option<LabelValue>")]
    value: Option<TaintValue>,
    /// What it does to pods that do not tolerate it.
    effect: EffectName,
}

pub(super) struct EffectName(TaintEffect);

impl FromStr for EffectName {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        TaintEffect::parse(text, true).map(Self)
    }
}

impl FromStr for TaintRule {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        Taint::parse(text, true).map(Self)
    }
}

impl<'de> Deserialize<'de> for TaintRule {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(match ShortOrLong::deserialize(deserializer)? {
            ShortOrLong::Short(taint) => taint,
            ShortOrLong::Long(LongTaint { key, value, effect }) => Self(Taint {
                key: key.0,
                value: value.map(|value| value.0).unwrap_or_default(),
                effect: effect.0,
            }),
        })
    }
}

/// A mount, written as `HOST:NODE[:ro]` or as a map. Its host path is not yet resolved.
#[derive(Clone, Debug)]
pub(crate) struct MountRule(pub Mount);

impl FromStr for MountRule {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        // `c:/data` alone is the folder `c`, mounted at `/data`.
        let rest = host_path::after_drive(text)
            .filter(|rest| rest.contains(":/"))
            .unwrap_or(text);
        let mut parts: Vec<&str> = rest.splitn(4, ':').collect();
        parts[0] = &text[..text.len() - rest.len() + parts[0].len()];
        let (host, node, read_only) = match parts[..] {
            [host, node] => (host, node, false),
            [host, node, mode] if mode.eq_ignore_ascii_case("rw") => (host, node, false),
            [host, node, mode] if mode.eq_ignore_ascii_case("ro") => (host, node, true),
            _ => ("", "", false),
        };
        let help = "write `HOST:NODE` or `HOST:NODE:ro`, such as `./data:/data`; other options need kind's long form";
        require(
            !host.is_empty() && !node.is_empty(),
            Code::InvalidMount,
            text,
            "mount",
            help,
        )?;
        Ok(Self(Mount {
            host_path: host.into(),
            container_path: node.into(),
            read_only,
            ..Mount::default()
        }))
    }
}

impl<'de> Deserialize<'de> for MountRule {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(match ShortOrLong::deserialize(deserializer)? {
            ShortOrLong::Short(rule) => rule,
            ShortOrLong::Long(mount) => Self(mount),
        })
    }
}
