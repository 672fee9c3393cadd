use std::path::Path;

use serde::Serialize;
use serde_json::json;

use super::Pool;
use crate::base::diagnostic::{Code, Diagnostic, Finding, Findings, Origin, Report, Source};
use crate::base::error::Error;
use crate::base::failure::StartFailure;
use crate::base::fingerprint::fingerprint;
use crate::base::k8s::{KubeadmApi, Version};
use crate::base::options::Options;
use crate::base::outcome::Outcome;
use crate::base::yaml;
use crate::base::yaml::Value;
use crate::cluster::step_list::{Blueprint, UpSteps};
use crate::cluster::system::Machine;
use crate::cluster::{step_list, system};
use crate::compile::pipeline::Model;
use crate::compile::plan::Plan;
use crate::compile::record::Record;
use crate::compile::render::NodePatch;
use crate::compile::{pipeline, render};
use crate::kind::{GeneratedFolder, Quantities, Target};
use crate::topology::escape_all;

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
    /// The name that [`Topology::uniquely_named`] made up.
    unique_name: Option<String>,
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
        let is_picked = self
            .options
            .cluster
            .as_ref()
            .is_some_and(|name| !name.is_empty());
        if is_picked
            || !self
                .layers
                .iter()
                .any(|layer| layer.text().contains("clusters"))
        {
            return Vec::new();
        }
        let outcome = pipeline::run(&self.layers, &self.options, &Machine, |run| {
            Some(crate::topology::cluster_names(&run.layers()?))
        });
        outcome.value.unwrap_or_default()
    }

    /// Each of its clusters, with its key if it is one of `clusters`.
    pub fn each_cluster(&self) -> Vec<(Option<String>, Self)> {
        let keys = self.clusters();
        if keys.is_empty() {
            return vec![(None, self.clone())];
        }
        keys.into_iter()
            .map(|key| (Some(key.clone()), self.clone().cluster(&key)))
            .collect()
    }

    pub(crate) fn has_name_option(&self) -> bool {
        self.options
            .name
            .as_ref()
            .is_some_and(|name| !name.is_empty())
    }

    /// The name that `--name` or `KIND_CLUSTER_NAME` gives, if it needs nothing of the files.
    pub(crate) fn name_from_outside(&self) -> Option<&str> {
        if self.options.cluster.is_some() {
            return None;
        }
        if self.has_name_option() {
            return self.options.name.as_deref();
        }
        // The file's name may be built from the variable, or be meant to, and would win.
        if self
            .layers
            .iter()
            .any(|layer| layer.text().contains("KIND_CLUSTER"))
        {
            return None;
        }
        self.options
            .ambient_name
            .as_deref()
            .filter(|name| !name.is_empty())
    }

    /// Every problem of every cluster.
    pub fn check(&self) -> Report {
        super::check(&self.layers, &self.options)
    }

    /// The same, with a name that no other cluster has. It starts with the stated one.
    pub fn uniquely_named(self) -> Self {
        /// With a dash and six random characters, it fits the 40 that any cluster's name may have.
        const LONGEST_PREFIX: usize = 33;
        let key = self
            .clusters()
            .into_iter()
            .next()
            .or(self.options.cluster.clone())
            .unwrap_or_default();
        // `up` finds any fault but that of the name, which a unique one replaces.
        let stated = self
            .clone()
            .cluster(&key)
            .cluster_name()
            .unwrap_or_else(|_| crate::kind::DEFAULT_NAME.into());
        let shared = if key.is_empty() {
            &stated
        } else {
            stated
                .strip_suffix(&format!("-{key}"))
                .unwrap_or(crate::kind::DEFAULT_NAME)
        };
        let prefix: String = shared
            .chars()
            .take(LONGEST_PREFIX.saturating_sub(key.len()).max(1))
            .collect();
        let random =
            std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), ()) & 0xff_ffff;
        let name = format!("{}-{random:06x}", prefix.trim_end_matches('.'));
        Self {
            unique_name: Some(name.clone()),
            ..self
        }
        .name(&name)
    }

    pub(crate) fn has_unique_name(&self) -> bool {
        self.unique_name.is_some() && self.unique_name == self.options.name
    }

    /// The same, without the warnings of what `up` does itself.
    pub(crate) fn for_up(&self) -> Self {
        let mut topology = self.clone();
        topology
            .options
            .allow
            .extend([Code::NeedsApply, Code::NeedsUp, Code::MissingInput]);
        topology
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
        self.compile_for(Target::default(), &self.options, |_, _| ())
            .map(|(compiled, ())| compiled)
    }

    /// The steps that make its cluster with the installed kind, or that reuse one.
    pub(crate) fn steps(
        &self,
        installed: Option<Version>,
        may_reuse: bool,
    ) -> Result<(Compiled, UpSteps), Error> {
        let options = self.for_up().options;
        let target = Target::installed(installed);
        let (compiled, record) = self.compile_for(target, &options, |model, plan| {
            Record::new(model.layout, model.effect, plan, &Machine)
        })?;
        let first_fingerprint = if may_reuse {
            self.first_fingerprint(installed)
        } else {
            None
        };
        let Compiled {
            plan,
            config,
            generated_folders,
            ..
        } = &compiled;
        let steps = step_list::for_up(Blueprint {
            plan,
            config,
            generated_folders,
            record,
            first_fingerprint,
        });
        Ok((compiled, steps))
    }

    /// Refuses sizes that are more than the engine has.
    pub(crate) fn check_sizes(
        &self,
        capacity: &Quantities,
        installed: Option<Version>,
    ) -> Result<(), Error> {
        let outcome = self.with_model(
            Target::installed(installed),
            &self.for_up().options,
            |model, findings| {
                crate::check::past_the_engine(model.effect, model.intents, capacity, findings);
                Some(())
            },
        );
        outcome.into_result().map(drop)
    }

    /// The line that a failed start points at.
    pub(crate) fn locate(
        &self,
        failure: &StartFailure,
        installed: Option<Version>,
    ) -> Option<Diagnostic> {
        let outcome = self.with_model(
            Target::installed(installed),
            &self.lenient_options(),
            |model, findings| {
                findings.push(crate::check::blame::finding(failure, model.effect)?);
                Some(())
            },
        );
        outcome
            .report
            .diagnostics()
            .iter()
            .find(|diagnostic| diagnostic.code == Code::StartFailed)
            .cloned()
    }

    fn first_fingerprint(&self, installed: Option<Version>) -> Option<String> {
        let target = Target {
            installed,
            is_first_release: true,
        };
        let (compiled, ()) = self
            .compile_for(target, &self.lenient_options(), |_, _| ())
            .ok()?;
        Some(fingerprint([compiled.config()]))
    }

    fn compile_for<T>(
        &self,
        target: Target,
        options: &Options,
        also: impl FnOnce(&Model<'_>, &Plan) -> T,
    ) -> Result<(Compiled, T), Error> {
        let outcome = self.with_model(target, options, |model, findings| {
            let plan = model.plan();
            let config = findings.accept(render::config(model.effect.config, &plan))?;
            let (more, generated_folders) = (also(model, &plan), model.generated_folders.to_vec());
            Some((
                Compiled {
                    plan,
                    config,
                    warnings: Report::default(),
                    generated_folders,
                },
                more,
            ))
        });
        outcome.into_result().map(|((compiled, more), warnings)| {
            (
                Compiled {
                    warnings,
                    ..compiled
                },
                more,
            )
        })
    }

    fn with_model<T>(
        &self,
        target: Target,
        options: &Options,
        finish: impl FnOnce(&Model<'_>, &mut Findings) -> Option<T>,
    ) -> Outcome<T> {
        pipeline::run(&self.layers, options, &Machine, |run| {
            let layers = run.layers()?;
            run.topology(layers, target, finish)
        })
    }

    /// For work that a warning must not stop.
    fn lenient_options(&self) -> Options {
        Options {
            strict: false,
            ..self.options.clone()
        }
    }

    /// Each node's `InitConfiguration` or `JoinConfiguration` patch, in the shape of `api`, or else
    /// in the newest shape that the node's kubeadm reads.
    pub fn patches(&self, api: Option<KubeadmApi>) -> Outcome<Vec<NodePatch>> {
        self.with_model(Target::default(), &self.options, |model, _| {
            Some(render::node_patches(model.effect, api))
        })
    }

    /// The cluster's name. A valid stated name does not need the rest of the topology to be right.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if a layer is not a topology, if the name is invalid, or if there is no
    /// name and the topology has an error.
    pub fn cluster_name(&self) -> Result<String, Error> {
        let outcome = pipeline::run(&self.layers, &self.lenient_options(), &Machine, |run| {
            let layers = run.layers()?;
            run.name(layers)
        });
        outcome.into_result().map(|(name, _)| name)
    }

    /// The same, but a name that was meant and came out empty is an error, and does not give the default.
    pub(crate) fn explicit_name(&self) -> Result<String, Error> {
        let outcome = pipeline::run(&self.layers, &self.lenient_options(), &Machine, |run| {
            let layers = run.layers()?;
            run.explicit_name(layers)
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
    generated_folders: Vec<GeneratedFolder>,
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
            .try_for_each(system::write_generated_folder)
    }
}
