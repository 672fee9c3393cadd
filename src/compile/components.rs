//! The settings of the control plane and kube-proxy, as patches for the whole cluster.

use std::{
    collections::{HashMap, HashSet},
    path::Path,
};

use super::{Compiler, kubelet::typed_document};
use crate::{
    diagnostic::{Code, Finding, Origin, Traced, quoted},
    k8s::{Component, Document, key_of, parts},
    kind::{Config, Patch},
    terms::Mount,
    topology::{ArgName, Args, MountRule},
    yaml::Node,
};

/// A `ClusterConfiguration` patch and the mounts that it counts on, as they are built.
#[derive(Default)]
struct ControlPlane {
    patch: Node,
    mounts: Vec<Traced<Mount>>,
    /// The first mount at each path of the node.
    taken: HashMap<String, Mount>,
}

impl Compiler<'_, '_> {
    /// Adds the patches, and gives the mounts that every control plane needs.
    pub(super) fn components(&mut self, config: &mut Config) -> Vec<Traced<Mount>> {
        let topology = self.topology;
        let (api, manager, scheduler) = (&topology.api_server, &topology.controller_manager, &topology.scheduler);
        let mut plane = ControlPlane::default();
        for (component, args, files, mounts) in [
            (Component::ApiServer, &api.args, &api.files, &api.mounts),
            (Component::ControllerManager, &manager.args, &manager.files, &manager.mounts),
            (Component::Scheduler, &scheduler.args, &scheduler.files, &scheduler.mounts),
        ] {
            set_args(&mut plane.patch, component, args, config);
            let volumes =
                [self.files(component, files, args, &mut plane), self.volumes(component, mounts, &mut plane)].concat();
            if let Some(origin) = volumes.first().map(|volume| volume.origin) {
                plane.patch.set(&[component.field(), "extraVolumes"], Node::list(volumes, origin));
            }
        }
        if let Some(origin) = api.cert_sans.first().map(|name| name.origin) {
            // Before v0.32, kind replaces its own names with these.
            let own = ["localhost", config.networking.api_address()].map(|name| Traced::new(name.to_owned(), origin));
            let names: indexmap::IndexSet<_> = own.iter().chain(&api.cert_sans).collect();
            plane.patch.set(&["apiServer", "certSANs"], Node::list(names.into_iter().map(text), origin));
        }
        if let Some(folder) = &topology.etcd.data_dir {
            plane.patch.set(&["etcd", "local", "dataDir"], text(folder));
        }
        set_args(&mut plane.patch, Component::Etcd, &topology.etcd.args, config);
        if let Some(domain) = config.networking.dns_domain.take() {
            plane.patch.set(&["networking", "dnsDomain"], text(&domain));
        }

        if !plane.patch.is_null() {
            config.patches.push(Patch::generated(Document::Cluster, plane.patch));
        }
        let kube_proxy =
            topology.kube_proxy.as_ref().and_then(|fields| typed_document(fields, Document::KubeProxy, self.findings));
        if let (Some(stated), Some(mode)) =
            (config.networking.kube_proxy_mode, kube_proxy.as_ref().and_then(|fields| fields.key_origin("mode")))
        {
            let finding = Finding::warning(Code::DuplicateKey, mode, "this overrides `networking.kubeProxyMode`");
            self.findings.push(finding.related(stated.origin, "also set here").help("remove it"));
        }
        config.patches.extend(kube_proxy.map(|fields| Patch::generated(Document::KubeProxy, fields)));
        plane.mounts
    }

