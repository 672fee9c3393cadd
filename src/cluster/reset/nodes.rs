//! Clears the nodes of what the removed objects had there.

use std::collections::{BTreeMap, BTreeSet};

use super::baseline::Volumes;
use super::changes::Change;
use super::fields::PodSpec;
use super::object::Objects;
use super::snapshot::uids;
use crate::cluster::clients::error::ClientResult;
use crate::cluster::clients::leftovers::NodeContents;
use crate::cluster::handle::ClusterHandle;

/// What each node had when it was last asked, by its container.
#[derive(Default)]
pub(super) struct Nodes(BTreeMap<String, NodeContents>);

impl Nodes {
    /// Kills the pods that `changes` has removed, and those that the nodes ran although `current` lacks them.
    ///
    /// The nodes were asked before `current` was read, so a pod that is newer than both is never taken for a leftover.
    /// Returns the nodes on which a pod that has gone may still have a process or a host port.
    pub fn kill_removed_pods(
        &mut self,
        changes: &[Change<'_>],
        current: &Objects,
        cluster: &ClusterHandle<'_>,
    ) -> ClientResult<Vec<String>> {
        let mut live = uids(current);
        let mut removed = Vec::new();
        for change in changes {
            if let Some(pod) = change.removed.filter(|object| object.is("Pod")) {
                live.remove(pod.uid());
                removed.push((pod.spec::<PodSpec>().node_name, pod.uid()));
            }
        }
        let mut tasks = Vec::new();
        for node in &cluster.plan.nodes {
            let known = self.0.get(&node.container);
            let mut doomed = BTreeSet::new();
            for uid in known.iter().flat_map(|contents| &contents.pods) {
                if !live.contains(uid.as_str()) {
                    doomed.insert(uid.as_str());
                }
            }
            for (node_name, uid) in &removed {
                if *node_name == node.name {
                    doomed.insert(uid);
                }
            }
            if known.is_none() || !doomed.is_empty() {
                tasks.push((&node.container, Vec::from_iter(doomed)));
            }
        }
        let answers = cluster.executor.each(&tasks, |(container, doomed)| {
            cluster.engine.kill_pods(container, doomed)
        });

        let asked: Vec<&String> = tasks.into_iter().map(|(container, _)| container).collect();
        let mut busy = Vec::new();
        for (container, contents) in asked.into_iter().zip(answers) {
            let contents = contents?;
            if contents.pods.iter().any(|uid| !live.contains(uid.as_str())) {
                busy.push(container.clone());
            }
            self.0.insert(container.clone(), contents);
        }
        Ok(busy)
    }

    /// Deletes the data of the volumes that the baseline does not have, and returns how many there were.
    pub fn remove_new_volumes(
        &self,
        saved: &Volumes,
        cluster: &ClusterHandle<'_>,
    ) -> ClientResult<usize> {
        let mut count = 0;
        for (container, contents) in &self.0 {
            // Of a node that the baseline does not know, nothing is known to be new.
            let Some(kept) = saved.get(container) else {
                continue;
            };
            let mut names: Vec<&str> = contents.volumes.iter().map(String::as_str).collect();
            names.retain(|name| !kept.contains(*name));
            if !names.is_empty() {
                cluster.engine.remove_volumes(container, &names)?;
                count += names.len();
            }
        }
        Ok(count)
    }
}
