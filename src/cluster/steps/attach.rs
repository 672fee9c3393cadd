//! Joins the nodes and the registry to their networks, and announces the registry as KEP-1755 says.

use serde_json::json;

use crate::cluster::session::{Attempt, Session, Setback};

const ANNOUNCEMENT: &str = "local-registry-hosting";

pub(super) fn attempt(session: &mut Session<'_>) -> Attempt {
    let plan = session.plan;
    for network in &plan.provisioning.extra_networks {
        plan.nodes
            .iter()
            .try_for_each(|node| join(&node.container, &network.name, session))?;
    }
    let Some(registry) = &plan.provisioning.registry else {
        return Ok(());
    };
    join(&registry.name, &session.site.network.name.clone(), session)?;

    let (host, inner) = (registry.host(), registry.host_from_cluster());
    let help = "https://kind.sigs.k8s.io/docs/user/local-registry/";
    let text = format!(
        "host: \"{host}\"\nhostFromClusterNetwork: \"{inner}\"\nhostFromContainerRuntime: \"{host}\"\nhelp: \"{help}\"\n"
    );
    let data = json!({"localRegistryHosting.v1": text});
    if session
        .kubectl
        .config_map("kube-public", ANNOUNCEMENT)?
        .as_ref()
        == Some(&data)
    {
        return Ok(());
    }
    session.change(&format!("announce the registry at {host}"), |session| {
        session
            .kubectl
            .put_config_map("kube-public", ANNOUNCEMENT, &data)
    })
}

fn join(container: &str, network: &str, session: &mut Session<'_>) -> Attempt {
    let found = session
        .engine
        .inspect("container", container)
        .map_err(Setback::may_pass)?
        .unwrap_or_default();
    if found["NetworkSettings"]["Networks"].get(network).is_some() {
        return Ok(());
    }
    let connect = session
        .engine
        .command(&["network", "connect"])
        .arg(network)
        .arg(container);
    // Another `up` may be joining the registry at this moment.
    session.change(&format!("{container}: join the network {network}"), |_| {
        connect.run().map(drop).map_err(Setback::may_pass)
    })
}
