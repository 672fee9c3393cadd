//! The steps of `setup`. The cluster keeps a hash of each that it has had, so that they resume at the first
//! that changed or did not finish.

pub(super) mod manifest;
mod programs;
mod wait;

use serde_json::json;

pub(super) use self::wait::hindrances;
use crate::base::diagnostic::one_line;
use crate::base::error::Error;
use crate::base::fingerprint::fingerprint;
use crate::cluster::session::{Attempt, Session};
use crate::topology::layout::provisioning::{SetupAction, SetupStep};

const CONFIG_MAP: &str = "kind-config-setup";
const LAST_LINES: usize = 10;

pub(super) fn recall(session: &mut Session<'_>) -> Attempt {
    let data = if session.is_ours() {
        None
    } else {
        session.kubectl.config_map("kube-system", CONFIG_MAP)?
    };
    let data = data.unwrap_or_default();
    session.setup_done = data["done"]
        .as_str()
        .unwrap_or_default()
        .lines()
        .map(String::from)
        .collect();
    Ok(())
}

pub(in crate::cluster) fn is_done(index: usize, step: &SetupStep, session: &Session<'_>) -> bool {
    session.setup_done.get(index) == Some(&hash(step))
}

pub(super) fn attempt(index: usize, step: &SetupStep, session: &mut Session<'_>) -> Attempt {
    // It is done already if only the record of it failed.
    if !is_done(index, step, session) {
        let had_more = session.setup_done.len() > index;
        session.setup_done.truncate(index);
        if had_more {
            remember(session)?;
        }
        session.change(&step.title, |session| match &step.action {
            SetupAction::Apply(manifest) => manifest::apply(manifest, step, session),
            SetupAction::Wait(awaited) => wait::look(awaited, &session.kubectl),
            SetupAction::Exec { command, pools } => {
                programs::in_nodes(command, pools.as_deref(), session)
            }
            SetupAction::Run(command) => programs::on_host(command, step, session),
        })?;
        session.setup_done.push(hash(step));
        (session.seen.nodes, session.unknown_kinds) = (None, 0);
    }
    remember(session)
}

fn remember(session: &Session<'_>) -> Attempt {
    if session.is_dry_run {
        return Ok(());
    }
    session.kubectl.put_config_map(
        "kube-system",
        CONFIG_MAP,
        &json!({"done": session.setup_done.join("\n")}),
    )
}

fn hash(step: &SetupStep) -> String {
    let content = if let SetupAction::Apply(manifest) = &step.action {
        manifest::content(manifest.as_ref())
    } else {
        String::new()
    };
    fingerprint([step.action.to_string().as_str(), &content])
}

/// The error with the step's line.
pub(in crate::cluster) fn failure(step: &SetupStep, error: Error, session: &Session<'_>) -> Error {
    let lines: Vec<String> = match (error, &step.action) {
        (Error::Program { output, .. }, _) => output.lines().map(String::from).collect(),
        (Error::MissingProgram { cause, .. }, SetupAction::Run(_)) => vec![cause.to_string()],
        (Error::Timeout { nodes, timeout }, SetupAction::Wait(awaited)) => {
            let pending = nodes
                .into_iter()
                .take(LAST_LINES / 2)
                .map(|what| format!("after {timeout:?}, still waiting for {what}"));
            pending
                .chain(
                    wait::of_its_pods(awaited, &session.kubectl)
                        .into_iter()
                        .take(LAST_LINES / 2),
                )
                .collect()
        }
        (other, _) => return other,
    };
    let last: Vec<String> = lines
        .iter()
        .skip(lines.len().saturating_sub(LAST_LINES))
        .map(|line| format!("  {}", one_line(line)))
        .collect();
    Error::Setup {
        place: step.place.clone(),
        step: one_line(&step.title),
        output: last.join("\n"),
    }
}
