//! The flags that the running controller manager has. The plan's may be for another count of nodes.

use std::collections::HashMap;
use std::time::Duration;

use serde_json::Value as Json;

use crate::base::k8s::fields;
use crate::cluster::clients::kubectl::Kubectl;
use crate::cluster::retry::{StepError, StepResult};

const PODS: &str =
    "/api/v1/namespaces/kube-system/pods?labelSelector=component%3Dkube-controller-manager";
/// The shorter of the defaults that releases have had.
const DEFAULT_GRACE_SECONDS: u64 = 40;

pub(super) struct ManagerFlags(HashMap<String, String>);

impl ManagerFlags {
    pub fn read(kubectl: &Kubectl<'_>) -> StepResult<Self> {
        let pod: Json = kubectl.list(PODS)?.pop().unwrap_or_default();
        let Some(command) = pod["spec"]["containers"][0]["command"].as_array() else {
            return Err(StepError::Pending(vec![
                "the controller manager's pod".into(),
            ]));
        };
        let mut flags = HashMap::new();
        for word in command.iter().filter_map(Json::as_str) {
            if let Some((name, value)) = word
                .strip_prefix("--")
                .and_then(|flag| flag.split_once('='))
            {
                flags.insert(name.replace('_', "-"), value.into());
            }
        }
        Ok(Self(flags))
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub fn grace_seconds(&self) -> u64 {
        match self
            .get("node-monitor-grace-period")
            .and_then(fields::seconds)
            .map(Duration::try_from_secs_f64)
        {
            Some(Ok(grace)) => grace.as_secs(),
            _ => DEFAULT_GRACE_SECONDS,
        }
    }
}
