//! Refuses what is missing before anything is made.

use std::path::{Path, PathBuf};

use super::setup::manifest;
use crate::base::diagnostic::one_line;
use crate::base::error::Error;
use crate::cluster::images;
use crate::cluster::session::{Attempt, Session};
use crate::topology::layout::provisioning::{SetupAction, SetupStep, is_url};

pub(super) fn attempt(session: &mut Session<'_>) -> Attempt {
    let provisioning = &session.plan.provisioning;
    for step in &provisioning.setup {
        match &step.action {
            SetupAction::Apply(manifest) => check_manifest(manifest, step)?,
            SetupAction::Wait(_) | SetupAction::Exec { .. } => {}
            SetupAction::Run(command) => {
                program(command, step)?;
                // What follows may be made by it.
                break;
            }
        }
    }
    // With no container to start, the step that loads them finds out soon enough.
    if session.reuses() {
        return Ok(());
    }
    Ok(images::find(&provisioning.images, &session.engine).map(drop)?)
}

/// Refuses a manifest or an archive that cannot be read. It takes some time, which is worth it before a deletion.
pub(in crate::cluster) fn check_contents(session: &Session<'_>) -> Result<(), Error> {
    let provisioning = &session.plan.provisioning;
    for step in provisioning
        .setup
        .iter()
        .take_while(|step| !matches!(step.action, SetupAction::Run(_)))
    {
        if let SetupAction::Apply(path) = &step.action
            && !is_url(path)
        {
            manifest::check_syntax(path, step, session)?;
        }
    }
    provisioning
        .images
        .iter()
        .filter(|load| load.is_archive)
        .try_for_each(images::check_archive)
}

pub(super) fn check_manifest(manifest: &str, step: &SetupStep) -> Result<(), Error> {
    if is_url(manifest) || Path::new(manifest).exists() {
        return Ok(());
    }
    Err(Error::Missing {
        place: step.place.clone(),
        what: format!("there is no manifest {}", one_line(manifest)),
    })
}

pub(super) fn program(command: &[String], step: &SetupStep) -> Result<PathBuf, Error> {
    let name = command.first().map_or("", String::as_str);
    which::which_in(name, std::env::var_os("PATH"), &step.folder).map_err(|_| Error::Missing {
        place: step.place.clone(),
        what: format!("there is no program {} that can be run", one_line(name)),
    })
}
