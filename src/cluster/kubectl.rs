//! One cluster's API server, reached with credentials that kind gives for its name, in a private
//! kubeconfig that has no other context.

use std::path::PathBuf;
use std::time::Duration;
use std::{fs, io};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};
use tempfile::TempDir;

use super::kind::Kind;
use super::live::{LiveNode, StoredRecord};
use super::session::{Attempt, Setback};
use crate::base::error::Error;
use crate::cluster::system;
use crate::cluster::system::{Executor, Program};
use crate::compile::plan::Plan;
use crate::compile::record::Record;

const TIMEOUT: Duration = Duration::from_secs(60);
const HELP: &str = "check that the cluster's API server is up (`docker ps`), or make the cluster again with `kind-config up --recreate`";
const KUBECONFIG: &str = "kubeconfig";
const RECORD: &str = "kind-config";

pub(super) struct Kubectl<'a> {
    /// Holds the kubeconfig and kubectl's cache.
    folder: TempDir,
    pub executor: Executor<'a>,
    request_timeout: &'static str,
}

#[derive(Deserialize)]
pub(super) struct List<T> {
    pub items: Vec<T>,
}

impl<'a> Kubectl<'a> {
    pub fn new(plan: &Plan, executor: Executor<'a>) -> Result<Self, Error> {
        // A list of thousands of nodes takes its time.
        let request_timeout = if plan.simulator.is_some() {
            "50s"
        } else {
            "10s"
        };
        Ok(Self {
            folder: system::private_folder()?,
            executor,
            request_timeout,
        })
    }

    /// Fails if there is no `kubectl`, so that this is known before a cluster is made.
    pub fn check_client(&self) -> Attempt {
        let version = Program::new(
            self.executor,
            "kubectl",
            &["version"],
            "install kubectl again",
        )
        .arg("--client");
        version
            .timeout(TIMEOUT)
            .run()
            .map(drop)
            .map_err(Setback::may_pass)
    }

    pub fn kubeconfig(&self) -> PathBuf {
        self.folder.path().join(KUBECONFIG)
    }

    pub fn credentials(&self) -> Option<String> {
        fs::read_to_string(self.kubeconfig()).ok()
    }

    /// Asks kind, unless it has written them already.
    pub fn fetch_credentials(&self, kind: Kind<'_>) -> Attempt {
        if self.credentials().is_none() {
            let credentials = kind.credentials().map_err(Setback::may_pass)?;
            self.private_file(KUBECONFIG, &credentials)?;
        }
        Ok(())
    }

    pub fn forget_credentials(&self) {
        // There may be none.
        let _ = fs::remove_file(self.kubeconfig());
    }

    pub fn nodes(&self) -> Attempt<Vec<LiveNode>> {
        self.get("/api/v1/nodes")
            .map(|list: List<LiveNode>| list.items)
    }

    pub fn patch_node(&self, name: &str, patch: &Json) -> Attempt {
        let command = self
            .command(&["patch", "node"])
            .arg(name)
            .flag("type", "merge")
            .flag("field-manager", "kind-config");
        command
            .flag("patch", patch.to_string())
            .run()
            .map(drop)
            .map_err(Setback::may_pass)
    }

    pub fn create_all(&self, objects: &[Json]) -> Attempt {
        Self::send_list(
            self.command(&["create"])
                .flag("validate", "false")
                .flag("field-manager", "kind-config"),
            objects,
        )
    }

    /// Each has its kind and its name, as from [`node_named`].
    pub fn delete_all(&self, objects: &[Json]) -> Attempt {
        Self::send_list(
            self.command(&["delete"])
                .flag("wait", "false")
                .arg("--ignore-not-found"),
            objects,
        )
    }

    /// The same patch for the status of each.
    pub fn patch_status(&self, names: &[&str], patch: &Json) -> Attempt {
        let command = self
            .command(&["patch"])
            .flag("subresource", "status")
            .flag("type", "merge");
        let command = command
            .flag("field-manager", "kind-config")
            .flag("patch", patch.to_string());
        Self::send_list(
            command,
            &names.iter().copied().map(node_named).collect::<Vec<_>>(),
        )
    }

    /// kubectl sends a list's objects at full speed, and those that arguments name at five a second.
    fn send_list(command: Program<'_>, objects: &[Json]) -> Attempt {
        let list = json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string();
        command
            .flag("filename", "-")
            .input(&list)
            .timeout(TIMEOUT * 10)
            .run()
            .map(drop)
            .map_err(Setback::may_pass)
    }

    /// One process for them all. Each write holds only for the version of the node that was read.
    pub fn replace_nodes(&self, nodes: &[LiveNode]) -> Attempt {
        let object = |node: &LiveNode| json!({"apiVersion": "v1", "kind": "Node", "metadata": node.metadata, "spec": node.spec});
        let command = self
            .command(&["replace"])
            .flag("validate", "false")
            .flag("field-manager", "kind-config");
        Self::send_list(command, &nodes.iter().map(object).collect::<Vec<_>>())
    }

