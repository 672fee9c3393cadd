//! The record in which `up` keeps what it made the cluster from, and which labels and taints it gave.

use std::sync::Arc;

use super::matching::Matched;
use crate::cluster::clients::error::ClientResult;
use crate::cluster::clients::node::LiveNode;
use crate::cluster::handle::ClusterHandle;
use crate::cluster::reconcile::{Diff, Resource};
use crate::cluster::reporter::Reporter;
use crate::cluster::retry::StepResult;
use crate::cluster::runner::Step;
use crate::compile::plan::Plan;
use crate::compile::record::Record;

const CONFIG_MAP: &str = "kind-config";
const KEY: &str = "record";

/// Reads the record. A cluster that kind alone made has none, and the first release kept only a hash in its place.
pub(in crate::cluster) fn stored_record(
    cluster: &ClusterHandle<'_>,
) -> ClientResult<Option<Record>> {
    Ok(cluster
        .stored(CONFIG_MAP, KEY)?
        .and_then(|text| serde_json::from_str(&text).ok()))
}

/// `up` stores its own record. `apply` has none, and adds what it gave to one that is there, so that
/// `up --reuse` can take that off once the topology drops it.
pub(super) struct StoredRecord(pub Option<Record>);

impl Resource for StoredRecord {
    type State = (Option<Record>, Arc<Vec<LiveNode>>);
    type Action = Record;

    fn step(&self) -> Step {
        Step::silent("record")
    }

    fn observe(&self, cluster: &ClusterHandle<'_>) -> StepResult<Self::State> {
        match stored_record(cluster)? {
            Some(stored) if self.0.is_none() => Ok((Some(stored), cluster.nodes()?)),
            stored => Ok((stored, Arc::default())),
        }
    }

    fn diff(&self, plan: &Plan, (stored, nodes): Self::State) -> Diff<Record> {
        let wanted = match (&self.0, &stored) {
            (Some(own), _) => own.clone(),
            (None, Some(stored)) => extended(stored.clone(), plan, &nodes),
            (None, None) => return Diff::default(),
        };
        let mut diff = Diff::default();
        if stored.as_ref() != Some(&wanted) {
            diff.action = Some(wanted);
        }
        diff
    }

    fn apply(
        &mut self,
        record: Record,
        cluster: &ClusterHandle<'_>,
        _: &mut Reporter<'_>,
    ) -> StepResult {
        Ok(cluster.store(CONFIG_MAP, KEY, &record)?)
    }
}

fn extended(mut record: Record, plan: &Plan, nodes: &[LiveNode]) -> Record {
    for (planned, live) in Matched::new(plan, nodes).pairs {
        if let Some(given) = planned
            .pool
            .as_ref()
            .and_then(|pool| record.pools.get_mut(pool))
        {
            given.labels.extend(planned.spec.label_keys.iter().cloned());
            given
                .annotations
                .extend(planned.annotations.keys().cloned());
            given.taints.extend(
                live.taints()
                    .filter(|taint| planned.taints.contains(taint))
                    .cloned(),
            );
        }
    }
    record
}
