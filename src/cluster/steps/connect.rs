use super::admit;
use crate::base::k8s::{kwok, resource};
use crate::cluster::KubeconfigServer;
use crate::cluster::live::StoredRecord;
use crate::cluster::session::{Attempt, Seen, Session};
use crate::cluster::site::Site;

/// Gets credentials, and asks at once for what later steps will want. A step asks again for what fails here.
pub(super) fn attempt(session: &mut Session<'_>) -> Attempt {
    let (kind, kubectl, is_ours) = (session.kind, &session.kubectl, session.is_ours());
    let (plan, engine, was_found) = (session.plan, &session.engine, session.was_found);
    kubectl.fetch_credentials(kind)?;
    if session.options.kubeconfig_server == KubeconfigServer::Container {
        use_the_containers_address(session)?;
    }
    let needs_site = is_ours || was_found || !plan.steps.is_empty();
    let site = || {
        if needs_site {
            Site::of(plan, engine)
        } else {
            Site::default()
        }
    };
    let record = || {
        if is_ours {
            Ok(StoredRecord::default())
        } else {
            kubectl.record()
        }
    };
    let for_up = || was_found && kubectl.has(admit::SERVICE_ACCOUNT).unwrap_or(false);
    let ((record, has_service_account), (site, nodes)) = kind.executor.both(
        || kind.executor.both(record, for_up),
        || kind.executor.both(site, || kubectl.nodes()),
    );
    let nodes = nodes?;
    let mut keys = nodes
        .iter()
        .flat_map(|node| node.metadata.annotations.keys());
    let had_sized_or_simulated =
        keys.any(|key| [resource::GIVEN, kwok::MADE].contains(&key.as_str()));
    session.seen = Seen {
        had_sized_or_simulated,
        nodes: Some(nodes.into()),
        record: record.ok(),
        has_service_account,
        ..Seen::default()
    };
    session.site = site;
    Ok(())
}

/// From another container, only that address works. From outside a desktop's VM, only the host's does.
fn use_the_containers_address(session: &Session<'_>) -> Attempt {
    let address = Site::of(session.plan, &session.engine).api_server;
    let Some(address) = address.filter(|address| session.executor.system.can_connect(*address))
    else {
        return Ok(());
    };
    let command = session
        .kubectl
        .command(&["config", "set-cluster"])
        .arg(&session.plan.context);
    Ok(command
        .flag("server", format!("https://{address}"))
        .run()
        .map(drop)?)
}
