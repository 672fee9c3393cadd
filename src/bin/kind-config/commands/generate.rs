use anyhow::Result;

use crate::shared::{Input, NAME_VARIABLE};
use crate::{output, shared};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: Input,
}

pub fn run(args: Args) -> Result<()> {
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
