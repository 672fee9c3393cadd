use crate::base::difference::Difference;
use crate::cluster::matching::Matched;
use crate::cluster::session::{Attempt, Session, Setback, wait_for};

pub(super) fn attempt(session: &mut Session<'_>) -> Attempt {
    let nodes = session.nodes()?;
    let Matched { pairs, unmatched } = Matched::new(session.plan, &nodes);
    let mut pending = Vec::new();
    for difference in unmatched {
        if let Difference::MissingNode { node, .. } = difference {
            pending.push(node);
        }
    }
    // A Node stays Ready for a while after its container stops, so only the kubelet can tell.
    for (planned, _) in pairs
        .iter()
        .filter(|(planned, _)| session.resumed.contains(&planned.container))
    {
        match session
            .kubectl
            .has(&format!("/api/v1/nodes/{}/proxy/healthz", planned.name))
        {
            Ok(true) => session.seen.nodes = None,
            Err(Setback::Fatal(error)) => return Err(error.into()),
            _ => pending.push(planned.name.clone()),
        }
    }
    wait_for(pending)
}
