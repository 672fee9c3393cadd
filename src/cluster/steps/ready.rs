use crate::base::k8s::TaintEffect;
use crate::cluster::live::{LiveNode, UNREADY_TAINTS};
use crate::cluster::matching::Matched;
use crate::cluster::session::{Attempt, Session, wait_for};
use crate::compile::plan::PlannedNode;

pub(super) fn attempt(session: &mut Session<'_>) -> Attempt {
    let nodes = session.nodes()?;
    let pairs = Matched::new(session.plan, &nodes).pairs;
    if session.plan.spec.has_cni {
        wait_for(
            pairs
                .iter()
                .filter(|(_, live)| !live.is_ready())
                .map(|(planned, _)| planned.name.clone())
                .collect(),
        )?;
    } else {
        session.say("Not waiting for Ready: the default CNI is off");
    }
    for (planned, live) in pairs {
        warn_of_obstacles(planned, live, session);
    }
    Ok(())
}

/// What someone else has done to keep the pool's pods off a node.
fn warn_of_obstacles(planned: &PlannedNode, live: &LiveNode, session: &mut Session<'_>) {
    let name = &planned.name;
    if live.spec.unschedulable {
        session.warn(format!(
            "{name} is cordoned, and takes no pods; `kubectl uncordon {name}` undoes that"
        ));
    }
    for taint in live
        .taints()
        .filter(|taint| !planned.taints.contains(taint))
    {
        let is_told = taint.key == "node.kubernetes.io/unschedulable"
            || UNREADY_TAINTS.contains(&taint.key.as_str());
        if !is_told && taint.effect != TaintEffect::PreferNoSchedule {
            session.warn(format!(
                "{name} has the taint {taint}, which its pool's tolerations do not cover"
            ));
        }
    }
}
