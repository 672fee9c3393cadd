//! The files that cloud-init writes on a machine, and the commands that it runs before kubeadm.

use std::collections::BTreeMap;
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value as Json, json};

use super::jinja::has_jinja;
use super::limits;
use crate::base::common::Mount;
use crate::base::diagnostic::{Code, Finding, Findings, Origin, Traced, quoted};
use crate::base::yaml;
use crate::topology::layout::hosts_toml::{self, HOSTS_FOLDER};
use crate::topology::layout::{Layout, Paths};

const SYSCTLS: &str = "/etc/sysctl.d/99-kind-config.conf";
const REGISTRIES_SCRIPT: &str = "/etc/kind-config/set-registry-config-path.sh";

#[derive(Clone, Default)]
pub(super) struct NodeFiles {
    /// The items of `files`.
    pub files: Vec<Json>,
    /// The items of `preKubeadmCommands`.
    pub commands: Vec<String>,
    /// Each file's path on the machine, with its source if that is a file of the host.
    pub sources: Vec<Traced<Mount>>,
}

impl NodeFiles {
    /// Returns the files that point containerd at the mirrors.
    pub fn of_registries(layout: &Layout, paths: &Paths<'_>, findings: &mut Findings) -> Self {
        let mut all = Self::default();
        for registry in &layout.registries {
            findings.extend(hosts_toml::ignored_settings(registry, false));
            if let Some(ca) = registry.ca_mount() {
                all.copy(ca, paths, findings);
            }
            if let Some(text) = findings.accept(hosts_toml::text(registry)) {
                let path = format!("{HOSTS_FOLDER}/{}", hosts_toml::path(registry));
                all.write(&path, &text, registry.host.origin, findings);
            }
        }
        if let Some(first) = layout.registries.first() {
            let script = include_str!("../../templates/set-registry-config-path.sh");
            all.write(REGISTRIES_SCRIPT, script, first.host.origin, findings);
            all.commands.push(format!("sh {REGISTRIES_SCRIPT}"));
        }
        all
    }

    /// Adds a file that sets the sysctls now and after each boot. `origin_of` gives a sysctl's place.
    pub fn add_sysctls(
        &mut self,
        sysctls: &BTreeMap<String, String>,
        origin_of: &dyn Fn(&str) -> Origin,
        findings: &mut Findings,
    ) {
        let Some(first) = sysctls.keys().next() else {
            return;
        };
        let mut text = String::new();
        for (name, value) in sysctls {
            let value = value.trim();
            if value.contains(['\n', '\r']) {
                let message = format!(
                    "the value of {} has a line break, which a file of sysctls cannot hold",
                    quoted(name)
                );
                findings.push(
                    Finding::error(Code::InvalidValue, origin_of(name), message)
                        .help("write it on one line"),
                );
            }
            text.extend([name, " = ", value, "\n"]);
        }
        self.write(SYSCTLS, &text, origin_of(first), findings);
        self.commands.push(format!("sysctl -p {SYSCTLS}"));
    }

    /// Adds a generated file. `cause` is the setting that needs it.
    pub fn write(&mut self, path: &str, text: &str, cause: Origin, findings: &mut Findings) {
        self.add(path, text.as_bytes(), "0644", cause, findings);
        let source = Mount::read_only(String::new(), path.into());
        self.sources.push(Traced::new(source, Origin::DEFAULT));
    }

    /// Adds a copy of a file of the host. Only root may read it, since it may be a key.
    pub fn copy(&mut self, source: Traced<Mount>, paths: &Paths<'_>, findings: &mut Findings) {
        let on_host = Path::new(&source.host_path);
        let may_be_read = !paths.places_of(on_host, source.origin).is_empty();
        if may_be_read {
            if let Some(bytes) = paths.host.bytes(on_host) {
                self.add(
                    &source.container_path,
                    &bytes,
                    "0600",
                    source.origin,
                    findings,
                );
            } else {
                let message = format!("{} cannot be copied into the manifests", source.host_path);
                findings.push(
                    Finding::error(Code::UnreadableFile, source.origin, message)
                        .help("name a small file that you may read, and not a folder"),
                );
            }
        }
        self.sources.push(source);
    }

    pub fn append(&mut self, other: &Self) {
        self.files.extend_from_slice(&other.files);
        self.commands.extend_from_slice(&other.commands);
        self.sources.extend_from_slice(&other.sources);
    }

    fn add(
        &mut self,
        path: &str,
        bytes: &[u8],
        mode: &str,
        cause: Origin,
        findings: &mut Findings,
    ) {
        let mut file = json!({"path": path, "permissions": mode});
        let content = match std::str::from_utf8(bytes) {
            Ok(text) if text.is_empty() || survives_cloud_init(text) => text.to_owned(),
            _ => {
                file["encoding"] = "base64".into();
                STANDARD.encode(bytes)
            }
        };
        limits::check_file(path, &content, cause, findings);
        if !content.is_empty() {
            file["content"] = content.into();
        }
        self.files.push(file);
    }
}

/// The bootstrap provider pastes a file's text into a `|` block of a Jinja template.
fn survives_cloud_init(text: &str) -> bool {
    yaml::is_literal(text) && text.ends_with('\n') && !has_jinja(text)
}

/// Replaces what a shell or YAML might read in a file's name. Providers write paths without quotes.
pub(super) fn plain_name(name: &str) -> String {
    name.replace(
        |each: char| !each.is_ascii_alphanumeric() && !"-_.".contains(each),
        "_",
    )
}
