use anyhow::Result;
use kind_config::OutputFormat;

use crate::shared::{FormatFlag, Input, NAME_VARIABLE};
use crate::{output, shared};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    format: FormatFlag,

    #[command(flatten)]
    input: Input,
}

pub fn run(args: Args) -> Result<()> {
    if args.format.get() == OutputFormat::ClusterApi {
        return cluster_api(args.input);
    }
    let compiled = args.input.topology()?.compile()?;
    output::report(compiled.warnings());
    let name = &compiled.plan().name;
    if let Some(ambient) = shared::ambient_name()
        && !ambient.is_empty()
        && ambient != *name
    {
        output::note(format!(
            "note: kind takes the name {ambient:?} from {NAME_VARIABLE}, which overrides the config's; give it `--name {name}`"
        ));
    }
    compiled.write_side_files()?;
    output::print(compiled.config())
}

/// Prints the manifests of every cluster, or nothing if one has an error.
fn cluster_api(input: Input) -> Result<()> {
    let (mut yaml, mut warnings) = (String::new(), Vec::new());
    for (_, topology) in input.clusters_for_cluster_api()? {
        let manifests = topology.compile_for_cluster_api()?;
        warnings.push(manifests.warnings().clone());
        yaml.push_str(manifests.yaml());
    }
    output::distinct_reports(warnings);
    output::print(yaml)
}
