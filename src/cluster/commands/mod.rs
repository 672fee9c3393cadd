//! The commands other than `up`, on any [`System`](super::system::System). `api` runs them on this machine.

pub(crate) mod apply;
pub(crate) mod down;
pub(crate) mod list;
pub(crate) mod load;
pub(crate) mod orphans;
pub(crate) mod prune;
pub(crate) mod reset;
pub(crate) mod run;
pub(crate) mod verify;
