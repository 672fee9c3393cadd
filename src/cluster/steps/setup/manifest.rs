//! An `apply` step.

use std::fs;
use std::path::Path;

use crate::base::diagnostic::one_line;
use crate::base::error::Error;
use crate::base::fingerprint::fingerprint;
use crate::cluster::Progress;
use crate::cluster::session::{Attempt, Session, Setback};
use crate::cluster::steps::inputs;
use crate::cluster::system::Program;
use crate::topology::layout::provisioning::SetupStep;

const KUSTOMIZATIONS: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
/// A CRD or a namespace in the same manifest is there within a few attempts, and a typo never is.
const NOT_YET: [&str; 4] = [
    "no matches for kind",
    "ensure CRDs are installed",
    "could not find the requested resource",
    "(NotFound)",
];
const ATTEMPTS_FOR_A_KIND: usize = 10;
const UNREADABLE: [&str; 4] = [
    "error parsing",
    "unable to decode",
    "accumulating resources",
    "invalid Kustomization",
];
const PASSING: [&str; 5] = [
    "failed calling webhook",
    "Unable to connect to the server",
    "was refused",
    "currently unable to handle",
    "etcdserver:",
];

pub(super) fn apply(manifest: &str, step: &SetupStep, session: &mut Session<'_>) -> Attempt {
    inputs::check_manifest(manifest, step)?;
    // On the server, since a large CRD does not fit the annotation that kubectl would keep.
    let command = session
        .kubectl
        .command(&["apply"])
        .arg("--server-side")
        .arg("--force-conflicts")
        .without_timeout();
    let error = match with_manifest(command, manifest).run() {
        Ok(output) => {
            output
                .lines()
                .for_each(|line| session.tell(Progress::Output(line)));
            return Ok(());
        }
        Err(error) => error,
    };
    let says = |signs: &[&str]| matches!(&error, Error::Program { output, .. } if signs.iter().any(|sign| output.contains(sign)));
    session.unknown_kinds += usize::from(says(&NOT_YET));
    let may_pass =
        says(&PASSING) || (says(&NOT_YET) && session.unknown_kinds < ATTEMPTS_FOR_A_KIND);
    Err(if may_pass {
        Setback::Passing(error)
    } else {
        Setback::Fatal(error)
    })
}

/// Has kubectl read a manifest, with no cluster.
pub(in crate::cluster) fn check_syntax(
    manifest: &str,
    step: &SetupStep,
    session: &Session<'_>,
) -> Result<(), Error> {
    let command = session.kubectl.local_command(&["label"])?.args([
        "--overwrite",
        "--output=name",
        "read=yes",
    ]);
    match with_manifest(command, manifest).run() {
        Err(Error::Program { output, .. })
            if UNREADABLE.iter().any(|sign| output.contains(sign)) =>
        {
            let what = format!(
                "kubectl cannot read this manifest; correct it\n  {}",
                one_line(output.trim())
            );
            Err(Error::Unusable {
                place: step.place.clone(),
                what,
            })
        }
        Err(Error::Interrupted) => Err(Error::Interrupted),
        // Any other failure may be this command's, and not the manifest's.
        _ => Ok(()),
    }
}

fn with_manifest<'a>(command: Program<'a>, manifest: &str) -> Program<'a> {
    match kustomization(manifest.as_ref()) {
        Some(folder) => command.flag("kustomize", folder),
        // kubectl reads this flag as CSV.
        None if manifest.contains([',', '"']) => {
            command.flag("filename", format!("\"{}\"", manifest.replace('"', "\"\"")))
        }
        None => command.flag("filename", manifest),
    }
}

fn kustomization(path: &Path) -> Option<&Path> {
    if KUSTOMIZATIONS.iter().any(|name| path.ends_with(name)) {
        return path.parent();
    }
    KUSTOMIZATIONS
        .iter()
        .any(|name| path.join(name).is_file())
        .then_some(path)
}

/// A hash of the file, or of those in and below the folder.
pub(super) fn content(path: &Path) -> String {
    let root = kustomization(path).unwrap_or(path);
    let entries = walkdir::WalkDir::new(root).sort_by_file_name().into_iter();
    let visible = entries.filter_entry(|entry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    });
    let texts = visible
        .flatten()
        .filter(|entry| entry.path().is_file())
        .filter_map(|entry| fs::read(entry.path()).ok());
    texts
        .map(|bytes| fingerprint([&*String::from_utf8_lossy(&bytes)]))
        .collect()
}
