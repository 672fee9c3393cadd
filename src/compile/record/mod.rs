//! What `up` keeps in a cluster about how it was made, so that `--reuse` can tell what has changed since.

mod files;
mod pools;
mod settings;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::base::collect::CollectMap;
use crate::base::fingerprint::fingerprint;
use crate::base::host::Host;
use crate::base::k8s::Taint;
use crate::compile::plan::{NodeMetadata, Plan};
use crate::kind::EffectiveConfig;
use crate::topology::layout::Layout;

/// A cluster's ConfigMap holds it as JSON. Fields are only ever added, each with a default.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Record {
    /// What cannot change while the cluster runs: a hash of each value, by its path in the topology.
    settings: BTreeMap<String, String>,
    pub pools: BTreeMap<String, PoolMetadata>,
    /// Those of `settings` that are about pools, to be compared in the form that a cluster has them.
    #[serde(skip)]
    pool_settings: Vec<pools::PoolSettings>,
}

/// Two records are equal if they are stored alike.
impl PartialEq for Record {
    fn eq(&self, other: &Self) -> bool {
        self.settings == other.settings && self.pools == other.pools
    }
}

/// What a pool's nodes were given, to tell what the topology has dropped from what someone else added.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct PoolMetadata {
    pub labels: BTreeSet<String>,
    pub taints: BTreeSet<Taint>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub annotations: BTreeSet<String>,
}

impl PoolMetadata {
    pub fn add(&mut self, node: NodeMetadata<'_>) {
        self.labels.extend(node.labels.keys().cloned());
        self.annotations.extend(node.annotations.keys().cloned());
        self.taints.extend(node.taints.iter().cloned());
    }
}

impl Record {
    pub fn new(
        layout: &Layout,
        effect: &EffectiveConfig<'_>,
        plan: &Plan,
        host: &dyn Host,
    ) -> Self {
        let pool_settings = pools::of(layout, effect);
        let values = [
            settings::of(layout, effect),
            pools::flattened(&pool_settings, |_| false),
            files::of(layout, effect, host),
        ];
        let mut pools: BTreeMap<String, PoolMetadata> = BTreeMap::new();
        for node in &plan.nodes {
            pools
                .entry(node.pool.clone().unwrap_or_default())
                .or_default()
                .add(node.metadata());
        }
        Self {
            settings: hashed(values.concat()).collect_map(),
            pools,
            pool_settings,
        }
    }

    /// Returns a hash of each setting of each node that a running node cannot change, in the order of the plan.
    pub fn settings_of_nodes(&self) -> Vec<BTreeMap<String, String>> {
        let all = pools::of_nodes(&self.pool_settings).into_iter();
        all.map(|values| hashed(values).collect_map()).collect()
    }

    /// Does what [`Record::changed_since`] does, for a cluster whose inventory has the settings of its pools.
    pub fn changed_outside_pools(&self, earlier: &Self) -> Vec<String> {
        let paths: BTreeSet<_> = self
            .settings
            .keys()
            .chain(earlier.settings.keys())
            .collect();
        let mut changed = Vec::new();
        for path in paths {
            let (now, before) = (self.settings.get(path), earlier.settings.get(path));
            let came_or_went_with_a_node =
                path.starts_with(files::OF_KUBELET) && (now.is_none() || before.is_none());
            let is_of_pools = path.starts_with("pools.") || path == pools::POOL_ORDER;
            if now != before && !is_of_pools && !came_or_went_with_a_node {
                changed.push(path.clone());
            }
        }
        changed
    }

    /// The settings that only a new cluster can take. Of a pool that is new or gone, only its name.
    pub fn changed_since(&self, earlier: &Self) -> Vec<String> {
        let only_in_one =
            |pool: &&String| self.pools.contains_key(*pool) != earlier.pools.contains_key(*pool);
        let pools: Vec<String> = self
            .pools
            .keys()
            .chain(earlier.pools.keys())
            .filter(only_in_one)
            .map(|pool| format!("pools.{pool}"))
            .collect();
        let is_told = |path: &str| {
            pools
                .iter()
                .any(|pool| path == pools::POOL_ORDER || path.starts_with(&format!("{pool}.")))
        };
        let mut settings = self.settings.clone();
        settings.retain(|path, _| !path.starts_with("pools."));
        let was_split = |pool: &str| {
            earlier
                .settings
                .contains_key(&format!("{}.count", pools::path_of_part(pool, 1)))
        };
        settings.extend(hashed(pools::flattened(&self.pool_settings, was_split)));
        let paths: BTreeSet<&String> = settings.keys().chain(earlier.settings.keys()).collect();
        let changed = paths
            .into_iter()
            .filter(|path| settings.get(*path) != earlier.settings.get(*path));
        let changed: Vec<String> = changed.filter(|path| !is_told(path)).cloned().collect();
        [changed, pools].concat()
    }
}

fn hashed(values: Vec<(String, String)>) -> impl Iterator<Item = (String, String)> {
    values
        .into_iter()
        .map(|(path, value)| (path, fingerprint([value.as_str()])))
}
