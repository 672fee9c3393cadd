//! Prints a plan as a table. Each setting has a row, since label keys are too long for columns.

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
            for setting in settings {
                writeln!(f, "{blank}{setting}")?;
            }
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
            for setting in summary::settings(nodes) {
                writeln!(f, "{blank}{setting}")?;
            }
        }
        self.write_footer(f)
    }
}

impl Plan {
    /// Writes the sections below the table of nodes.
    fn write_footer(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.steps.is_empty() {
            writeln!(f, "\nSTEPS")?;
        }
        for step in &self.steps {
            writeln!(f, "  {}", one_line(&step.description))?;
        }
        if !self.fast_start.is_empty() {
            writeln!(f, "\nfastStart sets, in ClusterConfiguration:")?;
        }
        for (path, value) in &self.fast_start {
            writeln!(f, "  {path}: {value}")?;
        }
        if !self.fast_failover.is_empty() {
            writeln!(f, "\nfastFailover sets:")?;
        }
        for (path, value) in &self.fast_failover {
            writeln!(f, "  {path}: {value}")?;
        }
        if !self.derived.is_empty() {
            writeln!(f, "\nDerived for simulated nodes:")?;
        }
        for (path, value) in &self.derived {
            writeln!(f, "  {path}: {value}")?;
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

/// Returns the width of the longest text. It is capped, so that one huge name does not pad every
/// row.
fn widest<'a>(texts: impl Iterator<Item = &'a str>) -> usize {
    texts
        .map(|text| text.chars().count())
        .max()
        .unwrap_or(0)
        .min(WIDTH)
}

/// Returns a node's rows. A `*` marks what needs a running cluster.
fn settings(node: &PlannedNode) -> Vec<String> {
    let star = |is_deferred: bool| if is_deferred { " *" } else { "" };
    let mut rows = Vec::new();
    if node.name != node.container {
        rows.push(format!("in    the container {}", node.container));
    }
    if let Some(image) = &node.image {
        let (tagged, _digest) = image.split_once('@').unwrap_or((image, ""));
        rows.push(format!("image {tagged}"));
    }
    for (key, value) in &node.labels {
        let equals = if value.is_empty() { "" } else { "=" };
        let star = star(node.deferred.labels.contains_key(key));
        rows.push(format!("label {key}{equals}{value}{star}"));
    }
    for key in &node.deferred.remove_labels {
        rows.push(format!("no    {key} *"));
    }
    for taint in &node.taints {
        let star = star(node.deferred.taints.contains(taint));
        rows.push(format!("taint {taint}{star}"));
    }
    for (key, value) in &node.annotations {
        rows.push(format!("annot {key}={value} *"));
    }
    for (key, value) in &node.sysctls {
        rows.push(format!("sysctl {key}={value} *"));
    }
    for (name, amount) in &node.resources {
        rows.push(format!("has   {name}={amount} *"));
    }
    for (name, value) in &node.kubelet_args {
        rows.push(format!("arg   --{name}={value}"));
    }
    for port in &node.ports {
        rows.push(format!("port  {port}"));
    }
    for mount in &node.mounts {
        rows.push(format!("mount {mount}"));
    }
    rows.iter().map(|row| one_line(row)).collect()
}
