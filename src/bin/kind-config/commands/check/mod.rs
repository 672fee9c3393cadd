mod fix;
mod github;
mod sarif;
mod search;
mod summary;

use anyhow::{Result, bail, ensure};
use clap::ValueEnum;
use kind_config::{Code, Options, Report, Source};

use self::search::{Found, Scope};
use crate::output::Failure;
use crate::shared::{FormatFlag, Input};
use crate::{output, shared};

#[derive(clap::Args)]
#[command(mut_arg("files", |files| files.help("Topologies, kind configs, or scripts, pages and workflows with configs in them, each checked alone; or folders to search for them; `-` is standard input")))]
#[expect(clippy::struct_excessive_bools)]
pub struct Args {
    /// Check the files together, as the layers of one topology
    #[arg(long)]
    merge: bool,
    /// Fix in place each problem that has one certain fix, and report the rest
    #[arg(long)]
    fix: bool,
    /// Print what --fix would change, and write nothing
    #[arg(long, conflicts_with = "output")]
    diff: bool,
    /// Skip named files that are other YAML or templates, as a search of a folder does
    #[arg(long)]
    skip_others: bool,
    /// In a folder or with --skip-others, also check the code blocks of Markdown
    #[arg(long)]
    markdown: bool,
    /// Also report what depends on this machine, such as a mount whose source does not exist
    #[arg(long)]
    this_machine: bool,
    /// Snippets on standard error, or JSON, GitHub annotations or SARIF on standard output
    #[arg(short, long, value_name = "FORMAT", default_value = "human")]
    output: Format,
    #[command(flatten)]
    format: FormatFlag,
    #[command(flatten)]
    input: Input,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Human,
    Json,
    Github,
    Sarif,
}

pub fn run(args: &Args) -> Result<()> {
    let named = args.input.paths()?;
    let has_folder = named.iter().any(|path| path.is_dir());
    if args.merge && has_folder {
        bail!(Failure::Usage(
            "--merge takes files in their order, and no folder".into()
        ));
    }
    if args.fix && args.output != Format::Human && named.iter().any(|path| fix::is_printed(path)) {
        bail!(Failure::Usage(
            "with `-` or a pipe, --fix prints the fixed file, so leave out --output".into()
        ));
    }
    let mut options = args.input.flags.clone().options();
    options.format = args.format.get();
    options.this_machine = args.this_machine;
    if !args.this_machine {
        options.ambient_name = None;
    }
    if !args.merge && (named.len() > 1 || has_folder) {
        // A variable that one file does not use may be meant for another.
        options.allow.push(Code::UnusedVariable);
    }
    let mut reports = Vec::new();
    let mut configs = 0;
    if args.merge {
        let sources = Source::layers(named.iter().map(|path| shared::read(path)));
        let layers: Vec<Found> = named
            .iter()
            .zip(sources)
            .map(|(path, source)| Found::named(path, source))
            .collect();
        reports.push(check(&layers, args, &options)?);
    } else {
        let scope = Scope {
            skip_others: args.skip_others,
            markdown: args.markdown,
        };
        for file in search::all(&named, scope) {
            // What a search finds inside other files must not fail a check that passed before it looked there.
            options.embedded_as_warnings = file.was_picked;
            let report = check(std::slice::from_ref(&file), args, &options)?;
            for line in report.skipped_configs() {
                output::note(format!(
                    "note: {}:{line}: this config is not checked, since it is not YAML until its variables have values",
                    file.path.display()
                ));
            }
            configs += file.embedded_configs.max(1) - report.skipped_configs().len();
            reports.push(report);
        }
    }
    let diagnostics: Vec<_> = reports.iter().flat_map(Report::diagnostics).collect();
    match args.output {
        Format::Human => output::reports(&reports),
        Format::Json => output::print_json(&diagnostics)?,
        Format::Github => output::print(
            diagnostics
                .into_iter()
                .map(github::annotation)
                .collect::<String>(),
        )?,
        Format::Sarif => output::print_json(&sarif::log(&diagnostics))?,
    }
    if reports.iter().any(Report::is_truncated) && args.output != Format::Human {
        output::note("note: there are more diagnostics than those shown");
    }
    if has_folder {
        output::note(summary::line(configs, &reports));
    }
    ensure!(!reports.iter().any(Report::has_errors), Failure::Reported);
    Ok(())
}

/// Checks one kind config, or the layers of one topology.
fn check(files: &[Found], args: &Args, options: &Options) -> Result<Report> {
    let sources: Vec<Source> = files.iter().map(|file| file.source.clone()).collect();
    if args.diff {
        fix::print_diff(files, &sources, options)
    } else if args.fix {
        fix::apply(files, &sources, options)
    } else if args.output == Format::Sarif && !files.iter().any(Found::is_a_guess) {
        Ok(kind_config::check_with_fixes(&sources, options))
    } else {
        Ok(kind_config::check(&sources, options))
    }
}
