//! How a list merges is said by its type: an [`Additive`] adds up across layers, and a `Vec` is replaced.

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::Deserialize;

use super::TopologyFile;
use crate::base::yaml;

#[derive(Debug, Deserialize)]
pub(crate) struct Additive<T>(pub Vec<T>);

/// Whether the field at `path` is an [`Additive`]; `*` stands for any key of a map.
pub(super) fn adds_up(path: &str) -> bool {
    let keys: Vec<&str> = path
        .split('.')
        .map(|key| if key == "*" { "any" } else { key })
        .collect();
    yaml::has_newtype_at::<TopologyFile>(&keys, "Additive")
}

impl<T> Default for Additive<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> std::ops::Deref for Additive<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T: JsonSchema> JsonSchema for Additive<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        Vec::<T>::schema_name()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        Vec::<T>::json_schema(generator)
    }
}

#[test]
fn the_type_at_a_path_decides() {
    for path in [
        "allow",
        "apiServer.certSANs",
        "allNodes.ports",
        "pools.*.taints",
    ] {
        assert!(adds_up(path), "{path}");
    }
    for path in [
        "networking.dnsSearch",
        "pools.*.zones",
        "pools.*.kubelet.config.clusterDNS",
        "taints",
        "allow.a",
    ] {
        assert!(!adds_up(path), "{path}");
    }
}
