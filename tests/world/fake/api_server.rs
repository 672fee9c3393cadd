//! An API server: objects by their paths, with resource versions and JSON merge patches. Its controllers are instant.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::Container;
use super::node::BOOTED;

pub const COREFILE: &str = ".:53 {\n    forward . /etc/resolv.conf\n}\n";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ApiServer {
    /// What a kubeconfig must have as its `server`. No two clusters have the same.
    pub address: String,
    pub objects: BTreeMap<String, Value>,
    version: u64,
}

fn not_found(path: &str) -> String {
    format!("Error from server (NotFound): {path} not found")
}

/// Where an object belongs, by its kind, namespace and name.
pub fn path_of(object: &Value) -> String {
    let name = object["metadata"]["name"].as_str().unwrap();
    let namespace = object["metadata"]["namespace"]
        .as_str()
        .unwrap_or("default");
    match object["kind"].as_str().unwrap() {
        "Node" => format!("/api/v1/nodes/{name}"),
        "Namespace" => format!("/api/v1/namespaces/{name}"),
        "Deployment" => format!("/apis/apps/v1/namespaces/{namespace}/deployments/{name}"),
        "Lease" => format!("/apis/coordination.k8s.io/v1/namespaces/{namespace}/leases/{name}"),
        "DaemonSet" => format!("/apis/apps/v1/daemonsets/{name}"),
        kind => format!(
            "/api/v1/namespaces/{namespace}/{}s/{name}",
            kind.to_lowercase()
        ),
    }
}

impl ApiServer {
    pub fn new(address: String) -> Self {
        let mut server = Self {
            address,
            ..Self::default()
        };
        let flags = ["--allocate-node-cidrs=true", "--cluster-cidr=10.244.0.0/16"];
        let system = |name| json!({"name": name, "namespace": "kube-system"});
        for object in [
            json!({"kind": "ServiceAccount", "metadata": {"name": "default"}}),
            json!({"kind": "DaemonSet", "metadata": system("kindnet"), "status": {"observedGeneration": 1}}),
            json!({"kind": "ConfigMap", "metadata": system("coredns"), "data": {"Corefile": COREFILE}}),
            json!({"kind": "Deployment", "metadata": system("coredns"), "spec": {"replicas": 0}}),
            json!({"kind": "Pod", "metadata": system("kube-controller-manager"), "spec": {"containers": [{"command": flags}]}}),
        ] {
            server.store(&path_of(&object), object);
        }
        server
    }

    /// An object, or a list if the path ends in a kind.
    pub fn get(&self, url: &str) -> Result<Value, String> {
        let (path, query) = url.split_once('?').unwrap_or((url, ""));
        let kinds = [
            "/nodes",
            "/pods",
            "/configmaps",
            "/leases",
            "/services",
            "/daemonsets",
            "/deployments",
        ];
        if !kinds.iter().any(|kind| path.ends_with(kind)) {
            return self.objects.get(path).cloned().ok_or(not_found(path));
        }
        // Each selector of ours comes to a name here. That for unscheduled pods has none.
        let name = query.split_once("%3D").map(|(_, name)| name);
        let mut items = Vec::new();
        for (own, object) in &self.objects {
            if (own.starts_with(&format!("{path}/"))
                || (path == "/api/v1/pods" && object["kind"] == "Pod"))
                && name.is_none_or(|name| object["metadata"]["name"] == name)
            {
                items.push(object);
            }
        }
        Ok(json!({"items": items}))
    }

    pub fn create(&mut self, path: &str, object: Value) -> Result<(), String> {
        if self.objects.contains_key(path) {
            return Err(format!(
                "Error from server (AlreadyExists): {path} already exists"
            ));
        }
        self.store(path, object);
        Ok(())
    }

    /// As for a real one, an update leaves the status alone.
    pub fn replace(&mut self, path: &str, mut object: Value) -> Result<(), String> {
        object["status"] = self.current(path, &object)?["status"].take();
        self.store(path, object);
        Ok(())
    }

    pub fn patch(&mut self, path: &str, patch: &Value) -> Result<(), String> {
        let mut object = self.current(path, patch)?;
        json_patch::merge(&mut object, patch);
        self.store(path, object);
        Ok(())
    }

    /// The object that a write is about, unless the write is for another version of it.
    fn current(&self, path: &str, write: &Value) -> Result<Value, String> {
        let (object, version) = (self.get(path)?, &write["metadata"]["resourceVersion"]);
        if !version.is_null() && *version != object["metadata"]["resourceVersion"] {
            return Err(format!(
                "Error from server (Conflict): {path} has been modified"
            ));
        }
        Ok(object)
    }

    pub fn store(&mut self, path: &str, mut object: Value) {
        self.version += 1;
        object["metadata"]["resourceVersion"] = self.version.to_string().into();
        // A pod that a reset puts back has a UID already.
        let is_new = object["metadata"]["uid"].is_null() || object["status"]["phase"] == "Pending";
        if object["kind"] == "Pod" && is_new {
            object["status"] = json!({"conditions": [{"type": "Ready", "status": "True"}], "containerStatuses": [{"restartCount": 0, "state": {"running": {"startedAt": BOOTED}}}]});
        }
        self.objects.insert(path.into(), object);
        // KWOK takes a lease for each of its nodes.
        let mut leases = Vec::new();
        for node in self
            .objects
            .values()
            .filter(|each| each["metadata"]["annotations"]["kwok.x-k8s.io/node"] == "fake")
        {
            let metadata =
                json!({"name": node["metadata"]["name"], "namespace": "kube-node-lease"});
            leases.push(json!({"kind": "Lease", "metadata": metadata}));
        }
        self.objects
            .extend(leases.into_iter().map(|lease| (path_of(&lease), lease)));
    }

    /// Runs each new pod of a manifest on this node, with the image that the node has now.
    pub fn start_pods(&mut self, node: &Container) {
        for pod in self
            .objects
            .values_mut()
            .filter(|each| each["spec"]["containers"][0]["name"] == "app")
        {
            if pod["metadata"]["uid"].is_null() {
                let image = format!(
                    "docker.io/library/{}",
                    pod["spec"]["containers"][0]["image"].as_str().unwrap()
                );
                pod["metadata"]["uid"] = format!("uid-{}", self.version).into();
                pod["spec"]["nodeName"] = node.name.clone().into();
                pod["status"]["containerStatuses"] = json!([{"name": "app", "ready": true, "imageID": node.images.get(&image).map_or("", String::as_str)}]);
            }
        }
    }

    /// Of its flags, only a reservation of CPU shows.
    pub fn restart_kubelet(&mut self, node: &str, flags: &str) {
        let reserved = flags
            .split_once("cpu=")
            .and_then(|(_, rest)| rest.split([' ', ',']).next())
            .unwrap_or("0");
        let millis: u64 = match reserved.strip_suffix('m') {
            Some(millis) => millis.parse().unwrap(),
            None => reserved.parse::<u64>().unwrap() * 1000,
        };
        let path = format!("/api/v1/nodes/{node}");
        let cpus: u64 = self.objects[&path]["status"]["capacity"]["cpu"]
            .as_str()
            .unwrap()
            .parse()
            .unwrap();
        self.patch(
            &path,
            &json!({"status": {"allocatable": {"cpu": format!("{}m", cpus * 1000 - millis)}}}),
        )
        .unwrap();
    }
}
