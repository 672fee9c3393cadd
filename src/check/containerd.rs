//! Checks the patches for containerd's config.

mod endpoints;
mod files;
mod inline;
mod keys;
mod version;

use toml::Table;

use self::endpoints::Endpoint;
use self::inline::InlineRegistries;
use self::version::{has_containerd_1, publisher};
use super::Subject;
use crate::base::diagnostic::{Code, Finding, Findings, Origin, Traced, past_limit};
use crate::base::k8s::Milestone;
use crate::base::limits;
use crate::topology::layout::hosts_toml::HOSTS_FOLDER;

pub(super) fn check(subject: &Subject<'_>, findings: &mut Findings) {
    let config = subject.config();
    let mut bytes = 0;
    for patch in config
        .containerd_patches
        .iter()
        .chain(&config.containerd_json_patches)
    {
        bytes += patch.len();
        if bytes > limits::CONTAINERD_PATCH_BYTES {
            return findings.push(past_limit::too_much_for_containerd(patch.origin));
        }
    }
    let mut tables = Vec::new();
    for patch in &config.containerd_patches {
        if let Some(table) = findings.accept(parse_toml(patch)) {
            tables.push((patch.origin, table));
        }
    }
    // A config may have a patch for each version of containerd's config, on purpose.
    let has_version_2 = tables
        .iter()
        .any(|(_, table)| table.get("version").and_then(toml::Value::as_integer) == Some(2));
    let mut applied = Vec::new();
    for (origin, table) in &tables {
        match other_version(table, *origin, subject) {
            Some(_) if has_version_2 => {}
            Some(dropped) => findings.push(dropped),
            None => {
                findings.extend(merged_version(table, *origin, subject));
                applied.push((*origin, table));
            }
        }
    }
    keys::check(&applied, subject, findings);
    check_registries(&applied, subject, findings);
    let inline = InlineRegistries::read(&applied, subject, findings);
    inline.check(subject, findings);
    files::check(&inline, subject, findings);
    let registries = subject.layout.iter().flat_map(|layout| &layout.registries);
    // The mirrors of a cache have been checked as its upstream.
    for registry in registries.filter(|registry| registry.cache.is_none()) {
        for mirror in &registry.mirrors {
            findings
                .extend(Endpoint::new(mirror).check_address(&registry.host, registry.host.origin));
        }
    }
    for patch in &config.containerd_json_patches {
        findings.extend(check_json_patch(patch, subject));
    }
}

fn parse_toml(patch: &Traced<String>) -> Result<Table, Box<Finding>> {
    let error = match patch.parse::<Table>() {
        Ok(table) => return Ok(table),
        Err(error) => error,
    };
    let line = error
        .span()
        .and_then(|at| patch.get(..at.start))
        .and_then(|before| patch.split('\n').nth(before.matches('\n').count()));
    let message = format!(
        "this containerd patch is not valid TOML: {}",
        error.message()
    );
    let finding = Finding::error(Code::InvalidPatch, patch.origin, message)
        .focus(line.unwrap_or_default().trim())
        .help("correct the TOML");
    Err(finding.into())
}

/// Checks the `registry` tables, whose inline settings do not go together with `config_path`.
fn check_registries(patches: &[(Origin, &Table)], subject: &Subject<'_>, findings: &mut Findings) {
    // Each is the first patch that has that setting.
    let (mut mirrors, mut tls, mut config_path) = (None, None, None);
    for &(origin, table) in patches {
        let Some(plugins) = table.get("plugins").and_then(toml::Value::as_table) else {
            continue;
        };
        for registry in plugins.values().filter_map(|plugin| plugin.get("registry")) {
            if let Some(path) = registry.get("config_path") {
                if !lists_our_folder(path.as_str()) {
                    findings.extend(undoes_registries(origin, subject));
                }
                if path.as_str() != Some("") {
                    config_path.get_or_insert(origin);
                }
            }
            if registry.get("mirrors").is_some() {
                mirrors.get_or_insert(origin);
            }
            if let Some(hosts) = registry.get("configs").and_then(toml::Value::as_table)
                && hosts.values().any(|host| host.get("tls").is_some())
            {
                tls.get_or_insert(origin);
            }
        }
    }
    if let (Some(tls), Some(config_path)) = (tls, config_path) {
        findings.push(inline_tls(tls, config_path, subject));
    }
    if let Some(mirrors) = mirrors {
        findings.extend(inline_mirrors(mirrors, config_path, subject));
    }
}

fn check_json_patch(patch: &Traced<String>, subject: &Subject<'_>) -> Option<Finding> {
    match serde_json::from_str::<Vec<serde_json::Map<_, _>>>(patch) {
        Ok(operations) if operations.iter().any(drops_our_folder) => {
            undoes_registries(patch.origin, subject)
        }
        Ok(_) => None,
        Err(error) => {
            let message =
                format!("this containerd patch is not a JSON list of operations: {error}");
            let help = r#"write JSON, not YAML: `[{"op": "add", "path": "/a", "value": 1}]`"#;
            Some(Finding::error(Code::InvalidPatch, patch.origin, message).help(help))
        }
    }
}

