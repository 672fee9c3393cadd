//! Shows the steps of `up` as a tree, each with its time: live on a terminal, and as plain lines elsewhere.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use kind_config::{Change, Difference, Progress};

use crate::output;

const REDRAW: Duration = Duration::from_millis(100);
const DONE: &str = "\x1b[32m✓\x1b[0m";
const FAILED: &str = "\x1b[91m✗\x1b[0m";

/// The display, which clusters that start in threads of their own share.
pub struct ProgressDisplay {
    started: Instant,
    /// Whether to pass on all that kind prints.
    is_verbose: bool,
    /// The tree of each cluster, by its key if it is one of `clusters`.
    trees: Mutex<HashMap<Option<String>, Tree>>,
}

impl ProgressDisplay {
    pub fn new(is_verbose: bool) -> Self {
        Self {
            started: Instant::now(),
            is_verbose,
            trees: Mutex::default(),
        }
    }

    pub fn show(&self, key: Option<&str>, progress: Progress<'_>) {
        if matches!(progress, Progress::Kind(line) if !self.is_verbose && !line.starts_with("WARN"))
        {
            return;
        }
        let key = key.map(String::from);
        let mut trees = self.trees.lock().unwrap_or_else(PoisonError::into_inner);
        let tree = trees.entry(key.clone()).or_insert_with(|| Tree {
            key,
            open: Vec::new(),
            spinner: ProgressBar::hidden(),
        });
        tree.show(progress);
    }

    /// Clears the spinner, and returns the seconds since the start.
    pub fn end(&self) -> f64 {
        for tree in self
            .trees
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .values()
        {
            tree.spinner.finish_and_clear();
        }
        self.started.elapsed().as_secs_f64()
    }
}

struct Tree {
    key: Option<String>,
    /// The steps that have begun and not ended, from the outermost.
    open: Vec<OpenStep>,
    /// It draws nothing where standard error is no terminal.
    spinner: ProgressBar,
}

struct OpenStep {
    title: String,
    began: Instant,
    /// Whether its title has been printed, since a line had to go under it before it ended.
    has_heading: bool,
    /// Its changes, which are held back until its own line is printed.
    changes: Vec<Change>,
}

impl Tree {
    fn show(&mut self, progress: Progress<'_>) {
        match progress {
            Progress::Began(title) => {
                self.print_heading();
                self.open.push(OpenStep {
                    title: title.into(),
                    began: Instant::now(),
                    has_heading: false,
                    changes: Vec::new(),
                });
                self.spin();
            }
            Progress::Finished { took, .. } => {
                self.end_step(DONE, "done", Some(took));
                self.spin();
            }
            Progress::Failed => {
                while !self.open.is_empty() {
                    self.end_step(FAILED, "failed", None);
                }
            }
            Progress::Changed(change) => match self.open.last_mut() {
                Some(step) => step.changes.push(change.clone()),
                None => self.print_text(0, &change.to_string()),
            },
            Progress::Counted {
                what, done, total, ..
            } if !self.spinner.is_hidden() => {
                self.spinner
                    .set_message(format!("{done} of {total} {what}"));
            }
            Progress::Counted {
                what, done, total, ..
            } => self.print_in_step(&format!("{done} of {total} {what}")),
            Progress::Step(text) | Progress::Output(text) => self.print_in_step(text),
            other => self
                .spinner
                .suspend(|| output::progress_of(self.key.as_deref(), other)),
        }
    }

    fn print_in_step(&mut self, text: &str) {
        self.print_heading();
        self.print_text(self.open.len(), text);
    }

    /// Prints the title of the innermost step, once.
    fn print_heading(&mut self) {
        let Some(step) = self.open.last_mut().filter(|step| !step.has_heading) else {
            return;
        };
        step.has_heading = true;
        let line = format!(" • {}", step.title);
        self.print(self.open.len() - 1, &line);
        self.spin();
    }

    /// Prints the end of the innermost step: its title with `sign`, or under its heading the `verdict`.
    fn end_step(&mut self, sign: &str, verdict: &str, took: Option<Duration>) {
        self.spinner.finish_and_clear();
        let Some(step) = self.open.pop() else { return };
        let (depth, seconds) = (
            self.open.len(),
            took.unwrap_or(step.began.elapsed()).as_secs_f64(),
        );
        let mut changes: Vec<String> = step.changes.iter().map(ToString::to_string).collect();
        if step.has_heading {
            for change in &changes {
                // The change of a `setup` step starts with its title.
                let detail = change
                    .strip_prefix(&step.title)
                    .map_or(change.as_str(), |rest| rest.trim_matches([' ', '(', ')']));
                if !detail.is_empty() {
                    self.print_text(depth + 1, detail);
                }
            }
            self.print(depth + 1, &format!(" {sign} {verdict} ({seconds:.1} s)"));
            return;
        }
        // One change that is the step's whole work says more than the title.
        let title = match &step.changes[..] {
            [only] if matches!(only.difference, Difference::Step { .. }) => changes.remove(0),
            _ => step.title,
        };
        self.print(depth, &format!(" {sign} {title} ({seconds:.1} s)"));
        for change in &changes {
            self.print_text(depth + 1, change);
        }
    }

    /// Prints a line of text at the depth of the steps that it is in.
    fn print_text(&self, depth: usize, text: &str) {
        self.print(
            depth,
            &format!("{}{text}", if depth == 0 { "" } else { " " }),
        );
    }

    fn print(&self, depth: usize, line: &str) {
        let line = format!("{}{line}", "  ".repeat(depth));
        self.spinner
            .suspend(|| output::note_of(self.key.as_deref(), &line));
    }

    /// Shows a spinner for the innermost step. Several clusters get none, since they would draw over each other.
    fn spin(&mut self) {
        self.spinner.finish_and_clear();
        let Some(step) = self.open.last() else {
            return;
        };
        if self.key.is_some() {
            return;
        }
        // A step with a heading has its title on the screen already.
        let (depth, message) = if step.has_heading {
            (self.open.len(), "working")
        } else {
            (self.open.len() - 1, step.title.as_str())
        };
        let style = ProgressStyle::with_template("{prefix} {spinner} {msg} ({elapsed})")
            .unwrap_or_else(|_| ProgressStyle::default_spinner());
        self.spinner = ProgressBar::new_spinner()
            .with_style(style)
            .with_prefix("  ".repeat(depth))
            .with_message(message.to_owned());
        if !self.spinner.is_hidden() {
            self.spinner.enable_steady_tick(REDRAW);
        }
    }
}
