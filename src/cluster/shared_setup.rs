//! The steps of `sharedSetup`, which run once all of a topology's clusters are up. The first cluster keeps their journal.

use serde_json::{Value as Json, json};

use super::clients::kubeconfig;
use super::handle::ClusterHandle;
use super::reconcile::{Policy, reconcile_existing};
use super::reporter::Summary;
use super::resources::{self, AllClusters, Surroundings};
use super::retry::StepResult;
use super::runner::{Failure, Runner, Step};
use super::up::Started;
use crate::base::fingerprint::fingerprint;

/// Runs the steps if `clusters` are all that the topology has. `runner` is that of the first.
pub(super) fn run(
    clusters: &[&ClusterHandle<'_>],
    policy: Policy,
    runner: &mut Runner<'_, '_>,
) -> Result<(), Failure> {
    let plan = runner.cluster.plan;
    if plan.provisioning.shared_setup.is_empty() {
        return Ok(());
    }
    if clusters.len() < plan.provisioning.cluster_count() {
        runner
            .reporter
            .say("Skipped `sharedSetup`, which needs all of `clusters`");
        return Ok(());
    }
    let all = runner.run(&Step::silent("setup"), |_| describe(clusters))?;
    reconcile_existing(
        &mut resources::shared_steps(plan, policy, Some(all)),
        runner,
    )
}

fn describe(clusters: &[&ClusterHandle<'_>]) -> StepResult<AllClusters> {
    let credentials: Vec<String> = clusters
        .iter()
        .map(|each| each.kubectl.credentials().unwrap_or_default())
        .collect();
    let contexts: Vec<&str> = clusters
        .iter()
        .map(|each| each.plan.context.as_str())
        .collect();
    let (mut description, mut ids) = (Json::Null, Vec::new());
    for cluster in clusters {
        let own = kubeconfig::combined(&credentials, &contexts, &cluster.plan.context);
        let path = cluster.kubectl.private_file("shared-kubeconfig", &own)?;
        let started = json!(Started::observe(cluster, path, &Summary::default())?);
        match &cluster.plan.provisioning.siblings {
            Some(siblings) => description["clusters"][&siblings.key] = started,
            None => description = started,
        }
        let containers = cluster.containers()?;
        let first = containers
            .iter()
            .find(|each| each.name == cluster.first_control_plane());
        ids.extend(first.map(|container| container.id.clone()));
    }
    let kubeconfig = kubeconfig::combined(&credentials, &contexts, contexts.first().unwrap_or(&""));
    let names = clusters.iter().map(|each| each.plan.name.clone()).collect();
    Ok(AllClusters {
        surroundings: Surroundings::new(kubeconfig, &description, names),
        instance: fingerprint(ids.iter().map(String::as_str)),
    })
}