    /// Gives each file its flag, its mount in the node and, as the result, its volume in the pod.
    fn files(&mut self, component: Component, files: &Args, args: &Args, plane: &mut ControlPlane) -> Vec<Node> {
        let mut volumes = Vec::new();
        for (flag, file) in files.iter().filter(|(_, file)| !file.is_empty()) {
            if let Some((twin, _)) = args.get_key_value(flag).filter(|(_, value)| !value.origin.is_blank()) {
                let finding = Finding::error(
                    Code::DuplicateKey,
                    flag.origin,
                    format!("{} is in both `files` and `args`", quoted(&flag.0)),
                );
                self.findings.push(
                    finding.related(twin.origin, "also set here").help("remove it from `args`: `files` gives the flag"),
                );
            }
            let Some(host_path) = self.paths.existing(file, self.findings) else { continue };
            let name = Path::new(&host_path).file_name().and_then(|name| name.to_str()).unwrap_or("file");
            let node_path = format!("/etc/kind-config/{}/{}/{name}", component.program(), flag.0);
            set_arg(&mut plane.patch, component, flag, Node::text(&node_path, file.origin));
            volumes.push(volume(
                &format!("kind-config-file-{}", volumes.len() + 1),
                &node_path,
                &node_path,
                true,
                file.origin,
            ));
            plane.mounts.push(Traced::new(Mount::read_only(host_path, node_path), file.origin));
        }
        volumes
    }

    fn volumes(&mut self, component: Component, rules: &[Traced<MountRule>], plane: &mut ControlPlane) -> Vec<Node> {
        let mut volumes = Vec::new();
        let (mut seen, mut pod_paths) = (HashSet::new(), HashSet::new());
        for mut mount in rules.iter().filter_map(|rule| self.paths.mount(rule, self.findings)) {
            if !seen.insert(mount.value.clone()) {
                continue;
            }
            let pod_path = mount.container_path.clone();
            let is_new_to_pod = pod_paths.insert(pod_path.clone());
            // Two components may each have their own /config.
            if *plane.taken.entry(pod_path.clone()).or_insert_with(|| mount.value.clone()) != mount.value
                && is_new_to_pod
            {
                mount.value.container_path = format!("/etc/kind-config/{}/mounts{pod_path}", component.program());
            }
            volumes.push(volume(
                &format!("kind-config-mount-{}", volumes.len() + 1),
                &mount.container_path,
                &pod_path,
                mount.read_only,
                mount.origin,
            ));
            plane.mounts.push(mount);
        }
        volumes
    }
}

fn set_args(patch: &mut Node, component: Component, args: &Args, config: &Config) {
    for (name, value) in args {
        let top_level: Vec<String> = match (name.0.as_str(), component) {
            (_, Component::Etcd) => Vec::new(),
            ("feature-gates", _) => config.feature_gates.iter().map(|(gate, on)| format!("{}={on}", **gate)).collect(),
            ("runtime-config", Component::ApiServer) => {
                config.runtime_config.iter().map(|(api, on)| format!("{}={on}", **api)).collect()
            }
            _ => Vec::new(),
        };
        let merged = merged_by_key(value, &top_level);
        let origin = if merged == **value { value.origin } else { value.origin.derived() };
        set_arg(patch, component, name, Node::text(merged, origin));
    }
}

pub(super) fn set_arg(patch: &mut Node, component: Component, name: &Traced<ArgName>, value: Node) {
    let mut argument = Node::default();
    argument.set(
        component.args_path(),
        Node::from_entries([(Traced::new(name.0.clone(), name.origin), value)], name.origin),
    );
    patch.merge_patch(&argument);
}

/// The argument replaces what kind writes for the top-level field, so it has to say that too.
fn merged_by_key(argument: &str, top_level: &[String]) -> String {
    if top_level.is_empty() {
        return argument.into();
    }
    let own: HashSet<&str> = parts(argument).map(key_of).collect();
    let inherited = top_level.iter().map(String::as_str).filter(|part| !own.contains(key_of(part)));
    parts(argument).chain(inherited).collect::<Vec<_>>().join(",")
}

fn text(value: &Traced<String>) -> Node {
    Node::text(value.as_str(), value.origin)
}

fn volume(name: &str, node_path: &str, pod_path: &str, read_only: bool, origin: Origin) -> Node {
    let paths = [("name", name), ("hostPath", node_path), ("mountPath", pod_path)]
        .map(|(field, text)| (field, Node::text(text, origin)));
    Node::map(paths.into_iter().chain([("readOnly", Node::plain(read_only.to_string(), origin))]), origin)
}
