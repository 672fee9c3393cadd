//! Joins new workers to the cluster, in the steps that kind takes for those of a new one.

use std::path::Path;
use std::time::Duration;

use super::boot::{Booted, NewContainers, cannot_add};
use super::diff::added;
use super::remove;
use super::stored::StoredInventory;
use crate::base::error::Error;
use crate::base::k8s::label::ZONE;
use crate::cluster::clients::addresses::KUBEADM_CONFIG;
use crate::cluster::clients::documents::yaml_objects;
use crate::cluster::clients::node::{LiveNode, routes_from};
use crate::cluster::diagnosis::{self, CrashWatch};
use crate::cluster::handle::ClusterHandle;
use crate::cluster::reconcile::reconcile;
use crate::cluster::retry::{RetryPolicy, StepResult, wait_for};
use crate::cluster::runner::{Failure, Runner, Step};
use crate::cluster::{logs, resources};
use crate::compile::UpModel;
use crate::compile::inventory::InventoryNode;
use crate::compile::plan::{Plan, PlannedNode};
use crate::kind::{JoinTemplate, JoinValues};

/// kind's own token expires after 24 hours.
const CREATE_TOKEN: &str = "kubeadm token create --ttl=30m --description='kind-config adds a node' --kubeconfig=/etc/kubernetes/admin.conf";
const DELETE_TOKEN: &str = r#"kubeadm token delete "$1" --kubeconfig=/etc/kubernetes/admin.conf"#;
const JOIN: &str = r#"cat >"$1" && kubeadm join --config "$@""#;
const JOIN_HELP: &str = "check the pool's `kubelet`, `image` and patches";

/// Adds the nodes of `joining`, a plan that has only them. If one fails, all are removed again, after
/// their logs have been saved in `logs`.
pub(super) fn join(
    nodes: &[InventoryNode],
    model: &UpModel,
    joining: &Plan,
    logs: Option<&Path>,
    inventory: &mut StoredInventory,
    runner: &mut Runner<'_, '_>,
) -> Result<(), Failure> {
    let cluster = runner.cluster;
    let (joiner, cleanup) = runner.run(&Step::silent("resize"), |_| {
        let joiner = Joiner::new(model, joining, cluster)?;
        let cleanup = cluster.sibling(cluster.plan, cluster.executor.for_cleanup())?;
        Ok((joiner, cleanup))
    })?;
    inventory.mark_unfinished(nodes, runner)?;

    let mut token = None;
    let outcome = joiner.boot_and_join(nodes, &mut token, runner);
    if let Some((id, _)) = token.as_ref().and_then(|token| token.split_once('.')) {
        // It expires if this fails.
        let _ = cleanup
            .engine
            .script(cluster.first_control_plane(), DELETE_TOKEN, &[id])
            .run();
    }
    let Err(mut failure) = outcome else {
        return Ok(());
    };
    failure.error = joiner.explain(failure.error, runner);
    if let Some(folder) = logs.filter(|_| !matches!(failure.error, Error::Interrupted)) {
        logs::save(cleanup.kind, folder, &mut |progress| {
            runner.reporter.send(progress);
        });
    }
    let runner = &mut Runner::new(&cleanup, runner.reporter, RetryPolicy::QUERY);
    if let Err(left) =
        remove::delete(nodes, None, runner).and_then(|()| inventory.forget(nodes, runner))
    {
        runner.reporter.warn(format!(
            "the next `up --reuse` or `apply` removes what is left of the new nodes: {}",
            left.error.summary()
        ));
    }
    cluster.refresh();
    Err(failure)
}

struct Joiner<'j> {
    model: &'j UpModel,
    cluster: &'j ClusterHandle<'j>,
    /// A handle whose plan has only the new nodes.
    new: ClusterHandle<'j>,
    containers: NewContainers<'j>,
}

impl<'j> Joiner<'j> {
    fn new(
        model: &'j UpModel,
        joining: &'j Plan,
        cluster: &'j ClusterHandle<'j>,
    ) -> StepResult<Self> {
        Ok(Self {
            model,
            cluster,
            new: ClusterHandle::new(joining, None, cluster.executor)?,
            containers: NewContainers::new(model, joining, cluster)?,
        })
    }

