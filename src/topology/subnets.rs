//! Gives each of `clusters` pod and service subnets that no other cluster has.

use ipnet::IpNet;

use super::clusters::Picked;
use super::input::Lookup;
use super::layers::merge_layer;
use super::reset::drop_tags;
use super::variables::Variables;
use crate::base::diagnostic::{Findings, Origin};
use crate::base::k8s::subnet;
use crate::base::yaml::Value;

/// Each subnet's field, the second number of kind's default for it, and its IPv6 prefix length.
const DEFAULTS: [(&str, u8, u8); 2] = [("podSubnet", 244, 56), ("serviceSubnet", 96, 112)];

/// The facts about all of `clusters` that one of them needs, as to choose its subnets.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Siblings {
    /// The cluster's own key in `clusters`.
    pub key: String,
    /// The cluster's own position in `clusters`.
    pub position: usize,
    /// The number of clusters, this one included.
    pub count: usize,
    /// The pod, service and engine subnets that any layer of any cluster sets.
    pub subnets: Vec<IpNet>,
}

/// The subnets that the defaults of one of `clusters` must avoid.
pub(super) struct ClusterSubnets {
    pub siblings: Siblings,
    /// The defaults that the clusters before this one get.
    earlier_defaults: Vec<IpNet>,
}

impl ClusterSubnets {
    pub fn new(files: &[Value], picked: &Picked, lookup: Lookup<'_>) -> Self {
        let (mut subnets, mut clusters) = (Vec::new(), Vec::new());
        for (position, (key, layers)) in picked.all.iter().enumerate() {
            let (mut variables, mut merged) =
                (Variables::new(lookup, key, position), Value::default());
            for layer in files.iter().chain(layers) {
                let fields = network_fields(layer, &mut variables);
                subnets.extend(subnets_in(fields.clone()));
                merge_layer(&mut merged, fields);
            }
            clusters.push(merged);
        }
        subnets.sort();
        subnets.dedup();

        let mut this = Self {
            siblings: Siblings {
                key: picked.key.value.clone(),
                position: picked.position,
                count: picked.all.len(),
                subnets,
            },
            earlier_defaults: Vec::new(),
        };
        for (position, cluster) in clusters[..picked.position].iter_mut().enumerate() {
            drop_tags(cluster);
            for (_, default) in this.defaults(cluster, position) {
                this.earlier_defaults.extend(subnet::parse_all(&default));
            }
        }
        this
    }

    /// Sets the subnets that the merged topology leaves out. `key` is the origin of the cluster's key.
    pub fn set_defaults(&self, root: &mut Value, key: Origin) {
        let is_malformed = root
            .get("networking")
            .is_some_and(|fields| fields.as_map().is_none() && !fields.is_null());
        if is_malformed {
            return;
        }
        for (field, default) in self.defaults(root, self.siblings.position) {
            root.set(&["networking", field], Value::text(default, key.derived()));
        }
    }

    /// Returns a value for each subnet that the cluster at `position` leaves out. The values count
    /// up from kind's defaults, and skip the subnets that are set.
    fn defaults(&self, cluster: &Value, position: usize) -> Vec<(&'static str, String)> {
        let family = cluster
            .str_at(&["networking", "ipFamily"])
            .unwrap_or("ipv4")
            .to_lowercase();
        let mut defaults = Vec::new();
        for (field, first, v6_prefix) in DEFAULTS {
            if cluster.str_at(&["networking", field]).is_some() {
                continue;
            }
            let candidates = (first..=255).map(|number| match family.as_str() {
                "ipv6" => format!("fd00:10:{number}::/{v6_prefix}"),
                "dual" => format!("10.{number}.0.0/16,fd00:10:{number}::/{v6_prefix}"),
                _ => format!("10.{number}.0.0/16"),
            });
            // Clusters of different families skip different candidates, and so could meet.
            let free = candidates
                .filter(|candidate| !overlaps_any(candidate, &self.siblings.subnets))
                .skip(position)
                .find(|candidate| !overlaps_any(candidate, &self.earlier_defaults));
            if let Some(free) = free {
                defaults.push((field, free));
            }
        }
        defaults
    }
}

/// Returns the `networking` and `engine` of a layer, with their variables expanded.
fn network_fields(layer: &Value, variables: &mut Variables<'_>) -> Value {
    let mut fields = Value::empty_map(layer.origin);
    for key in ["networking", "engine"] {
        if let Some(value) = layer.get(key) {
            fields.set(&[key], value.clone());
        }
    }
    // Errors are reported when the cluster that has them is read.
    variables.expand(&mut fields, &mut Findings::default());
    fields
}

fn subnets_in(mut fields: Value) -> Vec<IpNet> {
    drop_tags(&mut fields);
    let mut values = Vec::new();
    for (field, ..) in DEFAULTS {
        values.extend(fields.at(&["networking", field]));
    }
    let mut networks = Vec::from_iter(fields.at(&["engine", "network"]));
    if let Some(extra) = fields.at(&["engine", "extraNetworks"]) {
        networks.extend(extra.entries().map(|(_, network)| network));
    }
    for list in networks.iter().filter_map(|network| network.get("subnets")) {
        values.extend(list.items());
    }
    values
        .iter()
        .filter_map(|value| value.as_str())
        .flat_map(subnet::parse_all)
        .collect()
}

fn overlaps_any(candidate: &str, others: &[IpNet]) -> bool {
    subnet::parse_all(candidate)
        .iter()
        .any(|own| others.iter().any(|other| subnet::overlap(own, other)))
}
