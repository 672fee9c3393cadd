//! The JSON Schema of a topology: derived from the types, then widened to all that the reader takes.

use std::borrow::Cow;

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::{Value as Json, json};

use super::scalars::{
    Amount, ArgName, ClusterImage, EffectName, EngineName, ImageOrArchive, LongTaint, MirrorUrl,
    MountRule, NodeName, NodeResource, PoolLabel, PoolName, RegistryHost, ResourceName, Subnet,
    Switch, SysctlName, TaintRule, TypedDuration, TypedVersion,
};
use super::{PortRule, TopologyFile};
use crate::base::common::{Mount, PortMapping};
use crate::base::diagnostic::{Allowed, Code};
use crate::base::k8s::fields::Type;
use crate::base::k8s::{Document, LabelKey, LabelValue, TaintEffect, fields};
use crate::base::limits;

const VARIABLE: &str = r"\$\{";
const BOOLEAN: &str =
    "^(true|True|TRUE|false|False|FALSE|yes|Yes|YES|no|No|NO|on|On|ON|off|Off|OFF|y|Y|n|N)$";
const NAME: &str = "[A-Za-z0-9]([A-Za-z0-9_.-]{0,61}[A-Za-z0-9])?";
const DOMAIN: &str = r"[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*";
const PORTS: &str = "[0-9]{1,5}(-[0-9]{1,5})?";

/// Stands for a pool's `count` in the schema.
pub(super) struct Count;
/// Stands for `kubelet.config` in the schema.
pub(super) struct KubeletFields;
/// Stands for `kubeProxy` in the schema.
pub(super) struct KubeProxyFields;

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

pub(crate) fn schema() -> String {
    let settings = SchemaSettings::draft07().with_transform(RecursiveTransform(simplify));
    let mut schema = settings
        .into_generator()
        .into_root_schema_for::<TopologyFile>()
        .to_value();
    widen_below(&mut schema);
    schema["patternProperties"] = json!({"^x-": {"description": "Ignored; a place for anchors."}});
    format!("{schema:#}\n")
}

fn text(pattern: &str) -> Schema {
    json_schema!({"type": "string", "pattern": pattern})
}

fn either<Long: JsonSchema>(short: &str, generator: &mut SchemaGenerator) -> Schema {
    json_schema!({"anyOf": [text(short), generator.subschema_for::<Long>()]})
}

fn any_case(word: &str) -> String {
    let letter = |letter: char| {
        if letter.is_ascii_alphabetic() {
            format!(
                "[{}{}]",
                letter.to_ascii_lowercase(),
                letter.to_ascii_uppercase()
            )
        } else {
            letter.into()
        }
    };
    word.chars().map(letter).collect()
}

/// A field that is not in the table only warns, so these objects stay open.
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

/// Leaves one shape of each sort for [`widen`].
fn simplify(schema: &mut Schema) {
    schema.remove("format");
    schema.remove("default");
    if let Some(Json::Array(types)) = schema.get("type") {
        let main = types.first().cloned().unwrap_or_default();
        schema.insert("type".into(), main);
    }
    if let Some(Json::Array(variants)) = schema.remove("oneOf") {
        schema.insert("type".into(), "string".into());
        schema.insert(
            "enum".into(),
            variants
                .iter()
                .map(|variant| variant["const"].clone())
                .collect(),
        );
    }
}

fn widen_below(schema: &mut Json) {
    let Some(keywords) = schema.as_object_mut() else {
        return;
    };
    for (keyword, value) in keywords {
        match (keyword.as_str(), value) {
            ("properties" | "patternProperties" | "definitions", Json::Object(schemas)) => {
                schemas.values_mut().for_each(widen);
            }
            ("anyOf" | "allOf", Json::Array(schemas)) => schemas.iter_mut().for_each(widen),
            ("items" | "additionalProperties", schema) => widen(schema),
            _ => {}
        }
    }
}

/// Any value may be empty, and a scalar may be a variable or be quoted differently from its type.
fn widen(schema: &mut Json) {
    widen_below(schema);
    let Some(name) = schema["type"].as_str().map(String::from) else {
        return;
    };
    let or_variable = |pattern: &str| Json::from(format!("{pattern}|{VARIABLE}"));
    let (types, pattern) = match name.as_str() {
        "string" if schema.get("enum").is_some() => {
            let words = schema["enum"].take();
            let patterns: Vec<String> = words
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(Json::as_str)
                .map(any_case)
                .collect();
            let pattern = or_variable(&format!("^({})$", patterns.join("|")));
            schema
                .as_object_mut()
                .and_then(|keywords| keywords.shift_remove("enum"));
            schema["anyOf"] = json!([{"enum": words}, {"pattern": pattern}]);
            (json!(["string", "null"]), None)
        }
        "string" => (
            json!(["string", "number", "boolean", "null"]),
            schema["pattern"].as_str().map(or_variable),
        ),
        "boolean" => (
            json!(["boolean", "string", "null"]),
            Some(or_variable(BOOLEAN)),
        ),
        "integer" if schema["minimum"] == 0 => (
            json!(["integer", "string", "null"]),
            Some(or_variable("^[0-9]+$")),
        ),
        "integer" => (
            json!(["integer", "string", "null"]),
            Some(or_variable("^-?[0-9]+$")),
        ),
        "number" => (
            json!(["number", "string", "null"]),
            Some(or_variable("^-?[0-9.]+$")),
        ),
        "array" | "object" => (json!([name, "string", "null"]), Some(VARIABLE.into())),
        _ => return,
    };
    schema["type"] = types;
    if let Some(pattern) = pattern {
        schema["pattern"] = pattern;
    }
    if let Some(Json::Object(by_pattern)) = schema.get_mut("patternProperties") {
        let widened = std::mem::take(by_pattern)
            .into_iter()
            .map(|(pattern, value)| (format!("{pattern}|{VARIABLE}"), value));
        *by_pattern = widened.collect();
    }
}
