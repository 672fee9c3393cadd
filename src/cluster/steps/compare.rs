use crate::base::error::Error;
use crate::cluster::Progress;
use crate::cluster::session::{Attempt, Session};
use crate::compile::record::Record;

pub(super) fn attempt(
    wanted: &Record,
    first_fingerprint: Option<&str>,
    session: &mut Session<'_>,
) -> Attempt {
    if session.is_ours() {
        return Ok(());
    }
    let stored = session.record()?;
    let is_the_same = match &stored.record {
        Some(earlier) => {
            let changed = wanted.changed_since(earlier);
            if !changed.is_empty() {
                session.tell(Progress::Outdated(&changed));
            }
            changed.is_empty()
        }
        None => {
            first_fingerprint.is_some() && stored.first_fingerprint.as_deref() == first_fingerprint
        }
    };
    if !is_the_same {
        return Err(Error::ConfigDiffers(session.plan.name.clone()).into());
    }
    session.say(&format!("Reusing cluster \"{}\"", session.plan.name));
    Ok(())
}
