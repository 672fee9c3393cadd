//! The patch for `ClusterConfiguration`.

use std::collections::{HashMap, HashSet};

use super::patch::{set_arg, text};
use crate::base::common::{Mount, host_path};
use crate::base::diagnostic::{Origin, Traced};
use crate::base::yaml::Value;
use crate::topology::layout::{ComponentLayout, Layout};

#[derive(Default)]
pub(crate) struct ClusterPatch {
    /// The patch, which is null if the topology sets nothing in this document.
    pub body: Value,
    /// The mounts that every control plane needs for the static pods' volumes.
    pub mounts: Vec<Traced<Mount>>,
    /// Those of `mounts` that come from `files`.
    pub files: HashSet<Traced<Mount>>,
    /// The first mount at each path of the node.
    taken: HashMap<String, Mount>,
}

impl ClusterPatch {
    pub fn new(layout: &Layout) -> Self {
        Self::with_file_names(layout, str::to_owned)
    }

    /// `rename` gives the name that a component's file has in the node.
    pub fn with_file_names(layout: &Layout, rename: fn(&str) -> String) -> Self {
        let mut patch = Self::default();
        let [control_plane @ .., etcd] = &layout.components;
        for settings in control_plane {
            patch.set_args(settings);
            let volumes = [patch.files(settings, rename), patch.volumes(settings)].concat();
            if let Some(origin) = volumes.first().map(|volume| volume.origin) {
                patch.body.set(
                    &[settings.component.field(), "extraVolumes"],
                    Value::list(volumes, origin),
                );
            }
        }
        if let Some(first) = layout.cert_sans.first() {
            patch.body.set(
                &["apiServer", "certSANs"],
                Value::list(layout.cert_sans.iter().map(text), first.origin),
            );
        }
        if let Some(folder) = &layout.etcd_data_dir {
            patch.body.set(&["etcd", "local", "dataDir"], text(folder));
        }
        patch.set_args(etcd);
        if let Some(domain) = &layout.networking.dns_domain {
            patch.body.set(&["networking", "dnsDomain"], text(domain));
        }
        patch
    }

    fn set_args(&mut self, settings: &ComponentLayout) {
        for (name, value) in &settings.args {
            set_arg(&mut self.body, settings.component, name, text(value));
        }
    }

    /// Adds a flag and a node mount for each of a component's files, and returns the pod's volumes.
    fn files(&mut self, settings: &ComponentLayout, rename: fn(&str) -> String) -> Vec<Value> {
        let mut volumes = Vec::new();
        for (number, (flag, file)) in (1..).zip(&settings.files) {
            let name = rename(&host_path::file_name(file).unwrap_or("file".into()));
            let node_path = format!(
                "/etc/kind-config/{}/{}/{name}",
                settings.component.program(),
                **flag
            );
            set_arg(
                &mut self.body,
                settings.component,
                flag,
                Value::text(&node_path, file.origin),
            );
            volumes.push(volume(
                &format!("kind-config-file-{number}"),
                &node_path,
                &node_path,
                true,
                file.origin,
            ));
            let mount = Traced::new(Mount::read_only(file.value.clone(), node_path), file.origin);
            self.files.insert(mount.clone());
            self.mounts.push(mount);
        }
        volumes
    }

    fn volumes(&mut self, settings: &ComponentLayout) -> Vec<Value> {
        let (mut volumes, mut pod_paths) = (Vec::new(), HashSet::new());
        for (number, wanted) in (1..).zip(&settings.mounts) {
            let (mut mount, pod_path) = (wanted.clone(), &wanted.container_path);
            let first_there = self
                .taken
                .entry(pod_path.clone())
                .or_insert_with(|| wanted.value.clone());
            // Two components may mount different things at one path, so the second moves aside on
            // the node. One component that repeats a path is left to get an error.
            if pod_paths.insert(pod_path) && *first_there != wanted.value {
                mount.value.container_path = format!(
                    "/etc/kind-config/{}/mounts{pod_path}",
                    settings.component.program()
                );
            }
            let name = format!("kind-config-mount-{number}");
            volumes.push(volume(
                &name,
                &mount.container_path,
                pod_path,
                mount.read_only,
                mount.origin,
            ));
            self.mounts.push(mount);
        }
        volumes
    }
}

/// Puts `own` before the names in a list of `certSANs`, and keeps each name once.
pub(crate) fn prepend_cert_sans(names: &mut Value, own: &[&str], origin: Origin) {
    let mut all: Vec<Value> = own.iter().map(|name| Value::text(*name, origin)).collect();
    all.extend_from_slice(names.items());
    let mut seen = HashSet::new();
    all.retain(|name| seen.insert(name.to_json()));
    *names = Value::list(all, names.origin);
}

fn volume(name: &str, node_path: &str, pod_path: &str, read_only: bool, origin: Origin) -> Value {
    let fields = [
        ("name", Value::text(name, origin)),
        ("hostPath", Value::text(node_path, origin)),
        ("mountPath", Value::text(pod_path, origin)),
        ("readOnly", Value::plain(read_only.to_string(), origin)),
    ];
    Value::map(fields, origin)
}
