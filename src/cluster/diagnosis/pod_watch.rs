//! Tells a pod that cannot recover from one that is slow, while a step waits for it.

use std::collections::{HashMap, HashSet};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::cluster::clients::error::ClientResult;
use crate::cluster::clients::image_reference::normalize;
use crate::cluster::clients::pods::{self, ContainerStatus, Pod};
use crate::cluster::handle::ClusterHandle;
use crate::topology::layout::provisioning::ImageOrigin;

/// A short wait ends before the first look, and so pays nothing for being watched.
const BETWEEN_LOOKS: Duration = Duration::from_secs(2);
/// By then the kubelet has tried a pull three times.
const PATIENCE_WITH_PULLS: Duration = Duration::from_secs(45);
/// The kubelet takes about 45 s for so many restarts.
const MOST_RESTARTS: u32 = 3;
/// An image that the topology builds is the code under test, and its developer is waiting. These take about 20 s.
const MOST_RESTARTS_IF_BUILT: u32 = 2;
/// What a registry says when trying again will not help.
const REFUSALS: [&str; 4] = [
    ": not found",
    "manifest unknown",
    "pull access denied",
    "no match for platform",
];

#[derive(Default)]
pub(in crate::cluster) struct PodWatch {
    /// Whether the user has said how long to wait, so that only a certain failure ends the wait.
    is_patient: bool,
    history: Mutex<History>,
}

/// Each pod is known by its UID.
#[derive(Default)]
struct History {
    next_look: Option<Instant>,
    /// The images that the topology builds.
    built: Vec<String>,
    pulls_failing_since: HashMap<String, Instant>,
    /// A pod's restarts when it was first seen, or when another pod was last still starting.
    excused_restarts: HashMap<String, u32>,
    /// The pods that seemed lost at the last look. A controller may have been about to replace them.
    suspects: HashSet<String>,
}

impl PodWatch {
    pub fn new(is_patient: bool) -> Self {
        Self {
            is_patient,
            ..Self::default()
        }
    }

    /// Looks at the awaited pods from time to time. Returns why there is no use in waiting, once that is so.
    pub fn verdict(
        &self,
        cluster: &ClusterHandle<'_>,
        awaited: impl FnOnce() -> ClientResult<Vec<Pod>>,
    ) -> Option<String> {
        let mut history = self.history.lock().unwrap_or_else(PoisonError::into_inner);
        let now = cluster.executor.system.now();
        if now < *history.next_look.get_or_insert(now + BETWEEN_LOOKS) {
            return None;
        }
        history.next_look = Some(now + BETWEEN_LOOKS);
        let loads = cluster.plan.provisioning.images.iter();
        let built = loads.filter(|load| matches!(load.origin, Some(ImageOrigin::Build(_))));
        history.built = built.map(|load| normalize(&load.source)).collect();
        let pods = pods::current(awaited().ok()?);
        let others_are_starting = pods.iter().any(Pod::is_crashing)
            && cluster.kubectl.pods(None).ok()?.iter().any(is_starting);
        history.judge(&pods, others_are_starting, self.is_patient, now)
    }
}

impl History {
    fn judge(
        &mut self,
        pods: &[Pod],
        others_are_starting: bool,
        is_patient: bool,
        now: Instant,
    ) -> Option<String> {
        let earlier_suspects = std::mem::take(&mut self.suspects);
        for pod in pods
            .iter()
            .filter(|pod| !pod.is_ready() && !pod.has_finished())
        {
            let uid = &pod.metadata.uid;
            let mut cause = pod.statuses().find_map(certain_failure);
            if !is_patient {
                let by_crashes = self.keeps_crashing(pod, others_are_starting);
                cause = cause
                    .or(self.keeps_failing_to_pull(pod, now))
                    .or(by_crashes);
            }
            if let Some(cause) = cause {
                if earlier_suspects.contains(uid) {
                    return Some(format!("gave up on {}, since {cause}", pod.title()));
                }
                self.suspects.insert(uid.clone());
            }
        }
        None
    }

