//! What is done to a cluster, in order, as data. `cluster::runner` carries it out. Each step looks
//! before it acts, so that one list serves a new cluster and one that is reused.

use crate::compile::plan::Plan;
use crate::compile::record::Record;
use crate::kind::GeneratedFolder;
use crate::topology::layout::provisioning::SetupStep;

#[derive(Clone, Debug)]
pub(crate) enum Step {
    /// Learns whether the cluster exists, and that nothing at hand would fail it later.
    Find,
    /// A cluster that is reused may have lost them, and needs them when a node starts again.
    WriteSideFiles(Vec<GeneratedFolder>),
    /// Has kind make the cluster from this config.
    Create(String),
    /// Starts the stopped containers of a cluster that was there.
    Resume,
    Connect,
    /// Refuses a cluster that was made from other settings.
    Compare {
        record: Record,
        first_fingerprint: Option<String>,
    },
    /// Waits for each node's kubelet.
    Register,
    /// Sees that side files reach the nodes, by one container and a path in it.
    SideFiles(Option<(String, String)>),
    /// Gives the nodes their labels and taints.
    Marks(MarkPolicy),
    Verify,
    Record(Record),
    /// Adds to a record, if there is one, the marks that the nodes now have.
    Remember,
    Ready,
    /// Waits until a pod can be created and scheduled.
    Admit,
    /// Puts the context in the user's kubeconfig.
    Export,
    /// Refuses a manifest, an image or a program that is missing.
    Inputs,
    /// Makes the networks and the registry. The nodes' own network is of use only before they exist.
    Shared {
        with_own_network: bool,
    },
    /// Joins the cluster to them.
    Attach,
    Sysctls,
    /// Gives real nodes their sizes, and takes back those that the topology has dropped.
    Resources,
    Images,
    /// Keeps kind's own pods off simulated nodes.
    KeepOff,
    /// Runs KWOK from this image.
    Simulator(String),
    /// Makes the simulated nodes, and removes those of ours that the topology has dropped.
    Simulate(MarkPolicy),
    /// Learns which steps of `setup` the cluster has had.
    Recall,
    Setup {
        index: usize,
        step: SetupStep,
        title: String,
    },
}

impl Step {
    /// Whether it waits for more than an answer, and so gets its time in `apply` too.
    pub fn takes_time(&self) -> bool {
        matches!(
            self,
            Self::Setup { .. }
                | Self::Shared { .. }
                | Self::Admit
                | Self::Resources
                | Self::Simulator(_)
                | Self::Simulate(_)
        )
    }

    /// Whether the plan asks nothing of it, so that it is not worth a title.
    pub fn is_idle(&self, plan: &Plan) -> bool {
        match self {
            Self::Ready => !plan.spec.has_cni,
            Self::Resources => plan.nodes.iter().all(|node| node.resources.is_empty()),
            Self::Simulate(_) => plan.simulator.is_none(),
            _ => false,
        }
    }

