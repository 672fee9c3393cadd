use crate::cluster::{
    kubeconfig,
    session::{Attempt, Session, Setback},
};

pub(super) fn attempt(session: &mut Session<'_>) -> Attempt {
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
