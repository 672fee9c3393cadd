//! Which clusters a command's arguments name, worked out here and not by the library.

use std::fmt;

use crate::Existing;
use crate::world::fake::Fault;
use crate::world::invoke::{Command, Input, StartFlags};

/// How a topology gives its name.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NameField {
    Absent,
    Literal(&'static str),
    /// `name: ${N}`, with this value.
    Variable(&'static str),
}

/// Everything in a command's arguments that bears on names.
#[derive(Clone, Debug)]
pub struct Naming {
    pub field: NameField,
    pub flag: Option<&'static str>,
    pub ambient: Option<&'static str>,
    /// The keys of `clusters`.
    pub keys: Vec<&'static str>,
    /// Whether the topology says `clustres`.
    pub is_misspelt: bool,
    pub picked: Option<&'static str>,
    pub names_the_file: bool,
}

/// One command, as a user would type it.
#[derive(Clone, Debug)]
pub struct Typed {
    pub command: Command,
    pub naming: Naming,
    pub input: Input,
    pub fault: Option<Fault>,
}

impl Naming {
    fn flag(&self) -> Option<&'static str> {
        self.flag.filter(|name| !name.is_empty())
    }

    fn base(&self) -> Option<&'static str> {
        let of_file = match self.field {
            NameField::Absent | NameField::Variable("") => None,
            NameField::Literal(name) | NameField::Variable(name) => Some(name),
        };
        self.flag().or(self.ambient).or(of_file)
    }

    /// The clusters that `up` makes.
    pub fn targets(&self) -> Vec<String> {
        if self.is_misspelt {
            return Vec::new();
        }
        if self.keys.is_empty() {
            return vec![self.base().unwrap_or("kind").into()];
        }
        let keys = self.picked.map_or(self.keys.clone(), |key| vec![key]);
        keys.iter()
            .map(|key| {
                self.base()
                    .map_or((*key).into(), |base| format!("{base}-{key}"))
            })
            .collect()
    }

    /// Whether the user meant to give a name, and it came out empty.
    pub fn is_empty(&self) -> bool {
        self.base().is_none() && (self.flag.is_some() || self.field == NameField::Variable(""))
    }

    /// A name that `down` may also take for a cluster's whole name, since it needs no topology.
    pub fn whole_name(&self) -> Option<&'static str> {
        if self.names_the_file || self.picked.is_some() {
            return None;
        }
        // `run` sets the variable to the whole name of one of `clusters`.
        let is_whole = |name: &&str| {
            self.is_misspelt
                || self
                    .keys
                    .iter()
                    .any(|key| name == key || name.ends_with(&format!("-{key}")))
        };
        self.flag().or(self.ambient.filter(is_whole))
    }

    pub fn has_unique_name(&self, flags: &StartFlags) -> bool {
        self.flag().is_none() && flags.existing == Existing::Refuse && !flags.reset
    }
}

impl Typed {
    pub fn start_flags(&self) -> Option<&StartFlags> {
        match &self.command {
            Command::Up(flags) | Command::Reset(flags) | Command::Run { flags, .. } => Some(flags),
            _ => None,
        }
    }
}

impl fmt::Display for Typed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{:?}\n    {:?}\n    fault: {:?}",
            self.command, self.input, self.fault
        )
    }
}