    /// Its key in `timings`, and its title in the progress. One that only does our bookkeeping has no title.
    pub fn names(&self) -> (&'static str, Option<&str>) {
        match self {
            Self::Find => ("find", Some("Looking for the cluster")),
            Self::WriteSideFiles(_) => ("create", None),
            Self::Create(_) => ("create", Some("Creating the cluster")),
            Self::Resume => ("resume", None),
            Self::Connect => ("connect", Some("Connecting")),
            Self::Compare { .. } => ("compare", None),
            Self::Register => ("register", Some("Finding every node")),
            Self::SideFiles(_) => ("sideFiles", None),
            Self::Marks(_) => ("marks", Some("Checking labels and taints")),
            Self::Verify => ("verify", Some("Verifying")),
            Self::Record(_) | Self::Remember => ("record", None),
            Self::Ready => ("ready", Some("Checking that nodes are Ready")),
            Self::Admit => ("admit", Some("Checking that pods are admitted")),
            Self::Inputs => ("inputs", None),
            Self::Shared { .. } => ("shared", Some("Checking the networks and the registry")),
            Self::Attach => ("attach", None),
            Self::Sysctls => ("sysctls", Some("Checking sysctls")),
            Self::Resources => ("resources", Some("Checking the sizes of nodes")),
            Self::KeepOff => ("simulator", None),
            Self::Simulator(_) => ("simulator", Some("Starting the simulator")),
            Self::Simulate(_) => ("simulate", Some("Simulating nodes")),
            Self::Images => ("images", Some("Loading images")),
            Self::Recall => ("setup", None),
            Self::Setup { title, .. } => ("setup", Some(title)),
            Self::Export => ("export", Some("Writing the kubeconfig")),
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct MarkPolicy {
    /// Whether to restore a taint that is gone, which a controller may have removed on purpose.
    pub restores_taints: bool,
    pub is_dry_run: bool,
}

/// What `up` knows of a topology.
pub(crate) struct Blueprint<'a> {
    pub plan: &'a Plan,
    pub config: &'a str,
    pub generated_folders: &'a [GeneratedFolder],
    pub record: Record,
    /// The hash by which the first release would know this cluster.
    pub first_fingerprint: Option<String>,
}

/// The steps of `up`. A cluster that is to be replaced is deleted between `prepare` and `create`.
pub(crate) struct UpSteps {
    /// They need no cluster, and delete nothing.
    pub prepare: Vec<Step>,
    pub create: Step,
    /// They show whether a cluster, new or found, is the topology's.
    pub adopt: Vec<Step>,
    pub finish: Vec<Step>,
}

pub(crate) fn for_up(blueprint: Blueprint<'_>) -> UpSteps {
    let Blueprint {
        plan,
        config,
        generated_folders,
        record,
        first_fingerprint,
    } = blueprint;
    let adopt = vec![
        Step::Resume,
        Step::Connect,
        Step::Compare {
            record: record.clone(),
            first_fingerprint,
        },
        Step::Register,
        Step::SideFiles(side_file(plan, generated_folders)),
        Step::Marks(MarkPolicy::default()),
        Step::Verify,
        Step::Record(record),
    ];
    let end = vec![Step::Ready, Step::Admit, Step::Export];
    UpSteps {
        prepare: [
            vec![Step::Find],
            preparation(plan, true),
            vec![Step::WriteSideFiles(generated_folders.to_vec())],
        ]
        .concat(),
        create: Step::Create(config.into()),
        adopt,
        finish: [filling(plan, Some(MarkPolicy::default())), end].concat(),
    }
}

pub(crate) fn for_apply(plan: &Plan, policy: MarkPolicy) -> Vec<Step> {
    let mut marks = vec![Step::Marks(policy)];
    if !policy.is_dry_run {
        marks.push(Step::Remember);
    }
    [
        vec![Step::Connect],
        preparation(plan, false),
        marks,
        filling(plan, Some(policy)),
    ]
    .concat()
}

/// For a dry run, which tells what is not done.
pub(crate) fn for_verify(plan: &Plan) -> Vec<Step> {
    let shared = preparation(plan, false)
        .into_iter()
        .filter(|step| !matches!(step, Step::Inputs))
        .collect();
    [vec![Step::Connect], shared, filling(plan, None)].concat()
}

fn only_needed<const N: usize>(steps: [(bool, Step); N]) -> Vec<Step> {
    steps
        .into_iter()
        .filter(|(is_needed, _)| *is_needed)
        .map(|(_, step)| step)
        .collect()
}

fn preparation(plan: &Plan, creates: bool) -> Vec<Step> {
    let provisioning = &plan.provisioning;
    let shares = provisioning.registry.is_some()
        || !provisioning.extra_networks.is_empty()
        || (creates && provisioning.network.is_some());
    only_needed([
        (
            !provisioning.images.is_empty() || !provisioning.setup.is_empty(),
            Step::Inputs,
        ),
        (
            shares,
            Step::Shared {
                with_own_network: creates,
            },
        ),
    ])
}

/// With no `policy` it is for `verify`, which compares simulated nodes itself.
fn filling(plan: &Plan, policy: Option<MarkPolicy>) -> Vec<Step> {
    let runs = policy.is_some_and(|policy| !policy.is_dry_run);
    let provisioning = &plan.provisioning;
    let mut steps = only_needed([
        (
            provisioning.registry.is_some() || !provisioning.extra_networks.is_empty(),
            Step::Attach,
        ),
        (
            plan.nodes.iter().any(|node| !node.sysctls.is_empty()),
            Step::Sysctls,
        ),
        (true, Step::Resources),
        (!provisioning.images.is_empty(), Step::Images),
        (plan.simulator.is_some(), Step::KeepOff),
        (
            !plan.simulated.is_empty(),
            Step::Simulator(plan.simulator.clone().unwrap_or_default()),
        ),
        (policy.is_some(), Step::Simulate(policy.unwrap_or_default())),
        // A manifest may hold a pod.
        (runs && !provisioning.setup.is_empty(), Step::Admit),
        (!provisioning.setup.is_empty(), Step::Recall),
    ]);
    for (index, step) in provisioning.setup.iter().enumerate() {
        steps.push(Step::Setup {
            index,
            step: step.clone(),
            title: crate::base::diagnostic::one_line(&step.title),
        });
    }
    steps
}

/// One file of one folder tells whether the engine sees this machine's files.
fn side_file(plan: &Plan, generated_folders: &[GeneratedFolder]) -> Option<(String, String)> {
    let folder = generated_folders.first()?;
    let on_host = format!("{}/{}", folder.path, folder.files.keys().next()?);
    plan.nodes.iter().find_map(|node| {
        let mount = node
            .mounts
            .iter()
            .find(|mount| mount.host_path == folder.path || mount.host_path == on_host)?;
        Some((
            node.container.clone(),
            format!(
                "{}{}",
                mount.container_path,
                on_host.strip_prefix(&mount.host_path)?
            ),
        ))
    })
}
