//! Prints a plan for Cluster API, with a heading for each group of machines and a row for each setting.

use std::fmt;

use super::plan::{ClusterApiPlan, PlannedMachines};
use crate::base::diagnostic::{counted, one_line};

impl fmt::Display for ClusterApiPlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, group) in self.machines.iter().enumerate() {
            if index > 0 {
                writeln!(f)?;
            }
            let machines = counted(group.replicas, "machine");
            writeln!(
                f,
                "{} {}: {machines} of the pool {}, {}",
                group.kind, group.name, group.pool, group.version
            )?;
            for row in settings(group) {
                writeln!(f, "  {}", one_line(&row))?;
            }
        }
        let is_synced = |group: &PlannedMachines| {
            !group.synced_labels.is_empty() || !group.annotations.is_empty()
        };
        if self.machines.iter().any(is_synced) {
            writeln!(f, "\n* once Cluster API has copied it from the Machine")?;
        }
        Ok(())
    }
}

fn settings(group: &PlannedMachines) -> Vec<String> {
    let mut rows = Vec::new();
    for (key, value) in &group.labels {
        let equals = if value.is_empty() { "" } else { "=" };
        let star = if group.synced_labels.contains_key(key) {
            " *"
        } else {
            ""
        };
        rows.push(format!("label {key}{equals}{value}{star}"));
    }
    for taint in &group.taints {
        rows.push(format!("taint {taint}"));
    }
    for (key, value) in &group.annotations {
        rows.push(format!("annot {key}={value} *"));
    }
    for (key, value) in &group.sysctls {
        rows.push(format!("sysctl {key}={value}"));
    }
    for (name, value) in &group.kubelet_args {
        rows.push(format!("arg   --{name}={value}"));
    }
    for mount in &group.mounts {
        rows.push(format!("mount {mount}"));
    }
    rows
}
