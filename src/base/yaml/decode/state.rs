//! The state that all the decoders of one document share.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use crate::base::diagnostic::{Findings, Occurrence};
use crate::base::yaml::ValueKind;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Dialect {
    /// A scalar takes its field's type, quoted or not.
    Topology,
    /// As in kind, a quoted number is not a number, and an empty string counts as absent.
    Kind,
}

pub(super) struct State<'a> {
    pub dialect: Dialect,
    /// The values that had an error, which later attempts skip.
    pub pruned: HashSet<Occurrence>,
    /// How far each long collection has been decoded.
    pub progress: RefCell<HashMap<*const ValueKind, usize>>,
    pub findings: RefCell<&'a mut Findings>,
}

impl<'a> State<'a> {
    pub fn new(dialect: Dialect, findings: &'a mut Findings) -> Self {
        let findings = RefCell::new(findings);
        Self {
            dialect,
            pruned: HashSet::new(),
            progress: RefCell::default(),
            findings,
        }
    }
}
