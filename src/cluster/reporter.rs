//! Reports one cluster's progress, and keeps quiet about steps that have nothing to do.

use std::time::Duration;

use indexmap::IndexMap;

use super::progress::Progress;
use crate::base::difference::{Change, Difference};

/// What is kept of the progress, for the result of `up`.
#[derive(Default)]
pub(super) struct Summary {
    pub warnings: Vec<String>,
    /// The time of each step by its name, over all attempts.
    pub timings: IndexMap<&'static str, Duration>,
}

pub(super) struct Reporter<'a> {
    on_progress: Box<dyn FnMut(Progress<'_>) + 'a>,
    pub summary: &'a mut Summary,
    /// The title of the current step.
    title: Option<String>,
    has_begun: bool,
    /// The titles of steps that were skipped. They are reported in one line.
    already_ran: Vec<String>,
}

impl<'a> Reporter<'a> {
    pub fn new(summary: &'a mut Summary, on_progress: impl FnMut(Progress<'_>) + 'a) -> Self {
        Self {
            on_progress: Box::new(on_progress),
            summary,
            title: None,
            has_begun: false,
            already_ran: Vec::new(),
        }
    }

    pub fn send(&mut self, progress: Progress<'_>) {
        self.flush();
        (self.on_progress)(progress);
    }

    pub fn say(&mut self, text: &str) {
        self.send(Progress::Step(text));
    }

    pub fn changed(&mut self, difference: Difference) {
        self.send(Progress::Changed(&Change { difference }));
    }

    /// Warns once, however often the step is attempted.
    pub fn warn(&mut self, text: String) {
        if !self.summary.warnings.contains(&text) {
            self.send(Progress::Warning(&text));
            self.summary.warnings.push(text);
        }
    }

    pub fn already_ran(&mut self, title: String) {
        self.already_ran.push(title);
    }

    /// Reports the steps that were skipped since the last line.
    pub fn flush(&mut self) {
        if !self.already_ran.is_empty() {
            let line = already_ran(&std::mem::take(&mut self.already_ran));
            (self.on_progress)(Progress::Step(&line));
        }
    }

    /// Enters a step, which is not shown until [`Reporter::begin`] is called.
    pub fn enter(&mut self, title: Option<String>) {
        self.title = title;
        self.has_begun = false;
    }

    /// Shows the current step, if it has a title and is not shown yet.
    pub fn begin(&mut self) {
        if !self.has_begun
            && let Some(title) = self.title.clone()
        {
            self.has_begun = true;
            self.send(Progress::Began(&title));
        }
    }

    pub fn leave(&mut self, name: &'static str, took: Duration, has_succeeded: bool) {
        self.add_time(name, took);
        match self.title.take() {
            Some(title) if self.has_begun && has_succeeded => self.send(Progress::Finished {
                title: &title,
                took,
            }),
            Some(_) if self.has_begun => self.send(Progress::Failed),
            _ => {}
        }
    }

    pub fn add_time(&mut self, name: &'static str, took: Duration) {
        *self.summary.timings.entry(name).or_default() += took;
    }
}

/// Says in one line that these steps were skipped.
pub(super) fn already_ran(titles: &[String]) -> String {
    match titles {
        [only] => format!("Skipped a step that already ran: {only}"),
        _ => format!(
            "Skipped {} steps that already ran: {}",
            titles.len(),
            titles.join("; ")
        ),
    }
}
