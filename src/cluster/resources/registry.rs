//! The local registry's container. It is created if it is absent, and never replaced, since it holds pushed images.

use crate::base::error::Error;
use crate::cluster::clients::containers::Container;
use crate::cluster::clients::engine::MADE_LABEL;
use crate::cluster::clients::image_reference::normalize;
use crate::cluster::handle::ClusterHandle;
use crate::cluster::locks;
use crate::cluster::reconcile::{Diff, Resource};
use crate::cluster::reporter::Reporter;
use crate::cluster::retry::StepResult;
use crate::cluster::runner::Step;
use crate::compile::plan::Plan;
use crate::topology::layout::provisioning::LocalRegistry;

pub(super) struct Registry(pub LocalRegistry);

impl Resource for Registry {
    type State = Option<Container>;
    type Action = ();
    const WRITES_OBJECTS: bool = false;

    fn step(&self) -> Step {
        Step::titled("shared", format!("Starting the registry {}", self.0.name))
    }

    fn observe(&self, cluster: &ClusterHandle<'_>) -> StepResult<Self::State> {
        cluster.engine.check_network_support("localRegistry")?;
        Ok(cluster
            .engine
            .container(&self.0.name)
            .map_err(Error::from)?)
    }

    fn diff(&self, _: &Plan, found: Self::State) -> Diff {
        let LocalRegistry { name, image, .. } = &self.0;
        let mut diff = Diff::comparing("the registry");
        if let Some(found) = &found {
            diff.refusal = self.obstacle(found).map(Error::NameTaken);
            if diff.refusal.is_some() {
                return diff;
            }
            if normalize(&found.image) != normalize(image) {
                diff.warnings.push(format!(
                    "the registry {name} runs {}, not {image}, and is kept for the images in it; remove that container to replace it",
                    found.image
                ));
            }
        }
        if !found.is_some_and(|found| found.is_up()) {
            diff.add_task(&format!("start the registry {name} at {}", self.0.host()));
            diff.action = Some(());
        }
        diff
    }

    fn apply(&mut self, (): (), cluster: &ClusterHandle<'_>, _: &mut Reporter<'_>) -> StepResult {
        let _lock = locks::take_shared(cluster.executor)?;
        // Another command may have created it while we waited for the lock.
        let Some(found) = self.observe(cluster)? else {
            return self.create(cluster);
        };
        match self.obstacle(&found) {
            Some(obstacle) => Err(Error::NameTaken(obstacle).into()),
            None => Ok(cluster.engine.start(&found).map_err(Error::from)?),
        }
    }
}

impl Registry {
    /// Says why an existing container of the registry's name cannot serve as it.
    fn obstacle(&self, found: &Container) -> Option<String> {
        let LocalRegistry { name, port, image } = &self.0;
        let program = found
            .image
            .rsplit('/')
            .next()
            .and_then(|last| last.split([':', '@']).next());
        if found.image != *image
            && !matches!(program, Some("registry" | "distribution"))
            && !is_ours(found)
        {
            return Some(format!(
                "the container {name} runs {}, and is no registry",
                found.image
            ));
        }
        let wanted = (i32::from(*port), i32::from(LocalRegistry::INNER_PORT));
        if !found
            .port_bindings
            .iter()
            .any(|bound| (bound.host_port, bound.container_port) == wanted)
        {
            return Some(format!(
                "the registry {name} exists, and is not published on port {port}"
            ));
        }
        None
    }

    fn create(&self, cluster: &ClusterHandle<'_>) -> StepResult {
        let LocalRegistry { name, port, image } = &self.0;
        let outcome = cluster
            .engine
            .command(&["run"])
            .help("check `localRegistry`: its image must be in the engine or where the engine can pull it")
            .arg("--detach")
            .flag("restart", "always")
            .flag("label", MADE_LABEL)
            .flag("name", name)
            // Rootless podman connects a container to more networks only if it started on a bridge.
            .flag("network", "bridge")
            .flag("publish", format!("127.0.0.1:{port}:{}", LocalRegistry::INNER_PORT))
            .arg(image)
            .without_timeout()
            .run();
        // A container that could not get its port is left behind, half made.
        if outcome.is_err() && self.observe(cluster)?.as_ref().is_some_and(is_ours) {
            cluster
                .engine
                .command(&["rm"])
                .args(["--force", "--volumes", name])
                .run()?;
        }
        Ok(outcome.map(drop)?)
    }
}

fn is_ours(container: &Container) -> bool {
    container.labels.contains_key(MADE_LABEL)
}
