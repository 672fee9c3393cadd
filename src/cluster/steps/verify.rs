use crate::base::difference::Difference;
use crate::base::error::Error;
use crate::cluster::matching::Matched;
use crate::cluster::session::{Attempt, Session};

/// Reads the labels and taints back.
pub(super) fn attempt(session: &mut Session<'_>) -> Attempt {
    let nodes = session.nodes()?;
    let mut differences = Matched::new(session.plan, &nodes).differences();
    // On a cluster that was there, each taint that is left as it is has had its warning.
    differences
        .retain(|difference| session.is_ours() || !matches!(difference, Difference::Taint { .. }));
    if differences.is_empty() {
        Ok(())
    } else {
        Err(Error::Differs(differences).into())
    }
}
