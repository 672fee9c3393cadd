//! Who may delete a cluster, and the one function that does.

mod delete;
pub(super) mod ownership;
mod release;

pub(super) use self::delete::{Deletable, ExplicitName, delete};
pub(super) use self::release::{could_not_delete, keeping};
pub(crate) use self::release::{release, roll_back};
