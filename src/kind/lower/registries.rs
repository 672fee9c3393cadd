//! `registries`, as containerd's `hosts.toml` files.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::json;

use super::{Lowering, side_files::side_mount};
use crate::{
    diagnostic::{Origin, Traced},
    kind::Config,
    layout::RegistryLayout,
    template,
    template::Syntax,
    terms::Mount,
};

pub(crate) const HOSTS_FOLDER: &str = "/etc/containerd/certs.d";

#[derive(Serialize)]
struct Endpoint {
    url: String,
    is_api_root: bool,
}

impl Lowering<'_, '_> {
    /// Adds the containerd patch, and gives the mounts that every node needs.
    pub(super) fn registries(&mut self, config: &mut Config) -> Vec<Traced<Mount>> {
        let Some(origin) = self.layout.registries.first().map(|registry| registry.host.origin) else {
            return Vec::new();
        };
        let (mut mounts, mut files) = (Vec::new(), BTreeMap::new());
        for registry in &self.layout.registries {
            let mut ca_in_node = None;
            if let Some(ca) = &registry.ca {
                // Docker takes no colon in a mount's path.
                let node_path = format!("/etc/kind-config/registries/{}/ca.crt", registry.host.replace(':', "_"));
                mounts.push(Traced::new(Mount::read_only(ca.value.clone(), node_path.clone()), ca.origin));
                ca_in_node = Some(node_path);
            }
            let context =
                json!({"endpoints": endpoints(registry), "ca": ca_in_node, "skip_verify": registry.skip_verify});
            let text = template::render(include_str!("../../../templates/hosts.toml.j2"), Syntax::Toml, context);
            files.extend(
                self.findings
                    .accept(text)
                    .map(|text| (format!("{}/hosts.toml", self.folder_name(&registry.host)), text)),
            );
        }
        mounts.extend(self.hosts_mounts(files, origin));
        let patch = format!("[plugins.\"io.containerd.grpc.v1.cri\".registry]\n  config_path = \"{HOSTS_FOLDER}\"\n");
        config.containerd_patches.push(Traced::new(patch, origin));
        mounts
    }

    /// containerd also reads `host_port_`, which can be mounted and which Windows allows.
    fn folder_name(&self, host: &str) -> String {
        match host.rsplit_once(':') {
            Some((name, port)) if !self.target.is_first_release && !name.contains(':') => format!("{name}_{port}_"),
            _ => host.into(),
        }
    }

    /// Each file has its own mount, so that scripts and other mounts can add to the folder.
    fn hosts_mounts(&mut self, files: BTreeMap<String, String>, cause: Origin) -> Vec<Traced<Mount>> {
        let names: Vec<String> = files.keys().cloned().collect();
        let Some(folder) = self.side_folder(files, cause) else { return Vec::new() };
        // An IPv6 address keeps its colons, which no mount can name.
        if self.target.is_first_release || names.iter().any(|name| name.contains(':')) {
            return vec![side_mount(folder, HOSTS_FOLDER.into())];
        }
        names.iter().map(|name| side_mount(format!("{folder}/{name}"), format!("{HOSTS_FOLDER}/{name}"))).collect()
    }
}

fn endpoints(registry: &RegistryLayout) -> Vec<Endpoint> {
    let host = registry.host.as_str();
    let mut urls: indexmap::IndexSet<String> =
        registry.mirrors.iter().map(|mirror| mirror.trim_end_matches('/').into()).collect();
    // containerd 1.x refuses a file with no `host` table.
    if urls.is_empty() && host != "_default" {
        urls.insert(format!("https://{}", if host == "docker.io" { "registry-1.docker.io" } else { host }));
    }
    // containerd appends /v2 to a path, which is wrong for one that has it in the middle.
    urls.into_iter().map(|url| Endpoint { is_api_root: url.contains("/v2/"), url }).collect()
}
