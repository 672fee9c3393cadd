use crate::cluster::matching::Matched;
use crate::cluster::session::{Attempt, Session};

/// So that `--reuse` can take off a mark that `apply` gave and the topology has since dropped.
pub(super) fn attempt(session: &mut Session<'_>) -> Attempt {
    let Some(mut record) = session.record()?.record else {
        return Ok(());
    };
    let nodes = session.nodes()?;
    for (planned, live) in Matched::new(session.plan, &nodes).pairs {
        if let Some(marks) = planned
            .pool
            .as_ref()
            .and_then(|pool| record.pools.get_mut(pool))
        {
            marks.labels.extend(planned.spec.label_keys.iter().cloned());
            marks
                .annotations
                .extend(planned.annotations.keys().cloned());
            marks.taints.extend(
                live.taints()
                    .filter(|taint| planned.taints.contains(taint))
                    .cloned(),
            );
        }
    }
    super::record::attempt(&record, session)
}
