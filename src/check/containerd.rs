//! Patches for containerd's config.

mod keys;
mod version;

use toml::Table;

use self::version::{has_containerd_1, publisher};
use super::Subject;
use crate::base::diagnostic::{Code, Finding, Findings, Origin, past_limit};
use crate::base::k8s::Milestone;
use crate::base::limits;
use crate::kind::HOSTS_FOLDER;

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
        let table: Table = match patch.parse() {
            Ok(table) => table,
            Err(error) => {
                let line = error
                    .span()
                    .and_then(|at| patch.get(..at.start))
                    .and_then(|before| patch.split('\n').nth(before.matches('\n').count()));
                let finding = Finding::error(
                    Code::InvalidPatch,
                    patch.origin,
                    format!(
                        "this containerd patch is not valid TOML: {}",
                        error.message()
                    ),
                );
                findings.push(
                    finding
                        .focus(line.unwrap_or_default().trim())
                        .help("correct the TOML"),
                );
                continue;
            }
        };
        tables.push((patch, table));
    }
    let has_twin = tables
        .iter()
        .any(|(_, table)| table.get("version").and_then(toml::Value::as_integer) == Some(2));
    let (mut mirrors, mut tls, mut config_path) = (None, None, None);
    let mut applied = Vec::new();
    for (patch, table) in &tables {
        if let Some(dropped) = other_version(table, patch.origin, subject) {
            if !has_twin {
                findings.push(dropped);
            }
            continue;
        }
        findings.extend(merged_version(table, patch.origin, subject));
        applied.push((patch.origin, table));
        let plugins = table.get("plugins").and_then(toml::Value::as_table);
        for registry in plugins
            .into_iter()
            .flat_map(Table::values)
            .filter_map(|plugin| plugin.get("registry"))
        {
            if registry
                .get("config_path")
                .is_some_and(|path| !lists_our_folder(path.as_str()))
            {
                findings.extend(undoes_registries(patch.origin, subject));
            }
            mirrors = mirrors.or(registry.get("mirrors").map(|_| patch.origin));
            let hosts = registry
                .get("configs")
                .and_then(toml::Value::as_table)
                .into_iter()
                .flat_map(Table::values);
            tls = tls.or(hosts
                .filter_map(|host| host.get("tls"))
                .map(|_| patch.origin)
                .next());
            config_path = config_path.or(registry
                .get("config_path")
                .filter(|path| path.as_str() != Some(""))
                .map(|_| patch.origin));
        }
    }
    keys::check(&applied, subject, findings);
    findings.extend(
        tls.zip(config_path)
            .map(|(tls, config_path)| inline_tls(tls, config_path, subject)),
    );
    findings.extend(mirrors.and_then(|mirrors| inline_mirrors(mirrors, config_path, subject)));
    for patch in &config.containerd_json_patches {
        let operations = serde_json::from_str::<Vec<serde_json::Map<_, _>>>(patch);
        if operations.iter().flatten().any(drops_our_folder) {
            findings.extend(undoes_registries(patch.origin, subject));
        }
        if let Err(error) = operations {
            let finding = Finding::error(
                Code::InvalidPatch,
                patch.origin,
                format!("this containerd patch is not a JSON list of operations: {error}"),
            );
            findings.push(finding.help(
                "write JSON, not YAML: `[{\"op\": \"add\", \"path\": \"/a\", \"value\": 1}]`",
            ));
        }
    }
}

/// `config_path` is a list, with colons between.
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
