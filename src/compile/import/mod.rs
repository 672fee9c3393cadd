//! From a kind config to a topology. It works from what the config comes to, not from how it is written.

mod cluster;
mod importer;
mod node;
mod pools;
mod repair;

use std::path::{Path, PathBuf};

use serde_json::{Value as Json, json};

use self::importer::Importer;
use crate::base::diagnostic::{Code, Finding, Origin, Source, one_line};
use crate::base::host::Host;
use crate::base::options::{ImportOptions, Options};
use crate::base::outcome::Outcome;
use crate::base::yaml;
use crate::base::yaml::Value;
use crate::compile::fix::Fixer;
use crate::compile::pipeline;
use crate::compile::pipeline::{Input, Run};
use crate::kind::{Action, Config, ConfigNode, Release, Target};
use crate::topology::escape_all;
use crate::topology::layout::resolved;

/// Errors in a kind config that a topology with the same settings does not have.
const MENDED: [Code; 3] = [
    Code::ArgNotAString,
    Code::ReservedLabel,
    Code::SingleNodeTaints,
];

pub(crate) fn import(
    source: &Source,
    options: &Options,
    import: &ImportOptions,
    host: &dyn Host,
) -> Outcome<String> {
    let folders = import
        .folder
        .as_ref()
        .zip(host.working_folder())
        .map(|(folder, working)| (working.clone(), without_links(&working.join(folder), host)));
    let mut sources = vec![source.clone()];
    let mut respelt = Vec::new();
    if import.repair {
        let fixed = Fixer {
            options,
            host,
            words_only: true,
        }
        .mend(&sources);
        (sources, respelt) = (fixed.sources, fixed.mended);
    }
    let outcome = pipeline::run(&sources, options, host, |run| {
        let Input::KindConfig(root) = run.input()? else {
            let finding = Finding::error(
                Code::WrongFileType,
                Origin::stated(0, 0..0),
                "this is already a topology",
            );
            return run
                .refuse(finding.help(
                    "`import` takes a kind config; give this one to `kind-config generate`",
                ));
        };
        let mut config = run.kind_config(&root, true)?;
        config.any_current_api = config
            .nodes
            .iter()
            .map(|node| Release::of(&config, node))
            .all(|release| !release.kubernetes_is_known && release.api_assumption().is_some());
        if import.repair {
            repair::repair(&mut config);
        }
        let notes = respelt.iter().map(|each| {
            format!(
                "# Mended on line {}: {} ({})\n",
                each.line, each.message, each.code
            )
        });
        Some(convert(config, import.repair, folders, run)? + &notes.collect::<Vec<_>>().concat())
    });
    match &outcome.value {
        Some(text) => check_result(text, options, import, host).unwrap_or(outcome),
        None => outcome,
    }
}

/// A `..` in the topology leaves the folder that it is really in.
fn without_links(folder: &Path, host: &dyn Host) -> PathBuf {
    resolved(folder, host)
        .components()
        .fold(PathBuf::new(), |parent, name| {
            let path = parent.join(name);
            host.link_target(&path).unwrap_or(path)
        })
}

fn convert(
    mut config: Config,
    repair: bool,
    folders: Option<(PathBuf, PathBuf)>,
    run: &mut Run<'_>,
) -> Option<String> {
    let effect = run.model(&mut config)?;
    run.findings.extend(copies_an_address(effect.config));
    if run
        .findings
        .iter()
        .any(|finding| finding.is_error() && !MENDED.contains(&finding.code))
    {
        if repair {
            let note = "this is the config as --repair makes it; without that, a setting that does nothing today is left out";
            run.findings = std::mem::take(&mut run.findings)
                .into_iter()
                .map(|finding| Finding {
                    assumption: Some(note.into()),
                    ..finding
                })
                .collect();
        }
        return None;
    }
    let (left_out, rest): (Vec<_>, Vec<_>) = std::mem::take(&mut run.findings)
        .into_iter()
        .partition(|finding| finding.loses_setting);
    let left_out: Vec<Finding> = left_out
        .into_iter()
        .filter(|finding| !(repair && repair::is_kept_anyway(finding)))
        .collect();
    let header = header(&left_out, run);
    let help = if repair {
        "it is left out of the topology; add it there by hand"
    } else {
        "it is left out of the topology; --repair puts it where it works"
    };
    run.findings = left_out
        .into_iter()
        .map(|finding| {
            if finding.code == Code::UnknownField {
                finding
            } else {
                finding.help(help)
            }
        })
        .collect();
    run.findings
        .extend(rest.into_iter().filter(Finding::is_error).map(|finding| {
            finding
                .fatal_if(false)
                .help("the topology does this in a way that works")
        }));

    // Nothing in a kind config is a variable.
    let topology = escape_all(
        Importer {
            effect: &effect,
            repair,
            folders,
        }
        .topology(),
    );
    match serde_yaml::to_string(&topology) {
        Ok(_) if run.has_errors() => None,
        // serde_yaml writes these bare, as the line breaks that they were in YAML 1.1.
        Ok(body) if body.contains(['\u{85}', '\u{2028}', '\u{2029}']) => {
            Some(header + &yaml::write(&Value::from_json(topology, Origin::DEFAULT)))
        }
        Ok(body) => Some(header + &body),
        Err(error) => run.refuse(
            Finding::error(
                Code::InvalidValue,
                Origin::DEFAULT,
                format!("cannot write the topology: {error}"),
            )
            .help("simplify the config's patches"),
        ),
    }
}

