//! Writes a registry's settings as containerd's `hosts.toml`.

use serde::Serialize;
use serde_json::json;

use super::components::RegistryLayout;
use crate::base::diagnostic::{Code, Finding};
use crate::base::template;
use crate::base::template::Syntax;

pub(crate) const HOSTS_FOLDER: &str = "/etc/containerd/certs.d";

#[derive(Serialize)]
struct Endpoint {
    url: String,
    is_api_root: bool,
}

/// Returns the file's path below [`HOSTS_FOLDER`].
pub(crate) fn path(registry: &RegistryLayout) -> String {
    format!("{}/hosts.toml", folder_name(&registry.host))
}

pub(crate) fn text(registry: &RegistryLayout) -> Result<String, Box<Finding>> {
    let context = json!({"endpoints": endpoints(registry), "ca": registry.ca_in_node(), "skip_verify": registry.skip_verify});
    template::render(
        include_str!("../../../templates/hosts.toml.j2"),
        Syntax::Toml,
        context,
    )
}

pub(crate) fn ignored_settings(
    registry: &RegistryLayout,
    has_containerd_1: bool,
) -> Option<Finding> {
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