    fn keeps_failing_to_pull(&mut self, pod: &Pod, now: Instant) -> Option<&'static str> {
        pod.statuses().find_map(ContainerStatus::image_failure)?;
        let since = self
            .pulls_failing_since
            .entry(pod.metadata.uid.clone())
            .or_insert(now);
        if now - *since < PATIENCE_WITH_PULLS {
            return None;
        }
        Some("its image cannot be pulled")
    }

    /// A pod may crash until what it needs is up, so only its restarts since then count.
    fn keeps_crashing(&mut self, pod: &Pod, others_are_starting: bool) -> Option<&'static str> {
        let restarts = pod
            .statuses()
            .map(|status| status.restart_count)
            .max()
            .unwrap_or_default();
        let excused = self
            .excused_restarts
            .entry(pod.metadata.uid.clone())
            .or_insert(restarts);
        if others_are_starting {
            *excused = restarts;
        }
        // A container that runs at this moment may be the one that succeeds.
        let has_exited = pod.statuses().any(|status| {
            status.last_exit().is_some()
                && (status.state.waiting.is_some() || status.state.terminated.is_some())
        });
        let is_built = pod
            .containers()
            .any(|container| self.built.contains(&normalize(&container.image)));
        let most = if is_built {
            MOST_RESTARTS_IF_BUILT
        } else {
            MOST_RESTARTS
        };
        if has_exited && restarts >= most && restarts > *excused {
            return Some("it keeps crashing");
        }
        None
    }
}

fn certain_failure(status: &ContainerStatus) -> Option<&'static str> {
    if status.restart_count > 0
        && status
            .last_exit()
            .is_some_and(|exit| exit.reason == "StartError")
    {
        return Some("its program cannot be started");
    }
    let failure = status.image_failure()?;
    match failure.reason.as_str() {
        "InvalidImageName" => Some("the name of its image is not valid"),
        "ErrImageNeverPull" => Some("its image is not on its node, and may not be pulled"),
        _ if REFUSALS
            .iter()
            .any(|phrase| failure.message.contains(phrase)) =>
        {
            Some("the registry does not give its image")
        }
        _ => None,
    }
}

/// Whether a pod that has a node is on its way to Ready, and has had no trouble.
fn is_starting(pod: &Pod) -> bool {
    !pod.is_ready()
        && !pod.has_finished()
        && !pod.is_terminating()
        && !pod.spec.node_name.is_empty()
        && !pod.is_failing()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// Looks at one container every two seconds, and returns the look at which the watch gives up.
    fn gives_up_at(
        is_patient: bool,
        looks: impl IntoIterator<Item = (Value, bool)>,
    ) -> Option<usize> {
        let (mut history, start) = (History::default(), Instant::now());
        looks
            .into_iter()
            .zip(0..)
            .position(|((status, others_are_starting), count)| {
                let pod =
                    serde_json::from_value(json!({"status": {"containerStatuses": [status]}}))
                        .unwrap();
                history
                    .judge(
                        &[pod],
                        others_are_starting,
                        is_patient,
                        start + BETWEEN_LOOKS * count,
                    )
                    .is_some()
            })
    }

    fn waiting(reason: &str, message: &str) -> Vec<(Value, bool)> {
        vec![
            (
                json!({"state": {"waiting": {"reason": reason, "message": message}}}),
                false
            );
            99
        ]
    }

    fn crashed(restarts: u32) -> Value {
        json!({"restartCount": restarts, "state": {"waiting": {}}, "lastState": {"terminated": {"exitCode": 1}}})
    }

    #[test]
    fn a_bad_image_ends_a_wait_at_once_and_a_broken_network_after_three_pulls() {
        assert_eq!(gives_up_at(true, waiting("InvalidImageName", "")), Some(1));
        assert_eq!(
            gives_up_at(true, waiting("ErrImagePull", "a:1: not found")),
            Some(1)
        );
        assert_eq!(
            gives_up_at(false, waiting("ErrImagePull", "i/o timeout")),
            Some(24)
        );
        assert_eq!(
            gives_up_at(true, waiting("ErrImagePull", "i/o timeout")),
            None
        );
        assert_eq!(gives_up_at(false, waiting("ContainerCreating", "")), None);
    }

    #[test]
    fn crashes_count_only_once_no_other_pod_is_starting() {
        let alone = [0, 1, 2, 2, 3, 3].map(|restarts| (crashed(restarts), false));
        assert_eq!(gives_up_at(false, alone.clone()), Some(5));
        assert_eq!(gives_up_at(true, alone), None);
        let after_another = [
            (2, true),
            (4, true),
            (4, false),
            (4, false),
            (5, false),
            (5, false),
        ];
        assert_eq!(
            gives_up_at(
                false,
                after_another.map(|(restarts, others)| (crashed(restarts), others))
            ),
            Some(5)
        );
    }
}
