//! What `fastStart` does while kind is still at work: it loads the images, and gives each node its pod network.
//!
//! A failure here is not reported. The step that loads images follows anyway, and kindnet does the rest 10 s later.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering};
use std::time::Duration;

use crate::base::difference::Change;
use crate::base::error::Error;
use crate::cluster::clients::node::{LiveNode, routes_from};
use crate::cluster::handle::ClusterHandle;
use crate::cluster::progress::Progress;
use crate::cluster::reconcile::reconcile;
use crate::cluster::reporter::{Reporter, Summary};
use crate::cluster::resources::{self, Matched};
use crate::cluster::retry::{RetryPolicy, wait_for};
use crate::cluster::runner::Runner;

const POLL_INTERVAL: Duration = Duration::from_millis(20);
/// A node that has no pod subnet by then is left to kindnet.
const WAIT_FOR_SUBNETS: RetryPolicy = RetryPolicy {
    timeout: Duration::from_secs(8),
    failure_timeout: Duration::ZERO,
};

/// How far kind has come.
#[derive(Clone, Copy)]
enum Stage {
    /// containerd runs with its final config.
    Configured = 1,
    ApiServerIsUp,
    /// The last node has joined, or kind has ended.
    Joined,
}

#[derive(Default)]
pub(super) struct HeadStart {
    stage: AtomicU8,
    has_failed: AtomicBool,
}

impl HeadStart {
    /// Takes the title of a phase that kind has finished.
    pub fn saw_phase(&self, title: &str) {
        match title {
            "Writing configuration" => self.reach(Stage::Configured),
            "Starting control-plane" => self.reach(Stage::ApiServerIsUp),
            "Joining worker nodes" => self.reach(Stage::Joined),
            _ => {}
        }
    }

    /// Runs kind, and tells the background of its end, even if the caller's callback panics.
    pub fn watch(&self, kind: impl FnOnce() -> Result<(), Error>) -> Result<(), Error> {
        let outcome = catch_unwind(AssertUnwindSafe(kind));
        let has_succeeded = matches!(outcome, Ok(Ok(())));
        self.has_failed.store(!has_succeeded, Ordering::SeqCst);
        self.reach(Stage::Joined);
        outcome.unwrap_or_else(|panic| resume_unwind(panic))
    }

    fn reach(&self, stage: Stage) {
        self.stage.store(stage as u8, Ordering::SeqCst);
    }

    /// Works beside kind, and returns the changes that it made. It stops as soon as kind fails.
    pub fn run(&self, cluster: &ClusterHandle<'_>) -> Vec<Change> {
        if !cluster.plan.spec.has_fast_start {
            return Vec::new();
        }
        let executor = cluster.executor.also_stopped_by(&self.has_failed);
        let Ok(cluster) = ClusterHandle::new(cluster.plan, None, executor) else {
            return Vec::new();
        };
        let (changes, ()) = executor.both(
            || self.load_images(&cluster),
            || self.start_pod_network(&cluster),
        );
        changes
    }

    /// Waits for kind to come so far, and returns whether it has.
    fn wait_for(&self, stage: Stage, cluster: &ClusterHandle<'_>) -> bool {
        while self.stage.load(Ordering::SeqCst) < stage as u8 {
            cluster.executor.system.sleep(POLL_INTERVAL);
        }
        !self.has_failed.load(Ordering::SeqCst)
    }

    fn load_images(&self, cluster: &ClusterHandle<'_>) -> Vec<Change> {
        let mut changes = Vec::new();
        if self.wait_for(Stage::Configured, cluster) {
            let mut summary = Summary::default();
            let mut reporter = Reporter::new(&mut summary, |progress| {
                if let Progress::Changed(change) = progress {
                    changes.push(change.clone());
                }
            });
            let mut runner = Runner::new(cluster, &mut reporter, RetryPolicy::QUERY);
            let _ = reconcile(&mut resources::images(cluster.plan), &mut runner);
        }
        changes
    }

    /// Starts with the first control plane, so that CoreDNS starts there while the other nodes join.
    fn start_pod_network(&self, cluster: &ClusterHandle<'_>) {
        if !cluster.plan.spec.has_cni {
            return;
        }
        let all = cluster.plan.nodes.len();
        for (stage, count) in [(Stage::ApiServerIsUp, 1), (Stage::Joined, all)] {
            if !self.wait_for(stage, cluster) || connect_nodes(count, cluster) == Some(all) {
                return;
            }
        }
    }
}

/// Waits until `count` nodes have a pod subnet, and connects all that do. Returns how many those are.
fn connect_nodes(count: usize, cluster: &ClusterHandle<'_>) -> Option<usize> {
    let outcome = WAIT_FOR_SUBNETS.run(cluster.executor, || {
        let mut nodes = cluster.engine.nodes(cluster.first_control_plane())?;
        nodes.retain(|node| {
            !node.spec.pod_cidrs.is_empty() && node.internal_addresses().next().is_some()
        });
        if nodes.len() < count {
            wait_for(vec!["pod subnets".into()])?;
        }
        Ok(nodes)
    });
    let nodes = outcome.ok()?;
    let all: Vec<&LiveNode> = nodes.iter().collect();
    let pairs = Matched::new(cluster.plan, &nodes).pairs;
    cluster.executor.each(&pairs, |(planned, live)| {
        let routes = routes_from(live, &all);
        let (engine, service) = (&cluster.engine, cluster.plan.spec.api_service);
        engine.start_kindnet(&planned.container, &live.pod_subnets(), &routes, service)
    });
    Some(pairs.len())
}
