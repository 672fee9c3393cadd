//! The two forms in which the API server stores an object, and how to read and replace their parts.

use prost::Message;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::fields::Metadata;

/// The bytes with which a value in protobuf starts.
const MAGIC: &[u8] = b"k8s\0";

/// Some fields of an object, which can be read from either form.
pub(super) trait Fields: Message + DeserializeOwned + Default {}

impl<T: Message + DeserializeOwned + Default> Fields for T {}

/// Kubernetes' `runtime.Unknown`, which wraps each value in protobuf.
#[derive(Message)]
struct Envelope {
    #[prost(message, required, tag = "1")]
    type_meta: TypeMeta,
    #[prost(bytes = "vec", tag = "2")]
    raw: Vec<u8>,
}

#[derive(Message)]
struct TypeMeta {
    #[prost(string, tag = "1")]
    api_version: String,
    #[prost(string, tag = "2")]
    kind: String,
}

/// What every object starts with. In protobuf the kind is in the envelope, so here it has a tag that no object uses.
#[derive(Message, Deserialize)]
#[serde(default)]
pub(super) struct Header {
    #[prost(string, tag = "1000")]
    pub kind: String,
    #[prost(message, required, tag = "1")]
    pub metadata: Metadata,
}

/// An object of a kind that has a spec and a status, with each part's bytes as they were.
#[derive(Message)]
struct Parts {
    #[prost(bytes = "vec", tag = "1")]
    metadata: Vec<u8>,
    #[prost(bytes = "vec", tag = "2")]
    spec: Vec<u8>,
    #[prost(bytes = "vec", tag = "3")]
    status: Vec<u8>,
}

fn envelope(value: &[u8]) -> Option<Envelope> {
    Envelope::decode(value.strip_prefix(MAGIC)?).ok()
}

fn parts(value: &[u8]) -> Option<Parts> {
    Parts::decode(&*envelope(value)?.raw).ok()
}

fn json(value: &[u8]) -> serde_json::Map<String, Json> {
    serde_json::from_slice(value).unwrap_or_default()
}

/// Reads the kind and the metadata. Both are empty for a value that is encrypted.
pub(super) fn header(value: &[u8]) -> Header {
    match envelope(value) {
        Some(envelope) => Header {
            kind: envelope.type_meta.kind,
            ..Header::decode(&*envelope.raw).unwrap_or_default()
        },
        None => serde_json::from_slice(value).unwrap_or_default(),
    }
}

/// Reads fields at the top of an object.
pub(super) fn whole<T: Fields>(value: &[u8]) -> T {
    match envelope(value) {
        Some(envelope) => T::decode(&*envelope.raw).unwrap_or_default(),
        None => serde_json::from_slice(value).unwrap_or_default(),
    }
}

pub(super) fn spec<T: Fields>(value: &[u8]) -> T {
    match parts(value) {
        Some(parts) => T::decode(&*parts.spec).unwrap_or_default(),
        None => json_field(value, "spec"),
    }
}

pub(super) fn status<T: Fields>(value: &[u8]) -> T {
    match parts(value) {
        Some(parts) => T::decode(&*parts.status).unwrap_or_default(),
        None => json_field(value, "status"),
    }
}

fn json_field<T: Fields>(value: &[u8], name: &str) -> T {
    serde_json::from_value(json(value).remove(name).unwrap_or_default()).unwrap_or_default()
}

/// Whether two objects that have a status are the same apart from that and their metadata.
pub(super) fn have_same_spec(one: &[u8], other: &[u8]) -> bool {
    if let (Some(one), Some(other)) = (parts(one), parts(other)) {
        return one.spec == other.spec;
    }
    let [one, other] = [one, other].map(|value| {
        let mut fields = json(value);
        fields.retain(|name, _| name != "metadata" && name != "status");
        fields
    });
    one == other
}

/// Returns an object with the status of another.
pub(super) fn with_status_of(value: &[u8], other: &[u8]) -> Vec<u8> {
    let in_protobuf = parts(other).unwrap_or_default().status;
    let in_json = json(other).remove("status").unwrap_or_default();
    replace_status(value, in_protobuf, in_json)
}

pub(super) fn with_status(value: &[u8], status: &(impl Message + Serialize)) -> Vec<u8> {
    replace_status(value, status.encode_to_vec(), serde_json::json!(status))
}

fn replace_status(value: &[u8], in_protobuf: Vec<u8>, in_json: Json) -> Vec<u8> {
    if let (Some(mut envelope), Some(mut parts)) = (envelope(value), parts(value)) {
        parts.status = in_protobuf;
        envelope.raw = parts.encode_to_vec();
        return [MAGIC, &envelope.encode_to_vec()].concat();
    }
    let mut fields = json(value);
    fields.insert("status".into(), in_json);
    Json::Object(fields).to_string().into_bytes()
}
