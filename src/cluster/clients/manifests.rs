//! The calls to `kubectl` that take a user's manifest: a file, a folder, a kustomization, a URL or its text.

use std::path::Path;

use serde_json::{Value as Json, json};

use super::error::ClientResult;
use super::kubeconfig;
use super::kubectl::{Kubectl, objects_in};
use crate::cluster::system::Program;
use crate::topology::layout::provisioning::{Manifest, ManifestSource};

const KUSTOMIZATIONS: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

impl<'a> Kubectl<'a> {
    /// Applies a manifest, and returns its objects.
    pub fn apply(&self, manifest: &Manifest) -> ClientResult<Vec<Json>> {
        if let Some(name) = &manifest.namespace
            && !self.has(&format!("/api/v1/namespaces/{name}"))?
        {
            self.create_all(&[
                json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}),
            ])?;
        }
        self.objects(self.server_side_apply(), manifest)
    }

    /// Returns a manifest's objects as they would be once it is applied.
    pub fn dry_run(&self, manifest: &Manifest) -> ClientResult<Vec<Json>> {
        // Validation would download the cluster's OpenAPI schema, which takes longer than the rest.
        self.objects(
            self.server_side_apply()
                .flag("dry-run", "server")
                .flag("validate", "false"),
            manifest,
        )
    }

    /// Returns those of a manifest's objects that exist, as they are.
    pub fn live_objects(&self, manifest: &Manifest) -> ClientResult<Vec<Json>> {
        self.objects(self.command(&["get"]).arg("--ignore-not-found"), manifest)
    }

    /// Has kubectl read a manifest, with no cluster.
    pub fn check_syntax(&self, manifest: &Manifest) -> ClientResult {
        let command =
            self.local_command(&["label"])?
                .args(["--overwrite", "--output=name", "read=yes"]);
        with_source(command, &manifest.source).execute()
    }

    fn objects(&self, mut command: Program<'a>, manifest: &Manifest) -> ClientResult<Vec<Json>> {
        // `--namespace` would refuse an object that names another namespace, and a context's default does not.
        if let Some(name) = &manifest.namespace {
            let text = kubeconfig::with_namespace(&self.credentials().unwrap_or_default(), name);
            command = command.flag(
                "kubeconfig",
                self.private_file(&format!("kubeconfig-{name}"), &text)?,
            );
        }
        let command = command.flag("output", "json").without_timeout();
        Ok(objects_in(&with_source(command, &manifest.source).call()?))
    }

    /// Builds an apply on the server, since a large CRD does not fit the annotation that kubectl would keep.
    fn server_side_apply(&self) -> Program<'a> {
        self.command(&["apply"])
            .args(["--server-side", "--force-conflicts"])
    }
}

fn with_source<'a>(command: Program<'a>, source: &ManifestSource) -> Program<'a> {
    match source {
        ManifestSource::Inline { text, .. } => command.flag("filename", "-").input(text),
        ManifestSource::Path(path) | ManifestSource::Url(path) => {
            match kustomization(path.as_ref()) {
                Some(folder) => command.flag("kustomize", folder),
                None => command.list_flag("filename", path),
            }
        }
    }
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
