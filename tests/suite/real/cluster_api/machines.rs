//! Stands in for Cluster API's bootstrap and Docker providers. It reads only the manifests.
//!
//! Like the first, it copies the documents for kubeadm, and adds the endpoint, a token and the certificates.
//! Like the second, it starts a container for each machine, and adds the flags that a kubelet needs in one.

use std::collections::BTreeMap;

use base64::Engine;
use serde_json::{Value, json};

use crate::real::live::eventually;
use crate::support::{Ran, Sandbox, items};

const KUBEADM_API: &str = "kubeadm.k8s.io/v1beta4";
const CONTAINER_FLAGS: [(&str, &str); 4] = [
    (
        "eviction-hard",
        "nodefs.available<0%,nodefs.inodesFree<0%,imagefs.available<0%",
    ),
    ("image-gc-high-threshold", "100"),
    ("fail-swap-on", "false"),
    ("cgroup-root", "/kubelet"),
];

/// Deletes its containers and its network when dropped.
pub struct Machines {
    pub sandbox: Sandbox,
    pub name: String,
    /// The name of each container's KubeadmControlPlane or MachineDeployment.
    groups: BTreeMap<String, String>,
}

impl Machines {
    pub fn new(kubernetes: &str, topology: &str) -> Self {
        let name = format!("kind-config-test-capi-{}", std::process::id());
        let sandbox = Sandbox::with(&format!(
            "name: {name}\nkubernetesVersion: {kubernetes}\n{topology}"
        ));
        Self {
            sandbox,
            name,
            groups: BTreeMap::new(),
        }
    }

