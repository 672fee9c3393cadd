//! Asks the nodes what fails, and judges whether it can still come right.

use std::time::Duration;

use super::signs;
use super::signs::has_any;
use crate::base::failure::{Cause, StartFailure};
use crate::base::k8s::Component;
use crate::cluster::clients::engine::Engine;
use crate::compile::plan::Plan;

const PROBE: &str = include_str!("probe.sh");
const PROBE_TIMEOUT: Duration = Duration::from_secs(15);

/// kind takes a node for booted once its log has one of these.
const BOOTED: [&str; 2] = ["multi-user system", "detected cgroup v1"];
/// An error with these words is about something else, which may only be slow.
const WAITING: [&str; 16] = [
    "connection refused",
    "connection reset",
    "deadline exceeded",
    "deadlineexceeded",
    "context canceled",
    "timed out",
    "i/o timeout",
    "handshake timeout",
    "client.timeout",
    "is forbidden",
    "election lost",
    "etcdserver:",
    "containerd.sock",
    "failed to reserve",
    "poststarthook",
    "unable to initialize network",
];
/// An error with these words does not go away by waiting.
const MISUSE: [&str; 8] = [
    "unknown",
    "invalid",
    "unrecognized",
    "unsupported",
    "not defined",
    "must be",
    "should be",
    "failed to parse",
];
/// The ports of etcd and the API server.
const OWN_PORTS: [&str; 3] = [":2379", ":2380", ":6443"];

/// A program that has failed, and is not running.
#[derive(Debug)]
pub(super) struct Crash {
    node: String,
    component: String,
    /// Whether it never got as far as running.
    is_blocked: bool,
    failures: u32,
    error: String,
}

pub(in crate::cluster) fn has_booted(log: &str) -> bool {
    has_any(log, &BOOTED)
}

/// Lists the failing programs in the order of the nodes, and in each from the cause to its effects.
///
/// A node that has not booted is not asked: on cgroup v2, an `exec` before then can keep its kubelet from ever starting.
pub(super) fn all(plan: &Plan, engine: &Engine<'_>) -> Vec<Crash> {
    let reports = engine.executor.each(&plan.nodes, |node| {
        if !has_booted(&engine.boot_log(&node.container)) {
            return Vec::new();
        }
        let report = engine
            .script(&node.container, PROBE, &[])
            .timeout(PROBE_TIMEOUT)
            .run()
            .unwrap_or_default();
        report
            .lines()
            .filter_map(|line| Crash::read(&node.container, line))
            .collect()
    });
    reports.into_iter().flatten().collect()
}

impl Crash {
    fn read(node: &str, line: &str) -> Option<Self> {
        let [component, how, failures, error] = line.splitn(4, '\t').collect::<Vec<_>>()[..] else {
            return None;
        };
        let failures = failures
            .trim()
            .parse()
            .ok()
            .filter(|failures| *failures > 0)?;
        Some(Self {
            node: node.into(),
            component: component.into(),
            is_blocked: how == "blocked",
            failures,
            error: error.into(),
        })
    }

    pub fn waits_for_another(&self) -> bool {
        let error = self.error.to_lowercase();
        let dials_another_server = self.component == Component::ApiServer.program()
            && !self.is_blocked
            && error.contains("dial tcp")
            && !OWN_PORTS.iter().any(|port| error.contains(port));
        has_any(&error, &WAITING) && !dials_another_server
    }

    /// Whether there is no use in waiting. It counts failures and never seconds, so a slow machine changes nothing.
    pub fn is_hopeless(&self) -> bool {
        let enough = if ["kubelet", "containerd"].contains(&self.component.as_str()) {
            // systemd starts these again each second.
            5
        } else if self.is_blocked
            || has_any(&self.error, &MISUSE)
            || self.error.contains("dial tcp")
        {
            2
        } else {
            3
        };
        self.failures >= enough && !self.waits_for_another()
    }

    pub fn failure(&self) -> StartFailure {
        let component = || Cause::Component {
            node: self.node.clone(),
            component: self.component.clone(),
        };
        StartFailure::new(
            signs::exhaustion(&self.error).unwrap_or_else(component),
            &self.error,
        )
    }
}

#[cfg(test)]
mod tests {
    use super::Crash;

    #[test]
    fn only_repeated_failures_of_its_own_are_hopeless() {
        let cases = [
            ("kubelet\texits\t4\tunknown flag: --x", false),
            ("kubelet\texits\t5\tunknown flag: --x", true),
            (
                "kubelet\texits\t50\tdial unix /run/containerd/containerd.sock: no such file",
                false,
            ),
            ("kube-scheduler\texits\t1\tError: unknown flag: --x", false),
            ("kube-scheduler\texits\t2\tError: unknown flag: --x", true),
            ("kube-scheduler\texits\t2\topen /x: no such file", false),
            ("kube-scheduler\texits\t3\topen /x: no such file", true),
            ("kube-scheduler\texits\t9\tLeaderelection lost", false),
            (
                "kube-apiserver\texits\t9\tdial tcp 127.0.0.1:2379: connection refused",
                false,
            ),
            (
                "kube-apiserver\texits\t2\tdial tcp 127.0.0.1:9: connection refused",
                true,
            ),
            (
                "etcd\tblocked\t9\tCreatePodSandbox: context deadline exceeded",
                false,
            ),
            ("etcd\tblocked\t2\tno runtime for x is configured", true),
        ];
        for (line, is_hopeless) in cases {
            assert_eq!(
                Crash::read("n", line).unwrap().is_hopeless(),
                is_hopeless,
                "{line}"
            );
        }
    }
}
