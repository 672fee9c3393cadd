use std::time::{Duration, SystemTime};

use anyhow::Result;
use kind_config::{FailedNode, ListedCluster};

use crate::output;
use crate::shared::Format;

#[derive(clap::Args)]
pub struct Args {
    /// A table, or a JSON list
    #[arg(short, long, value_name = "FORMAT", default_value = "human")]
    output: Format,
}

pub fn run(args: &Args) -> Result<()> {
    let clusters = kind_config::list()?;
    if args.output == Format::Json {
        return output::print_json(&clusters);
    }
    let Some(width) = clusters
        .iter()
        .map(|cluster| cluster.name.len().max("NAME".len()))
        .max()
    else {
        output::note("There are no kind clusters.");
        return Ok(());
    };
    let header = ["NAME", "STATE", "NODES", "AGE", "OWNER"].map(String::from);
    for [name, state, nodes, age, owner] in [header].into_iter().chain(clusters.iter().map(row)) {
        output::print(format_args!(
            "{name:width$}  {state:8}  {nodes:5}  {age:4}  {owner}\n"
        ))?;
    }
    for cluster in clusters
        .iter()
        .filter(|cluster| !cluster.failures.is_empty())
    {
        let describe = |failure: &FailedNode| format!("{} ({})", failure.node, failure.mode);
        let nodes: Vec<String> = cluster.failures.iter().map(describe).collect();
        output::note(format!(
            "Made to fail: {}; `kind-config recover --name {}` undoes that.",
            nodes.join(", "),
            cluster.name
        ));
    }
    if clusters.iter().any(|cluster| cluster.orphaned) {
        output::note("`kind-config down --orphans` deletes the orphaned clusters.");
    }
    Ok(())
}

fn row(cluster: &ListedCluster) -> [String; 5] {
    let age = cluster.created.map_or("-".into(), |time| {
        format_age(SystemTime::now().duration_since(time).unwrap_or_default())
    });
    let owner = match cluster.owner_pid {
        Some(pid) => format!("process {pid}"),
        None if cluster.orphaned => "gone (orphaned)".into(),
        None => "-".into(),
    };
    [
        cluster.name.clone(),
        <&str>::from(cluster.state).into(),
        cluster.nodes.to_string(),
        age,
        owner,
    ]
}

/// An age in its largest unit, much as kubectl shows it.
fn format_age(age: Duration) -> String {
    match age.as_secs() {
        seconds @ 0..120 => format!("{seconds}s"),
        seconds @ 120..7_200 => format!("{}m", seconds / 60),
        seconds @ 7_200..172_800 => format!("{}h", seconds / 3_600),
        seconds => format!("{}d", seconds / 86_400),
    }
}
