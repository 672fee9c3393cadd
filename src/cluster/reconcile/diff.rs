//! How one resource differs from the plan, and what to do about that.

use crate::base::diagnostic::one_line;
use crate::base::difference::Difference;
use crate::base::error::Error;
use crate::cluster::reporter::Reporter;

pub(in crate::cluster) struct Diff<A = ()> {
    /// What `verify` reports.
    pub differences: Vec<Difference>,
    /// What `apply` and `up` report once the action is done, and `--dry-run` before.
    pub changes: Vec<Difference>,
    /// What the resource's `apply` is to do. It may only keep our books, and so have no change to report.
    pub action: Option<A>,
    /// What must come about by itself before the next resource has its turn.
    pub pending: Vec<String>,
    /// Why the resource cannot be brought to the plan.
    pub refusal: Option<Error>,
    /// What every command tells the user, such as a part that could not be compared.
    pub warnings: Vec<String>,
    /// What only `verify` tells the user.
    pub notes: Vec<String>,
    /// What was compared, such as "labels".
    pub compared: Vec<&'static str>,
    /// The title of a step that is skipped, since it already ran and its effect cannot be observed.
    pub already_ran: Option<String>,
    /// Whether the action makes the later steps that already ran run again.
    pub reruns_later_steps: bool,
}

impl<A> Default for Diff<A> {
    fn default() -> Self {
        Self {
            differences: Vec::new(),
            changes: Vec::new(),
            action: None,
            pending: Vec::new(),
            refusal: None,
            warnings: Vec::new(),
            notes: Vec::new(),
            compared: Vec::new(),
            already_ran: None,
            reruns_later_steps: false,
        }
    }
}

impl<A> Diff<A> {
    pub fn comparing(subject: &'static str) -> Self {
        Self {
            compared: vec![subject],
            ..Self::default()
        }
    }

    /// Adds a difference that the action corrects.
    pub fn add(&mut self, difference: Difference) {
        self.changes.push(difference.clone());
        self.differences.push(difference);
    }

    /// Adds something that is still to do, such as "create the network e2e".
    pub fn add_task(&mut self, description: &str) {
        self.add(Difference::Step {
            description: one_line(description),
        });
    }

    /// Adds a difference that the resource cannot correct.
    pub fn add_conflict(&mut self, difference: Difference) {
        self.differences.push(difference.clone());
        match &mut self.refusal {
            Some(Error::Differs(conflicts)) => conflicts.push(difference),
            other => *other = Some(Error::Differs(vec![difference])),
        }
    }

    pub fn is_in_sync(&self) -> bool {
        self.action.is_none() && self.pending.is_empty() && self.refusal.is_none()
    }

    pub(super) fn report_remarks(&mut self, reporter: &mut Reporter<'_>) {
        for warning in self.warnings.drain(..) {
            reporter.warn(warning);
        }
        if let Some(title) = self.already_ran.take() {
            reporter.already_ran(title);
        }
    }

    /// Drops the action's data, and keeps whether there is one.
    pub(super) fn erased(self) -> Diff {
        Diff {
            differences: self.differences,
            changes: self.changes,
            action: self.action.map(drop),
            pending: self.pending,
            refusal: self.refusal,
            warnings: self.warnings,
            notes: self.notes,
            compared: self.compared,
            already_ran: self.already_ran,
            reruns_later_steps: self.reruns_later_steps,
        }
    }
}
