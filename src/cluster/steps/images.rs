use crate::cluster::images;
use crate::cluster::session::{Attempt, Session};

pub(super) fn attempt(session: &mut Session<'_>) -> Attempt {
    let plan = session.plan;
    let nodes: Vec<_> = plan
        .nodes
        .iter()
        .map(|node| (node.container.as_str(), node.pool.as_deref()))
        .collect();
    let found = images::find(&plan.provisioning.images, &session.engine)?;
    for change in images::load(&found, &nodes, &session.engine, session.is_dry_run)? {
        session.changed(&change);
    }
    Ok(())
}
