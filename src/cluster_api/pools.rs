//! Splits each pool into groups of machines that are alike.

use indexmap::IndexMap;

use super::context::Lowering;
use super::group::MachineGroup;
use super::{limits, names};
use crate::base::common::Role;
use crate::base::diagnostic::{Code, Finding, Traced};
use crate::base::k8s::label;
use crate::base::limits::NODES;
use crate::base::yaml::{Budget, Size};
use crate::topology::layout::NodePool;

/// A value for each key of `zones` and `spread`.
type Combination = Vec<(String, Traced<String>)>;

/// About how many values the objects of a group have without its files. It bounds the number of groups.
const VALUES_OF_A_GROUP: usize = 60;

impl Lowering<'_> {
    /// Returns the groups of every pool, in order, or `None` if they exceed a limit.
    pub(super) fn groups(
        &mut self,
        cluster: &str,
        labels_control_plane_zone: bool,
    ) -> Option<Vec<MachineGroup>> {
        let mut budget = Budget::new("the files and settings, once for each MachineDeployment,");
        let mut all = Vec::new();
        // Placeholders split a pool into one part for each node.
        for parts in self
            .layout
            .pools
            .chunk_by(|one, next| one.name == next.name)
        {
            for Share {
                pool,
                mut spread,
                replicas,
                suffix,
            } in self.findings.accept(split(parts))?
            {
                if pool.role == Role::ControlPlane && !labels_control_plane_zone {
                    spread.retain(|(key, _)| key != label::ZONE);
                }
                let mut words = vec![cluster, &pool.name];
                words.extend(suffix.iter().map(String::as_str));
                let group = self.group(names::joined(&words), pool, spread, replicas);

                let (spec, origin) = (&group.spec, pool.name.origin);
                let bytes = spec.cloud_init.to_string().len() + spec.join.to_string().len();
                let files = group.sources.len() - group.mounts.len();
                self.findings
                    .extend(limits::check_spec(files, bytes, origin));
                let values = VALUES_OF_A_GROUP + group.sources.len() * Size::LONG_FORM.values;
                self.findings
                    .accept(budget.spend(Size { values, bytes }, origin))?;
                all.push(group);
            }
        }
        Some(all)
    }
}

/// The machines of a pool that make one group.
struct Share<'a> {
    pool: &'a NodePool,
    spread: Combination,
    replicas: usize,
    /// The words that follow the pool in the group's name.
    suffix: Vec<String>,
}

fn split(parts: &[NodePool]) -> Result<Vec<Share<'_>>, Box<Finding>> {
    let Some(pool) = parts.first() else {
        return Ok(Vec::new());
    };
    let mut shares = Vec::new();
    if pool.index_placeholder.is_some() {
        for (index, part) in parts.iter().enumerate() {
            let spread = part.nodes.iter().flat_map(|node| node.labels.clone());
            shares.push(Share {
                pool: part,
                spread: spread.collect(),
                replicas: 1,
                suffix: vec![index.to_string()],
            });
        }
        return Ok(shares);
    }
    let mut counts = IndexMap::new();
    // A combination with no machine keeps its MachineDeployment, or a new `count` would leave its old machines running.
    if pool.role == Role::Worker {
        counts.extend(combinations(pool)?.into_iter().map(|each| (each, 0)));
    }
    for node in parts.iter().flat_map(|part| &part.nodes) {
        *counts.entry(node.labels.clone()).or_default() += 1;
    }
    for (spread, replicas) in counts {
        let suffix = spread
            .iter()
            .map(|(_, value)| value.value.clone())
            .collect();
        shares.push(Share {
            pool,
            spread,
            replicas,
            suffix,
        });
    }
    Ok(shares)
}

fn combinations(pool: &NodePool) -> Result<Vec<Combination>, Box<Finding>> {
    if pool.combinations > NODES {
        let message = format!(
            "this pool has more than {NODES} combinations of its spread, and each needs a MachineDeployment"
        );
        return Err(
            Finding::error(Code::LimitExceeded, pool.name.origin, message)
                .help("list fewer values")
                .into(),
        );
    }
    let mut all = vec![Combination::new()];
    for (key, values) in &pool.spread {
        let mut longer = Vec::new();
        for start in &all {
            for value in values {
                longer.push([&start[..], &[(key.clone(), value.clone())]].concat());
            }
        }
        all = longer;
    }
    Ok(all)
}
