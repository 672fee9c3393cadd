//! Patches containerd's config as kind does, for a node that joins a running cluster.

use serde_json::Value as Json;

use super::{Config, Release, operation};
use crate::base::diagnostic::Origin;
use crate::base::k8s::Milestone;
use crate::base::yaml::Value;

#[derive(Clone, Debug, Default)]
pub(crate) struct ContainerdPatches {
    merge: Vec<String>,
    json: Vec<String>,
    /// Whether a patch for another version of the config is dropped.
    matches_version: bool,
}

impl ContainerdPatches {
    pub fn new(config: &Config, release: Release) -> Self {
        let (merge, json) = (&config.containerd_patches, &config.containerd_json_patches);
        Self {
            merge: merge.iter().map(|patch| patch.value.clone()).collect(),
            json: json.iter().map(|patch| patch.value.clone()).collect(),
            matches_version: release.kind.has(Milestone::KindMatchesContainerdVersion),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.merge.is_empty() && self.json.is_empty()
    }

    /// Returns the patched text of `config.toml`, or why there is none.
    pub fn apply(&self, config: &str) -> Result<String, String> {
        let mut tree = read_toml(config)?;
        let version = |tree: &Value| tree.get("version").map(|version| version.to_json());
        let own_version = version(&tree);
        for text in &self.merge {
            let patch = read_toml(text)?;
            if !self.matches_version || version(&patch).is_none() || version(&patch) == own_version
            {
                tree.merge_patch(&patch);
            }
        }
        for text in &self.json {
            let operations: Vec<Json> =
                serde_json::from_str(text).map_err(|error| error.to_string())?;
            for operation in operations {
                operation::apply(&mut tree, &Value::from_json(operation, Origin::DEFAULT))?;
            }
        }
        toml::to_string(&tree.to_json()).map_err(|error| error.to_string())
    }
}

fn read_toml(text: &str) -> Result<Value, String> {
    let json = toml::from_str(text).map_err(|error| error.message().to_owned())?;
    Ok(Value::from_json(json, Origin::DEFAULT))
}

#[test]
fn patches_are_applied_in_kinds_order_and_text_stays_text() {
    let patches = ContainerdPatches {
        merge: vec![
            "[plugins.'a.b'.registry]\nconfig_path = 'on'".into(),
            "version = 3\ndropped = true".into(),
        ],
        json: vec![r#"[{"op": "remove", "path": "/plugins/a.b/gone"}]"#.into()],
        matches_version: true,
    };
    let patched = patches
        .apply("version = 2\n[plugins.'a.b']\ngone = 1\nkept = ['1.10']")
        .unwrap();
    assert_eq!(
        toml::from_str::<Json>(&patched).unwrap(),
        serde_json::json!({"version": 2, "plugins": {"a.b": {"kept": ["1.10"], "registry": {"config_path": "on"}}}})
    );
}
