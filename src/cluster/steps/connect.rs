use super::admit;
use crate::cluster::{
    live::StoredRecord,
    parallel,
    session::{Attempt, Seen, Session},
};

/// Gets credentials, and asks at once for what later steps will want. A step asks again for what fails here.
pub(super) fn attempt(session: &mut Session<'_>) -> Attempt {
    let (kind, kubectl, is_ours) = (session.kind, &session.kubectl, session.is_ours);
    let was_found = session.was_found;
    kubectl.fetch_credentials(kind)?;
    let record = || if is_ours { Ok(StoredRecord::default()) } else { kubectl.record() };
    let for_up = || was_found && kubectl.has(admit::SERVICE_ACCOUNT).unwrap_or(false);
    let ((record, has_service_account), nodes) = parallel::both(|| parallel::both(record, for_up), || kubectl.nodes());
    session.seen = Seen { nodes: Some(nodes?.into()), record: record.ok(), has_service_account };
    Ok(())
}
