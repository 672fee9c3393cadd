//! Refuses a manifest, a chart or a program of `setup` that is missing or cannot be read, before anything is made.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::base::diagnostic::one_line;
use crate::base::error::Error;
use crate::cluster::clients::error::ErrorKind;
use crate::cluster::clients::helm::Helm;
use crate::cluster::handle::ClusterHandle;
use crate::compile::plan::Plan;
use crate::topology::layout::provisioning::{
    HelmRelease, Manifest, SetupAction, SetupStep, is_url,
};

const LONGEST_SHEBANG: u64 = 256;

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

/// Refuses a manifest that kubectl cannot read.
pub(in crate::cluster) fn check_contents(cluster: &ClusterHandle<'_>) -> Result<(), Error> {
    let mut manifests = Vec::new();
    for step in steps_in_order(cluster.plan) {
        match &step.action {
            SetupAction::Apply(manifest) if !manifest.is_url() => manifests.push((step, manifest)),
            SetupAction::Run(_) => break,
            _ => {}
        }
    }
    let outcomes = cluster.executor.each(&manifests, |(_, manifest)| {
        cluster.kubectl.check_syntax(manifest)
    });
    for ((step, _), outcome) in manifests.iter().zip(outcomes) {
        match outcome {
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
        check_values(file, step)?;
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

/// Refuses a file of values that is not YAML.
fn check_values(path: &str, step: &SetupStep) -> Result<(), Error> {
    let text = std::fs::read_to_string(path).unwrap_or_default();
    for document in serde_yaml::Deserializer::from_str(&text) {
        if let Err(cause) = IgnoredAny::deserialize(document) {
            return Err(Error::Unusable {
                place: step.place.clone(),
                what: one_line(&format!("{path} is not YAML: {cause}; correct it")),
            });
        }
    }
    Ok(())
}

pub(super) fn find_program(command: &[String], step: &SetupStep) -> Result<PathBuf, Error> {
    let name = command.first().map_or("", String::as_str);
    let unusable = |problem: &str| Error::Unusable {
        place: step.place.clone(),
        what: format!("{} {problem}", one_line(name)),
    };
    match which::which_in(name, std::env::var_os("PATH"), &step.folder) {
        Ok(path) if cfg!(unix) && has_crlf_shebang(&path) => Err(unusable(
            "has Windows line endings, so its `#!` line names no program; save it with LF",
        )),
        Ok(path) => Ok(path),
        Err(_) if name.contains('/') && Path::new(&step.folder).join(name).is_file() => Err(
            unusable("is not executable; run `chmod +x` on it, or put its interpreter first"),
        ),
        Err(_) => Err(Error::Missing {
            place: step.place.clone(),
            what: format!("there is no program {} that can be run", one_line(name)),
        }),
    }
}

fn has_crlf_shebang(path: &Path) -> bool {
    let mut line = Vec::new();
    let read = File::open(path)
        .and_then(|file| BufReader::new(file.take(LONGEST_SHEBANG)).read_until(b'\n', &mut line));
    read.is_ok() && line.starts_with(b"#!") && line.ends_with(b"\r\n")
}
