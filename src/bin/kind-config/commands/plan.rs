use anyhow::{Result, ensure};
use kind_config::{Options, OutputFormat, Source, Topology};

use crate::output;
use crate::output::Failure;
use crate::shared::{Format, FormatFlag, Input};

#[derive(clap::Args)]
pub struct Args {
    /// A table, or JSON with each pool's nodeSelector and tolerations
    #[arg(short, long, value_name = "FORMAT", default_value = "human")]
    output: Format,

    #[command(flatten)]
    format: FormatFlag,

    #[command(flatten)]
    input: Input,
}

pub fn run(args: Args) -> Result<()> {
    if args.format.get() == OutputFormat::ClusterApi {
        return plan_for_cluster_api(args.input, args.output);
    }
    let sources = Source::layers(args.input.sources()?);
    let mut topology = Topology::new();
    for source in &sources {
        topology = topology.layer(source.clone());
    }
    let options = args.input.flags.options_for(&topology);
    let topology = topology.options(options.clone());
    if !topology.clusters().is_empty() {
        return plan_each_cluster(&topology, &sources, &options, args.output);
    }
    let outcome = kind_config::plan(&sources, &options);
    output::report(&outcome.report);
    match (&outcome.value, args.output) {
        (Some(plan), Format::Human) => output::print(plan)?,
        (Some(plan), Format::Json) => output::print_json(plan)?,
        (None, _) => {}
    }
    ensure!(!outcome.report.has_errors(), Failure::Reported);
    Ok(())
}

fn plan_each_cluster(
    topology: &Topology,
    sources: &[Source],
    options: &Options,
    format: Format,
) -> Result<()> {
    let report = topology.check();
    output::report(&report);
    ensure!(!report.has_errors(), Failure::Reported);
    let mut plans = Vec::new();
    for key in topology.clusters() {
        let mut options = options.clone();
        options.cluster = Some(key.clone());
        let (plan, _) = kind_config::plan(sources, &options).into_result()?;
        plans.push((Some(key), plan));
    }
    if format == Format::Json {
        return output::print_json(&output::clusters_json(&plans)?);
    }
    let tables: Vec<String> = plans
        .iter()
        .map(|(_, plan)| format!("CLUSTER {}\n{plan}", plan.name))
        .collect();
    output::print(tables.join("\n"))
}

fn plan_for_cluster_api(input: Input, format: Format) -> Result<()> {
    let (mut plans, mut reports) = (Vec::new(), Vec::new());
    for (key, topology) in input.clusters_for_cluster_api()? {
        let (plan, warnings) = topology.plan_for_cluster_api().into_result()?;
        reports.push(warnings);
        plans.push((key, plan));
    }
    output::distinct_reports(reports);
    if format == Format::Json {
        return output::print_json(&output::clusters_json(&plans)?);
    }
    let mut tables = Vec::new();
    for (key, plan) in &plans {
        let heading = key.as_ref().map(|_| format!("CLUSTER {}\n", plan.name));
        tables.push(format!("{}{plan}", heading.unwrap_or_default()));
    }
    output::print(tables.join("\n"))
}
