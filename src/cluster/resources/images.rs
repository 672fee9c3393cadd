//! The images in the nodes. Nodes that lack the same images share one save, and import in parallel.

use std::collections::BTreeMap;

use super::image_sources::{ImageSource, look_up, missing, unreadable};
use super::running_nodes::{InNode, in_node};
use crate::base::error::Error;
use crate::cluster::clients::archive;
use crate::cluster::clients::containerd::{Image, NodeImages};
use crate::cluster::clients::engine::Engine;
use crate::cluster::handle::ClusterHandle;
use crate::cluster::reconcile::{Diff, Resource};
use crate::cluster::reporter::Reporter;
use crate::cluster::retry::{RetryPolicy, StepError, StepResult};
use crate::cluster::runner::Step;
use crate::cluster::system::private_folder;
use crate::compile::plan::Plan;
use crate::topology::layout::provisioning::{ImageLoad, ImageOrigin};

/// A node's container, and its pool.
pub(in crate::cluster) type Receiver = (String, Option<String>);

pub(in crate::cluster) struct Images {
    loads: Vec<ImageLoad>,
    nodes: Vec<Receiver>,
}

/// What one node lacks.
pub(in crate::cluster) struct Delivery {
    container: String,
    platform: String,
    /// The places, among the sources, of those that it must import.
    imports: Vec<usize>,
    /// The images that it must end up with, each with the place of its source.
    images: Vec<(usize, Image)>,
}

impl Images {
    pub fn new(loads: Vec<ImageLoad>, nodes: Vec<Receiver>) -> Self {
        Self { loads, nodes }
    }

    pub fn of_plan(plan: &Plan) -> Self {
        let nodes = plan.nodes.iter();
        Self::new(
            plan.provisioning.images.clone(),
            nodes
                .map(|node| (node.container.clone(), node.pool.clone()))
                .collect(),
        )
    }
}

impl Resource for Images {
    /// Each item's source if it has one, and the images of each node that is to get any.
    type State = (
        Vec<Option<ImageSource>>,
        Vec<(Receiver, InNode<NodeImages>)>,
    );
    type Action = (Vec<ImageSource>, Vec<Delivery>);
    const WRITES_OBJECTS: bool = false;

    fn step(&self) -> Step {
        Step::titled("images", "Loading images")
    }

    fn observe(&self, cluster: &ClusterHandle<'_>) -> StepResult<Self::State> {
        let (engine, executor) = (&cluster.engine, cluster.executor);
        let mut asked = self.nodes.clone();
        asked.retain(|node| self.loads.iter().any(|load| is_for(load, node)));
        let (sources, answers) = executor.both(
            || look_up(&self.loads, engine),
            || executor.each(&asked, |(container, _)| engine.node_images(container)),
        );
        let sources = sources?;
        let mut nodes = Vec::new();
        for (node, answer) in asked.into_iter().zip(answers) {
            let images = in_node(&node.0, answer)?;
            nodes.push((node, images));
        }
        Ok((sources, nodes))
    }

    fn diff(&self, _: &Plan, (sources, nodes): Self::State) -> Diff<Self::Action> {
        let mut diff = Diff::default();
        let mut absent = Vec::new();
        for (load, source) in self.loads.iter().zip(&sources) {
            if source.is_none() && !load.is_optional {
                absent.push(load);
            }
        }
        let sources: Vec<ImageSource> = sources.into_iter().flatten().collect();
        for load in &self.loads {
            if let Some(ImageOrigin::Build(_)) = load.origin {
                diff.notes.push(format!(
                    "{} was compared as it was last built, and not with its source",
                    load.source
                ));
            }
        }
        let mut deliveries = Vec::new();
        for (node, found) in nodes {
            diff.compared.push("images");
            match found {
                Ok(found) => {
                    deliveries.extend(diff_node(&sources, &node, &found, &mut diff));
                    // With no image in the engine to compare, a node can still be seen to lack the name.
                    for load in &absent {
                        if is_for(load, &node) && !load.is_archive && !found.has_name(&load.source)
                        {
                            diff.add_task(&format!("{}: load {}", node.0, load.source));
                        }
                    }
                }
                Err(difference) => diff.add_conflict(difference),
            }
        }
        // Only a dry run or `verify` gets here before an image is built or pulled.
        if let Some(load) = absent.iter().find(|load| load.origin.is_none()) {
            diff.refusal = Some(missing(load));
        }
        if !deliveries.is_empty() {
            diff.action = Some((sources, deliveries));
        }
        diff
    }

