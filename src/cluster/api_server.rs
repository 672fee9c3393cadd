//! One cluster's API server, reached with credentials that kind gives for its name, in a private
//! kubeconfig that has no other context.

use std::{collections::BTreeMap, sync::atomic::AtomicBool, time::Duration};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value as Json, json};
use tempfile::TempDir;

use super::kind::Kind;
use crate::{error::Error, host, host::Program, k8s::Taint};

const TIMEOUT: Duration = Duration::from_secs(20);
const HELP: &str = "check that the cluster's API server is up (`docker ps`), or make the cluster again with `kind-config up --recreate`";
const CONFIG_MAPS: &str = "/api/v1/namespaces/kube-system/configmaps";
/// The ConfigMap in which `up` records what it made the cluster from.
const RECORD: &str = "kind-config";

pub(super) struct ApiServer<'a> {
    /// Holds the kubeconfig and kubectl's cache.
    folder: TempDir,
    interrupt: Option<&'a AtomicBool>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct LiveNode {
    pub metadata: Metadata,
    pub spec: Spec,
    status: Status,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Metadata {
    pub name: String,
    pub resource_version: String,
    pub labels: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Spec {
    #[serde(rename = "providerID")]
    provider_id: String,
    pub taints: Vec<LiveTaint>,
}

/// A taint with the fields that we must hand back as they were, such as `timeAdded`.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub(super) struct LiveTaint {
    #[serde(flatten)]
    pub taint: Taint,
    #[serde(flatten)]
    pub rest: serde_json::Map<String, Json>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct Status {
    conditions: Vec<Json>,
}

#[derive(Deserialize)]
struct List<T> {
    items: Vec<T>,
}

impl LiveNode {
    /// From `kind://PROVIDER/CLUSTER/CONTAINER`, which renaming the Node does not change.
    pub(super) fn container(&self) -> Option<&str> {
        self.spec.provider_id.strip_prefix("kind://")?.rsplit('/').next()
    }

    /// Ready, and rid of the taint that outlasts the condition by a moment.
    pub(super) fn is_ready(&self) -> bool {
        self.status.conditions.iter().any(|condition| condition["type"] == "Ready" && condition["status"] == "True")
            && self.spec.taints.iter().all(|live| live.taint.key != "node.kubernetes.io/not-ready")
    }
}

impl<'a> ApiServer<'a> {
    /// Fails if there is no `kubectl`, so that this is known before a cluster is made.
    pub(super) fn check_client(interrupt: Option<&AtomicBool>) -> Result<(), Error> {
        Program::new("kubectl", &["version"], "install kubectl again")
            .arg("--client")
            .timeout(TIMEOUT)
            .interrupt(interrupt)
            .run()
            .map(drop)
    }

    pub(super) fn of(kind: Kind<'a>) -> Result<Self, Error> {
        Self::with_credentials(&kind.credentials()?, kind.interrupt)
    }

    pub(super) fn with_credentials(credentials: &str, interrupt: Option<&'a AtomicBool>) -> Result<Self, Error> {
        let server = Self { folder: host::private_folder()?, interrupt };
        let path = server.folder.path().join("kubeconfig");
        let mut options = std::fs::File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let file = options.write(true).create_new(true).open(&path);
        file.and_then(|mut file| std::io::Write::write_all(&mut file, credentials.as_bytes()))
            .map_err(host::write_error(path))?;
        Ok(server)
    }

    pub(super) fn nodes(&self) -> Result<Vec<LiveNode>, Error> {
        self.get("/api/v1/nodes").map(|list: List<LiveNode>| list.items)
    }

    pub(super) fn node(&self, name: &str) -> Result<LiveNode, Error> {
        self.get(&format!("/api/v1/nodes/{name}"))
    }

    /// Gives `false` if the patch names a `resourceVersion` that is out of date.
    pub(super) fn patch_node(&self, name: &str, patch: &Json) -> Result<bool, Error> {
        let command =
            self.kubectl(&["patch", "node"]).arg(name).flag("type", "merge").flag("field-manager", "kind-config");
        match command.flag("patch", patch.to_string()).run() {
            Err(Error::Program { output, .. }) if output.contains("(Conflict)") => Ok(false),
            other => other.map(|_| true),
        }
    }

    pub(super) fn recorded_fingerprint(&self) -> Result<Option<String>, Error> {
        let list: List<Json> = self.get(&format!("{CONFIG_MAPS}?fieldSelector=metadata.name%3D{RECORD}"))?;
        Ok(list.items.first().and_then(|record| record["data"]["fingerprint"].as_str()).map(String::from))
    }

    pub(super) fn record_fingerprint(&self, fingerprint: &str) -> Result<(), Error> {
        let record = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": RECORD}, "data": {"fingerprint": fingerprint}});
        self.kubectl(&["create"])
            .flag("raw", CONFIG_MAPS)
            .flag("filename", "-")
            .input(&record.to_string())
            .run()
            .map(drop)
    }

    /// `--raw` spares kubectl the discovery of every API.
    fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, Error> {
        let output = self.kubectl(&["get"]).flag("raw", path).run()?;
        serde_json::from_str(&output).map_err(|error| Error::Program {
            command: "kubectl get".into(),
            output: format!("its answer cannot be read: {error}"),
            help: HELP,
        })
    }

    fn kubectl(&self, subcommand: &[&str]) -> Program<'a> {
        Program::new("kubectl", subcommand, HELP)
            .flag("kubeconfig", self.folder.path().join("kubeconfig"))
            .flag("cache-dir", self.folder.path().join("cache"))
            .flag("request-timeout", "10s")
            // A user's kuberc could give these commands other defaults.
            .env("KUBERC", "off")
            .timeout(TIMEOUT)
            .interrupt(self.interrupt)
    }
}
