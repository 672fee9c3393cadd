//! The JSON files that we keep in a cluster's first control plane. They can be read while the cluster is stopped, a
//! reset leaves them alone, and they go with the cluster.

use serde::de::DeserializeOwned;

use super::clients::engine::Engine;
use super::clients::error::{ClientResult, ErrorKind};
use super::handle::ClusterHandle;
use super::retry::RetryPolicy;
use crate::base::error::Error;
use crate::base::failed_node::FailedNode;
use crate::compile::inventory::Inventory;
use crate::kind::first_control_plane;

const INVENTORY: &str = "/kind/kind-config-inventory.json";
const FAILURES: &str = "/kind/kind-config-failures.json";

/// Reads the inventory. A cluster that kind alone made has none until `up` has adopted it.
pub(super) fn read_inventory(
    engine: &Engine<'_>,
    cluster: &str,
) -> Result<Option<Inventory>, Error> {
    read(engine, cluster, INVENTORY)
}

pub(super) fn write_inventory(cluster: &ClusterHandle<'_>, inventory: &Inventory) -> ClientResult {
    let text = serde_json::to_string(inventory).unwrap_or_default();
    let node = first_control_plane(&cluster.plan.name);
    cluster.engine.write_file(&node, INVENTORY, &text)
}

/// Reads which nodes `fail` has made fail.
pub(super) fn read_failures(engine: &Engine<'_>, cluster: &str) -> Result<Vec<FailedNode>, Error> {
    Ok(read(engine, cluster, FAILURES)?.unwrap_or_default())
}

/// Writes the failures. The control plane may be one of them.
pub(super) fn write_failures(cluster: &ClusterHandle<'_>, failures: &[FailedNode]) -> ClientResult {
    let text = serde_json::to_string(failures).unwrap_or_default();
    let file = cluster.kubectl.private_file("failures.json", &text)?;
    let node = first_control_plane(&cluster.plan.name);
    cluster.engine.copy_in(&file, &node, FAILURES)
}

fn read<T: DeserializeOwned>(
    engine: &Engine<'_>,
    cluster: &str,
    path: &str,
) -> Result<Option<T>, Error> {
    let node = first_control_plane(cluster);
    let text = RetryPolicy::ENGINE.run(engine.executor, || match engine.copy_out(&node, path) {
        Err(failure) if matches!(failure.error, Error::Interrupted) => Err(failure.into()),
        // `KIND` may lead to an engine that we cannot run, and then we have written nothing.
        Err(failure)
            if [
                ErrorKind::NotRun,
                ErrorKind::EngineDown,
                ErrorKind::NotRunning,
            ]
            .contains(&failure.kind) =>
        {
            Ok(String::new())
        }
        other => Ok(other?),
    })?;
    if text.trim().is_empty() {
        return Ok(None);
    }
    serde_json::from_str(&text).map_err(|error| Error::Unusable {
        place: format!("{path} in {node}"),
        what: format!("this release cannot read it: {error}; make the cluster again with `kind-config up --recreate`"),
    })
}
