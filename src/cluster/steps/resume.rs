use crate::cluster::session::{Attempt, Session, Setback};

pub(super) fn attempt(session: &mut Session<'_>) -> Attempt {
    // The engine hands out its lowest free address, so in this order each is likeliest to get its old one.
    if session.stopped.len() > 1 {
        let engine = &session.engine;
        session
            .stopped
            .sort_by_cached_key(|container| engine.first_address(container).map(std::cmp::Reverse));
    }
    while let Some(container) = session.stopped.last().cloned() {
        session.say(&format!("Resuming the container {}", container.name));
        session
            .engine
            .start(&container)
            .map_err(Setback::may_pass)?;
        session.stopped.pop();
        session.resumed.push(container.name);
    }
    Ok(())
}
