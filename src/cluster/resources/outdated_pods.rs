//! Finds the pods that run an older image than the one that their node now has under that name.

use std::collections::{BTreeMap, BTreeSet};

use super::image_sources::image_names;
use super::matching::Matched;
use super::running_nodes::in_node;
use crate::cluster::clients::containerd::NodeImages;
use crate::cluster::clients::error::ClientResult;
use crate::cluster::clients::image_reference::normalize;
use crate::cluster::clients::pods::{Container, Pod};
use crate::cluster::handle::ClusterHandle;
use crate::topology::layout::provisioning::ImageLoad;

/// A pod that does not run an image of `loadImages` that it names.
pub(super) struct OutdatedPod {
    pub pod: Pod,
    pub load: ImageLoad,
    /// The image's name in the pod.
    pub image: String,
    pub cause: Cause,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Cause {
    OlderImage,
    /// Its kubelet looked for the image before it was loaded.
    MissedImage,
    AlwaysPulls,
}

pub(super) fn find(
    loads: &[ImageLoad],
    cluster: &ClusterHandle<'_>,
) -> ClientResult<Vec<OutdatedPod>> {
    if loads.is_empty() {
        return Ok(Vec::new());
    }
    let (names, nodes) = (image_names(loads, &cluster.engine)?, cluster.nodes()?);
    let pairs = Matched::new(cluster.plan, &nodes).pairs;
    // The pods that name one of the images, by their node's container.
    let mut by_node: BTreeMap<&str, Vec<Pod>> = BTreeMap::new();
    for pod in cluster.kubectl.pods(None)? {
        let node = pairs
            .iter()
            .find(|(_, live)| live.metadata.name == pod.spec.node_name);
        let names_one = pod
            .containers()
            .any(|container| names.contains_key(&normalize(&container.image)));
        if let Some((planned, _)) = node
            && names_one
            && !pod.is_terminating()
            && !pod.has_finished()
        {
            by_node.entry(&planned.container).or_default().push(pod);
        }
    }
    let found = cluster
        .executor
        .each(&Vec::from_iter(by_node), |(node, pods)| {
            match in_node(node, cluster.engine.node_images(node))? {
                Ok(images) => on_node(
                    &Node {
                        container: node,
                        images,
                        cluster,
                    },
                    pods,
                    &names,
                ),
                Err(_) => Ok(Vec::new()),
            }
        });
    Ok(found
        .into_iter()
        .collect::<ClientResult<Vec<_>>>()?
        .into_iter()
        .flatten()
        .collect())
}

struct Node<'n> {
    container: &'n str,
    images: NodeImages,
    cluster: &'n ClusterHandle<'n>,
}

fn on_node(
    node: &Node<'_>,
    pods: &[Pod],
    names: &BTreeMap<String, &ImageLoad>,
) -> ClientResult<Vec<OutdatedPod>> {
    let (mut outdated, mut seen) = (Vec::new(), BTreeSet::new());
    for pod in pods {
        for container in pod.containers() {
            if let Some(load) = names.get(&normalize(&container.image))
                && let Some(cause) = node.cause(pod, container)?
                && seen.insert((&pod.metadata.uid, cause == Cause::AlwaysPulls))
            {
                outdated.push(OutdatedPod {
                    pod: pod.clone(),
                    load: (*load).clone(),
                    image: container.image.clone(),
                    cause,
                });
            }
        }
    }
    Ok(outdated)
}

impl Node<'_> {
    fn cause(&self, pod: &Pod, container: &Container) -> ClientResult<Option<Cause>> {
        let Some(wanted) = self.images.digest_of(&normalize(&container.image)) else {
            return Ok(None);
        };
        if container.image_pull_policy == "Always" {
            return Ok(Some(Cause::AlwaysPulls));
        }
        let Some(status) = pod.statuses().find(|status| status.name == container.name) else {
            return Ok(None);
        };
        if status.image_failure().is_some() {
            return Ok(Some(Cause::MissedImage));
        }
        let id = status.image_id.as_str();
        if id.is_empty() || id.ends_with(wanted) || self.images.digest_of(id) == Some(wanted) {
            return Ok(None);
        }
        // One image may have several manifests, and it has one config.
        let config_of = |digest| {
            self.cluster
                .engine
                .config_digest(self.container, digest, &self.images.platform)
        };
        let running = match id.split_once('@') {
            Some((_, manifest)) => config_of(manifest)?,
            None => Some(id.to_owned()),
        };
        if config_of(wanted)?.is_none_or(|wanted| Some(wanted) == running) {
            return Ok(None);
        }
        Ok(Some(Cause::OlderImage))
    }
}
