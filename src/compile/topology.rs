//! A topology's files and options, and the pure operations on them. Its public methods are in `api`.

use super::compiled::{Compiled, UpModel};
use super::pipeline;
use super::pipeline::{ClusterClaims, Model, Run};
use super::plan::Plan;
use super::record::Record;
use crate::base::diagnostic::{Code, Findings, Report, Source};
use crate::base::error::Error;
use crate::base::host::Host;
use crate::base::k8s::Version;
use crate::base::options::{Options, OutputFormat};
use crate::base::outcome::Outcome;
use crate::base::placement::Placement;
use crate::check::blame::Blame;
use crate::kind::{ContainerdPatches, DEFAULT_NAME, JoinTemplate, Quantities, Target};

/// The warnings about what `up` does itself.
const HANDLED_BY_UP: [Code; 3] = [Code::NeedsApply, Code::NeedsUp, Code::MissingInput];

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
    pub(crate) layers: Vec<Source>,
    pub(crate) options: Options,
    /// The name that [`Topology::uniquely_named`] made up.
    pub(crate) unique_name: Option<String>,
}

impl Topology {
    /// Returns the topology that a plan was compiled from, with its nodes in these containers.
    pub(crate) fn placed(plan: &Plan, placement: Placement) -> Self {
        Self {
            layers: plan.input.layers.clone(),
            options: Options {
                placement,
                ..plan.input.options.clone()
            },
            unique_name: None,
        }
    }

    /// Returns the keys of `clusters`, or none if one of them has been picked.
    pub(crate) fn keys(&self, host: &dyn Host) -> Vec<String> {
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
        let outcome = pipeline::run(&self.layers, &self.options, host, |run| {
            Some(crate::topology::cluster_names(&run.layers()?))
        });
        outcome.value.unwrap_or_default()
    }

    /// Returns a topology for each cluster, with its key if it is one of `clusters`.
    pub(crate) fn split(&self, host: &dyn Host) -> Vec<(Option<String>, Self)> {
        let keys = self.keys(host);
        if keys.is_empty() {
            return vec![(None, self.clone())];
        }
        keys.into_iter()
            .map(|key| (Some(key.clone()), self.picking(&key)))
            .collect()
    }

