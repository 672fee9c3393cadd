//! Reads the `args` of a component as its flags.

use indexmap::IndexMap;

use crate::base::diagnostic::Traced;
use crate::base::k8s::{Component, support};
use crate::topology::Args;

/// The values of flags, by their names without dashes.
pub(crate) type FlagValues = IndexMap<Traced<String>, Traced<String>>;

/// Returns a component's flags. A flag that needs a value is left out if its variable is empty.
pub(super) fn flags_of(component: Component, args: &Args) -> FlagValues {
    let mut flags = flag_values(args);
    flags.retain(|name, value| {
        !(value.origin.is_blank() && support::needs_a_value(component, name))
    });
    flags
}

pub(super) fn flag_values(args: &Args) -> FlagValues {
    args.iter()
        .map(|(name, value)| (Traced::new(name.0.clone(), name.origin), value.clone()))
        .collect()
}
