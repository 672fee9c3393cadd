//! A real node's size. Only the running node knows its capacity, so its kubelet gets the rest as a
//! reservation and starts again. Extended resources are written to the Node, which may lose them when
//! its kubelet starts.

use std::collections::BTreeMap;

use serde_json::json;

use crate::base::difference::Difference;
use crate::base::error::Error;
use crate::base::k8s::Quantity;
use crate::base::k8s::resource::{GIVEN, is_extended};
use crate::cluster::live::LiveNode;
use crate::cluster::matching;
use crate::cluster::matching::Matched;
use crate::cluster::session::{Attempt, Session, wait_for};
use crate::compile::plan::PlannedNode;
use crate::kind::{Quantities, Shortfall};

/// Puts flags after kubeadm's, on a second line that overrides its own. Prints when the kubelet started,
/// or nothing if it started it just now. The CPU manager refuses a state that was made with other reservations.
const SCRIPT: &str = r#"set -e
file=/var/lib/kubelet/kubeadm-flags.env
first=$(head -n 1 $file)
wanted=$(printf '%s\n' "$first"; [ -z "$1" ] || printf '%s %s"\n' "${first%\"}" "$1")
if [ "$wanted" = "$(cat $file)" ]; then
  date -u -d "$(systemctl show kubelet --property=ExecMainStartTimestamp --value)" +%FT%TZ
else
  printf '%s\n' "$wanted" >$file.new
  mv $file.new $file
  rm -f /var/lib/kubelet/cpu_manager_state
  systemctl restart kubelet
fi"#;

pub(super) fn attempt(session: &mut Session<'_>) -> Attempt {
    let nodes = session.nodes()?;
    let mut sized = Matched::new(session.plan, &nodes).pairs;
    sized.retain(|(planned, live)| {
        !planned.resources.is_empty() || live.metadata.annotations.contains_key(GIVEN)
    });
    let flags = sized
        .iter()
        .map(|(planned, live)| Ok((&planned.container, flags(planned, live)?)));
    let flags = flags.collect::<Result<Vec<_>, Error>>()?;
    for (planned, live) in &sized {
        tell(planned, live, session);
    }
    if session.is_dry_run {
        return Ok(());
    }
    let engine = &session.engine;
    let starts = engine.executor.each(&flags, |(container, flags)| {
        engine.script(container, SCRIPT, &[flags]).run()
    });
    let mut pending = Vec::new();
    for ((planned, live), start) in sized.into_iter().zip(starts) {
        let start = start?;
        let has_settled = !start.is_empty() && live.has_reported_since(start.trim());
        let differences =
            matching::of_resources(&planned.resources, &dropped_extended(planned, live), live);
        let is_recorded = live.metadata.annotations.get(GIVEN) == names(planned).as_ref();
        // Written any earlier, they could be lost as the kubelet registers.
        if has_settled && (!is_recorded || differences.iter().any(is_of_extended)) {
            write_extended(planned, live, session)?;
        }
        if let Some(Difference::Resource { name, found, .. }) =
            differences.first().filter(|_| has_settled)
        {
            pending.push(format!(
                "the {name} of {} (now {})",
                planned.name,
                found.as_deref().unwrap_or("none")
            ));
        } else if !has_settled || (session.plan.spec.has_cni && !live.is_ready()) {
            pending.push(planned.name.clone());
        }
    }
    wait_for(pending)
}

fn flags(planned: &PlannedNode, live: &LiveNode) -> Result<String, Error> {
    let parsed = |amounts: &BTreeMap<String, String>| -> Quantities {
        amounts
            .iter()
            .filter_map(|(name, text)| Some((name.clone(), Quantity::parse(text)?)))
            .collect()
    };
    match planned
        .spec
        .reservations
        .flags(&parsed(&planned.resources), &parsed(&live.status.capacity))
    {
        Ok(flags) => Ok(flags.join(" ")),
        Err(Shortfall { resource, most }) => Err(Error::NoRoom(format!(
            "{} can offer at most {most} of `{resource}`; state no more in `resources`, or make the pool `simulated: true`",
            planned.name
        ))),
    }
}

/// Each change once, as it was first seen.
fn tell(planned: &PlannedNode, live: &LiveNode, session: &mut Session<'_>) {
    if !session.seen.sized.insert(planned.name.clone()) {
        return;
    }
    for difference in matching::of_resources(&planned.resources, &dropped(planned, live), live) {
        session.mended(difference);
    }
}

fn dropped<'a>(planned: &PlannedNode, live: &'a LiveNode) -> Vec<&'a str> {
    let given = live
        .metadata
        .annotations
        .get(GIVEN)
        .into_iter()
        .flat_map(|names| names.split(','));
    given
        .filter(|name| !planned.resources.contains_key(*name))
        .collect()
}

fn dropped_extended<'a>(planned: &PlannedNode, live: &'a LiveNode) -> Vec<&'a str> {
    dropped(planned, live)
        .into_iter()
        .filter(|name| is_extended(name))
        .collect()
}

fn is_of_extended(difference: &Difference) -> bool {
    matches!(difference, Difference::Resource { name, .. } if is_extended(name))
}

fn names(planned: &PlannedNode) -> Option<String> {
    let names: Vec<&str> = planned.resources.keys().map(String::as_str).collect();
    (!names.is_empty()).then(|| names.join(","))
}

fn write_extended(planned: &PlannedNode, live: &LiveNode, session: &mut Session<'_>) -> Attempt {
    let stated = planned
        .resources
        .keys()
        .map(String::as_str)
        .filter(|name| is_extended(name));
    let amounts: BTreeMap<&str, Option<&String>> = stated
        .chain(dropped_extended(planned, live))
        .map(|name| (name, planned.resources.get(name)))
        .collect();
    let patch = json!({
        "metadata": {"annotations": {GIVEN: names(planned)}},
        "status": {"capacity": amounts, "allocatable": amounts},
    });
    session.seen.nodes = None;
    session.kubectl.patch_status(&[&planned.name], &patch)
}
