//! The checks that need all of a topology's clusters in view.

use std::collections::HashMap;

use super::{Model, Run};
use crate::base::common::PortMapping;
use crate::base::diagnostic::{Code, Finding, Findings, Traced, quoted};
use crate::base::options::OutputFormat;
use crate::base::yaml::Value;
use crate::check::{EngineUse, check_shared_engine};
use crate::cluster_api::WorkloadCluster;
use crate::kind::Target;

/// What a cluster needs that another may need too: its name, its ports of the host, and the engine's networks.
pub(crate) struct ClusterClaims {
    key: String,
    name: Traced<String>,
    ports: Vec<Traced<PortMapping>>,
    engine: Option<EngineUse>,
    /// The objects of Cluster API that it must have to itself, each as `KIND NAME`.
    objects: Vec<Traced<String>>,
}

impl ClusterClaims {
    pub fn of(key: Option<String>, model: &Model<'_>) -> Self {
        let config = model.effect.config;
        let mut ports = config.host_ports();
        ports.retain(|port| port.host_port > 0);
        Self {
            key: key.unwrap_or_default(),
            name: config.name.clone(),
            ports,
            engine: Some(EngineUse::of(model.layout, model.effect)),
            objects: Vec::new(),
        }
    }

    fn of_cluster_api(key: String, cluster: &WorkloadCluster) -> Self {
        let namespace = cluster
            .namespace
            .as_ref()
            .map(|name| format!("{name}/"))
            .unwrap_or_default();
        let mut objects = Vec::new();
        for group in &cluster.deployments {
            objects.push(Traced::new(
                format!("{} {namespace}{}", group.kind(), group.name),
                group.pool.origin,
            ));
        }
        if let Some(object) = &cluster.infrastructure {
            objects.push(Traced::new(
                format!("{} {namespace}{}", object.kind.0, object.name.0),
                object.origin,
            ));
        }
        Self {
            key,
            name: cluster.name.clone(),
            ports: Vec::new(),
            engine: None,
            objects,
        }
    }
}

impl Run<'_> {
    /// Checks the cluster that was picked, or else each cluster and their claims against one another.
    pub fn every_cluster(&mut self, layers: Vec<Value>) -> Option<()> {
        let keys = crate::topology::cluster_names(&layers);
        if keys.is_empty() || self.cluster.is_some() {
            return match self.options.format {
                OutputFormat::Kind => self.topology(layers, Target::default(), |_, _| Some(())),
                OutputFormat::ClusterApi => self.cluster_api(layers, |_, _| ()),
            };
        }
        let mut claims = Vec::new();
        for key in keys {
            self.cluster = Some(key.clone());
            let (earlier, allowed_for_all) = (self.findings.split_off(), self.allowed.clone());
            claims.extend(match self.options.format {
                OutputFormat::Kind => {
                    self.topology(layers.clone(), Target::default(), |model, _| {
                        Some(ClusterClaims::of(Some(key), model))
                    })
                }
                OutputFormat::ClusterApi => self.cluster_api(layers.clone(), |cluster, _| {
                    ClusterClaims::of_cluster_api(key, cluster)
                }),
            });

            // A cluster's `allow` silences only its own warnings.
            let allowed = std::mem::replace(&mut self.allowed, allowed_for_all);
            for finding in std::mem::replace(&mut self.findings, earlier) {
                if finding.is_error() || !allowed.contains(&finding.code) {
                    self.findings.push(finding);
                }
            }
        }
        self.findings.extend(conflicts(&claims));
        Some(())
    }
}

/// Finds the names, ports and subnets that two clusters claim.
pub(crate) fn conflicts<'a>(all: impl IntoIterator<Item = &'a ClusterClaims>) -> Vec<Finding> {
    let mut findings = Findings::default();
    let mut engine_uses = Vec::new();
    let mut keys_by_name = HashMap::new();
    let mut keys_by_object = HashMap::new();
    let mut taken: HashMap<_, Vec<(&String, &Traced<PortMapping>)>> = HashMap::new();
    for ClusterClaims {
        key,
        name,
        ports,
        engine,
        objects,
    } in all
    {
        engine_uses.extend(engine.clone());
        if let Some(other) = keys_by_name.insert(&name.value, key) {
            let message = format!(
                "the clusters {other} and {key} are both named {}",
                quoted(name)
            );
            findings.push(
                Finding::error(Code::InvalidName, name.origin, message)
                    .help("give one of the two clusters another `name` or another key"),
            );
        }
        for object in objects {
            if let Some(other) = keys_by_object.insert(object, key) {
                let message = format!(
                    "the clusters {other} and {key} would share the {}",
                    **object
                );
                let help = "give each a name of its own; `${cluster.name}` in a name does that";
                findings.push(Finding::error(Code::InvalidName, object.origin, message).help(help));
            }
        }
        for port in ports {
            let others = taken.entry((port.host_port, port.protocol)).or_default();
            let conflict = others
                .iter()
                .find(|(other, first)| *other != key && first.conflicts_with(port));
            if let Some((other, first)) = conflict {
                let message = format!(
                    "host port {} is taken by both the clusters {other} and {key}",
                    port.host_port
                );
                findings.push(
                    Finding::error(Code::PortConflict, port.origin, message)
                        .related(first.origin, "first taken here")
                        .help("set each cluster's ports under its own name in `clusters`"),
                );
            }
            others.push((key, port));
        }
    }
    check_shared_engine(&engine_uses, &mut findings);
    findings.into_iter().collect()
}
