//! Resolves `registries.NAME.cache` into a container that serves one upstream, and makes it the registry's first mirror.

use super::provisioning::{Mirror, Provisioning, RegistryCache, is_loopback, needs_apply};
use super::{Paths, RegistryLayout};
use crate::base::diagnostic::{Code, Finding, Findings, Origin};
use crate::base::fingerprint::fingerprint;

const DEFAULT_IMAGE: &str = "registry:3";

/// Lists the mirrors that `up` is to try, and the caches that it is to start.
pub(super) fn add(
    registries: &mut [RegistryLayout],
    provisioning: &mut Provisioning,
    paths: &Paths<'_>,
    findings: &mut Findings,
) {
    let local = provisioning.registry.clone();
    for registry in registries {
        for url in &registry.mirrors {
            provisioning.mirrors.push(Mirror {
                registry: registry.host.value.clone(),
                url: url.clone(),
                ca_in_node: registry.ca_in_node(),
                skip_verify: registry.skip_verify,
            });
        }
        let Some(origin) = registry.cache else {
            continue;
        };
        let is_local = local
            .as_ref()
            .is_some_and(|local| local.host() == *registry.host);
        let Some(upstream) = findings.accept(upstream(registry, is_local, origin)) else {
            continue;
        };
        let ca = registry.ca.as_ref().map(|ca| ca.value.clone());
        let ca_text = ca.as_ref().and_then(|path| paths.host.text(path.as_ref()));
        // Topologies share a cache only if it would be set up alike for each.
        let hash = fingerprint([upstream.as_str(), &ca_text.unwrap_or_default()]);
        let readable: String = registry
            .host
            .chars()
            .take(30)
            .map(|each| {
                if each.is_ascii_alphanumeric() {
                    each.to_ascii_lowercase()
                } else {
                    '-'
                }
            })
            .collect();
        let cache = RegistryCache {
            name: format!("kind-config-cache-{readable}-{}", &hash[..8]),
            registry: registry.host.value.clone(),
            upstream,
            ca,
            image: local
                .as_ref()
                .map_or(DEFAULT_IMAGE, |local| &local.image)
                .into(),
        };
        registry.mirrors.insert(0, cache.url());
        provisioning.caches.push(cache);
        findings.push(needs_apply(origin, "that a cache runs"));
    }
}

/// Returns the URL that a registry's cache pulls from: its first mirror, or else the registry itself.
fn upstream(
    registry: &RegistryLayout,
    is_local: bool,
    origin: Origin,
) -> Result<String, Box<Finding>> {
    let url = registry
        .mirrors
        .first()
        .map_or(registry.server(), |url| url.trim_end_matches('/').into());
    let (message, help) = if *registry.host == "_default" {
        (
            "a cache serves one registry, and `_default` stands for many",
            "set `cache` on each registry that you pull from",
        )
    } else if is_local || is_loopback(&url) {
        (
            "a cache cannot reach a registry on the host's loopback",
            "remove `cache`, or name the registry's container in `mirrors`",
        )
    } else if url.matches('/').count() > 2 || url.contains('@') {
        (
            "a cache cannot pull from a mirror that has a path or a password",
            "remove `cache`, or put a plainer mirror first",
        )
    } else if registry.skip_verify && url.starts_with("https://") {
        (
            "a cache always verifies its upstream's certificate",
            "set `ca` in place of `skipVerify`, or remove `cache`",
        )
    } else {
        return Ok(url);
    };
    Err(Finding::error(Code::InvalidValue, origin, message)
        .help(help)
        .into())
}
