//! One cluster's API server, reached with credentials that kind gives for its name, in a private
//! kubeconfig that has no other context.

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};
use tempfile::{NamedTempFile, TempDir};

use super::engine::Engine;
use super::error::{ClientResult, ErrorKind};
use super::node::LiveNode;
use crate::base::error::Error;
use crate::cluster::system::{Executor, Program, private_folder, write_error};

const TIMEOUT: Duration = Duration::from_secs(60);
const HELP: &str = "check that the cluster's API server is up (`docker ps`), or make the cluster again with `kind-config up --recreate`";
const KUBECONFIG: &str = "kubeconfig";
const FIELD_MANAGER: &str = "kind-config";

pub(crate) struct Kubectl<'a> {
    /// Holds the kubeconfig and kubectl's cache.
    folder: TempDir,
    pub executor: Executor<'a>,
    request_timeout: &'static str,
}

#[derive(Deserialize)]
struct List<T> {
    items: Vec<T>,
}

impl<'a> Kubectl<'a> {
    /// Makes a client with no credentials yet. A list of thousands of nodes needs `has_many_nodes`.
    pub fn new(executor: Executor<'a>, has_many_nodes: bool) -> Result<Self, Error> {
        Ok(Self {
            folder: private_folder()?,
            executor,
            request_timeout: if has_many_nodes { "50s" } else { "10s" },
        })
    }

    /// Fails if there is no `kubectl`, so that this is known before a cluster is made.
    pub fn check_client(&self) -> ClientResult {
        Program::new(
            self.executor,
            "kubectl",
            &["version"],
            "install kubectl again",
        )
        .arg("--client")
        .timeout(TIMEOUT)
        .execute()
    }

    pub fn kubeconfig(&self) -> PathBuf {
        self.folder.path().join(KUBECONFIG)
    }

    pub fn cache_folder(&self) -> PathBuf {
        self.folder.path().join("cache")
    }

    pub fn credentials(&self) -> Option<String> {
        std::fs::read_to_string(self.kubeconfig()).ok()
    }

    pub fn set_credentials(&self, kubeconfig: &str) -> Result<(), Error> {
        self.private_file(KUBECONFIG, kubeconfig).map(drop)
    }

    /// Writes a file in the private folder, which only this user can reach.
    pub fn private_file(&self, name: &str, text: &str) -> Result<PathBuf, Error> {
        let path = self.folder.path().join(name);
        let write = || {
            let mut staged = NamedTempFile::new_in(self.folder.path())?;
            staged.write_all(text.as_bytes())?;
            staged.persist(&path)?;
            Ok(())
        };
        write().map_err(write_error(&path))?;
        Ok(path)
    }

    /// Whether there is something at a path of the API.
    pub fn has(&self, path: &str) -> ClientResult<bool> {
        match self.command(&["get"]).flag("raw", path).call() {
            Ok(_) => Ok(true),
            Err(failure) if failure.kind == ErrorKind::NotFound => Ok(false),
            Err(failure) => Err(failure),
        }
    }

    /// Reads a path of the API. `--raw` spares kubectl the discovery of every API.
    pub fn get<T: DeserializeOwned>(&self, path: &str) -> ClientResult<T> {
        let command = self.command(&["get"]).flag("raw", path);
        let unreadable = command.failure("its answer cannot be read as JSON");
        serde_json::from_str(&command.call()?).map_err(|_| unreadable.into())
    }

    /// Reads the items of a list at a path of the API.
    pub fn list<T: DeserializeOwned>(&self, path: &str) -> ClientResult<Vec<T>> {
        Ok(self.get::<List<T>>(path)?.items)
    }

    /// Reads one object of the list at a path, if it exists.
    pub fn find(&self, list: &str, name: &str) -> ClientResult<Option<Json>> {
        Ok(self
            .list(&format!("{list}?fieldSelector=metadata.name%3D{name}"))?
            .pop())
    }

    pub fn patch_node(&self, name: &str, patch: &Json) -> ClientResult {
        self.write(&["patch", "node"])
            .arg(name)
            .flag("type", "merge")
            .flag("patch", patch.to_string())
            .execute()
    }

    /// Applies a merge patch to an object in a namespace.
    pub fn patch(&self, resource: &str, namespace: &str, name: &str, patch: &Json) -> ClientResult {
        self.write(&["patch", resource])
            .arg(name)
            .flag("namespace", namespace)
            .flag("type", "merge")
            .flag("patch", patch.to_string())
            .execute()
    }

