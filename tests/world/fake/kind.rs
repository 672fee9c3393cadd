//! The `kind` command, with as much of kubeadm as gives a Node its labels and taints.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::api_server::{ApiServer, path_of};
use super::node::BOOTED;
use super::{Answer, Arguments, CLUSTER_LABEL, Container, Engine, Pid, World, kubeadm};

const SECTIONS: [&str; 3] = ["clusters", "contexts", "users"];
const CONTROL_PLANE: &str = "node-role.kubernetes.io/control-plane";

/// Every command but the creation of a cluster, which takes more than one step.
pub fn run(world: &World, pid: Pid, all: &[String]) -> Answer {
    let (arguments, mut engine) = (Arguments::new(all), world.engine());
    let name = arguments
        .get("name")
        .filter(|name| !name.is_empty())
        .unwrap_or("kind");
    let file = arguments
        .get("kubeconfig")
        .map_or(world.path("kubeconfig"), PathBuf::from);
    match arguments.words[..] {
        ["version"] => return Ok("kind v0.31.0 go1.25 linux/amd64".into()),
        ["get", "clusters"] => return Ok(Vec::from_iter(engine.clusters()).join("\n")),
        ["get", "nodes"] => {
            return Ok(engine
                .nodes(name)
                .iter()
                .map(|node| node.name.as_str())
                .collect::<Vec<_>>()
                .join("\n"));
        }
        ["get", "kubeconfig"] => return Ok(credentials(&engine, name)?.to_string()),
        ["export", "kubeconfig"] => set_context(&file, name, Some(&credentials(&engine, name)?)),
        ["export", "logs", folder] => std::fs::create_dir_all(folder).unwrap(),
        ["create", "cluster", ..] => check_flags(all)?,
        ["delete", "cluster"] => {
            for node in engine
                .nodes(name)
                .into_iter()
                .map(|node| node.id.clone())
                .collect::<Vec<_>>()
            {
                engine.remove(Some(pid), &node)?;
            }
            set_context(&file, name, None);
        }
        _ => panic!("the world does not know: kind {all:?}"),
    }
    Ok(String::new())
}

pub fn check_flags(all: &[String]) -> Result<(), String> {
    let arguments = Arguments::new(all);
    let known = ["name", "config", "retain", "wait", "help"];
    if let Some((flag, _)) = arguments
        .flags
        .iter()
        .find(|(flag, _)| !known.contains(flag))
    {
        return Err(format!("ERROR: unknown flag: --{flag}"));
    }
    match arguments.words.get(2) {
        Some(word) if arguments.get("help").is_none() => Err(format!(
            "ERROR: unknown command \"{word}\" for \"kind create cluster\""
        )),
        _ => Ok(()),
    }
}

/// The steps of `kind create cluster`. Other processes may act between them.
pub struct Creation {
    name: String,
    config: Value,
    network: String,
    maker: Option<Pid>,
}

impl Creation {
    pub fn new(name: &str, config: &str, network: Option<&str>, maker: Option<Pid>) -> Self {
        let config = serde_yaml::from_str(config).unwrap();
        Self {
            name: name.into(),
            config,
            network: network.unwrap_or("kind").into(),
            maker,
        }
    }

    /// Each with the name of its container.
    fn nodes(&self) -> Vec<(String, &Value)> {
        let all = self.config["nodes"].as_array().unwrap();
        let mut named = Vec::new();
        for (index, node) in all.iter().enumerate() {
            let number = all[..=index]
                .iter()
                .filter(|other| other["role"] == node["role"])
                .count();
            let ending = if number == 1 {
                String::new()
            } else {
                number.to_string()
            };
            named.push((
                format!("{}-{}{ending}", self.name, node["role"].as_str().unwrap()),
                node,
            ));
        }
        named
    }

