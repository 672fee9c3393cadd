//! Makes the containers of new workers, and waits until they are ready for kubeadm.

use std::time::Duration;

use ipnet::IpNet;

use crate::base::common::IpFamily;
use crate::base::error::{Error, last_lines};
use crate::base::k8s::Version;
use crate::cluster::clients::containers::Container;
use crate::cluster::clients::error::ClientResult;
use crate::cluster::clients::workers::NewWorker;
use crate::cluster::handle::ClusterHandle;
use crate::cluster::retry::{RetryPolicy, StepError, StepResult};
use crate::cluster::system::write_generated_folder;
use crate::cluster::{diagnosis, preflight};
use crate::compile::UpModel;
use crate::compile::plan::{Plan, PlannedNode};
use crate::kind::images;

const CONTAINERD_CONFIG: &str = "/etc/containerd/config.toml";
/// Waits for containerd, which may still be starting, and prints the node's release.
const AWAIT_CONTAINERD: &str = "for attempt in $(seq 1000); do test -S /run/containerd/containerd.sock && break; sleep 0.03; done; cat /kind/version";
const RESTART_CONTAINERD: &str = r#"cat >"$1" && systemctl restart containerd"#;

pub(super) struct NewContainers<'c> {
    model: &'c UpModel,
    /// A plan that has only the new nodes.
    joining: &'c Plan,
    cluster: &'c ClusterHandle<'c>,
    /// The image of each new node.
    images: Vec<String>,
    control_plane: Container,
    network: String,
}

/// A new node that is ready for kubeadm.
pub(super) struct Booted<'n> {
    pub node: &'n PlannedNode,
    pub kubernetes: Option<Version>,
    pub node_ip: String,
}

impl<'c> NewContainers<'c> {
    /// Gets all that the containers need, and makes none yet.
    pub fn new(
        model: &'c UpModel,
        joining: &'c Plan,
        cluster: &'c ClusterHandle<'c>,
    ) -> StepResult<Self> {
        let containers = cluster.containers()?;
        let first = cluster.first_control_plane();
        let Some(control_plane) = containers.iter().find(|each| each.name == first) else {
            return Err(cannot_add(cluster, "the engine does not list it").into());
        };
        for folder in &model.compiled.generated_folders {
            write_generated_folder(folder)?;
        }
        let mut images = Vec::new();
        for node in &joining.nodes {
            let image = image_of(node, &containers, cluster)?;
            images.push(
                image.ok_or_else(|| cannot_add(cluster, "kind's default image is not known"))?,
            );
        }
        Ok(Self {
            model,
            joining,
            cluster,
            images,
            control_plane: control_plane.clone(),
            network: cluster.network()?.network.name.clone(),
        })
    }

    pub fn boot_all(&self, timeout: Duration) -> Result<Vec<Booted<'_>>, Error> {
        let nodes: Vec<_> = self.joining.nodes.iter().zip(&self.images).collect();
        let all = self
            .cluster
            .executor
            .each(&nodes, |&(node, image)| self.boot(node, image, timeout));
        all.into_iter().collect()
    }

    fn boot<'n>(
        &self,
        node: &'n PlannedNode,
        image: &str,
        timeout: Duration,
    ) -> Result<Booted<'n>, Error> {
        let (engine, name) = (&self.cluster.engine, &node.container);
        // If this call were interrupted, the engine might make the container after we had cleaned up.
        engine.for_cleanup().run_worker(&NewWorker {
            plan: self.joining,
            node,
            image,
            network: &self.network,
            sibling: &self.control_plane,
        })?;
        let container = RetryPolicy::for_starting_cluster(timeout).run(engine.executor, || {
            let (log, container) = engine.executor.both(|| engine.boot_log(name), || engine.container(name));
            match container?.filter(|container| container.is_running) {
                Some(container) if diagnosis::has_booted(&log) => Ok(container),
                Some(_) => Err(StepError::Pending(vec![name.clone()])),
                None => Err(StepError::Fatal(Error::Program {
                    command: format!("{} run", engine.name()),
                    output: last_lines(&engine.boot_log(name)).join("\n"),
                    help: "the new node stopped as it booted; check the pool's `image` and `mounts`",
                    was_shown: false,
                })),
            }
        })?;
        let version = engine.script(name, AWAIT_CONTAINERD, &[]).run()?;
        if !self.model.containerd_patches.is_empty() {
            self.patch_containerd(name)?;
        }
        Ok(Booted {
            node,
            kubernetes: version.trim().parse().ok().or(node.spec.kubernetes),
            node_ip: self.node_ip(&container),
        })
    }

    fn patch_containerd(&self, node: &str) -> Result<(), Error> {
        let engine = &self.cluster.engine;
        let patched = self
            .model
            .containerd_patches
            .apply(&engine.read_file(node, CONTAINERD_CONFIG)?);
        let patched = patched.map_err(|what| Error::Unusable {
            place: format!("containerd's config in {node}"),
            what: format!("{what}; correct `containerdConfigPatches`"),
        })?;
        engine
            .script_with_input(node, RESTART_CONTAINERD, &[CONTAINERD_CONFIG], &patched)
            .run()?;
        engine.script(node, AWAIT_CONTAINERD, &[]).run().map(drop)
    }

    /// Returns the addresses of the cluster's IP families. That of the first Service subnet comes first.
    fn node_ip(&self, container: &Container) -> String {
        let plan = self.joining;
        let Some(endpoint) = container.networks.get(&self.network) else {
            return String::new();
        };
        let first_subnet = plan.service_subnet.split(',').next().unwrap_or_default();
        let addresses = match (plan.spec.ip_family, first_subnet.trim().parse()) {
            (IpFamily::Ipv4, _) => [endpoint.ipv4, None],
            (IpFamily::Ipv6, _) => [endpoint.ipv6, None],
            (_, Ok(IpNet::V6(_))) => [endpoint.ipv6, endpoint.ipv4],
            _ => [endpoint.ipv4, endpoint.ipv6],
        };
        let texts = addresses.iter().flatten().map(ToString::to_string);
        texts.collect::<Vec<_>>().join(",")
    }
}

pub(super) fn cannot_add(cluster: &ClusterHandle<'_>, cause: &str) -> Error {
    Error::Unusable {
        place: cluster.first_control_plane().into(),
        what: format!(
            "{cause}, so no node can be added; make the cluster again with `kind-config up --recreate`"
        ),
    }
}

/// Returns the image of a node that is to have the same, or else pulls the node's own.
fn image_of(
    node: &PlannedNode,
    containers: &[Container],
    cluster: &ClusterHandle<'_>,
) -> ClientResult<Option<String>> {
    for other in cluster
        .plan
        .nodes
        .iter()
        .filter(|other| other.image == node.image)
    {
        if let Some(container) = containers.iter().find(|each| each.name == other.container) {
            return Ok(Some(container.image.clone()));
        }
    }
    let default = cluster.plan.input.installed.and_then(images::default_of);
    let Some(image) = node
        .image
        .clone()
        .or(default.map(|image| image.reference()))
    else {
        return Ok(None);
    };
    preflight::pull(&image, &cluster.engine)?;
    Ok(Some(cluster.engine.pulled_name(&image)))
}
