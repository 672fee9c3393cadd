//! What resources keep in the cluster because they cannot observe it, each under a key of its own.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::cluster::clients::error::ClientResult;
use crate::cluster::handle::ClusterHandle;

const CONFIG_MAP: &str = "kind-config-setup";

impl ClusterHandle<'_> {
    /// Reads what a resource keeps in the cluster.
    pub(super) fn state<T: DeserializeOwned>(&self, key: &str) -> ClientResult<Option<T>> {
        Ok(self
            .state_text(key)?
            .and_then(|text| serde_json::from_str(&text).ok()))
    }

    pub(super) fn state_text(&self, key: &str) -> ClientResult<Option<String>> {
        self.stored(CONFIG_MAP, key)
    }

    pub(super) fn save_state(&self, key: &str, value: &impl Serialize) -> ClientResult {
        self.store(CONFIG_MAP, key, value)
    }
}
