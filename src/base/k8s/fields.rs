//! The fields of each document, with their types.

use std::sync::OnceLock;

use indexmap::IndexMap;

use super::{Document, KubeadmApi, Quantity, Version, rows};
use crate::base::diagnostic::Fix;

const ONE_OF: &str = "one of ";

#[derive(Debug)]
pub(crate) enum Type {
    Boolean,
    Integer,
    Number,
    String,
    /// A string such as `1m30s`.
    Duration,
    /// A string such as `500m` or `1Gi`.
    Quantity,
    /// A string from a list, held as `one of a, b`.
    Keyword(&'static str),
    /// `extraArgs`, whose shape depends on the API version.
    Arguments,
    List(Box<Type>),
    Map(Box<Type>),
    /// A map with named fields. If `open`, it has more fields than are listed.
    Struct {
        fields: IndexMap<&'static str, Field>,
        open: bool,
    },
}

#[derive(Debug)]
pub(crate) struct Field {
    pub of_type: Type,
    /// The kubeadm API versions that have the field; empty for all.
    apis: &'static str,
    /// The first checked Kubernetes minor that has the field, or `None` if all have it.
    pub first: Option<Version>,
}

impl Field {
    pub fn exists_in(&self, api: KubeadmApi) -> bool {
        self.apis.is_empty() || self.apis.contains(api.name())
    }
}

impl Type {
    fn new_struct(open: bool) -> Self {
        Self::Struct {
            fields: IndexMap::new(),
            open,
        }
    }

    fn parse(name: &'static str) -> Self {
        if let Some(item) = name.strip_prefix("list of ") {
            return Self::List(Box::new(Self::parse(item)));
        }
        if let Some(value) = name.strip_prefix("map of ") {
            return Self::Map(Box::new(Self::parse(value)));
        }
        match name {
            "boolean" => Self::Boolean,
            "integer" => Self::Integer,
            "number" => Self::Number,
            "string" => Self::String,
            "duration" => Self::Duration,
            "quantity" => Self::Quantity,
            _ if name.starts_with(ONE_OF) => Self::Keyword(name),
            "arguments" => Self::Arguments,
            _ => Self::new_struct(true),
        }
    }

    /// Adds a field by its path, such as `a.b[].c`.
    fn add(&mut self, path: &'static str, field: Field) {
        match (self, path.split_once('.')) {
            (Self::List(item), _) => item.add(path, field),
            (Self::Struct { fields, .. }, None) => drop(fields.insert(path, field)),
            (Self::Struct { fields, .. }, Some((first, rest))) => {
                let (name, of_type) = match first.strip_suffix("[]") {
                    Some(name) => (name, Self::List(Box::new(Self::new_struct(false)))),
                    None => (first, Self::new_struct(false)),
                };
                fields
                    .entry(name)
                    .or_insert(Field {
                        of_type,
                        apis: "",
                        first: None,
                    })
                    .of_type
                    .add(rest, field);
            }
            _ => {}
        }
    }

    /// The type of the value under `key`, if it is known.
    pub fn child(&self, key: &str) -> Option<&Self> {
        match self {
            Self::Map(value) => Some(value),
            Self::Struct { fields, .. } => fields.get(key).map(|field| &field.of_type),
            _ => None,
        }
    }

    pub fn item(&self) -> Option<&Self> {
        match self {
            Self::List(item) => Some(item),
            _ => None,
        }
    }

    /// Returns the keyword that `text` matches, ignoring case.
    pub fn keyword(&self, text: &str) -> Option<&'static str> {
        let Self::Keyword(choices) = self else {
            return None;
        };
        choices
            .trim_start_matches(ONE_OF)
            .split(", ")
            .find(|choice| choice.eq_ignore_ascii_case(text))
    }

    /// Suggests a fix for a value that does not have this type.
    pub fn fix(&self, text: &str) -> Fix {
        let Self::Keyword(choices) = self else {
            return "correct the value".into();
        };
        Fix::of_typo(text, choices.trim_start_matches(ONE_OF).split(", "))
            .unwrap_or("correct the value".into())
    }

    /// Whether a string of this text has the type.
    pub fn takes(&self, text: &str) -> bool {
        match self {
            Self::String => true,
            Self::Duration => seconds(text).is_some(),
            Self::Quantity => text.is_empty() || Quantity::parse(text).is_some(),
            Self::Keyword(_) => text.is_empty() || self.keyword(text) == Some(text),
            _ => false,
        }
    }

