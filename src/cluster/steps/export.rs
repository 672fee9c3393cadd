use crate::base::error::Error;
use crate::cluster::kubeconfig;
use crate::cluster::session::{Attempt, Session, Setback};

pub(super) fn attempt(session: &mut Session<'_>) -> Attempt {
    add_context(session)?;
    if session.options.kubeconfig_server == crate::cluster::KubeconfigServer::Host {
        return Ok(());
    }
    let cause =
        "the engine does not give the control plane's address; leave out --kubeconfig-server"
            .into();
    let address = session.site.api_server.ok_or(Error::Kubeconfig {
        path: session.kubeconfig.clone(),
        cause,
    })?;
    let command = kubeconfig::edit(
        session.executor.system,
        &session.kubeconfig,
        "set-cluster",
        &session.plan.context,
    );
    command
        .flag("server", format!("https://{address}"))
        .run()
        .map(drop)
        .map_err(Setback::may_pass)
}

fn add_context(session: &Session<'_>) -> Attempt {
    let credentials = session.kubectl.credentials().unwrap_or_default();
    if kubeconfig::is_exported(&credentials, &session.kubeconfig, &session.plan.context) {
        return Ok(());
    }
    if kubeconfig::merge(&credentials, &session.kubeconfig).is_some() {
        return Ok(());
    }
    // Another program may hold its lock.
    session.kind.export_kubeconfig().map_err(Setback::may_pass)
}
