use std::path::Path;

use super::Pool;
use crate::{
    diagnostic::{Code, Report, Source},
    error::Error,
    host,
    host::Machine,
    k8s::{KubeadmApi, Version},
    kind::{SideFolder, Target},
    options::Options,
    outcome::Outcome,
    pipeline,
    plan::Plan,
    render,
    render::NodePatch,
};

/// A description of a cluster: layers that merge in order, and options. Building one never fails;
/// [`Topology::compile`] reports every problem at once.
///
/// ```
/// use kind_config::{Pool, Topology};
///
/// let topology = Topology::from_yaml("pools:\n  workers: ${WORKERS}")
///     .var("WORKERS", "2")
///     .pool(Pool::workers("spot", 1).taint("spot:PreferNoSchedule"))
///     .kubernetes_version("1.34");
/// assert_eq!(topology.compile()?.plan().nodes.len(), 4);
/// # Ok::<(), kind_config::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Topology {
    layers: Vec<Source>,
    options: Options,
}

impl Topology {
    /// A cluster of one node.
    pub fn new() -> Self {
        Self::default()
    }

    /// The topology in `text`. Its relative paths start from the working folder.
    pub fn from_yaml(text: &str) -> Self {
        Self::new().layer(Source::new("<topology>", text))
    }

    /// The topology in a file.
    pub fn from_file(path: impl AsRef<Path>) -> Self {
        Self::new().layer(Source::read(path))
    }

    /// Merges a layer over those so far.
    pub fn layer(mut self, layer: Source) -> Self {
        self.layers.push(layer);
        self
    }

    /// Adds a pool, or merges it over the pool of its name.
    pub fn pool(self, pool: Pool) -> Self {
        self.layer(pool.into_layer())
    }

    /// Replaces all the options.
    pub fn options(mut self, options: Options) -> Self {
        self.options = options;
        self
    }

    /// Sets [`Options::name`].
    pub fn name(mut self, name: &str) -> Self {
        self.options.name = Some(name.into());
        self
    }

    /// Sets [`Options::kubernetes_version`].
    pub fn kubernetes_version(mut self, version: &str) -> Self {
        self.options.kubernetes_version = Some(version.into());
        self
    }

    /// Sets a variable.
    pub fn var(mut self, name: &str, value: &str) -> Self {
        self.options.vars.insert(name.into(), value.into());
        self
    }

    /// Checks the topology and works out its kind config. It writes nothing and runs no program.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`], with every problem found.
    pub fn compile(&self) -> Result<Compiled, Error> {
        self.compile_for(None, &[])
    }

    pub(crate) fn compile_for(
        &self,
        installed_kind: Option<Version>,
        also_allowed: &[Code],
    ) -> Result<Compiled, Error> {
        let options = Options { allow: [&self.options.allow, also_allowed].concat(), ..self.options.clone() };
        let outcome = pipeline::run(&self.layers, &options, &Machine, |run| {
            let layers = run.layers()?;
            run.topology(layers, Target { installed: installed_kind }, |model, findings| {
                let plan = model.plan();
                let config = findings.accept(render::config(model.effect.config, &plan))?;
                Some(Compiled {
                    plan,
                    config,
                    warnings: Report::default(),
                    side_folders: model.side_folders.to_vec(),
                    has_cni: model.effect.config.networking.has_default_cni(),
                })
            })
        });
        outcome.into_result().map(|(compiled, warnings)| Compiled { warnings, ..compiled })
    }

    /// Each node's `InitConfiguration` or `JoinConfiguration` patch, in the shape of `api`, or else
    /// in the newest shape that the node's kubeadm reads.
    pub fn patches(&self, api: Option<KubeadmApi>) -> Outcome<Vec<NodePatch>> {
        pipeline::run(&self.layers, &self.options, &Machine, |run| {
            let layers = run.layers()?;
            run.topology(layers, Target::default(), |model, _| Some(render::node_patches(model.effect, api)))
        })
    }

    /// The cluster's name. A valid stated name does not need the rest of the topology to be right.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if a layer is not a topology, if the name is invalid, or if there is no
    /// name and the topology has an error.
    pub fn cluster_name(&self) -> Result<String, Error> {
        let options = Options { strict: false, ..self.options.clone() };
        let outcome = pipeline::run(&self.layers, &options, &Machine, |run| {
            let layers = run.layers()?;
            run.name(layers)
        });
        outcome.into_result().map(|(name, _)| name)
    }
}

/// A topology that has passed every check.
#[derive(Clone, Debug)]
pub struct Compiled {
    plan: Plan,
    config: String,
    warnings: Report,
    side_folders: Vec<SideFolder>,
    pub(crate) has_cni: bool,
}

impl Compiled {
    /// The kind config. Call [`Compiled::write_side_files`] before you give it to kind.
    pub fn config(&self) -> &str {
        &self.config
    }

    /// Each node as it will be.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// What is doubtful, or needs [`apply`](crate::apply).
    pub fn warnings(&self) -> &Report {
        &self.warnings
    }

    /// Writes the files that the config mounts for `registries` and a pool's `kubelet.config`, if any.
    ///
    /// # Errors
    ///
    /// [`Error::Write`], with nothing left half-written.
    pub fn write_side_files(&self) -> Result<(), Error> {
        self.side_folders.iter().try_for_each(host::write_side_folder)
    }
}
