//! Turns `registries` into containerd's `hosts.toml` files.

use std::collections::BTreeMap;

use super::context::Lowering;
use super::generated_files::generated_mount;
use crate::base::common::Mount;
use crate::base::diagnostic::{Code, Finding, Origin, Traced};
use crate::kind::{Config, images};
use crate::topology::layout::hosts_toml;
use crate::topology::layout::hosts_toml::HOSTS_FOLDER;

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
                .extend(hosts_toml::ignored_settings(registry, has_containerd_1));
            if self.paths.host.is_windows() && hosts_toml::path(registry).contains(':') {
                let message = "containerd reads this registry's settings from a folder with colons in its name, which Windows forbids";
                self.findings.push(
                    Finding::error(Code::InvalidMount, registry.host.origin, message)
                        .help("name the registry by a host name"),
                );
            }
            mounts.extend(registry.ca_mount());
            if let Some(text) = self.findings.accept(hosts_toml::text(registry)) {
                files.insert(hosts_toml::path(registry), text);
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