    /// Applies one patch to the status of each of these Nodes.
    pub fn patch_status(&self, names: &[&str], patch: &Json) -> ClientResult {
        let command = self
            .write(&["patch"])
            .flag("subresource", "status")
            .flag("type", "merge")
            .flag("patch", patch.to_string());
        let nodes: Vec<Json> = names.iter().copied().map(node_named).collect();
        send_list(command, &nodes)
    }

    /// Updates Nodes in one process. Each write holds only for the version of the Node that was read.
    pub fn replace_nodes(&self, nodes: &[LiveNode]) -> ClientResult {
        let objects: Vec<Json> = nodes
            .iter()
            .map(|node| json!({"apiVersion": "v1", "kind": "Node", "metadata": node.metadata, "spec": node.spec}))
            .collect();
        send_list(self.write(&["replace"]).flag("validate", "false"), &objects)
    }

    pub fn create_all(&self, objects: &[Json]) -> ClientResult {
        send_list(self.write(&["create"]).flag("validate", "false"), objects)
    }

    /// Deletes objects, each of which has its kind and its name, as from [`node_named`].
    pub fn delete_all(&self, objects: &[Json]) -> ClientResult {
        send_list(self.delete(), objects)
    }

    pub(super) fn delete(&self) -> Program<'a> {
        self.command(&["delete"])
            .flag("wait", "false")
            .arg("--ignore-not-found")
    }

    /// Replaces a ConfigMap if it `exists`, and else creates it.
    pub fn put_config_map(
        &self,
        namespace: &str,
        name: &str,
        data: &Json,
        exists: bool,
    ) -> ClientResult {
        let all = config_maps(namespace);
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
            .execute()
    }

    /// Builds a command that works on files alone, and has no cluster in its kubeconfig.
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
            .flag("cache-dir", self.cache_folder())
            .flag("request-timeout", self.request_timeout)
            // A user's kuberc could give these commands other defaults.
            .env("KUBERC", "off")
            .timeout(TIMEOUT)
    }

    fn write(&self, subcommand: &[&str]) -> Program<'a> {
        self.command(subcommand)
            .flag("field-manager", FIELD_MANAGER)
    }
}

impl Engine<'_> {
    /// Lists the Nodes with a control plane's own kubectl, which works before kind has given us credentials.
    pub fn nodes(&self, control_plane: &str) -> ClientResult<Vec<LiveNode>> {
        let script = "kubectl --kubeconfig=/etc/kubernetes/admin.conf get --raw=/api/v1/nodes --request-timeout=5s";
        let output = self.script(control_plane, script, &[]).call()?;
        let list: List<LiveNode> =
            serde_json::from_str(&output).map_err(|error| self.unreadable(&error))?;
        Ok(list.items)
    }
}

/// Sends objects as a list, which kubectl does at full speed. It sends those that arguments name at five a second.
pub(super) fn send_list(command: Program<'_>, objects: &[Json]) -> ClientResult {
    let list = json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string();
    command
        .flag("filename", "-")
        .input(&list)
        .timeout(TIMEOUT * 10)
        .execute()
}

/// Splits what `--output=json` printed into objects. It is one object, a list, or nothing.
pub(crate) fn objects_in(output: &str) -> Vec<Json> {
    let mut objects = Vec::new();
    for mut printed in serde_json::Deserializer::from_str(output)
        .into_iter::<Json>()
        .map_while(Result::ok)
    {
        match printed.get_mut("items") {
            Some(Json::Array(items)) => objects.append(items),
            _ => objects.push(printed),
        }
    }
    objects
}

/// Returns an object's name as kubectl takes it, such as `deployment/web`.
pub(crate) fn object_name(object: &Json) -> String {
    let kind = object["kind"].as_str().unwrap_or_default().to_lowercase();
    format!(
        "{kind}/{}",
        object["metadata"]["name"].as_str().unwrap_or_default()
    )
}

/// Returns the path of a namespace's ConfigMaps.
pub(crate) fn config_maps(namespace: &str) -> String {
    format!("/api/v1/namespaces/{namespace}/configmaps")
}

pub(crate) fn node_named(name: &str) -> Json {
    json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}})
}
