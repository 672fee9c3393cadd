use anyhow::Result;

use crate::existing::Existing;

#[derive(clap::Args)]
pub struct Args {
    /// Recover only this node; repeat it for several [default: all]
    #[arg(long = "node", value_name = "NAME")]
    nodes: Vec<String>,

    #[command(flatten)]
    existing: Existing,
}

pub fn run(args: Args) -> Result<()> {
    args.existing.for_each(|cluster, on_progress| {
        Ok(match &args.nodes[..] {
            [] if cluster.recover(&mut *on_progress)? => "has recovered",
            [] => "has no node that was made to fail",
            nodes if cluster.recover_nodes(nodes, on_progress)? => "has those nodes back",
            _ => "has no node of that name that was made to fail",
        })
    })
}
