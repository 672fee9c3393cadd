//! The steps of `up`, each with its time: live on a terminal, and as plain lines elsewhere.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use kind_config::Progress;

use crate::output;

const REDRAW: Duration = Duration::from_millis(100);

/// The display, for clusters that start in threads of their own.
pub struct SharedSteps(Mutex<Steps>);

impl SharedSteps {
    pub fn new(shows_kind: bool) -> Self {
        Self(Mutex::new(Steps {
            started: Instant::now(),
            spinner: ProgressBar::hidden(),
            open: None,
            shows_kind,
        }))
    }

    /// `key` is the cluster's, if it is one of `clusters`.
    pub fn show(&self, key: Option<&str>, progress: Progress<'_>) {
        let mut steps = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        match key {
            Some(key) => steps.show_among_others(key, progress),
            None => steps.show(progress),
        }
    }

    /// Clears the spinner, and returns the seconds since the start.
    pub fn end(&self) -> f64 {
        let steps = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        steps.spinner.finish_and_clear();
        steps.started.elapsed().as_secs_f64()
    }
}

struct Steps {
    started: Instant,
    /// It draws nothing where standard error is no terminal.
    spinner: ProgressBar,
    /// The last to begin, until it finishes.
    open: Option<(String, Instant)>,
    shows_kind: bool,
}

impl Steps {
    fn show(&mut self, progress: Progress<'_>) {
        match progress {
            Progress::Began(title) => {
                self.open = Some((title.into(), Instant::now()));
                self.spin(title);
            }
            Progress::Finished { title, took, .. } => {
                self.spinner.finish_and_clear();
                self.open = None;
                output::note(format!(
                    " \x1b[32m✓\x1b[0m {title} ({:.1} s)",
                    took.as_secs_f64()
                ));
            }
            Progress::Failed => {
                self.spinner.finish_and_clear();
                if let Some((title, began)) = self.open.take() {
                    output::note(format!(
                        " \x1b[91m✗\x1b[0m {title} ({:.1} s)",
                        began.elapsed().as_secs_f64()
                    ));
                }
            }
            Progress::Counted {
                what, done, total, ..
            } if !self.spinner.is_hidden() => {
                self.spinner
                    .set_message(format!("{done} of {total} {what}"));
            }
            // The step's own line follows.
            Progress::Changed(change)
                if self
                    .open
                    .as_ref()
                    .is_some_and(|(title, _)| *title == change.to_string()) => {}
            Progress::Kind(line) if !self.shows_kind && !line.starts_with("WARN") => {}
            other => self.spinner.suspend(|| output::progress(other)),
        }
    }

    /// Plain lines, each with its cluster's key.
    fn show_among_others(&self, key: &str, progress: Progress<'_>) {
        match progress {
            Progress::Finished { title, took, .. } => {
                output::note(format!(
                    " \x1b[32m✓\x1b[0m {key}: {title} ({:.1} s)",
                    took.as_secs_f64()
                ));
            }
            Progress::Failed => output::note(format!(" \x1b[91m✗\x1b[0m {key}")),
            Progress::Kind(_) if !self.shows_kind => {}
            Progress::Step(text) | Progress::Kind(text) | Progress::Output(text) => {
                output::note(format!("{key}: {text}"));
            }
            other => output::progress(other),
        }
    }

    fn spin(&mut self, title: &str) {
        self.spinner.finish_and_clear();
        let style = ProgressStyle::with_template(" {spinner} {msg} ({elapsed})")
            .unwrap_or_else(|_| ProgressStyle::default_spinner());
        self.spinner = ProgressBar::new_spinner()
            .with_style(style)
            .with_message(title.to_owned());
        if !self.spinner.is_hidden() {
            self.spinner.enable_steady_tick(REDRAW);
        }
    }
}
