//! Says why pods are not Ready: their exits, their last log lines and their warning events.

use std::collections::BTreeSet;

use indexmap::IndexMap;

use crate::base::diagnostic::counted;
use crate::cluster::clients::kubectl::Kubectl;
use crate::cluster::clients::pods::{self, ContainerStatus, Pod};

const MOST_PODS: usize = 3;
const MOST_EVENTS: usize = 4;

/// Describes one pod of each workload that is not Ready.
///
/// If all of the `awaited` ones are, it describes the failing pods of the cluster, since an operator may be the cause.
pub(in crate::cluster) fn describe_pods(awaited: Vec<Pod>, kubectl: &Kubectl<'_>) -> Vec<String> {
    let mut unready = pods::current(awaited);
    unready.retain(|pod| !pod.is_ready());
    if unready.is_empty() {
        unready = pods::current(kubectl.pods(None).unwrap_or_default());
        unready.retain(|pod| !pod.is_ready() && pod.is_failing());
    }
    unready.sort_by_key(|pod| !pod.is_failing());
    let mut seen = BTreeSet::new();
    unready.retain(|pod| seen.insert(pod.workload()));
    unready.truncate(MOST_PODS);
    kubectl
        .executor
        .each(&unready, |pod| describe(pod, kubectl))
        .concat()
}

fn describe(pod: &Pod, kubectl: &Kubectl<'_>) -> Vec<String> {
    let state = if pod.has_finished() {
        "has failed"
    } else {
        "is not Ready"
    };
    let mut lines = vec![format!("{} {state}", pod.title())];
    for status in pod.statuses().filter(|status| !status.ready) {
        let waiting = status.state.waiting.as_ref();
        // The later containers only wait for an init container.
        if waiting.is_some_and(|waiting| waiting.reason == "PodInitializing") {
            continue;
        }
        lines.push(format!("  container {} {}", status.name, summary(status)));
        if waiting.is_none() || status.last_exit().is_some() {
            let is_running_again = status.last_exit().is_some()
                && waiting.is_none()
                && status.state.terminated.is_none();
            let log = kubectl
                .last_log_lines(pod, &status.name, is_running_again)
                .unwrap_or_default();
            lines.extend(log.lines().map(|line| format!("    | {line}")));
        }
    }
    // Of the events that have one reason, the longest says most.
    let mut messages: IndexMap<String, String> = IndexMap::new();
    for event in kubectl
        .warning_events(&pod.metadata.namespace, &pod.metadata.uid)
        .unwrap_or_default()
    {
        let [reason, message] =
            ["reason", "message"].map(|field| event[field].as_str().unwrap_or_default());
        let kept = messages.entry(reason.into()).or_default();
        if message.len() >= kept.len() {
            *kept = message.trim().into();
        }
    }
    for (reason, message) in messages
        .iter()
        .skip(messages.len().saturating_sub(MOST_EVENTS))
    {
        lines.push(format!("  event {reason}: {message}"));
    }
    lines
}

fn summary(status: &ContainerStatus) -> String {
    if let Some(exit) = status.last_exit() {
        let restarts = counted(status.restart_count as usize, "restart");
        let message = if exit.message.is_empty() {
            String::new()
        } else {
            format!(": {}", exit.message.trim())
        };
        return format!(
            "exited with code {} ({}{message}), and has had {restarts}",
            exit.exit_code, exit.reason
        );
    }
    match &status.state.waiting {
        Some(waiting) if waiting.message.is_empty() || status.image_failure().is_some() => {
            format!("is waiting ({})", waiting.reason)
        }
        Some(waiting) => format!("is waiting ({}: {})", waiting.reason, waiting.message),
        None => "is running, and is not ready".into(),
    }
}
