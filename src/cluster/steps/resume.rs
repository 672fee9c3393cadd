use crate::cluster::session::{Attempt, Session, Setback};

pub(super) fn attempt(session: &mut Session<'_>) -> Attempt {
    while let Some(container) = session.stopped.last().cloned() {
        session.say(&format!("Starting the stopped container {}", container.name));
        session.engine.start(&container).map_err(Setback::may_pass)?;
        session.stopped.pop();
        session.resumed.push(container.name);
    }
    Ok(())
}
