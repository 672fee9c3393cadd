//! Results go to standard output, and everything else to standard error.

use std::fmt::Display;
use std::io;
use std::io::{BufWriter, Write};

use anyhow::{Context, Result};
use kind_config::{Progress, Report};
use serde::Serialize;

const WARNING: &str = "\x1b[1;33mwarning\x1b[0m";
const ERROR: &str = "\x1b[1;91merror\x1b[0m";

/// Failures of the command line's own.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// The input has errors, or the cluster differs, and that has been said.
    #[error("see above")]
    Reported,
    /// The error under this one has been printed, and still decides the exit status.
    #[error("see above")]
    Printed,
    /// It could be done, but something would be lost.
    #[error("{0}")]
    Refused(String),
    #[error("{0}")]
    Usage(String),
    /// The command of `run` gave this status, which is ours too.
    #[error("the command exited with {0}")]
    Exited(u8),
}

pub fn print(text: impl Display) -> Result<()> {
    write_with(|out| write!(out, "{text}"))
}

/// Prints a line about one cluster, after its key if it has one.
pub fn print_of(key: Option<&str>, line: impl Display) -> Result<()> {
    print(format_args!("{}{line}\n", prefix(key)))
}

pub fn print_bytes(bytes: &[u8]) -> Result<()> {
    write_with(|out| out.write_all(bytes))
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    write_with(|out| {
        serde_json::to_writer_pretty(&mut *out, value)
            .map_err(io::Error::from)
            .and_then(|()| writeln!(out))
    })
}

/// Returns one cluster's value as it is, or those of several under their keys.
pub fn clusters_json<T: Serialize>(all: &[(Option<String>, T)]) -> Result<serde_json::Value> {
    if let [(None, only)] = all {
        return Ok(serde_json::to_value(only)?);
    }
    let by_key: indexmap::IndexMap<&str, &T> = all
        .iter()
        .map(|(key, value)| (key.as_deref().unwrap_or_default(), value))
        .collect();
    Ok(serde_json::json!({"clusters": serde_json::to_value(by_key)?}))
}

fn write_with(
    write: impl FnOnce(&mut BufWriter<io::StdoutLock<'_>>) -> io::Result<()>,
) -> Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    quiet_if_closed(write(&mut out).and_then(|()| out.flush()))
}

/// A reader that has seen enough, such as `head`, is no failure.
fn quiet_if_closed(outcome: io::Result<()>) -> Result<()> {
    match outcome {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other.context("cannot write to standard output"),
    }
}

pub fn report(report: &Report) {
    reports(std::slice::from_ref(report));
}

pub fn reports(reports: &[Report]) {
    let texts: Vec<String> = reports
        .iter()
        .map(Report::colored)
        .filter(|text| !text.is_empty())
        .collect();
    if !texts.is_empty() {
        note(texts.join("\n").trim_end());
    }
}

pub fn progress(progress: Progress<'_>) {
    progress_of(None, progress);
}

/// Prints the progress that needs no tree of steps. `key` is the cluster's, if it is one of `clusters`.
pub fn progress_of(key: Option<&str>, progress: Progress<'_>) {
    let text = match progress {
        Progress::Checked(warnings) => warnings.colored().trim_end().into(),
        Progress::Step(text) | Progress::Kind(text) | Progress::Output(text) => text.into(),
        Progress::Changed(change) => change.to_string(),
        Progress::Counted {
            what, done, total, ..
        } => format!("{done} of {total} {what}"),
        Progress::Warning(text) => format!("{WARNING}: {text}"),
        Progress::Outdated(fields) => format!(
            "The cluster was made with other values of: {}",
            fields.join(", ")
        ),
        _ => return,
    };
    note_of(key, &text);
}

/// Prints each line of a text to standard error, after the cluster's key if it has one.
pub fn note_of(key: Option<&str>, text: &str) {
    for line in text.lines() {
        note(format!("{}{line}", prefix(key)));
    }
}

/// Returns what each line about one of `clusters` starts with.
fn prefix(key: Option<&str>) -> String {
    key.map(|key| format!("{key}: ")).unwrap_or_default()
}

pub fn warning(message: &str) {
    note(format!("{WARNING}: {message}"));
}

pub fn error(message: &str) {
    note(format!("{ERROR}: {}", message.trim_end()));
}

/// Prints an error about one cluster, with its key on each line if it has one.
pub fn error_of(key: Option<&str>, message: &str) {
    note_of(key, &format!("{ERROR}: {}", message.trim_end()));
}

pub fn note(text: impl Display) {
    // There is nowhere left to report a failure to write here.
    let _ = writeln!(anstream::stderr(), "{text}");
}

/// Prints the reports of a topology's clusters, which are often the same, once each.
pub fn distinct_reports(mut all: Vec<Report>) {
    all.dedup_by(|next, one| next.to_string() == one.to_string());
    reports(&all);
}
