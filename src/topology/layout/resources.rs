//! Reads a pool's `resources`, which say what each node offers to pods.

use std::collections::BTreeMap;

use super::provisioning::needs_apply;
use crate::base::diagnostic::{Code, Finding, Findings, Traced, did_you_mean, quoted};
use crate::base::k8s::resource::{CPU, HUGE_PAGES, MEASURED, MEMORY, PODS, STORAGE};
use crate::base::k8s::{Quantity, resource};
use crate::topology::{Amount, PoolFields};

pub(crate) type Amounts = BTreeMap<String, Traced<Amount>>;

pub(super) fn of(pool: &PoolFields, findings: &mut Findings) -> Amounts {
    let mut amounts = Amounts::new();
    for (name, amount) in &pool.resources {
        let Some(amount) = amount else { continue };
        let name = Traced::new(name.0.as_str(), name.origin);
        if let Some(finding) =
            bad_name(name, pool.is_simulated()).or_else(|| bad_amount(&name, amount))
        {
            findings.push(finding);
            continue;
        }
        if amounts.is_empty() && !pool.is_simulated() {
            findings.push(needs_apply(name.origin, "a node's size"));
        }
        amounts.insert(name.value.into(), amount.clone());
    }
    amounts
}

fn bad_name(name: Traced<&str>, is_simulated: bool) -> Option<Finding> {
    let refuse = |message: String, help: String| {
        Some(Finding::error(Code::InvalidResource, name.origin, message).help(help))
    };
    let is_of_huge_pages = name
        .strip_prefix(HUGE_PAGES)
        .and_then(Quantity::parse)
        .is_some();
    if is_of_huge_pages && !is_simulated {
        return refuse(
            "a kubelet reports the huge pages of the host, whatever is set".into(),
            "remove it".into(),
        );
    }
    if is_of_huge_pages || MEASURED.contains(&name) || *name == PODS || resource::is_extended(&name)
    {
        return None;
    }
    let own = name.rsplit('/').next().unwrap_or_default();
    // `gpu` is not a typo of `cpu`.
    let is_accelerator = name.ends_with("pu") && !name.eq_ignore_ascii_case(CPU);
    let help = match did_you_mean(&name, [CPU, MEMORY, STORAGE, PODS]) {
        Some(suggestion) if !is_accelerator => suggestion,
        _ => format!("give it a domain of your own, as in `example.com/{own}`"),
    };
    refuse(
        format!(
            "{} is neither a standard nor an extended resource",
            quoted(&name)
        ),
        help,
    )
}

fn bad_amount(name: &str, amount: &Traced<Amount>) -> Option<Finding> {
    let is_in_bytes = [MEMORY, STORAGE].contains(&name) || name.starts_with(HUGE_PAGES);
    let (problem, help) = if is_in_bytes && amount.text.ends_with('m') {
        ("is in thousandths of a byte", "for mebibytes, write `Mi`")
    } else if is_in_bytes && !amount.quantity.is_whole() {
        (
            "is not a whole number of bytes",
            "write it in a smaller unit, such as `1500Mi`",
        )
    } else if name != CPU && !amount.quantity.is_whole() {
        ("is not a whole number", "only `cpu` comes in fractions")
    } else if name == PODS
        && !(Quantity::whole(1)..=Quantity::whole(i32::MAX.into())).contains(&amount.quantity)
    {
        (
            "is not a number of pods that a node can have",
            "write 1 or more, such as 110; a taint keeps pods off",
        )
    } else {
        return None;
    };
    Some(
        Finding::error(
            Code::InvalidResource,
            amount.origin,
            format!("{} {problem}", quoted(&amount.text)),
        )
        .help(help),
    )
}
