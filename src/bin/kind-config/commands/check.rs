use anyhow::{Result, ensure};
use clap::ValueEnum;
use kind_config::{Diagnostic, Report, Severity, Source};

use crate::{output, output::Failure, shared::Input};

#[derive(clap::Args)]
#[command(mut_arg("files", |files| files.help("Topologies or kind configs, each checked alone; `-` is standard input")))]
pub struct Args {
    /// Take the files as the layers of one topology
    #[arg(long)]
    merge: bool,

    /// Snippets on standard error, or JSON or GitHub annotations on standard output
    #[arg(short, long, value_name = "FORMAT", default_value = "human")]
    output: Format,

    #[command(flatten)]
    input: Input,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Human,
    Json,
    Github,
}

pub fn run(args: &Args) -> Result<()> {
    let options = args.input.flags.clone().options();
    let sources = args.input.sources()?;
    let reports: Vec<Report> = if args.merge {
        vec![kind_config::check(&Source::layers(sources), &options)]
    } else {
        sources.map(|source| kind_config::check(&[source], &options)).collect()
    };
    let diagnostics = reports.iter().flat_map(Report::diagnostics);
    match args.output {
        Format::Human => output::reports(&reports),
        Format::Json => output::print_json(&diagnostics.collect::<Vec<_>>())?,
        Format::Github => output::print(diagnostics.map(annotation).collect::<String>())?,
    }
    if reports.iter().any(Report::is_truncated) && !matches!(args.output, Format::Human) {
        output::note("note: there are more diagnostics than those shown");
    }
    ensure!(!reports.iter().any(Report::has_errors), Failure::Reported);
    Ok(())
}

/// A workflow command of GitHub Actions.
fn annotation(diagnostic: &Diagnostic) -> String {
    let data = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    let file = data(&diagnostic.file).replace(':', "%3A").replace(',', "%2C");
    let level = if diagnostic.severity == Severity::Error { "error" } else { "warning" };
    let Diagnostic { code, line, column, message, help, .. } = diagnostic;
    format!(
        "::{level} file={file},line={line},col={column},title={code}::{}\n",
        data(&format!("{message}\nhelp: {help}"))
    )
}
