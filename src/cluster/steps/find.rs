use crate::base::error::Error;
use crate::cluster::session::{Attempt, Session, Setback};
use crate::cluster::{Existing, kubeconfig};

pub(super) fn attempt(session: &mut Session<'_>) -> Attempt {
    let (kind, kubectl, engine) = (session.kind, &session.kubectl, &session.engine);
    if session.existing.may_reuse() {
        // Credentials show that it exists, and are needed next.
        let (stopped, credentials) = kind.executor.both(
            || engine.stopped(kind.cluster),
            || kubectl.fetch_credentials(kind),
        );
        // Where the engine cannot be asked, the nodes' state will tell.
        session.stopped = stopped.unwrap_or_default();
        session.was_found = match credentials {
            Ok(()) => true,
            Err(Setback::Fatal(Error::UnknownCluster(_))) => false,
            Err(Setback::Fatal(other)) => return Err(other.into()),
            Err(_) => kind.exists()?,
        };
        if !session.was_found {
            kubectl.check_client()?;
        }
    } else {
        // The engine keeps its answer for the check of the host.
        let ((client, _), exists) = kind.executor.both(
            || {
                kind.executor
                    .both(|| kubectl.check_client(), || engine.info())
            },
            || kind.exists(),
        );
        session.was_found = exists?;
        if session.was_found && session.existing == Existing::Refuse {
            return Err(Error::ClusterExists(kind.cluster.into()).into());
        }
        client?;
    }
    let is_exported = |credentials: String| {
        kubeconfig::is_exported(&credentials, &session.kubeconfig, &session.plan.context)
    };
    if kubectl.credentials().is_some_and(is_exported) {
        return Ok(());
    }
    kubeconfig::check_writable(&session.kubeconfig)
}