    pub fn prepare(&self, engine: &mut Engine) -> Result<(), String> {
        if !engine.nodes(&self.name).is_empty() {
            return Err(format!(
                "node(s) already exist for a cluster with the name \"{}\"",
                self.name
            ));
        }
        for image in self
            .nodes()
            .into_iter()
            .filter_map(|(_, node)| node["image"].as_str())
        {
            engine.pull(image).map_err(|error| {
                format!("failed to pull image \"{image}\": exit status 1\nCommand Output: {error}")
            })?;
        }
        if !engine.networks.contains_key(&self.network) {
            engine.create_network(None, &self.network, Vec::new(), Vec::new());
        }
        Ok(())
    }

    pub fn run_containers(&self, engine: &mut Engine) -> Result<(), String> {
        for (name, node) in self.nodes() {
            let port = |mapping: &Value, field: &str| {
                u16::try_from(mapping[field].as_u64().unwrap()).unwrap()
            };
            let mappings = node["extraPortMappings"].as_array().into_iter().flatten();
            let mounts = node["extraMounts"].as_array().into_iter().flatten();
            let text = |value: &Value| value.as_str().unwrap().to_owned();
            let labels = [
                (CLUSTER_LABEL, self.name.as_str()),
                ("io.x-k8s.kind.role", node["role"].as_str().unwrap()),
            ];
            let container = Container {
                name,
                image: node["image"].as_str().unwrap_or("kindest/node").into(),
                labels: labels
                    .into_iter()
                    .map(|(key, value)| (key.into(), value.into()))
                    .collect(),
                networks: vec![self.network.clone()],
                ports: mappings
                    .map(|mapping| (port(mapping, "hostPort"), port(mapping, "containerPort")))
                    .collect(),
                binds: mounts
                    .map(|mount| {
                        format!(
                            "{}:{}{}",
                            text(&mount["hostPath"]),
                            text(&mount["containerPath"]),
                            if mount["readOnly"] == true { ":ro" } else { "" }
                        )
                    })
                    .collect(),
                maker: self.maker,
                ..Container::default()
            };
            engine.run(container).map_err(|error| {
                format!("command \"docker run\" failed\nCommand Output: {error}")
            })?;
        }
        Ok(())
    }

    /// Returns the cluster's kubeconfig.
    pub fn run_kubeadm(&self, engine: &mut Engine) -> Result<Value, String> {
        let mut server = ApiServer::new(format!("https://127.0.0.1:{}", engine.next_number()));
        for (index, (container, node)) in self.nodes().into_iter().enumerate() {
            let object = self.register(index, &container, node);
            engine.container(&container)?.registration = object.clone();
            kubeadm::write_files(engine.container(&container)?);
            server.create(&path_of(&object), object)?;
        }
        engine.api_servers.insert(self.name.clone(), server);
        credentials(engine, &self.name)
    }

    fn register(&self, index: usize, container: &str, node: &Value) -> Value {
        let runs_init = container == format!("{}-control-plane", self.name);
        let mut document =
            json!({"kind": if runs_init { "InitConfiguration" } else { "JoinConfiguration" }});
        for text in [&self.config, node]
            .iter()
            .filter_map(|scope| scope["kubeadmConfigPatches"].as_array())
            .flatten()
        {
            let patch: Value = serde_yaml::from_str(text.as_str().unwrap()).unwrap();
            if patch["kind"] == document["kind"] {
                json_patch::merge(&mut document, &patch);
            }
        }
        let registration = &document["nodeRegistration"];
        let mut object = node_object(&self.name, container, index, registration);
        if node["role"] == "control-plane" {
            object["metadata"]["labels"][CONTROL_PLANE] = "".into();
            let default = vec![json!({"key": CONTROL_PLANE, "effect": "NoSchedule"})];
            let mut taints = registration["taints"]
                .as_array()
                .cloned()
                .unwrap_or(default);
            // kind opens a lone node to pods and load balancers.
            if self.nodes().len() == 1 {
                taints.retain(|taint| taint["key"] != CONTROL_PLANE);
            } else {
                object["metadata"]["labels"]["node.kubernetes.io/exclude-from-external-load-balancers"] =
                    "".into();
            }
            object["spec"]["taints"] = taints.into();
        }
        object
    }
}

