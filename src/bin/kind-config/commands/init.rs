use std::path::PathBuf;

use anyhow::Result;
use clap::ValueHint;

use crate::{files, output, shared};

#[derive(clap::Args)]
pub struct Args {
    /// The file to write, which must not exist; `-` is standard output
    #[arg(default_value = shared::DEFAULT_FILE, value_hint = ValueHint::FilePath)]
    file: PathBuf,
}

pub fn run(args: &Args) -> Result<()> {
    if shared::is_standard_stream(&args.file) {
        return output::print(kind_config::STARTER);
    }
    files::create(
        &[(args.file.clone(), kind_config::STARTER.into())],
        "name another file, or print the starter with `kind-config init -`",
    )?;
    output::note(format!("Wrote {}.", args.file.display()));
    Ok(())
}
