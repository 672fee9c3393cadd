use anyhow::Result;
use clap_complete::Shell;

use crate::output;

#[derive(clap::Args)]
pub struct Args {
    /// The shell to print the script for
    shell: Shell,
}

pub fn run(args: &Args, mut cli: clap::Command) -> Result<()> {
    // The script goes into memory first, since the generator panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut cli, "kind-config", &mut script);
    output::print(String::from_utf8(script)?)
}
