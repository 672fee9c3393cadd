//! Takes sources through the stages. Both sorts of file meet in one model and one set of rules.

mod clusters;
mod detect;
mod facts;
mod flags;
mod names;
mod recognize;
mod run;
mod survey;
#[cfg(test)]
mod tests;

pub(crate) use self::clusters::{ClusterClaims, conflicts};
pub(crate) use self::detect::kind_config_in;
pub(crate) use self::run::{Input, Model, Run, run};
pub(crate) use self::survey::{Survey, survey};