    /// No step here is tried again, since neither `run` nor `kubeadm join` can be.
    fn boot_and_join(
        &self,
        nodes: &[InventoryNode],
        token: &mut Option<String>,
        runner: &mut Runner<'_, '_>,
    ) -> Result<(), Failure> {
        let (cluster, timeout) = (self.cluster, runner.retry.timeout);
        let (booted, endpoint) =
            runner.run(&Step::titled("resize", "Preparing new nodes"), |reporter| {
                reporter.begin();
                cluster.note_write();
                let create =
                    cluster
                        .engine
                        .script(cluster.first_control_plane(), CREATE_TOKEN, &[]);
                let ask = || (create.run(), endpoint(cluster));
                let ((created, endpoint), booted) = cluster
                    .executor
                    .both(ask, || self.containers.boot_all(timeout));
                *token = Some(created?.trim().to_owned());
                Ok((booted?, endpoint?))
            })?;
        // A pod may be scheduled as soon as its node has joined.
        let images = &mut resources::images(self.new.plan);
        reconcile(
            images,
            &mut Runner::new(&self.new, runner.reporter, runner.retry),
        )?;

        let token = token.as_deref().unwrap_or_default();
        runner.run(&Step::titled("resize", "Joining new nodes"), |reporter| {
            reporter.begin();
            for outcome in cluster.executor.each(&booted, |node| {
                self.run_kubeadm(node, &endpoint, token, timeout)
            }) {
                outcome?;
            }
            self.await_registration(timeout)?;
            for node in nodes {
                reporter.changed(added(&node.name, &node.pool, node.labels.get(ZONE)));
            }
            Ok(())
        })
    }

    fn run_kubeadm(
        &self,
        booted: &Booted<'_>,
        endpoint: &str,
        token: &str,
        timeout: Duration,
    ) -> Result<(), Error> {
        let (engine, name) = (&self.cluster.engine, &booted.node.container);
        let Some(template) = self.template(booted.node) else {
            return Ok(());
        };
        let config = template.render(&JoinValues {
            kubernetes: booted.kubernetes,
            node_ip: &booted.node_ip,
            provider_id: &format!("kind://{}/{}/{name}", engine.name(), self.new.plan.name),
            endpoint,
            token,
        });
        let mut join = engine.script_with_input(name, JOIN, &[KUBEADM_CONFIG], &config);
        if !template.skips_phases() {
            join = join.arg("--skip-phases=preflight");
        }
        // kubeadm would wait four minutes for a kubelet that keeps crashing.
        let mut watch = CrashWatch::new(engine.executor.system.now(), None);
        let join = join.help(JOIN_HELP).timeout(timeout);
        join.run_with(&mut |_| watch.tick(&self.new)).map(drop)
    }

    fn template(&self, node: &PlannedNode) -> Option<&JoinTemplate> {
        let mut all = self.model.compiled.plan.nodes.iter();
        self.model
            .joins
            .get(all.position(|each| each.container == node.container)?)
    }

    /// Waits for each new Node, and then does at once what kindnet would do 10 s later.
    fn await_registration(&self, timeout: Duration) -> Result<(), Error> {
        let (cluster, spec) = (self.cluster, &self.cluster.plan.spec);
        let system = cluster.executor.system;
        let mut watch = CrashWatch::new(system.now(), None);
        let nodes = RetryPolicy::for_running_cluster(timeout).run(cluster.executor, || {
            cluster.refresh();
            let nodes = cluster.nodes()?;
            let mut pending = Vec::new();
            for planned in &self.new.plan.nodes {
                let live = nodes.iter().find(|live| live.metadata.name == planned.name);
                if !live.is_some_and(|live| !spec.has_cni || has_pod_network(live)) {
                    pending.push(planned.name.clone());
                }
            }
            watch.tick(&self.new)?;
            wait_for(pending).map(|()| nodes)
        })?;
        if spec.has_cni {
            let real: Vec<&LiveNode> = nodes
                .iter()
                .filter(|node| node.container().is_some())
                .collect();
            // kindnet does it if this fails.
            cluster.executor.each(&real, |live| {
                let (container, routes) = (
                    live.container().unwrap_or_default(),
                    routes_from(live, &real),
                );
                cluster
                    .engine
                    .start_kindnet(container, &live.pod_subnets(), &routes, spec.api_service)
                    .is_ok()
            });
        }
        Ok(())
    }

    /// Adds to an error its cause and its line in the topology, while the new nodes can still be asked.
    fn explain(&self, error: Error, runner: &mut Runner<'_, '_>) -> Error {
        let mut error =
            diagnosis::of_host(diagnosis::of_new_cluster(error, &self.new, runner.reporter));
        if let Error::Start(failure) = &mut error {
            failure.diagnostic = self.model.locate(failure);
            failure.is_of_resize = true;
        }
        error
    }
}

/// Returns the API server's host and port, as the nodes reach it.
fn endpoint(cluster: &ClusterHandle<'_>) -> Result<String, Error> {
    let config = cluster
        .engine
        .read_file(cluster.first_control_plane(), KUBEADM_CONFIG)?;
    for document in yaml_objects(&config) {
        if let Some(endpoint) = document["controlPlaneEndpoint"].as_str() {
            return Ok(endpoint.into());
        }
    }
    Err(cannot_add(cluster, "its kubeadm config names no endpoint"))
}

fn has_pod_network(node: &LiveNode) -> bool {
    !node.spec.pod_cidrs.is_empty() && node.internal_addresses().next().is_some()
}
