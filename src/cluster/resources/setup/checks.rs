//! Refuses a manifest, a chart or a program of `setup` that is missing or cannot be read, before anything is made.

use std::path::{Path, PathBuf};

use crate::base::diagnostic::one_line;
use crate::base::error::Error;
use crate::cluster::clients::error::ErrorKind;
use crate::cluster::clients::helm::Helm;
use crate::cluster::handle::ClusterHandle;
use crate::compile::plan::Plan;
use crate::topology::layout::provisioning::{
    HelmRelease, Manifest, SetupAction, SetupStep, is_url,
};

/// Refuses a file that is missing, up to the first `run` step, which may make what the later steps need.
pub(in crate::cluster) fn check_files(plan: &Plan) -> Result<(), Error> {
    for step in steps_in_order(plan) {
        match &step.action {
            SetupAction::Apply(manifest) => check_manifest(manifest, step)?,
            SetupAction::Helm(release) => check_chart_files(release, step)?,
            SetupAction::Run(command) => return find_program(command, step).map(drop),
            SetupAction::Wait(_) | SetupAction::Exec { .. } => {}
        }
    }
    for list in [&plan.provisioning.on_failure, &plan.provisioning.teardown] {
        for step in list.iter() {
            if let SetupAction::Run(command) = &step.action {
                find_program(command, step)?;
                break;
            }
        }
    }
    Ok(())
}

fn steps_in_order(plan: &Plan) -> impl Iterator<Item = &SetupStep> {
    plan.provisioning
        .setup
        .iter()
        .chain(plan.provisioning.shared_setup.iter())
}

/// Refuses a manifest that kubectl cannot read. That takes some time, which is worth it before a deletion.
pub(in crate::cluster) fn check_contents(cluster: &ClusterHandle<'_>) -> Result<(), Error> {
    for step in steps_in_order(cluster.plan) {
        let manifest = match &step.action {
            SetupAction::Apply(manifest) if !manifest.is_url() => manifest,
            SetupAction::Run(_) => break,
            _ => continue,
        };
        match cluster.kubectl.check_syntax(manifest) {
            Err(failure) if failure.kind == ErrorKind::Rejected => {
                let what = format!(
                    "kubectl cannot read this manifest; correct it\n  {}",
                    one_line(&failure.message())
                );
                return Err(Error::Unusable {
                    place: step.place.clone(),
                    what,
                });
            }
            Err(failure) if matches!(failure.error, Error::Interrupted) => {
                return Err(failure.error);
            }
            // Any other failure may be this command's, and not the manifest's.
            _ => {}
        }
    }
    Ok(())
}

/// Refuses a missing Helm, and a local chart that it cannot load.
pub(in crate::cluster) fn check_charts(cluster: &ClusterHandle<'_>) -> Result<(), Error> {
    for step in steps_in_order(cluster.plan) {
        match &step.action {
            SetupAction::Helm(release) if release.is_local => {
                match Helm::check_chart(cluster.executor, &release.chart) {
                    Err(failure) if failure.kind != ErrorKind::NotRun => {
                        let what = format!(
                            "Helm cannot read this chart; correct it\n  {}",
                            one_line(&failure.message())
                        );
                        return Err(Error::Unusable {
                            place: step.place.clone(),
                            what,
                        });
                    }
                    other => other?,
                }
            }
            SetupAction::Helm(_) => drop(Helm::version(cluster.executor)?),
            SetupAction::Run(_) => break,
            _ => {}
        }
    }
    Ok(())
}

pub(super) fn check_chart_files(release: &HelmRelease, step: &SetupStep) -> Result<(), Error> {
    if release.is_local {
        check_exists("chart", &release.chart, step)?;
    }
    for file in release.values.iter().filter(|file| !is_url(file)) {
        check_exists("file of values", file, step)?;
    }
    Ok(())
}

pub(super) fn check_manifest(manifest: &Manifest, step: &SetupStep) -> Result<(), Error> {
    manifest
        .path()
        .map_or(Ok(()), |path| check_exists("manifest", path, step))
}

fn check_exists(noun: &str, path: &str, step: &SetupStep) -> Result<(), Error> {
    if Path::new(path).exists() {
        return Ok(());
    }
    Err(Error::Missing {
        place: step.place.clone(),
        what: format!("there is no {noun} {}", one_line(path)),
    })
}

pub(super) fn find_program(command: &[String], step: &SetupStep) -> Result<PathBuf, Error> {
    let name = command.first().map_or("", String::as_str);
    which::which_in(name, std::env::var_os("PATH"), &step.folder).map_err(|_| Error::Missing {
        place: step.place.clone(),
        what: format!("there is no program {} that can be run", one_line(name)),
    })
}
