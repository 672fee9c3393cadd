//! The calls that we make to `helm`.

use std::time::Duration;

use serde_json::Value as Json;

use super::documents::yaml_objects;
use super::error::{ClientResult, ErrorKind};
use super::kubectl::Kubectl;
use crate::cluster::system::{Executor, Program};
use crate::topology::layout::provisioning::HelmRelease;

const TIMEOUT: Duration = Duration::from_secs(60);
const HELP: &str = "check the `helm` step, and that Helm is 3.10 or later";
/// With one of these, the user's shell would lead Helm to another cluster, or make it another user.
const CONNECTION_VARIABLES: [&str; 7] = [
    "HELM_KUBEAPISERVER",
    "HELM_KUBEASGROUPS",
    "HELM_KUBEASUSER",
    "HELM_KUBECAFILE",
    "HELM_KUBECONTEXT",
    "HELM_KUBETLS_SERVER_NAME",
    "HELM_KUBETOKEN",
];

/// Helm, for one release in one cluster.
pub(crate) struct Helm<'a> {
    pub release: &'a HelmRelease,
    pub kubectl: &'a Kubectl<'a>,
}

impl<'a> Helm<'a> {
    pub fn version(executor: Executor<'_>) -> ClientResult<String> {
        Program::new(executor, "helm", &["version"], HELP)
            .arg("--short")
            .timeout(TIMEOUT)
            .call()
    }

    /// Has Helm load a local chart, with no cluster.
    pub fn check_chart(executor: Executor<'_>, path: &str) -> ClientResult {
        Program::new(executor, "helm", &["show", "chart"], HELP)
            .arg(path)
            .timeout(TIMEOUT)
            .execute()
    }

    /// Returns the manifest of the release's last revision, if it is installed.
    pub fn manifest(&self) -> ClientResult<Option<String>> {
        match self.command(&["get", "manifest"]).timeout(TIMEOUT).call() {
            Err(failure) if failure.kind == ErrorKind::NotFound => Ok(None),
            other => other.map(Some),
        }
    }

    /// Returns the objects that an upgrade makes, its hooks included.
    pub fn upgraded_objects(&self) -> ClientResult<Vec<Json>> {
        let (manifest, hooks) = self.kubectl.executor.both(
            || self.manifest(),
            || self.command(&["get", "hooks"]).timeout(TIMEOUT).call(),
        );
        let mut objects = yaml_objects(&manifest?.unwrap_or_default());
        objects.extend(yaml_objects(&hooks?));
        objects.retain(|object| {
            let events = object["metadata"]["annotations"]["helm.sh/hook"].as_str();
            events.is_none_or(|events| events.contains("upgrade"))
        });
        Ok(objects)
    }

    /// Builds the call that installs or upgrades the release, and waits for it.
    pub fn upgrade(&self, timeout: Duration) -> ClientResult<Program<'a>> {
        let release = self.release;
        let mut command = self
            .command(&["upgrade"])
            .arg(&release.chart)
            // Without `--reset-values`, an upgrade that sets nothing would keep the earlier values.
            .args([
                "--install",
                "--create-namespace",
                "--reset-values",
                "--wait",
            ])
            .flag("timeout", format!("{}ms", timeout.as_millis().max(1)));
        // Helm 4 applies on the server, and would not take back a field that someone has edited.
        if !Self::version(self.kubectl.executor)?.starts_with("v3.") {
            command = command.args(["--server-side=true", "--force-conflicts"]);
        }
        for (name, value) in [("repo", &release.repo), ("version", &release.version)] {
            if let Some(value) = value {
                command = command.flag(name, value);
            }
        }
        for file in &release.values {
            command = command.list_flag("values", file);
        }
        // A Helm that is killed leaves its release pending, which blocks every later upgrade.
        Ok(command
            .args(&release.set)
            .merging_output()
            .stopping_gently())
    }

    fn command(&self, subcommand: &[&str]) -> Program<'a> {
        let mut command = Program::new(self.kubectl.executor, "helm", subcommand, HELP);
        for variable in CONNECTION_VARIABLES {
            command = command.env(variable, "");
        }
        command
            .env("KUBECACHEDIR", self.kubectl.cache_folder())
            .flag("kubeconfig", self.kubectl.kubeconfig())
            .flag("namespace", self.release.namespace())
            .arg(&self.release.name)
    }
}
