//! The calls to `kubectl` that take a user's manifest: a file, a folder, a kustomization or a URL.

use std::path::Path;

use serde_json::Value as Json;

use super::error::ClientResult;
use super::kubectl::{Kubectl, objects_in};
use crate::cluster::system::Program;

const KUSTOMIZATIONS: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

impl<'a> Kubectl<'a> {
    /// Applies a manifest, and returns its objects.
    pub fn apply(&self, manifest: &str) -> ClientResult<Vec<Json>> {
        objects(self.server_side_apply(), manifest)
    }

    /// Returns a manifest's objects as they would be once it is applied.
    pub fn dry_run(&self, manifest: &str) -> ClientResult<Vec<Json>> {
        // Validation would download the cluster's OpenAPI schema, which takes longer than the rest.
        objects(
            self.server_side_apply()
                .flag("dry-run", "server")
                .flag("validate", "false"),
            manifest,
        )
    }

    /// Returns those of a manifest's objects that exist, as they are.
    pub fn live_objects(&self, manifest: &str) -> ClientResult<Vec<Json>> {
        objects(self.command(&["get"]).arg("--ignore-not-found"), manifest)
    }

    /// Has kubectl read a manifest, with no cluster.
    pub fn check_syntax(&self, manifest: &str) -> ClientResult {
        let command =
            self.local_command(&["label"])?
                .args(["--overwrite", "--output=name", "read=yes"]);
        with_manifest(command, manifest).execute()
    }

    /// Builds an apply on the server, since a large CRD does not fit the annotation that kubectl would keep.
    fn server_side_apply(&self) -> Program<'a> {
        self.command(&["apply"])
            .args(["--server-side", "--force-conflicts"])
    }
}

fn objects(command: Program<'_>, manifest: &str) -> ClientResult<Vec<Json>> {
    let command = command.flag("output", "json").without_timeout();
    Ok(objects_in(&with_manifest(command, manifest).call()?))
}

fn with_manifest<'a>(command: Program<'a>, manifest: &str) -> Program<'a> {
    if let Some(folder) = kustomization(manifest.as_ref()) {
        return command.flag("kustomize", folder);
    }
    // kubectl reads this flag as CSV.
    if manifest.contains([',', '"']) {
        return command.flag("filename", format!("\"{}\"", manifest.replace('"', "\"\"")));
    }
    command.flag("filename", manifest)
}

/// Returns the folder of the kustomization that a path names, if it names one.
pub(crate) fn kustomization(path: &Path) -> Option<&Path> {
    for name in KUSTOMIZATIONS {
        if path.ends_with(name) {
            return path.parent();
        }
        if path.join(name).is_file() {
            return Some(path);
        }
    }
    None
}
