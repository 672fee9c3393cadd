//! A network on the engine. It is created if it is absent, and never replaced.

use std::collections::BTreeMap;

use ipnet::IpNet;

use crate::base::common::IpFamily;
use crate::base::error::Error;
use crate::base::fingerprint::fingerprint;
use crate::cluster::clients::networks::{MTU_OPTION, NetworkInfo};
use crate::cluster::handle::ClusterHandle;
use crate::cluster::locks;
use crate::cluster::reconcile::{Diff, Resource};
use crate::cluster::reporter::Reporter;
use crate::cluster::retry::StepResult;
use crate::cluster::runner::Step;
use crate::compile::plan::Plan;
use crate::topology::layout::provisioning::EngineNetwork;

pub(super) struct Network {
    wanted: EngineNetwork,
    is_extra: bool,
}

impl Resource for Network {
    type State = Option<NetworkInfo>;
    /// The subnets to create it with.
    type Action = Vec<String>;
    const WRITES_OBJECTS: bool = false;

    fn step(&self) -> Step {
        Step::titled(
            "shared",
            format!("Creating the network {}", self.wanted.name),
        )
    }

    fn observe(&self, cluster: &ClusterHandle<'_>) -> StepResult<Self::State> {
        cluster.engine.check_network_support("engine")?;
        Ok(cluster
            .engine
            .network(&self.wanted.name)
            .map_err(Error::from)?)
    }

    fn diff(&self, plan: &Plan, found: Self::State) -> Diff<Self::Action> {
        let name = &self.wanted.name;
        let mut diff = Diff::comparing("networks");
        if let Some(found) = found {
            if let Some(what) = self.lacking_in(&found) {
                diff.refusal = Some(Error::NameTaken(format!(
                    "the network {name} exists without {what}"
                )));
            }
            return diff;
        }
        let mut subnets = self.wanted.subnets.clone();
        if plan.spec.ip_family != IpFamily::Ipv4
            && !subnets.iter().any(|subnet| subnet.contains(':'))
        {
            // Older engines choose no IPv6 subnet themselves.
            let hash = fingerprint([name.as_str()]);
            subnets.push(format!(
                "fd{}:{}:{}::/64",
                &hash[..2],
                &hash[2..6],
                &hash[6..10]
            ));
        }
        diff.add_task(&format!("create the network {name}"));
        diff.action = Some(subnets);
        diff
    }

    fn apply(
        &mut self,
        subnets: Vec<String>,
        cluster: &ClusterHandle<'_>,
        _: &mut Reporter<'_>,
    ) -> StepResult {
        let _lock = locks::take_shared(cluster.executor)?;
        // Another command may have created it while we waited for the lock.
        if let Some(found) = self.observe(cluster)? {
            return self
                .diff(cluster.plan, Some(found))
                .refusal
                .map_or(Ok(()), |error| Err(error.into()));
        }
        let mut options = default_options(cluster);
        options.extend(self.wanted.options.clone());
        let (engine, name) = (&cluster.engine, &self.wanted.name);
        let created = if self.is_extra {
            engine.create_extra_network(name, &subnets, &options)
        } else {
            engine.create_network(name, &subnets, &options)
        };
        Ok(created.map_err(Error::from)?)
    }
}

impl Network {
    /// The network that the nodes are created on.
    pub fn own(wanted: &EngineNetwork) -> Self {
        Self {
            wanted: wanted.clone(),
            is_extra: false,
        }
    }

    /// A network that the nodes join later.
    pub fn extra(wanted: &EngineNetwork) -> Self {
        Self {
            wanted: wanted.clone(),
            is_extra: true,
        }
    }

    /// Names a subnet or an option of the topology that an existing network does not have.
    fn lacking_in(&self, found: &NetworkInfo) -> Option<String> {
        let subnets: Vec<IpNet> = found
            .subnets
            .iter()
            .filter_map(|subnet| subnet.parse().ok())
            .collect();
        for subnet in &self.wanted.subnets {
            if subnet
                .parse()
                .is_ok_and(|subnet| !subnets.contains(&subnet))
            {
                return Some(format!("the subnet {subnet}"));
            }
        }
        let options = found.options.as_ref()?;
        let (key, value) = self
            .wanted
            .options
            .iter()
            .find(|(key, value)| options.get(*key) != Some(value))?;
        Some(format!("the option {key}={value}"))
    }
}

/// Copies the MTU of Docker's default bridge, as kind does. Without that, pulls hang behind a VPN.
fn default_options(cluster: &ClusterHandle<'_>) -> BTreeMap<String, String> {
    let bridge = cluster.engine.network("bridge").ok().flatten();
    let mut options = bridge.and_then(|bridge| bridge.options).unwrap_or_default();
    options.retain(|key, _| key == MTU_OPTION);
    options
}
