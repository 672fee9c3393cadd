//! The command line: the only code that prints or exits.

mod changes;
mod child;
mod cli;
mod commands;
mod existing;
mod files;
mod interrupt;
mod nested;
mod output;
mod progress;
mod shared;
mod start;

use std::process::ExitCode;

use kind_config::Error;

use crate::output::Failure;

fn main() -> ExitCode {
    interrupt::survive_file_size_limit();
    let Err(error) = cli::parse().command.run() else {
        return ExitCode::SUCCESS;
    };
    match (
        error.downcast_ref::<Error>(),
        error.downcast_ref::<Failure>(),
    ) {
        (Some(Error::Invalid(report)), _) => output::report(report),
        (_, Some(Failure::Reported | Failure::Printed | Failure::Exited(_))) => {}
        _ => output::error(&format!("{error:#}")),
    }
    ExitCode::from(status(&error))
}

fn status(error: &anyhow::Error) -> u8 {
    match (
        error.downcast_ref::<Error>(),
        error.downcast_ref::<Failure>(),
    ) {
        (
            Some(
                Error::Invalid(_)
                | Error::InvalidName(_)
                | Error::Missing { .. }
                | Error::NameTaken(_)
                | Error::NoRoom(_)
                | Error::InUse(_)
                | Error::Unusable { .. }
                | Error::AmbiguousName(_)
                | Error::Differs(_)
                | Error::ClusterExists(_)
                | Error::CannotReset { .. }
                | Error::ConfigDiffers(_),
            ),
            _,
        )
        | (_, Some(Failure::Reported | Failure::Refused(_))) => 1,
        (Some(Error::ReservedArgument(_) | Error::NoSuchOwner(_)), _)
        | (_, Some(Failure::Usage(_))) => 2,
        (Some(Error::Interrupted), _) => 130,
        (_, Some(Failure::Exited(status))) => *status,
        _ => 3,
    }
}
