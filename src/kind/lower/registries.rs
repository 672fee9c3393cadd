//! Turns `registries` into containerd's `hosts.toml` files.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::json;

use super::context::Lowering;
use super::generated_files::generated_mount;
use crate::base::common::Mount;
use crate::base::diagnostic::{Code, Finding, Origin, Traced};
use crate::base::template;
use crate::base::template::Syntax;
use crate::kind::{Config, images};
use crate::topology::layout::RegistryLayout;

pub(crate) const HOSTS_FOLDER: &str = "/etc/containerd/certs.d";

#[derive(Serialize)]
struct Endpoint {
    url: String,
    is_api_root: bool,
}

impl Lowering<'_, '_> {
    /// Adds the containerd patch, and returns the mounts that every node needs.
    pub(super) fn registries(&mut self, config: &mut Config) -> Vec<Traced<Mount>> {
        let Some(first) = self.layout.registries.first() else {
            return Vec::new();
        };
        let origin = first.host.origin;
        let image = self
            .layout
            .pools
            .first()
            .and_then(|pool| self.releases.of_pool(pool).0);
        let has_containerd_1 = images::has_containerd_1(
            image.as_ref().map(|image| image.as_str()),
            self.releases.kind,
        );
        let (mut mounts, mut files) = (Vec::new(), BTreeMap::new());
        for registry in &self.layout.registries {
            self.findings
                .extend(ignored_settings(registry, has_containerd_1));
            if self.paths.host.is_windows() && folder_name(&registry.host).contains(':') {
                let message = "containerd reads this registry's settings from a folder with colons in its name, which Windows forbids";
                self.findings.push(
                    Finding::error(Code::InvalidMount, registry.host.origin, message)
                        .help("name the registry by a host name"),
                );
            }
            let ca_in_node = registry.ca_in_node();
            if let (Some(ca), Some(node_path)) = (&registry.ca, &ca_in_node) {
                mounts.push(Traced::new(
                    Mount::read_only(ca.value.clone(), node_path.clone()),
                    ca.origin,
                ));
            }
            let context = json!({"endpoints": endpoints(registry), "ca": ca_in_node, "skip_verify": registry.skip_verify});
            let text = template::render(
                include_str!("../../../templates/hosts.toml.j2"),
                Syntax::Toml,
                context,
            );
            if let Some(text) = self.findings.accept(text) {
                files.insert(format!("{}/hosts.toml", folder_name(&registry.host)), text);
            }
        }
        mounts.extend(self.hosts_mounts(files, origin));
        let patch = format!(
            "[plugins.\"io.containerd.grpc.v1.cri\".registry]\n  config_path = \"{HOSTS_FOLDER}\"\n"
        );
        config.containerd_patches.push(Traced::new(patch, origin));
        mounts
    }

    /// Returns a mount for each file, so that scripts and other mounts can add to the folder.
    fn hosts_mounts(
        &mut self,
        files: BTreeMap<String, String>,
        cause: Origin,
    ) -> Vec<Traced<Mount>> {
        let names: Vec<String> = files.keys().cloned().collect();
        let Some(folder) = self.add_generated_folder(files, cause) else {
            return Vec::new();
        };
        // An IPv6 address keeps its colons, which no mount can name.
        if names.iter().any(|name| name.contains(':')) {
            return vec![generated_mount(folder, HOSTS_FOLDER.into())];
        }
        names
            .iter()
            .map(|name| {
                generated_mount(format!("{folder}/{name}"), format!("{HOSTS_FOLDER}/{name}"))
            })
            .collect()
    }
}

fn ignored_settings(registry: &RegistryLayout, has_containerd_1: bool) -> Option<Finding> {
    let warning =
        |message: &str| Finding::warning(Code::ContainerdConfig, registry.host.origin, message);
    if registry
        .mirrors
        .iter()
        .any(|url| url.split('/').nth(2).is_some_and(|host| host.contains('@')))
    {
        return Some(warning("containerd ignores a user and a password in a mirror's URL").help(
            "remove them; put the mirror's `auth` in `containerdConfigPatches`, or give pods `imagePullSecrets`",
        ));
    }
    if has_containerd_1
        && *registry.host == "_default"
        && registry.mirrors.is_empty()
        && (registry.skip_verify || registry.ca.is_some())
    {
        return Some(
            warning("containerd 1 ignores the TLS settings of a `_default` that has no mirror")
                .help("name each registry, or use a later image"),
        );
    }
    None
}

fn endpoints(registry: &RegistryLayout) -> Vec<Endpoint> {
    let host = registry.host.as_str();
    let mut urls: indexmap::IndexSet<String> = registry
        .mirrors
        .iter()
        .map(|mirror| mirror.trim_end_matches('/').into())
        .collect();
    // containerd 1.x refuses a file with no `host` table.
    if urls.is_empty() && host != "_default" {
        urls.insert(registry.server());
    }
    // containerd appends /v2 to a path, which is wrong for one that has it in the middle.
    urls.into_iter()
        .map(|url| Endpoint {
            is_api_root: url.contains("/v2/"),
            url,
        })
        .collect()
}

/// Returns the name of a registry's folder in `certs.d`. For `host:port`, containerd also reads
/// `host_port_`, which can be mounted and which Windows allows.
fn folder_name(host: &str) -> String {
    match host.rsplit_once(':') {
        Some((name, port)) if !name.contains(':') => format!("{name}_{port}_"),
        _ => host.into(),
    }
}