impl Importer<'_> {
    fn topology(&self) -> Json {
        let config = self.effect.config;
        let mut topology = json!({});
        if config.name.origin.is_stated() {
            topology["name"] = json!(config.name);
        }
        let mut images = config.nodes.iter().map(|node| &node.image);
        let shared_image = images
            .next()
            .filter(|first| images.all(|image| image == *first))
            .and_then(Option::as_ref);
        if let Some(image) = shared_image {
            topology["image"] = json!(image);
        }
        // The config's nodes have no such label.
        topology["poolLabel"] = false.into();
        let kubelet_config = self.cluster(&mut topology);
        let nodes = self
            .effect
            .nodes
            .iter()
            .map(|node| self.node(node, shared_image.is_none()));
        pools::write(nodes, kubelet_config, &mut topology);
        topology
    }
}

/// The model has a stand-in for a node's address, which must not reach a topology.
fn copies_an_address(config: &Config) -> impl Iterator<Item = Finding> {
    let edits = config
        .edits()
        .chain(config.nodes.iter().flat_map(ConfigNode::edits));
    let operations = edits.flat_map(|edit| {
        if let Action::Operations(operations) = &edit.action {
            &operations[..]
        } else {
            &[]
        }
    });
    let is_address = |pointer: &str| {
        ["node-ip", "Endpoint", "kubeletExtraArgs/0"]
            .iter()
            .any(|part| pointer.contains(part))
    };
    operations
        .filter_map(|operation| operation.get("from"))
        .filter(move |from| from.as_str().is_some_and(is_address))
        .map(|from| {
            Finding::error(
                Code::InvalidPatch,
                from.origin,
                "this takes an address that is known only once the node runs, so it cannot become a field",
            )
            .help("import the config without this patch, then add it to the topology's `kubeadmConfigPatchesJSON6902`")
        })
}

fn header(left_out: &[Finding], run: &Run<'_>) -> String {
    let mut left_out: Vec<&Finding> = left_out.iter().collect();
    left_out.sort_by_key(|finding| finding.origin.shown().start);
    let mut lines = vec!["# Imported from a kind config by `kind-config import`.\n".to_owned()];
    lines.extend(
        (!left_out.is_empty()).then(|| "# Left out, since these did nothing there:\n".into()),
    );
    for finding in left_out {
        lines.push(format!(
            "#   line {}: {} ({})\n",
            run.line_of(finding.origin),
            one_line(finding.label.as_deref().unwrap_or_default()),
            finding.code
        ));
    }
    lines.concat()
}

/// A topology is held to more than a kind config is. Gives the errors of one that would not compile.
fn check_result(
    text: &str,
    options: &Options,
    import: &ImportOptions,
    host: &dyn Host,
) -> Option<Outcome<String>> {
    let source = Source::new("<the imported topology>", text)
        .in_folder(import.folder.clone().unwrap_or_default());
    let options = Options {
        kind_version: options.kind_version.clone(),
        allow: Code::ALL.to_vec(),
        ..Options::default()
    };
    let Outcome { value, report } = pipeline::run(&[source], &options, host, |run| {
        let layers = run.layers()?;
        run.topology(layers, Target::default(), |_, _| Some(()))
    });
    value.is_none().then_some(Outcome {
        value: None,
        report,
    })
}
