//! Prints the progress of `apply` and `load`, whose changes are their result.

use anyhow::Result;
use kind_config::Progress;

use crate::output;

pub struct ChangePrinter<'k> {
    key: Option<&'k str>,
    /// The title of the current step, which is printed only if the step has output.
    heading: Option<String>,
    /// How the printing of each change went.
    printed: Vec<Result<()>>,
}

impl<'k> ChangePrinter<'k> {
    pub fn new(key: Option<&'k str>) -> Self {
        Self {
            key,
            heading: None,
            printed: Vec::new(),
        }
    }

    pub fn show(&mut self, progress: Progress<'_>) {
        match progress {
            Progress::Changed(change) => self.printed.push(output::print_of(self.key, change)),
            Progress::Began(title) => self.heading = Some(format!("• {title}")),
            Progress::Output(line) => {
                if let Some(heading) = self.heading.take() {
                    output::note_of(self.key, &heading);
                }
                output::note_of(self.key, line);
            }
            other => output::progress_of(self.key, other),
        }
    }

    /// Returns whether there was any change.
    pub fn finish(self) -> Result<bool> {
        let has_changes = !self.printed.is_empty();
        self.printed.into_iter().collect::<Result<()>>()?;
        Ok(has_changes)
    }
}