    fn picking(&self, key: &str) -> Self {
        let mut topology = self.clone();
        topology.options.cluster = Some(key.into());
        topology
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

    /// Names the topology with its own name and a random suffix.
    pub(crate) fn with_name_suffix(mut self, random: u64, host: &dyn Host) -> Self {
        /// With a dash and six random characters, this fits the 40 that any cluster's name may have.
        const LONGEST_PREFIX: usize = 33;

        let mut keys = self.keys(host);
        keys.extend(self.options.cluster.clone().filter(|key| !key.is_empty()));
        let key = keys.first().map_or("", String::as_str);
        // `up` reports any error but one in the name, which the new name replaces.
        let name = self
            .picking(key)
            .read_name(host)
            .unwrap_or_else(|_| DEFAULT_NAME.into());
        let prefix = if key.is_empty() {
            &name
        } else {
            name.strip_suffix(&format!("-{key}"))
                .unwrap_or(DEFAULT_NAME)
        };
        let longest_ending = keys.iter().map(|key| key.len() + 1).max().unwrap_or(0);
        let room = LONGEST_PREFIX.saturating_sub(longest_ending).max(1);
        let prefix: String = prefix.chars().take(room).collect();
        let name = format!(
            "{}-{:06x}",
            prefix.trim_end_matches('.'),
            random & 0xff_ffff
        );
        self.unique_name = Some(name.clone());
        self.options.name = Some(name);
        self
    }

    pub(crate) fn has_unique_name(&self) -> bool {
        self.unique_name.is_some() && self.unique_name == self.options.name
    }

    /// Returns the cluster's name, which a mistake elsewhere in the topology does not hide.
    pub(crate) fn read_name(&self, host: &dyn Host) -> Result<String, Error> {
        self.leniently(host, |run| {
            let layers = run.layers()?;
            run.name(layers)
        })
    }

    /// Returns the cluster's name, but never the default in place of a name that came out empty.
    pub(crate) fn explicit_name(&self, host: &dyn Host) -> Result<String, Error> {
        self.leniently(host, |run| {
            let layers = run.layers()?;
            run.explicit_name(layers)
        })
    }

    /// Does work that a warning must not stop, even with `--strict`.
    fn leniently<T>(
        &self,
        host: &dyn Host,
        work: impl FnOnce(&mut Run<'_>) -> Option<T>,
    ) -> Result<T, Error> {
        let options = Options {
            strict: false,
            ..self.options.clone()
        };
        let (value, _) = pipeline::run(&self.layers, &options, host, work).into_result()?;
        Ok(value)
    }

    /// Compiles the topology, and calls `finish` with its model if it has no errors.
    pub(crate) fn with_model<T>(
        &self,
        target: Target,
        host: &dyn Host,
        finish: impl FnOnce(&Model<'_>, &mut Findings) -> Option<T>,
    ) -> Outcome<T> {
        pipeline::run(&self.layers, &self.options, host, |run| {
            let layers = run.layers()?;
            run.topology(layers, target, finish)
        })
    }

    /// Compiles one cluster for the installed kind. `capacity` asks the engine, and is called only if a node has a size.
    pub(crate) fn compile_for_up(
        &self,
        installed: Option<Version>,
        capacity: impl FnOnce() -> Quantities,
        host: &dyn Host,
    ) -> Result<UpModel, Error> {
        let outcome =
            self.for_up()
                .with_model(Target::installed(installed), host, |model, findings| {
                    let compiled = Compiled::new(model, findings)?;
                    let nodes = &compiled.plan.nodes;
                    if nodes.iter().any(|node| {
                        !node.resources.is_empty() || node.spec.reservations.is_stated()
                    }) {
                        crate::check::check_capacity(
                            model.effect,
                            model.intents,
                            &capacity(),
                            findings,
                        );
                    }
                    let effect = model.effect;
                    let joins = effect.nodes.iter();
                    Some(UpModel {
                        joins: joins.map(|node| JoinTemplate::new(effect, node)).collect(),
                        containerd_patches: ContainerdPatches::new(effect.config, effect.release),
                        record: Record::new(model.layout, model.effect, &compiled.plan, host),
                        blame: Blame::new(model.effect),
                        claims: ClusterClaims::of(self.options.cluster.clone(), model),
                        sources: model.sources.to_vec(),
                        compiled,
                    })
                });
        let (mut model, warnings) = outcome.into_result()?;
        model.compiled.warnings = warnings;
        Ok(model)
    }

    /// Returns the plan of a topology that has a `teardown`. Any other is not compiled, so that its mistakes go unseen.
    pub(crate) fn plan_for_teardown(&self, host: &dyn Host) -> Result<Option<Plan>, Error> {
        if !self
            .layers
            .iter()
            .any(|layer| layer.text().contains("teardown"))
        {
            return Ok(None);
        }
        let plan = self.leniently(host, |run| {
            let layers = run.layers()?;
            run.topology(layers, Target::default(), |model, _| Some(model.plan()))
        })?;
        Ok(Some(plan).filter(|plan| !plan.provisioning.teardown.is_empty()))
    }

    /// Returns every problem that `up` would have with any of the clusters.
    pub(crate) fn check_for_up(&self, host: &dyn Host) -> Report {
        let options = self.for_up().options;
        pipeline::run(&self.layers, &options, host, |run: &mut Run<'_>| {
            run.check()
        })
        .report
    }

    fn for_up(&self) -> Self {
        let mut topology = self.clone();
        topology.options.format = OutputFormat::Kind;
        topology.options.allow.extend(HANDLED_BY_UP);
        topology
    }
}
