use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::{ValueEnum, ValueHint};
use kind_config::{KubeadmApi, NodePatch};

use crate::output::Failure;
use crate::shared::Input;
use crate::{files, output};

#[derive(clap::Args)]
pub struct Args {
    /// The kubeadm API version of the patches [default: the newest that each node's kubeadm reads]
    #[arg(long, value_name = "VERSION")]
    kubeadm_api: Option<Api>,

    /// Only this node, by its name or its container's
    #[arg(long, value_name = "NAME")]
    node: Option<String>,

    /// Write NODE.yaml for each node in this folder, instead of printing
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    out_dir: Option<PathBuf>,

    /// Replace files in --out-dir that have other content
    #[arg(long, requires = "out_dir")]
    force: bool,

    #[command(flatten)]
    input: Input,
}

#[derive(Clone, Copy, ValueEnum)]
enum Api {
    V1beta3,
    V1beta4,
}

pub fn run(args: Args) -> Result<()> {
    let api = args.kubeadm_api.map(|api| match api {
        Api::V1beta3 => KubeadmApi::V1beta3,
        Api::V1beta4 => KubeadmApi::V1beta4,
    });
    let (mut patches, warnings) = args.input.topology()?.patches(api).into_result()?;
    output::report(&warnings);
    if let Some(name) = &args.node {
        let index = position_of(name, &patches)?;
        patches = vec![patches.swap_remove(index)];
    }
    if let Some(folder) = &args.out_dir {
        return write(&patches, folder, args.force);
    }
    let documents: Vec<String> = patches
        .iter()
        .map(|patch| format!("# {}\n{}", patch.node, patch.yaml))
        .collect();
    output::print(documents.join("---\n"))
}

/// Finds a node's patch by the name of the Node, or else by the name of its container.
fn position_of(name: &str, patches: &[NodePatch]) -> Result<usize> {
    let by_node = patches.iter().position(|patch| patch.node == name);
    let by_container = patches.iter().position(|patch| patch.container == name);
    if let Some(index) = by_node.or(by_container) {
        return Ok(index);
    }
    let examples: Vec<&str> = patches
        .iter()
        .take(10)
        .map(|patch| patch.node.as_str())
        .collect();
    bail!(Failure::Refused(format!(
        "the topology has no node named {name} that runs kubeadm; those that do include {}",
        examples.join(", ")
    )))
}

fn write(patches: &[NodePatch], folder: &Path, force: bool) -> Result<()> {
    let mut changed = Vec::new();
    for patch in patches {
        let path = folder.join(format!("{}.yaml", patch.node));
        let text = patch.yaml.clone().into_bytes();
        let is_current = path.is_file() && std::fs::read(&path).is_ok_and(|found| found == text);
        if !is_current {
            changed.push((path, text));
        }
    }
    files::write(&changed, force)
}
