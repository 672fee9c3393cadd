//! Whether a node can reach and trust each registry mirror. containerd passes over one that it cannot, without a word.

use crate::base::diagnostic::one_line;
use crate::cluster::clients::error::ErrorKind;
use crate::cluster::clients::registry_probe::Reach;
use crate::cluster::handle::ClusterHandle;
use crate::cluster::reconcile::{Diff, Resource};
use crate::cluster::retry::StepResult;
use crate::cluster::runner::Step;
use crate::compile::plan::Plan;
use crate::topology::layout::provisioning::is_loopback;

pub(super) struct Mirrors;

impl Resource for Mirrors {
    /// What each of the plan's mirrors gave.
    type State = Vec<Reach>;
    type Action = ();

    fn step(&self) -> Step {
        Step::silent("attach")
    }

    fn observe(&self, cluster: &ClusterHandle<'_>) -> StepResult<Self::State> {
        let answers = cluster
            .executor
            .each(&cluster.plan.provisioning.mirrors, |mirror| {
                let (node, ca) = (cluster.first_control_plane(), mirror.ca_in_node.as_deref());
                cluster
                    .engine
                    .probe_registry(node, &mirror.url, ca, mirror.skip_verify)
            });
        let mut all = Vec::new();
        for answer in answers {
            all.push(match answer {
                // A node that cannot be asked says nothing of the mirror.
                Err(failure) if failure.kind != ErrorKind::NotRun => Reach::Answers,
                other => other?,
            });
        }
        Ok(all)
    }

    fn diff(&self, plan: &Plan, answers: Self::State) -> Diff {
        let mut diff = Diff::default();
        for (mirror, answer) in plan.provisioning.mirrors.iter().zip(answers) {
            let (url, registry) = (without_password(&mirror.url), &mirror.registry);
            diff.warnings.push(one_line(&match answer {
                Reach::Answers => continue,
                Reach::Untrusted(cause) => format!(
                    "the nodes do not trust {url}, a mirror of {registry} ({cause}); set that registry's `ca`, or `skipVerify`"
                ),
                Reach::Unreachable(cause) if is_loopback(&url) => format!(
                    "the nodes cannot reach {url}, a mirror of {registry} ({cause}); in a node that address is the node itself, so name the mirror's container"
                ),
                Reach::Unreachable(cause) => format!(
                    "the nodes cannot reach {url}, a mirror of {registry} ({cause}); check its scheme and port, and that it runs on the nodes' network"
                ),
            }));
        }
        diff
    }
}

fn without_password(url: &str) -> String {
    match (url.split_once("://"), url.rsplit_once('@')) {
        (Some((scheme, _)), Some((_, rest))) => format!("{scheme}://{rest}"),
        _ => url.into(),
    }
}
