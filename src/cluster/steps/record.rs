use crate::cluster::live::StoredRecord;
use crate::cluster::session::{Attempt, Session};
use crate::compile::record::Record;

pub(super) fn attempt(wanted: &Record, session: &mut Session<'_>) -> Attempt {
    let stored = session.record()?;
    if stored.record.as_ref() != Some(wanted) {
        session.kubectl.write_record(wanted, stored.exists)?;
        session.seen.record = Some(StoredRecord {
            exists: true,
            record: Some(wanted.clone()),
            first_fingerprint: None,
        });
    }
    Ok(())
}
