//! `registries`, as containerd's `hosts.toml` files.

use std::collections::BTreeMap;

use super::Compiler;
use crate::{
    diagnostic::Traced,
    kind::Config,
    render::{
        RegistryEndpoint, {self},
    },
    terms::Mount,
    topology::Registry,
};

pub(crate) const HOSTS_FOLDER: &str = "/etc/containerd/certs.d";

impl Compiler<'_, '_> {
    /// Adds the containerd patch, and gives the mounts that every node needs.
    pub(super) fn registries(&mut self, config: &mut Config) -> Vec<Traced<Mount>> {
        let Some(origin) = self.topology.registries.keys().next().map(|host| host.origin) else {
            return Vec::new();
        };
        let mut mounts = Vec::new();
        let mut files = BTreeMap::new();
        for (host, registry) in &self.topology.registries {
            let ca = registry.ca.as_ref().and_then(|ca| {
                // Docker takes no colon in a mount's path.
                let node_path = format!("/etc/kind-config/registries/{}/ca.crt", host.0.replace(':', "_"));
                mounts.push(Traced::new(
                    Mount::read_only(self.paths.existing(ca, self.findings)?, node_path.clone()),
                    ca.origin,
                ));
                Some(node_path)
            });
            match render::hosts_toml(&endpoints(&host.0, registry), ca.as_deref(), registry.skip_verify) {
                Ok(text) => drop(files.insert(format!("{}/hosts.toml", host.0), text)),
                Err(finding) => self.findings.push(*finding),
            }
        }
        mounts.extend(self.side_folder(files, HOSTS_FOLDER, origin));
        let patch = format!("[plugins.\"io.containerd.grpc.v1.cri\".registry]\n  config_path = \"{HOSTS_FOLDER}\"\n");
        config.containerd_patches.push(Traced::new(patch, origin));
        mounts
    }
}

fn endpoints(host: &str, registry: &Registry) -> Vec<RegistryEndpoint> {
    let mut urls: indexmap::IndexSet<String> =
        registry.mirrors.iter().map(|mirror| mirror.0.trim_end_matches('/').into()).collect();
    // containerd 1.x refuses a file with no `host` table.
    if urls.is_empty() && host != "_default" {
        urls.insert(format!("https://{}", if host == "docker.io" { "registry-1.docker.io" } else { host }));
    }
    // containerd appends /v2 to a path, which is wrong for one that has it in the middle.
    urls.into_iter().map(|url| RegistryEndpoint { is_api_root: url.contains("/v2/"), url }).collect()
}
