//! The flags that the running controller manager has. The plan's may be for another count of nodes.

use std::collections::HashMap;

use serde_json::Value as Json;

use crate::base::k8s::fields;
use crate::cluster::kubectl::{Kubectl, List};
use crate::cluster::session::{Attempt, Setback};

const PODS: &str =
    "/api/v1/namespaces/kube-system/pods?labelSelector=component%3Dkube-controller-manager";
/// The shorter of the defaults that releases have had.
const DEFAULT_GRACE_SECONDS: u64 = 40;

pub(crate) struct ManagerFlags(HashMap<String, String>);

impl ManagerFlags {
    pub(in crate::cluster) fn read(kubectl: &Kubectl<'_>) -> Attempt<Self> {
        let List::<Json> { items } = kubectl.get(PODS)?;
        let Some(command) = items
            .first()
            .and_then(|pod| pod["spec"]["containers"][0]["command"].as_array())
        else {
            return Err(Setback::Waiting(vec![
                "the controller manager's pod".into(),
            ]));
        };
        let flags = command
            .iter()
            .filter_map(|word| word.as_str()?.strip_prefix("--")?.split_once('='));
        Ok(Self(
            flags
                .map(|(name, value)| (name.replace('_', "-"), value.into()))
                .collect(),
        ))
    }

    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub fn grace_seconds(&self) -> u64 {
        let stated = self
            .get("node-monitor-grace-period")
            .and_then(fields::seconds);
        let stated =
            stated.and_then(|seconds| std::time::Duration::try_from_secs_f64(seconds).ok());
        stated.map_or(DEFAULT_GRACE_SECONDS, |grace| grace.as_secs())
    }
}