    pub fn describe(&self) -> &'static str {
        match self {
            Self::Boolean => "true or false",
            Self::Integer => "a whole number",
            Self::Number => "a number",
            Self::String => "a string",
            Self::Duration => "a duration such as 30s or 1m30s",
            Self::Quantity => "a quantity such as 500m or 1Gi",
            Self::Keyword(choices) => choices,
            Self::List(_) => "a list",
            Self::Arguments | Self::Map(_) | Self::Struct { .. } => "a map",
        }
    }
}

pub(crate) fn of(document: Document) -> &'static Type {
    static TYPES: [OnceLock<Type>; Document::ALL.len()] =
        [const { OnceLock::new() }; Document::ALL.len()];
    TYPES[document as usize].get_or_init(|| {
        let mut root = Type::new_struct(false);
        for [kind, path, name, apis, first] in rows(include_str!("../data/config-fields.tsv")) {
            if kind == document.kind() {
                root.add(
                    path,
                    Field {
                        of_type: Type::parse(name),
                        apis,
                        first: if first.is_empty() {
                            None
                        } else {
                            first.parse().ok()
                        },
                    },
                );
            }
        }
        root
    })
}

/// Flags of the kubelet whose field is not just the same words.
const RENAMED_FLAGS: [(&str, &str); 17] = [
    ("anonymous-auth", "authentication.anonymous.enabled"),
    (
        "authentication-token-webhook",
        "authentication.webhook.enabled",
    ),
    (
        "authentication-token-webhook-cache-ttl",
        "authentication.webhook.cacheTTL",
    ),
    ("authorization-mode", "authorization.mode"),
    ("client-ca-file", "authentication.x509.clientCAFile"),
    ("contention-profiling", "enableContentionProfiling"),
    ("event-qps", "eventRecordQPS"),
    ("image-gc-high-threshold", "imageGCHighThresholdPercent"),
    ("image-gc-low-threshold", "imageGCLowThresholdPercent"),
    ("kube-api-content-type", "contentType"),
    ("logging-format", "logging.format"),
    ("minimum-image-ttl-duration", "imageMinimumGCAge"),
    ("pod-manifest-path", "staticPodPath"),
    ("pod-max-pids", "podPidsLimit"),
    ("registry-qps", "registryPullQPS"),
    ("reserved-cpus", "reservedSystemCPUs"),
    ("rotate-server-certificates", "serverTLSBootstrap"),
];

/// The path of the field of `KubeletConfiguration` that a flag of the kubelet overrides, and its type.
pub(crate) fn of_kubelet_flag(flag: &str) -> Option<(Vec<&'static str>, &'static Type)> {
    let (root, flag) = (of(Document::Kubelet), flag.replace('_', "-"));
    if let Some((_, path)) = RENAMED_FLAGS.iter().find(|(renamed, _)| *renamed == flag) {
        let path: Vec<&str> = path.split('.').collect();
        let mut of_type = root;
        for key in &path {
            of_type = of_type.child(key)?;
        }
        return Some((path, of_type));
    }
    let Type::Struct { fields, .. } = root else {
        return None;
    };
    let folded = flag.replace('-', "");
    let (name, field) = fields
        .iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(&folded))?;
    Some((vec![name], &field.of_type))
}

/// Parses a duration into seconds, as Go's `time.ParseDuration` does.
pub(crate) fn seconds(text: &str) -> Option<f64> {
    let in_number = |character: char| character.is_ascii_digit() || character == '.';
    let mut rest = text.strip_prefix(['+', '-']).unwrap_or(text);
    if rest == "0" {
        return Some(0.0);
    }
    let mut total = 0.0;
    loop {
        let (number, after) = rest.split_at(rest.find(|character| !in_number(character))?);
        let (unit, after) = after.split_at(after.find(in_number).unwrap_or(after.len()));
        let unit = match unit {
            "ns" => 1e-9,
            "us" | "µs" | "μs" => 1e-6,
            "ms" => 1e-3,
            "s" => 1.0,
            "m" => 60.0,
            "h" => 3600.0,
            _ => return None,
        };
        total += number.parse::<f64>().ok()? * unit;
        if after.is_empty() {
            return Some(if text.starts_with('-') { -total } else { total });
        }
        rest = after;
    }
}
