use std::str::FromStr;

use super::{Code, Problem, did_you_mean, quoted};

/// A code as a topology's `allow` names it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Allowed(pub Code);

impl FromStr for Allowed {
    type Err = Problem;

    fn from_str(name: &str) -> Result<Self, Problem> {
        Code::from_name(name).map(Self).ok_or_else(|| {
            let help = did_you_mean(name, Code::ALL.iter().map(|code| code.as_str()));
            Problem::new(
                Code::InvalidValue,
                format!("there is no diagnostic code {}", quoted(name)),
                help.unwrap_or_else(|| "`kind-config explain` lists the codes".into()),
            )
        })
    }
}