    fn apply(
        &mut self,
        (sources, deliveries): Self::Action,
        cluster: &ClusterHandle<'_>,
        _: &mut Reporter<'_>,
    ) -> StepResult {
        // Each archive is a batch of its own, and a node's images of the engine are one.
        let mut batches: BTreeMap<Vec<usize>, Vec<&Delivery>> = BTreeMap::new();
        for delivery in &deliveries {
            let (archives, of_engine): (Vec<usize>, Vec<usize>) = delivery
                .imports
                .iter()
                .partition(|index| sources[**index].load.is_archive);
            for index in archives {
                batches.entry(vec![index]).or_default().push(delivery);
            }
            if !of_engine.is_empty() {
                batches.entry(of_engine).or_default().push(delivery);
            }
        }
        for (batch, receivers) in &batches {
            let batch: Vec<&ImageSource> = batch.iter().map(|index| &sources[*index]).collect();
            import(&batch, receivers, &cluster.engine)?;
        }
        for outcome in cluster.executor.each(&deliveries, |delivery| {
            give_names(delivery, &sources, &cluster.engine)
        }) {
            outcome?;
        }
        Ok(())
    }
}

fn is_for(load: &ImageLoad, (_, pool): &Receiver) -> bool {
    load.pools
        .as_ref()
        .is_none_or(|pools| pool.as_ref().is_some_and(|pool| pools.contains(pool)))
}

fn diff_node<A>(
    sources: &[ImageSource],
    node: &Receiver,
    found: &NodeImages,
    diff: &mut Diff<A>,
) -> Option<Delivery> {
    // Where two items have one name, the later wins.
    let mut images: Vec<(usize, Image)> = Vec::new();
    for (index, source) in sources
        .iter()
        .enumerate()
        .filter(|(_, source)| is_for(&source.load, node))
    {
        for image in &source.images {
            images.retain(|(_, earlier)| {
                !earlier.names.iter().any(|name| image.names.contains(name))
            });
            images.push((index, image.clone()));
        }
    }
    let mut imports = Vec::new();
    let mut lacks_any = false;
    for own in images.chunk_by(|one, next| one.0 == next.0) {
        let index = own[0].0;
        let source = &sources[index];
        let foreign = own
            .iter()
            .find_map(|(_, image)| found.foreign_platforms(image));
        if let Some(platforms) = foreign.or(source
            .platform
            .clone()
            .filter(|platform| *platform != found.platform))
        {
            diff.refusal = Some(wrong_platform(source, &platforms, &found.platform));
        }
        if own.iter().any(|(_, image)| !found.has(image)) {
            diff.add_task(&format!("{}: load {}", node.0, source.load.source));
            lacks_any = true;
        }
        if own
            .iter()
            .any(|(_, image)| found.any_name_of(image).is_none())
        {
            imports.push(index);
        }
    }
    if !lacks_any {
        return None;
    }
    Some(Delivery {
        container: node.0.clone(),
        platform: found.platform.clone(),
        imports,
        images,
    })
}

fn wrong_platform(source: &ImageSource, platforms: &str, wanted: &str) -> Error {
    Error::Unusable {
        place: source.load.place.clone(),
        what: format!(
            "{} is for {platforms}, and the nodes are {wanted}; build or pull it with `--platform {wanted}`",
            source.load.source
        ),
    }
}

/// Imports one archive, or some images of the engine, into nodes.
fn import(
    batch: &[&ImageSource],
    receivers: &[&Delivery],
    engine: &Engine<'_>,
) -> Result<(), Error> {
    let folder = private_folder()?;
    let path = match batch {
        [only] if only.load.is_archive => archive::plain(only.load.source.as_ref(), folder.path())
            .map_err(|cause| unreadable(&only.load, &cause))?,
        _ => {
            let path = folder.path().join("images.tar");
            let mut save = engine
                .command(&["save"])
                .flag("output", &path)
                .without_timeout();
            if engine.is_podman() {
                // Without this, podman takes the later names for tags of the first image.
                save = save.arg("--multi-image-archive");
            }
            save.args(batch.iter().map(|source| &source.load.source))
                .run()?;
            path
        }
    };
    let outcomes = engine.executor.each(receivers, |node| {
        engine.import(&node.container, &node.platform, &path)
    });
    outcomes.into_iter().collect()
}

/// Gives each image the names that pods use, which an archive of podman's or of an ID does not have.
fn give_names(
    delivery: &Delivery,
    sources: &[ImageSource],
    engine: &Engine<'_>,
) -> Result<(), Error> {
    let node = &delivery.container;
    // containerd takes a moment to name a new image after its ID.
    RetryPolicy::for_starting_cluster(std::time::Duration::from_secs(10)).run(
        engine.executor,
        || {
            let found = engine.node_images(node)?;
            for (index, image) in &delivery.images {
                let source = &sources[*index];
                if let Some(platforms) = found.foreign_platforms(image) {
                    return Err(wrong_platform(source, &platforms, &found.platform).into());
                }
                let Some(existing) = found.any_name_of(image) else {
                    let what = format!(
                        "{node} does not have {} after its import; check that it has a part for {}",
                        source.load.source, found.platform
                    );
                    return Err(StepError::Transient(Error::Unusable {
                        place: source.load.place.clone(),
                        what,
                    }));
                };
                for name in found.missing_names(image) {
                    engine.tag(node, existing, name)?;
                }
                for alias in found.missing_aliases(image) {
                    engine.tag(node, existing, &alias)?;
                }
            }
            Ok(())
        },
    )
}
