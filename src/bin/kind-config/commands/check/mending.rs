//! `--fix` and `--diff`.

use std::path::PathBuf;

use anyhow::Result;
use kind_config::{Options, Report, Source};
use similar::TextDiff;

use crate::{files, files::IfExists, output, shared};

/// Gives what is left. Standard input is mended to standard output.
pub fn make(paths: &[PathBuf], sources: &[Source], options: &Options) -> Result<Report> {
    let fixed = kind_config::fix(sources, options);
    let mut changed = Vec::new();
    for ((path, before), after) in paths.iter().zip(sources).zip(&fixed.sources) {
        if shared::is_standard_stream(path) {
            output::print_bytes(&after.to_bytes())?;
        } else if before.text() != after.text() {
            changed.push((path.clone(), after.to_bytes()));
        }
    }
    files::write_all(&changed, IfExists::Replace)?;
    for each in &fixed.mended {
        output::note(format!("{}:{}: mended {}: {}", each.file, each.line, each.code, each.message));
    }
    Ok(fixed.report)
}

/// Gives what the files have now, since they stay as they are.
pub fn show(paths: &[PathBuf], sources: &[Source], options: &Options) -> Result<Report> {
    let fixed = kind_config::fix(sources, options);
    for ((path, before), after) in paths.iter().zip(sources).zip(&fixed.sources) {
        let name = path.display().to_string();
        // With the byte order mark, so that `patch` finds the first line.
        let [before, after] =
            [before, after].map(|source| String::from_utf8(source.to_bytes()).unwrap_or(source.text().into()));
        output::print(TextDiff::from_lines(&before, &after).unified_diff().header(&name, &name))?;
    }
    Ok(kind_config::check(sources, options))
}
