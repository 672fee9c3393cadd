//! The commands other than `up`, on any [`System`](super::system::System). `api` runs them on this machine.

pub(crate) mod apply;
pub(crate) mod down;
pub(crate) mod existing;
pub(crate) mod fail;
pub(crate) mod list;
pub(crate) mod load;
pub(crate) mod names;
pub(crate) mod orphans;
pub(crate) mod prune;
pub(crate) mod reset;
pub(crate) mod run;
pub(crate) mod selector;
pub(crate) mod start;
pub(crate) mod stop;
pub(crate) mod verify;