    pub fn record(&self) -> Attempt<StoredRecord> {
        let data = self.config_map("kube-system", RECORD)?;
        let field = |name: &str| data.as_ref()?[name].as_str();
        Ok(StoredRecord {
            exists: data.is_some(),
            record: field("record").and_then(|text| serde_json::from_str(text).ok()),
            first_fingerprint: field("fingerprint").map(String::from),
        })
    }

    pub fn write_record(&self, record: &Record, exists: bool) -> Attempt {
        let data = json!({"record": json!(record).to_string()});
        match self.send_config_map("kube-system", RECORD, &data, exists) {
            // An earlier attempt arrived, though its answer did not.
            Err(error) if has_reason(&error, "AlreadyExists") => Ok(()),
            other => other.map_err(Setback::may_pass),
        }
    }

    /// Creates or replaces a ConfigMap.
    pub fn put_config_map(&self, namespace: &str, name: &str, data: &Json) -> Attempt {
        let outcome = match self.send_config_map(namespace, name, data, true) {
            Err(error) if has_reason(&error, "NotFound") => {
                self.send_config_map(namespace, name, data, false)
            }
            other => other,
        };
        outcome.map_err(Setback::may_pass)
    }

    fn send_config_map(
        &self,
        namespace: &str,
        name: &str,
        data: &Json,
        exists: bool,
    ) -> Result<(), Error> {
        let all = format!("/api/v1/namespaces/{namespace}/configmaps");
        let (verb, path) = if exists {
            ("replace", format!("{all}/{name}"))
        } else {
            ("create", all)
        };
        let object = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data});
        self.command(&[verb])
            .flag("raw", path)
            .flag("filename", "-")
            .input(&object.to_string())
            .run()
            .map(drop)
    }

    /// A ConfigMap's data, if it exists.
    pub fn config_map(&self, namespace: &str, name: &str) -> Attempt<Option<Json>> {
        let list: List<Json> = self.get(&format!(
            "/api/v1/namespaces/{namespace}/configmaps?fieldSelector=metadata.name%3D{name}"
        ))?;
        Ok(list.items.first().map(|object| object["data"].clone()))
    }

    /// Writes a file in the private folder, which only this user can reach.
    pub fn private_file(&self, name: &str, text: &str) -> Result<PathBuf, Error> {
        let path = self.folder.path().join(name);
        let mut staged = tempfile::NamedTempFile::new_in(self.folder.path())
            .map_err(system::write_error(&path))?;
        io::Write::write_all(&mut staged, text.as_bytes())
            .and_then(|()| Ok(staged.persist(&path)?))
            .map_err(system::write_error(&path))?;
        Ok(path)
    }

    /// Whether there is something at a path of the API.
    pub fn has(&self, path: &str) -> Attempt<bool> {
        match self.command(&["get"]).flag("raw", path).run() {
            Err(error) if has_reason(&error, "NotFound") => Ok(false),
            other => other.map(|_| true).map_err(Setback::may_pass),
        }
    }

    /// `--raw` spares kubectl the discovery of every API.
    pub fn get<T: DeserializeOwned>(&self, path: &str) -> Attempt<T> {
        let output = self
            .command(&["get"])
            .flag("raw", path)
            .run()
            .map_err(Setback::may_pass)?;
        serde_json::from_str(&output).map_err(|error| {
            let output = format!("its answer cannot be read: {error}");
            Setback::Passing(Error::Program {
                command: "kubectl get".into(),
                output,
                help: HELP,
                was_shown: false,
            })
        })
    }

    /// A command that works on files alone, and has no cluster in its kubeconfig.
    pub fn local_command(&self, subcommand: &[&str]) -> Result<Program<'a>, Error> {
        let command = Program::new(self.executor, "kubectl", subcommand, HELP).arg("--local");
        Ok(command
            .flag("kubeconfig", self.private_file("empty", "")?)
            .env("KUBERC", "off")
            .timeout(TIMEOUT))
    }

    pub fn command(&self, subcommand: &[&str]) -> Program<'a> {
        Program::new(self.executor, "kubectl", subcommand, HELP)
            .flag("kubeconfig", self.kubeconfig())
            .flag("cache-dir", self.folder.path().join("cache"))
            .flag("request-timeout", self.request_timeout)
            // A user's kuberc could give these commands other defaults.
            .env("KUBERC", "off")
            .timeout(TIMEOUT)
    }
}

/// kubectl prints the API server's reason in brackets.
fn has_reason(error: &Error, reason: &str) -> bool {
    matches!(error, Error::Program { output, .. } if output.contains(&format!("({reason})")))
}

pub(super) fn node_named(name: &str) -> Json {
    json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}})
}
