//! Gives a schema to each type whose schema cannot be derived.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::Value as Json;

use crate::base::common::{Mount, PortMapping};
use crate::base::diagnostic::{Allowed, Code};
use crate::base::k8s::fields::Type;
use crate::base::k8s::{Document, LabelKey, LabelValue, TaintEffect, fields};
use crate::base::limits;
use crate::topology::PortRule;
use crate::topology::scalars::{
    Amount, ApiGroup, ArgName, ClusterImage, EffectName, EngineName, ImageOrArchive, LongTaint,
    MirrorUrl, MountRule, NamespaceName, NodeName, NodeResource, ObjectKind, ObjectName, PoolLabel,
    PoolName, RegistryHost, ResourceName, Subnet, Switch, SysctlName, TaintRule, Text,
    TypedDuration, TypedVersion,
};

const NAME: &str = "[A-Za-z0-9]([A-Za-z0-9_.-]{0,61}[A-Za-z0-9])?";
const DOMAIN: &str = r"[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*";
const PORTS: &str = "[0-9]{1,5}(-[0-9]{1,5})?";

/// Stands for a pool's `count` in the schema.
pub(crate) struct Count;
/// Stands for `kubelet.config` in the schema.
pub(crate) struct KubeletFields;
/// Stands for `kubeProxy` in the schema.
pub(crate) struct KubeProxyFields;

/// Stands for a step's `when` in the schema.
pub(crate) struct Condition;
/// Stands for a step's `manifest` in the schema.
pub(crate) struct Objects;

macro_rules! schemas {
    ($generator:ident; $($type:ident => $schema:expr,)*) => {$(
        impl JsonSchema for $type {
            fn schema_name() -> Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema($generator: &mut SchemaGenerator) -> Schema {
                let _ = &$generator;
                $schema
            }
        }
    )*};
}

schemas! {
    generator;
    LabelKey => text(&format!("^({DOMAIN}/)?{NAME}$")),
    LabelValue => text(&format!("^({NAME})?$")),
    PoolName => text(&format!("^{NAME}$")),
    PoolLabel => LabelKey::json_schema(generator),
    NodeName => text(&format!("^{DOMAIN}$")),
    ApiGroup => text(&format!("^{DOMAIN}$")),
    ObjectName => text(&format!("^{DOMAIN}$")),
    ObjectKind => text("^[A-Z][A-Za-z0-9]{0,62}$"),
    NamespaceName => text("^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$"),
    Text => json_schema!({"type": "string"}),
    Condition => json_schema!({"anyOf": [{"type": "string"}, {
        "type": "object",
        "additionalProperties": false,
        "properties": {
            "equals": {"type": "array", "items": {"type": "string"}, "minItems": 2, "maxItems": 2},
            "not": generator.subschema_for::<Condition>(),
        },
    }]}),
    Objects => json_schema!({"anyOf": [{"type": "object"}, {"type": "array", "items": {"type": "object"}}]}),
    ArgName => text("^-*[A-Za-z0-9_.][A-Za-z0-9_.-]*$"),
    ClusterImage => text(r"^[A-Za-z0-9_./\[][A-Za-z0-9_./:@\[\]-]*$"),
    ImageOrArchive => json_schema!({"anyOf": [generator.subschema_for::<ClusterImage>(), text(r"\.(tar|tar\.gz|tgz|tar\.zst|tar\.xz)$")]}),
    RegistryHost => text(r"^[A-Za-z0-9_\[][A-Za-z0-9_.:\[\]-]*$"),
    MirrorUrl => text(r"^https?://[^/:\s]\S*$"),
    TypedVersion => text(r"^[vV]?[0-9]+\.[0-9]+(\.[0-9]+([-+][A-Za-z0-9_.+-]+)?)?$"),
    EffectName => json_schema!({"type": "string", "enum": TaintEffect::ALL}),
    Allowed => json_schema!({"type": "string", "enum": Code::ALL}),
    TaintRule => either::<LongTaint>(
        &format!("^({DOMAIN}/)?{NAME}(=({NAME})?)?:({})$", TaintEffect::ALL.map(|effect| any_case(effect.as_str())).join("|")),
        generator,
    ),
    PortRule => either::<PortMapping>(
        &format!(r"^((([0-9.]+|\[[0-9A-Fa-f:.]+\]):)?({PORTS})?:)?{PORTS}(/({}))?$", ["tcp", "udp", "sctp"].map(any_case).join("|")),
        generator,
    ),
    MountRule => either::<Mount>("^([A-Za-z]:)?[^:]+:/[^:]+(:[rR][oOwW])?$", generator),
    EngineName => text("^[A-Za-z0-9][A-Za-z0-9_.-]*$"),
    ResourceName => text("^[A-Za-z0-9][A-Za-z0-9_./:-]*$"),
    SysctlName => text("^[A-Za-z0-9][A-Za-z0-9_./-]*$"),
    Subnet => text("^[0-9A-Fa-f:.]+/[0-9]+$"),
    TypedDuration => text("^[0-9]"),
    NodeResource => LabelKey::json_schema(generator),
    Amount => text(r"^\+?[0-9.]+([numkMGTPE]|[KMGTPE]i|[eE][-+]?[0-9]+)?$"),
    Switch => json_schema!({"type": "boolean"}),
    Count => json_schema!({"type": "integer", "minimum": 0, "maximum": limits::SIMULATED_NODES}),
    KubeletFields => of_fields(fields::of(Document::Kubelet)),
    KubeProxyFields => of_fields(fields::of(Document::KubeProxy)),
}

fn text(pattern: &str) -> Schema {
    json_schema!({"type": "string", "pattern": pattern})
}

fn either<Long: JsonSchema>(short: &str, generator: &mut SchemaGenerator) -> Schema {
    json_schema!({"anyOf": [text(short), generator.subschema_for::<Long>()]})
}

/// Returns a pattern that matches `word` in any case, since JSON Schema has no flag for that.
pub(super) fn any_case(word: &str) -> String {
    let mut pattern = String::new();
    for letter in word.chars() {
        if letter.is_ascii_alphabetic() {
            pattern.extend([
                '[',
                letter.to_ascii_lowercase(),
                letter.to_ascii_uppercase(),
                ']',
            ]);
        } else {
            pattern.push(letter);
        }
    }
    pattern
}

/// Returns the schema of a type from the table of config fields. An unknown field is only a
/// warning, so objects allow other properties.
fn of_fields(of_type: &Type) -> Schema {
    match of_type {
        Type::Boolean => json_schema!({"type": "boolean"}),
        Type::Integer => json_schema!({"type": "integer"}),
        Type::Number => json_schema!({"type": "number"}),
        Type::Keyword(_) => json_schema!({"type": "string", "description": of_type.describe()}),
        Type::String | Type::Duration | Type::Quantity => json_schema!({"type": "string"}),
        Type::List(item) => json_schema!({"type": "array", "items": of_fields(item)}),
        Type::Map(value) => {
            json_schema!({"type": "object", "additionalProperties": of_fields(value)})
        }
        Type::Arguments => json_schema!({"type": "object"}),
        Type::Struct { fields, .. } => {
            let properties: Json = fields
                .iter()
                .map(|(name, field)| (*name, of_fields(&field.of_type)))
                .collect();
            json_schema!({"type": "object", "properties": properties})
        }
    }
}
