use anyhow::Result;
use kind_config::Code;

use crate::{output, shared};

#[derive(clap::Args)]
pub struct Args {
    /// The code in a diagnostic's brackets
    #[arg(value_parser = shared::code(), hide_possible_values = true)]
    code: Option<Code>,
}

pub fn run(args: &Args) -> Result<()> {
    if let Some(code) = args.code {
        return output::print(format_args!("{}\n", code.explanation()));
    }
    // The line after the heading sums the problem up.
    let summary = |code: &Code| {
        format!(
            "{code:31}{}\n",
            code.explanation().lines().nth(2).unwrap_or_default()
        )
    };
    output::print(Code::ALL.iter().map(summary).collect::<String>())
}
