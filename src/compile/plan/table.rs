//! The plan for people: a row for each setting, since label keys are too long to stand side by side.

use std::fmt;

use super::{Plan, PlannedNode, summary};
use crate::base::diagnostic::one_line;
use crate::base::k8s::Document;

const WIDTH: usize = 100;
const GAP: usize = 2;

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let settings: Vec<Vec<String>> = self.nodes.iter().map(settings).collect();
        let simulated: Vec<_> = self
            .simulated
            .chunk_by(|one, next| one.pool == next.pool)
            .collect();
        let ranges: Vec<String> = simulated
            .iter()
            .map(|nodes| summary::names(nodes))
            .collect();
        let names = self.nodes.iter().map(|node| &node.name).chain(&ranges);
        let node_width = widest(names.map(String::as_str).chain(["NODE"])) + GAP;
        let pool_width = widest(
            self.pools
                .iter()
                .map(|pool| pool.name.as_str())
                .chain(["POOL"]),
        ) + GAP;
        let fits = node_width + pool_width + widest(settings.iter().flatten().map(String::as_str))
            <= WIDTH;
        // Where its column would not fit, the pool is named beside the role.
        let pool_width = if fits && !self.pools.is_empty() {
            pool_width
        } else {
            0
        };
        let lead = |node: &str, pool: &str| {
            let pool = if pool_width == 0 { "" } else { pool };
            format!("{:node_width$}{pool:pool_width$}", one_line(node))
        };
        let blank = lead("", "");

        writeln!(f, "{}SETTINGS", lead("NODE", "POOL"))?;
        for (node, settings) in self.nodes.iter().zip(&settings) {
            let phase = if node.kubeadm == Document::Init.kind() {
                "init"
            } else {
                "join"
            };
            let pool = node.pool.as_deref().unwrap_or_default();
            let beside = if pool_width == 0 && !pool.is_empty() {
                format!(", pool {pool}")
            } else {
                String::new()
            };
            writeln!(
                f,
                "{}role  {} (kubeadm {phase}){beside}",
                lead(&node.name, pool),
                node.role.as_str()
            )?;
            settings
                .iter()
                .try_for_each(|setting| writeln!(f, "{blank}{setting}"))?;
        }
        for (nodes, range) in simulated.iter().zip(&ranges) {
            let pool = nodes.first().map_or("", |node| &node.pool);
            let beside = if pool_width == 0 {
                format!(", pool {pool}")
            } else {
                String::new()
            };
            writeln!(
                f,
                "{}role  worker ({} simulated){beside} *",
                lead(range, pool),
                nodes.len()
            )?;
            summary::settings(nodes)
                .iter()
                .try_for_each(|setting| writeln!(f, "{blank}{setting}"))?;
        }
        if !self.steps.is_empty() {
            writeln!(f, "\nSTEPS")?;
            self.steps
                .iter()
                .try_for_each(|step| writeln!(f, "  {}", one_line(&step.description)))?;
        }
        if !self.fast_start.is_empty() {
            writeln!(f, "\nfastStart sets, in ClusterConfiguration:")?;
            self.fast_start
                .iter()
                .try_for_each(|(path, value)| writeln!(f, "  {path}: {value}"))?;
        }
        if !self.derived.is_empty() {
            writeln!(f, "\nDerived for simulated nodes:")?;
            self.derived
                .iter()
                .try_for_each(|(path, value)| writeln!(f, "  {path}: {value}"))?;
        }
        if self.nodes.iter().any(waits_for_apply) || !self.simulated.is_empty() {
            writeln!(f, "\n* after `kind-config apply` or `kind-config up`")?;
        }
        Ok(())
    }
}

fn waits_for_apply(node: &PlannedNode) -> bool {
    !node.deferred.is_empty()
        || !node.annotations.is_empty()
        || !node.sysctls.is_empty()
        || !node.resources.is_empty()
}

/// Capped, so that one absurd name does not pad every row.
fn widest<'a>(texts: impl Iterator<Item = &'a str>) -> usize {
    texts
        .map(|text| text.chars().count())
        .max()
        .unwrap_or(0)
        .min(WIDTH)
}

fn settings(node: &PlannedNode) -> Vec<String> {
    let mark = |is_deferred: bool| if is_deferred { " *" } else { "" };
    let container =
        (node.name != node.container).then(|| format!("in    the container {}", node.container));
    let image = node.image.iter().map(|image| {
        format!(
            "image {}",
            image
                .split_once('@')
                .map_or(image.as_str(), |(tagged, _)| tagged)
        )
    });
    let labels = node.labels.iter().map(|(key, value)| {
        let equals = if value.is_empty() { "" } else { "=" };
        format!(
            "label {key}{equals}{value}{}",
            mark(node.deferred.labels.contains_key(key))
        )
    });
    let removed = node
        .deferred
        .remove_labels
        .iter()
        .map(|key| format!("no    {key} *"));
    let taints = node.taints.iter().map(|taint| {
        format!(
            "taint {taint}{}",
            mark(node.deferred.taints.contains(taint))
        )
    });
    let arguments = node
        .kubelet_args
        .iter()
        .map(|(name, value)| format!("arg   --{name}={value}"));
    let ports = node.ports.iter().map(|port| format!("port  {port}"));
    let mounts = node.mounts.iter().map(|mount| format!("mount {mount}"));
    let rows = container
        .into_iter()
        .chain(image)
        .chain(labels)
        .chain(removed)
        .chain(taints)
        .chain(
            node.annotations
                .iter()
                .map(|(key, value)| format!("annot {key}={value} *")),
        )
        .chain(
            node.sysctls
                .iter()
                .map(|(key, value)| format!("sysctl {key}={value} *")),
        )
        .chain(
            node.resources
                .iter()
                .map(|(name, amount)| format!("has   {name}={amount} *")),
        )
        .chain(arguments)
        .chain(ports)
        .chain(mounts);
    rows.map(|row| one_line(&row)).collect()
}