    pub fn run(&self, script: &str) -> Ran {
        Ran::of(
            self.sandbox
                .shell(script)
                .env("NAME", &self.name)
                .env("LABEL", format!("kind-config.test={}", self.name)),
        )
    }

    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        self.run(script).ok()
    }

    /// Starts every machine, and returns the name of each one's group.
    pub fn bootstrap(&mut self, objects: &[Value]) -> BTreeMap<String, String> {
        let referred = |reference: &Value| {
            let is_it = |object: &&Value| {
                object["kind"] == reference["kind"]
                    && object["metadata"]["name"] == reference["name"]
            };
            objects.iter().find(is_it).unwrap()
        };
        let cluster = objects
            .iter()
            .find(|object| object["kind"] == "Cluster")
            .unwrap();
        let control_plane = referred(&cluster["spec"]["controlPlaneRef"]);
        self.sh("docker network create $NAME");

        let config = &control_plane["spec"]["kubeadmConfigSpec"];
        let template =
            referred(&control_plane["spec"]["machineTemplate"]["spec"]["infrastructureRef"]);
        let control_planes = self.start(control_plane, template, config);
        let first = &control_planes[0];
        let discovery = self.init(first, cluster, control_plane);
        for node in &control_planes[1..] {
            let shared = "ca.crt ca.key sa.key sa.pub front-proxy-ca.crt front-proxy-ca.key etcd/ca.crt etcd/ca.key";
            self.sh(&format!("docker exec {first} tar -cC /etc/kubernetes/pki {shared} | docker exec -i {node} sh -c 'mkdir -p /etc/kubernetes/pki && tar -xC /etc/kubernetes/pki'"));
            self.join(node, config, &discovery, true);
        }
        for deployment in objects
            .iter()
            .filter(|object| object["kind"] == "MachineDeployment")
        {
            let machine = &deployment["spec"]["template"]["spec"];
            let config = &referred(&machine["bootstrap"]["configRef"])["spec"]["template"]["spec"];
            for node in self.start(deployment, referred(&machine["infrastructureRef"]), config) {
                self.join(&node, config, &discovery, false);
            }
        }
        self.groups.clone()
    }

    /// Starts a group's containers, and does what cloud-init does before kubeadm runs.
    fn start(&mut self, group: &Value, template: &Value, config: &Value) -> Vec<String> {
        let name = group["metadata"]["name"].as_str().unwrap();
        let image = template["spec"]["template"]["spec"]["backend"]["docker"]["customImage"]
            .as_str()
            .unwrap();
        let mut nodes = Vec::new();
        for index in 0..group["spec"]["replicas"].as_u64().unwrap() {
            let node = format!("{name}-{index}");
            self.sh(&format!(
                "docker run --detach --tty --name {node} --hostname {node} --label $LABEL --network $NAME --publish 127.0.0.1::6443 \
                --privileged --security-opt seccomp=unconfined --security-opt apparmor=unconfined --cgroupns private --init=false \
                --tmpfs /tmp --tmpfs /run --volume /var --volume /lib/modules:/lib/modules:ro {image}"
            ));
            self.groups.insert(node.clone(), name.into());
            nodes.push(node);
        }
        for node in &nodes {
            eventually("containerd", || {
                self.run(&format!(
                    "docker exec {node} systemctl is-active containerd"
                ))
                .status
                    == Some(0)
            });
            for file in items(&config["files"]) {
                let mut content = file["content"]
                    .as_str()
                    .unwrap_or_default()
                    .as_bytes()
                    .to_vec();
                if file["encoding"] == "base64" {
                    content = base64::engine::general_purpose::STANDARD
                        .decode(content)
                        .unwrap();
                }
                self.write(
                    node,
                    file["path"].as_str().unwrap(),
                    &content,
                    file["permissions"].as_str().unwrap(),
                );
            }
            for command in items(&config["preKubeadmCommands"]) {
                self.write(
                    node,
                    "/run/command",
                    command.as_str().unwrap().as_bytes(),
                    "0600",
                );
                self.sh(&format!("docker exec {node} sh /run/command"));
            }
        }
        nodes
    }

    fn write(&self, node: &str, path: &str, content: &[u8], mode: &str) {
        std::fs::write(self.sandbox.path("content"), content).unwrap();
        self.sh(&format!("docker exec -i {node} sh -c 'mkdir -p $(dirname {path}) && cat >{path} && chmod {mode} {path}' <content"));
    }

    /// Runs `kubeadm init`, and returns the `discovery` with which the others join.
    fn init(&self, node: &str, cluster: &Value, control_plane: &Value) -> Value {
        let (config, network) = (
            &control_plane["spec"]["kubeadmConfigSpec"],
            &cluster["spec"]["clusterNetwork"],
        );
        let mut shared = document("ClusterConfiguration", &config["clusterConfiguration"]);
        shared["kubernetesVersion"] = control_plane["spec"]["version"].clone();
        shared["controlPlaneEndpoint"] = format!("{node}:6443").into();
        shared["networking"] = json!({
            "podSubnet": network["pods"]["cidrBlocks"][0],
            "serviceSubnet": network["services"]["cidrBlocks"][0],
            "dnsDomain": network["serviceDomain"],
        });
        let proxy = json!({"apiVersion": "kubeproxy.config.k8s.io/v1alpha1", "kind": "KubeProxyConfiguration", "conntrack": {"maxPerCore": 0}});
        self.kubeadm(
            node,
            "init",
            &[
                shared,
                in_a_container("InitConfiguration", &config["initConfiguration"]),
                proxy,
            ],
        );

        self.sh(&format!("docker exec {node} cat /etc/kubernetes/admin.conf | sed \"s/{node}:6443/$(docker port {node} 6443)/\" >kubeconfig"));
        let command = self.sh(&format!(
            "docker exec {node} kubeadm token create --print-join-command"
        ));
        let words: Vec<&str> = command.split_whitespace().collect();
        json!({"bootstrapToken": {"apiServerEndpoint": words[2], "token": words[4], "caCertHashes": [words[6]]}})
    }

    fn join(&self, node: &str, config: &Value, discovery: &Value, is_control_plane: bool) {
        let mut join = in_a_container("JoinConfiguration", &config["joinConfiguration"]);
        join["discovery"] = discovery.clone();
        if is_control_plane {
            join["controlPlane"]["localAPIEndpoint"]["bindPort"] = 6443.into();
        }
        self.kubeadm(node, "join", &[join]);
    }

    fn kubeadm(&self, node: &str, command: &str, documents: &[Value]) {
        let texts: Vec<String> = documents
            .iter()
            .map(|each| serde_yaml::to_string(each).unwrap())
            .collect();
        self.write(
            node,
            "/run/kubeadm.yaml",
            texts.join("---\n").as_bytes(),
            "0600",
        );
        // `init` and `join` would only warn of an unknown field.
        self.sh(&format!(
            "docker exec {node} kubeadm config validate --config /run/kubeadm.yaml"
        ));
        self.sh(&format!("docker exec {node} kubeadm {command} --config /run/kubeadm.yaml --skip-phases preflight"));
    }
}

impl Drop for Machines {
    fn drop(&mut self) {
        self.run("docker rm --force --volumes $(docker ps --all --quiet --filter label=$LABEL) || true; docker network rm $NAME");
    }
}

fn document(kind: &str, fields: &Value) -> Value {
    let mut document = fields.clone();
    (document["apiVersion"], document["kind"]) = (KUBEADM_API.into(), kind.into());
    document
}

fn in_a_container(kind: &str, fields: &Value) -> Value {
    let mut document = document(kind, fields);
    let registration = &mut document["nodeRegistration"];
    let mut flags = items(&registration["kubeletExtraArgs"]).to_vec();
    flags.extend(CONTAINER_FLAGS.map(|(name, value)| json!({"name": name, "value": value})));
    registration["kubeletExtraArgs"] = flags.into();
    registration["criSocket"] = "unix:///var/run/containerd/containerd.sock".into();
    document
}
