//! The public methods of [`Topology`] and [`Compiled`].

use std::path::Path;

use serde::Serialize;
use serde_json::json;

use super::Pool;
use crate::base::diagnostic::{Code, Finding, Origin, Report, Source};
use crate::base::error::Error;
use crate::base::k8s::KubeadmApi;
use crate::base::options::Options;
use crate::base::outcome::Outcome;
use crate::base::yaml;
use crate::base::yaml::Value;
use crate::cluster::system::{Machine, write_generated_folder};
use crate::compile::cluster_api::{ClusterApiManifests, ClusterApiPlan};
use crate::compile::plan::Plan;
use crate::compile::render::NodePatch;
use crate::compile::{Compiled, Topology, pipeline, render};
use crate::kind::Target;
use crate::topology::escape_all;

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

    /// Sets any field, by its path from the top of a topology. The value is whatever serializes as
    /// the field is written, such as a number or a `serde_json::json!`, and merges as a layer does.
    /// Its text is never taken for a variable.
    ///
    /// ```
    /// let topology = kind_config::Topology::new()
    ///     .set(["networking", "ipFamily"], "dual")
    ///     .set(["pools", "big", "kubelet", "args", "max-pods"], 200)
    ///     .set(["pools", "big", "taints"], ["big:NoSchedule"]);
    /// assert_eq!(topology.compile()?.plan().nodes[1].kubelet_args["max-pods"], "200");
    /// # Ok::<(), kind_config::Error>(())
    /// ```
    pub fn set(
        self,
        path: impl IntoIterator<Item = impl Into<String>>,
        value: impl Serialize,
    ) -> Self {
        let path: Vec<String> = path.into_iter().map(Into::into).collect();
        let name = format!("<{}>", path.join("."));
        self.layer(match serde_json::to_value(value) {
            Ok(value) => {
                let layer = path
                    .into_iter()
                    .rev()
                    .fold(value, |value, key| json!({key: value}));
                Source::new(
                    &name,
                    &yaml::write(&Value::from_json(escape_all(layer), Origin::DEFAULT)),
                )
            }
            Err(error) => {
                let fault = Finding::error(
                    Code::InvalidValue,
                    Origin::DEFAULT,
                    format!("cannot set this field: {error}"),
                );
                Source::faulty(
                    &name,
                    "",
                    Some(fault.help("give a value that JSON can hold")),
                )
            }
        })
    }

    /// Replaces the options, but for a name, a version or a variable that `options` leaves unset.
    pub fn options(mut self, options: Options) -> Self {
        let earlier = std::mem::replace(&mut self.options, options);
        self.options.name = self.options.name.or(earlier.name);
        self.options.kubernetes_version = self
            .options
            .kubernetes_version
            .or(earlier.kubernetes_version);
        self.options.cluster = self.options.cluster.or(earlier.cluster);
        self.options.vars = earlier.vars.into_iter().chain(self.options.vars).collect();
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

    /// Sets [`Options::cluster`].
    pub fn cluster(mut self, name: &str) -> Self {
        self.options.cluster = Some(name.into());
        self
    }

    /// The keys of `clusters`. There are none if one has been picked, or if the layers cannot be read.
    pub fn clusters(&self) -> Vec<String> {
        self.keys(&Machine)
    }

    /// Returns a topology for each cluster, with its key if it is one of `clusters`.
    pub fn each_cluster(&self) -> Vec<(Option<String>, Self)> {
        self.split(&Machine)
    }

    /// Finds every problem of every cluster.
    pub fn check(&self) -> Report {
        super::check(&self.layers, &self.options)
    }

    /// Gives the topology a name that no other cluster has: its own, with a random suffix.
    pub fn uniquely_named(self) -> Self {
        self.with_name_suffix(crate::cluster::system::random(), &Machine)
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
        let (compiled, warnings) = self
            .with_model(Target::default(), &Machine, Compiled::new)
            .into_result()?;
        Ok(Compiled {
            warnings,
            ..compiled
        })
    }

    /// Checks the topology and works out its manifests for Cluster API. It writes nothing and runs no program.
    ///
    /// ```
    /// let topology = kind_config::Topology::from_yaml("pools: {web: {count: 4, zones: [a, b]}}");
    /// let manifests = topology.name("shop").compile_for_cluster_api()?;
    /// assert!(manifests.yaml().contains("kind: MachineDeployment"));
    /// assert_eq!(manifests.plan().machines[1].name, "shop-web-a");
    /// # Ok::<(), kind_config::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`], with every problem found.
    pub fn compile_for_cluster_api(&self) -> Result<ClusterApiManifests, Error> {
        let outcome = pipeline::run(&self.layers, &self.options, &Machine, |run| {
            let layers = run.layers()?;
            run.cluster_api(layers, ClusterApiManifests::new)
        });
        let (mut manifests, warnings) = outcome.into_result()?;
        manifests.warnings = warnings;
        Ok(manifests)
    }

    /// Each group of machines as Cluster API will make it. Like [`plan`](crate::plan), it gives the
    /// same result on every machine.
    pub fn plan_for_cluster_api(&self) -> Outcome<ClusterApiPlan> {
        pipeline::run(&self.layers, &self.options.for_check(), &Machine, |run| {
            let layers = run.layers()?;
            run.cluster_api(layers, ClusterApiPlan::new)
        })
    }

    /// Each node's `InitConfiguration` or `JoinConfiguration` patch, in the shape of `api`, or else
    /// in the newest shape that the node's kubeadm reads.
    pub fn patches(&self, api: Option<KubeadmApi>) -> Outcome<Vec<NodePatch>> {
        self.with_model(Target::default(), &Machine, |model, _| {
            Some(render::node_patches(model.effect, api))
        })
    }

    /// The cluster's name. A valid name does not need the rest of the topology to be right.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if a layer is not a topology, if the name is invalid, or if there is no
    /// name and the topology has an error.
    pub fn cluster_name(&self) -> Result<String, Error> {
        self.read_name(&Machine)
    }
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
        self.generated_folders
            .iter()
            .try_for_each(write_generated_folder)
    }
}