/// The Node that a kubelet registers. `index` decides its pod subnet.
pub fn node_object(cluster: &str, container: &str, index: usize, registration: &Value) -> Value {
    let listed = registration["kubeletExtraArgs"]["node-labels"]
        .as_str()
        .unwrap_or_default()
        .split(',');
    let labels: serde_json::Map<_, _> = listed
        .filter_map(|pair| pair.split_once('='))
        .map(|(key, value)| (key.into(), value.into()))
        .collect();
    let size = json!({"cpu": "8", "memory": "16Gi"});
    json!({
        "kind": "Node",
        "metadata": {"name": registration["name"].as_str().unwrap_or(container), "labels": labels},
        "spec": {
            "providerID": format!("kind://docker/{cluster}/{container}"),
            "podCIDRs": [format!("10.244.{index}.0/24")],
            "taints": registration["taints"].as_array().cloned().unwrap_or_default(),
        },
        "status": {
            "conditions": [{"type": "Ready", "status": "True", "lastHeartbeatTime": BOOTED}],
            "addresses": [{"type": "InternalIP", "address": format!("172.18.0.{}", index + 2)}],
            "nodeInfo": {"kubeletVersion": "v1.34.0", "architecture": "amd64"},
            "capacity": size,
            "allocatable": size,
        },
    })
}

impl World {
    /// A cluster that someone made with kind alone, if its name and ports are free.
    pub fn kind_create(&self, name: &str, config: &str) {
        let (creation, mut engine) = (Creation::new(name, config, None, None), self.engine());
        if creation.prepare(&mut engine).is_ok() && creation.run_containers(&mut engine).is_ok() {
            set_context(
                &self.path("kubeconfig"),
                name,
                Some(&creation.run_kubeadm(&mut engine).unwrap()),
            );
        }
    }

    pub fn kind_delete(&self, name: &str) {
        let mut engine = self.engine();
        engine
            .containers
            .retain(|container| container.cluster() != Some(name));
        engine.api_servers.remove(name);
    }

    /// The names of the contexts in a kubeconfig.
    pub fn contexts(&self, file: &str) -> Vec<String> {
        let all = read_kubeconfig(&self.path(file));
        all["contexts"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|entry| entry["name"].as_str().unwrap().into())
            .collect()
    }
}

fn credentials(engine: &Engine, name: &str) -> Result<Value, String> {
    let is_up = engine
        .nodes(name)
        .iter()
        .any(|node| node.is_running && node.name == format!("{name}-control-plane"));
    let server = engine
        .api_servers
        .get(name)
        .filter(|_| is_up)
        .ok_or("ERROR: could not locate any control plane nodes")?;
    let context = format!("kind-{name}");
    Ok(json!({
        "apiVersion": "v1", "kind": "Config", "current-context": context,
        "clusters": [{"name": context, "cluster": {"server": server.address}}], "contexts": [{"name": context, "context": {}}], "users": [{"name": context}],
    }))
}

pub fn read_kubeconfig(file: &Path) -> Value {
    serde_yaml::from_str(&std::fs::read_to_string(file).unwrap_or("{}".into())).unwrap()
}

/// Replaces a cluster's entries in a kubeconfig, or removes them.
fn set_context(file: &Path, cluster: &str, own: Option<&Value>) {
    let (before, context) = (read_kubeconfig(file), format!("kind-{cluster}"));
    let mut all = before.clone();
    for section in SECTIONS {
        if let Some(entries) = all.get_mut(section).and_then(Value::as_array_mut) {
            entries.retain(|entry| entry["name"] != context);
            entries.extend(own.map(|own| own[section][0].clone()));
        } else if let Some(own) = own {
            all[section] = own[section].clone();
        }
    }
    if all != before {
        std::fs::write(file, all.to_string()).unwrap();
    }
}
