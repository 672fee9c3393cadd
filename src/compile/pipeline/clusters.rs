//! What can only be checked with all of a topology's clusters in view.

use std::collections::HashMap;

use super::Run;
use crate::base::common::{PortMapping, Protocol};
use crate::base::diagnostic::{Code, Finding, Traced, quoted};
use crate::base::yaml::Value;
use crate::kind::Target;

/// A cluster's key, and a port of its.
type Taker = (String, Traced<PortMapping>);

impl Run<'_> {
    /// Checks the one cluster that is meant, or else each, and their names and host ports against one another.
    pub fn every_cluster(&mut self, layers: Vec<Value>) -> Option<()> {
        let names = crate::topology::cluster_names(&layers);
        if names.is_empty() || self.cluster.is_some() {
            return self.topology(layers, Target::default(), |_, _| Some(()));
        }
        let mut taken: HashMap<(i32, Protocol), Vec<Taker>> = HashMap::new();
        let mut keys_by_name = HashMap::new();
        for name in names {
            self.cluster = Some(name.clone());
            let found = self.topology(layers.clone(), Target::default(), |model, _| {
                Some((
                    model.effect.config.name.clone(),
                    model.effect.config.host_ports(),
                ))
            });
            let Some((whole_name, ports)) = found else {
                continue;
            };
            if let Some(other) = keys_by_name.insert(whole_name.value.clone(), name.clone()) {
                let message = format!(
                    "the clusters {other} and {name} are both named {}",
                    quoted(&whole_name)
                );
                self.findings.push(
                    Finding::error(Code::InvalidName, whole_name.origin, message)
                        .help("give one of the two clusters another `name` or another key"),
                );
            }
            for port in ports.into_iter().filter(|port| port.host_port > 0) {
                let others = taken.entry((port.host_port, port.protocol)).or_default();
                if let Some((other, first)) = others
                    .iter()
                    .find(|(other, first)| *other != name && first.conflicts_with(&port))
                {
                    let message = format!(
                        "host port {} is taken by both the clusters {other} and {name}",
                        port.host_port
                    );
                    let finding = Finding::error(Code::PortConflict, port.origin, message)
                        .related(first.origin, "first taken here");
                    self.findings.push(
                        finding.help("state each cluster's ports under its own name in `clusters`"),
                    );
                }
                others.push((name.clone(), port));
            }
        }
        Some(())
    }
}