/// Whether `config_path`, a list with colons between its items, has the folder that `registries`
/// writes to.
fn lists_our_folder(config_path: Option<&str>) -> bool {
    config_path
        .unwrap_or_default()
        .split(':')
        .any(|folder| folder.trim_end_matches('/') == HOSTS_FOLDER)
}

fn drops_our_folder(operation: &serde_json::Map<String, serde_json::Value>) -> bool {
    let text = |field: &str| {
        operation
            .get(field)
            .and_then(serde_json::Value::as_str)
            .unwrap_or_default()
    };
    let value = operation.get("value");
    let config_path = match text("path").rsplit('/').next() {
        _ if text("op") == "test" => return false,
        Some("config_path") => value,
        Some("registry") => value.and_then(|registry| registry.get("config_path")),
        _ => return false,
    };
    !lists_our_folder(config_path.and_then(serde_json::Value::as_str))
}

fn undoes_registries(origin: Origin, subject: &Subject<'_>) -> Option<Finding> {
    let mounts = &subject.effect.first()?.node.mounts;
    mounts.iter().find(|mount| {
        !mount.origin.is_stated() && mount.container_path.starts_with(HOSTS_FOLDER)
    })?;
    let finding = Finding::error(
        Code::PatchOverwrites,
        origin,
        "this changes `config_path`, so containerd never reads the topology's `registries`",
    );
    Some(
        finding
            .focus("config_path")
            .help("remove it, and describe every registry under `registries`"),
    )
}

fn inline_mirrors(
    origin: Origin,
    config_path: Option<Origin>,
    subject: &Subject<'_>,
) -> Option<Finding> {
    let help = if subject.is_topology() {
        "use `registries:`"
    } else {
        "set `config_path` alone and mount `hosts.toml` files there, as a topology's `registries:` does"
    };
    let finding = |message: &str| {
        Finding::warning(Code::ContainerdMirrors, origin, message)
            .focus("mirrors")
            .help(help)
    };
    if let Some(config_path) = config_path {
        return Some(
            finding("`registry.mirrors` beside `config_path` stops containerd's CRI plugin")
                .fatal_if(true)
                .related(config_path, "this sets `config_path`"),
        );
    }
    let (first, release) = (subject.effect.first()?, subject.effect.release);
    let by_image = publisher(subject);
    let may_stop = match by_image {
        None if first.node.image.is_some()
            && !release.kubernetes.has(Milestone::MayHaveContainerd22) =>
        {
            false
        }
        None if !release.kind_is_known => true,
        publisher => {
            publisher.unwrap_or(release.kind).without_patch()
                == Milestone::KindHasContainerd22.first()
        }
    };
    if !may_stop {
        return None;
    }
    let message = format!(
        "inline `registry.mirrors` are deprecated, and are reported to stop the containerd of kind v{}'s images",
        Milestone::KindHasContainerd22.first()
    );
    Some(finding(&message))
}

fn other_version(table: &Table, origin: Origin, subject: &Subject<'_>) -> Option<Finding> {
    let release = subject.effect.release;
    let version = table.get("version")?.as_integer().filter(|version| {
        *version != 2 && release.kind.has(Milestone::KindMatchesContainerdVersion)
    })?;
    let finding = Finding::warning(
        Code::ContainerdMirrors,
        origin,
        format!(
            "kind drops this patch: it is for version {version} of containerd's config, and the nodes have version 2"
        ),
    );
    Some(
        finding
            .focus("version")
            .help("remove the `version` line, and use the table names of version 2")
            .assuming(release.kind_assumption()),
    )
}

fn inline_tls(origin: Origin, config_path: Origin, subject: &Subject<'_>) -> Finding {
    let is_first_major = has_containerd_1(subject);
    let outcome = if is_first_major {
        "stops containerd's CRI plugin"
    } else {
        "is ignored, or stops containerd 1"
    };
    let help = if subject.is_topology() {
        "use `ca` or `skipVerify` under `registries:`"
    } else {
        "move the TLS settings to that registry's `hosts.toml`"
    };
    Finding::error(
        Code::ContainerdMirrors,
        origin,
        format!("a registry's `tls` beside `config_path` {outcome}"),
    )
    .fatal_if(is_first_major)
    .focus("tls")
    .related(config_path, "this sets `config_path`")
    .help(help)
}

fn merged_version(table: &Table, origin: Origin, subject: &Subject<'_>) -> Option<Finding> {
    let version = table
        .get("version")?
        .as_integer()
        .filter(|version| *version != 2)?;
    let message = format!(
        "kind {} writes version {version} into the nodes' config of version 2, so the image's own settings are lost",
        subject.effect.release.kind
    );
    Some(
        Finding::warning(Code::ContainerdConfig, origin, message)
            .focus("version")
            .help("remove the `version` line, and use the table names of version 2"),
    )
}
