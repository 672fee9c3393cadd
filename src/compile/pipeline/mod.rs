//! Takes sources through the stages. Both sorts of file meet in one model and one set of rules.

mod cluster_api;
mod clusters;
mod dependencies;
mod detect;
mod facts;
mod flags;
mod known_values;
mod names;
mod recognize;
mod run;
mod survey;
#[cfg(test)]
mod tests;
mod unknown;

pub(crate) use self::clusters::{ClusterClaims, conflicts};
pub(crate) use self::dependencies::is_local;
pub(crate) use self::detect::kind_config_in;
pub(crate) use self::known_values::edited_later;
pub(crate) use self::run::{Input, Model, Run, run};
pub(crate) use self::survey::{Survey, survey};
