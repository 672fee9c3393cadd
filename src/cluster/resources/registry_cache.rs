//! A pull-through cache. Its container outlives clusters, and is shared by all that pull from its upstream.
//!
//! The nodes have it as their first mirror, and go on to the next if it does not answer. So no failure here fails `up`.

use std::time::{Duration, Instant};

use crate::base::diagnostic::one_line;
use crate::base::difference::Difference;
use crate::base::error::Error;
use crate::cluster::clients::containers::Container;
use crate::cluster::clients::engine::MADE_LABEL;
use crate::cluster::clients::error::ClientResult;
use crate::cluster::clients::registry_probe::Reach;
use crate::cluster::handle::ClusterHandle;
use crate::cluster::locks;
use crate::cluster::reconcile::{Diff, Resource};
use crate::cluster::reporter::Reporter;
use crate::cluster::retry::{StepError, StepResult};
use crate::cluster::runner::Step;
use crate::compile::plan::Plan;
use crate::topology::layout::provisioning::RegistryCache;

/// The registry listens only once it has reached its upstream.
const START_TIMEOUT: Duration = Duration::from_secs(10);
const CA_PATH: &str = "/kind-config-ca.crt";
const PROXY_VARIABLES: [&str; 6] = [
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
    "http_proxy",
    "https_proxy",
    "no_proxy",
];

pub(super) struct Cache {
    wanted: RegistryCache,
    /// When this command started it, or why it could not.
    start: Option<Result<Instant, String>>,
}

pub(super) enum State {
    Serving,
    /// It is absent, stopped, or not on the nodes' network.
    ToStart,
    Starting,
    Failed(String),
}

impl Cache {
    pub fn new(wanted: &RegistryCache) -> Self {
        Self {
            wanted: wanted.clone(),
            start: None,
        }
    }

    fn after_start(
        &self,
        started: Instant,
        found: Option<&Container>,
        cluster: &ClusterHandle<'_>,
    ) -> ClientResult<State> {
        let engine = &cluster.engine;
        if !found.is_some_and(Container::is_up) {
            return Ok(State::Failed(format!(
                "it has exited: {}",
                self.last_error(cluster)
            )));
        }
        Ok(
            match engine.probe_registry(
                cluster.first_control_plane(),
                &self.wanted.url(),
                None,
                false,
            )? {
                Reach::Answers => State::Serving,
                _ if cluster.executor.system.now() - started < START_TIMEOUT => State::Starting,
                Reach::Unreachable(cause) | Reach::Untrusted(cause) => {
                    State::Failed(format!("it does not answer: {cause}"))
                }
            },
        )
    }

    /// Returns what the registry said as it exited. It panics if it cannot reach its upstream.
    fn last_error(&self, cluster: &ClusterHandle<'_>) -> String {
        let mut lines = Vec::new();
        let logs = cluster
            .engine
            .command(&["logs"])
            .flag("tail", "60")
            .arg(&self.wanted.name);
        let _ = logs.run_with(&mut |line| {
            lines.extend(line.map(String::from));
            Ok(())
        });
        let panic = lines
            .iter()
            .rev()
            .find_map(|line| line.strip_prefix("panic: "));
        panic
            .or(lines.last().map(String::as_str))
            .unwrap_or("it printed nothing")
            .into()
    }

    fn start(&self, cluster: &ClusterHandle<'_>) -> ClientResult {
        let (engine, name) = (&cluster.engine, &self.wanted.name);
        engine.check_network_support("cache")?;
        let _lock = locks::take_shared(cluster.executor)?;
        if engine.container(name)?.is_none() {
            self.create(cluster)?;
        }
        let Some(found) = engine
            .container(name)?
            .filter(|found| found.labels.contains_key(MADE_LABEL))
        else {
            return Err(Error::NameTaken(format!(
                "the container {name} is not one that kind-config made"
            ))
            .into());
        };
        if let Some(ca) = self.wanted.ca.as_ref().filter(|_| !found.is_running) {
            // A copy outlives the folder of the topology, and a mount would not.
            let file = std::fs::canonicalize(ca).unwrap_or(ca.into());
            engine
                .command(&["cp"])
                .arg(file)
                .arg(format!("{name}:{CA_PATH}"))
                .execute()?;
        }
        // Its upstream may be a container on this network.
        let network = &cluster.network()?.network.name;
        if !found.networks.contains_key(network) {
            engine.connect(network, name)?;
        }
        if found.is_up() {
            Ok(())
        } else {
            engine.start(&found)
        }
    }

    fn create(&self, cluster: &ClusterHandle<'_>) -> ClientResult {
        let RegistryCache {
            name,
            upstream,
            image,
            ..
        } = &self.wanted;
        let mut command = cluster
            .engine
            .command(&["create"])
            .flag("label", MADE_LABEL)
            .flag("name", name)
            // `down --prune` may remove the nodes' network, and never removes this one.
            .flag("network", "bridge")
            .flag("env", format!("REGISTRY_PROXY_REMOTEURL={upstream}"))
            .flag("env", "REGISTRY_STORAGE_DELETE_ENABLED=true")
            .flag("env", "OTEL_TRACES_EXPORTER=none");
        if self.wanted.ca.is_some() {
            command = command.flag("env", format!("SSL_CERT_FILE={CA_PATH}"));
        }
        for variable in PROXY_VARIABLES {
            if cluster.executor.system.env_var(variable).is_some() {
                command = command.flag("env", variable);
            }
        }
        command.arg(image).without_timeout().execute()
    }
}

impl Resource for Cache {
    type State = State;
    type Action = ();
    const WRITES_OBJECTS: bool = false;

    fn step(&self) -> Step {
        Step::titled(
            "attach",
            format!("Starting the cache of {}", self.wanted.registry),
        )
    }

    fn observe(&self, cluster: &ClusterHandle<'_>) -> StepResult<State> {
        if let Some(Err(cause)) = &self.start {
            return Ok(State::Failed(cause.clone()));
        }
        let found = cluster.engine.container(&self.wanted.name)?;
        if let Some(Ok(started)) = self.start {
            return Ok(self.after_start(started, found.as_ref(), cluster)?);
        }
        let network = &cluster.network()?.network.name;
        let is_serving =
            found.is_some_and(|found| found.is_up() && found.networks.contains_key(network));
        Ok(if is_serving {
            State::Serving
        } else {
            State::ToStart
        })
    }

    fn diff(&self, _: &Plan, state: State) -> Diff {
        let (mut diff, registry) = (Diff::comparing("the caches"), &self.wanted.registry);
        let task = Difference::Step {
            description: format!("start the cache of {registry}"),
        };
        match state {
            // The change is reported only once the cache answers.
            State::Serving if self.start.is_some() => diff.changes.push(task),
            State::Serving => {}
            State::ToStart => {
                diff.differences.push(task);
                diff.action = Some(());
            }
            State::Starting => diff.pending.push(format!("the cache of {registry}")),
            State::Failed(cause) => {
                diff.warnings.push(one_line(&format!(
                    "the cache of {registry} did not start, so the nodes pull directly: {cause}"
                )));
            }
        }
        diff
    }

    fn apply(&mut self, (): (), cluster: &ClusterHandle<'_>, _: &mut Reporter<'_>) -> StepResult {
        self.start = Some(match self.start(cluster) {
            Ok(()) => Ok(cluster.executor.system.now()),
            Err(failure) if matches!(failure.error, Error::Interrupted) => {
                return Err(failure.into());
            }
            Err(failure) => Err(failure.error.summary()),
        });
        Err(StepError::Pending(vec![format!(
            "the cache of {}",
            self.wanted.registry
        )]))
    }
}
