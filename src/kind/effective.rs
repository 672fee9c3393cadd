//! The result of a kind config: the patched documents that kubeadm reads, and each node's labels
//! and taints.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use super::patching::{Patcher, check_argument_shapes};
use super::{Config, ConfigNode, Namer, Release, defaults};
use crate::base::common::NodePath;
use crate::base::diagnostic::{Findings, Origin, Traced};
use crate::base::k8s::{
    Component, Document, NODE_LABELS, REGISTER_WITH_TAINTS, Taint, control_plane,
};
use crate::base::yaml::{Budget, Size, Value};
use crate::kubeadm::arguments;
use crate::kubeadm::{DesiredNode, KubeadmConfig, KubeadmNode, metadata, patched_kubelet, paths};

/// A kind config with its patches applied. In every document, arguments are a map, and each value
/// keeps the origin of the text that set it.
pub(crate) struct EffectiveConfig<'c> {
    pub config: &'c Config,
    pub nodes: Vec<EffectiveNode<'c>>,
    /// The releases of the first control plane, which decide the cluster's documents.
    pub release: Release,
    pub cluster: Value,
    pub kubelet: Value,
    /// The `KubeProxyConfiguration`, which is null if there is no kube-proxy.
    pub kube_proxy: Value,
}

pub(crate) struct EffectiveNode<'c> {
    pub node: &'c ConfigNode,
    pub container: String,
    /// The name of the Node object.
    pub name: Traced<String>,
    pub release: Release,
    /// The kind of document that the node reads: `Init` or `Join`.
    pub reads: Document,
    /// The node's patched `InitConfiguration` or `JoinConfiguration`.
    pub registration: Value,
    pub labels: BTreeMap<String, String>,
    pub taints: Vec<Traced<Taint>>,
    /// The taints that kind removes from the only node of a cluster.
    pub taints_removed: Vec<Traced<Taint>>,
}

impl<'c> EffectiveConfig<'c> {
    /// A node's `KubeletConfiguration`, with its own patch.
    pub fn kubelet_of(&self, node: &EffectiveNode<'_>) -> Value {
        patched_kubelet(&self.kubelet, node.node.kubelet_patch.as_ref())
    }

    /// Returns what kubeadm is given. `desired` is empty for a hand-written config.
    pub fn kubeadm<'a>(&'a self, desired: &'a [DesiredNode]) -> KubeadmConfig<'a> {
        let config = self.config;
        let has_shared_patch = config
            .edits()
            .any(|edit| !edit.generated && edit.target().is_some_and(Document::is_registration));
        let mut nodes = Vec::with_capacity(self.nodes.len());
        for (index, node) in self.nodes.iter().enumerate() {
            nodes.push(KubeadmNode {
                origin: node.node.origin,
                hostname: &node.container,
                role: node.node.role,
                release: node.release.kubeadm(),
                reads: node.reads,
                registration: &node.registration,
                is_hand_patched: has_shared_patch
                    || !node.node.labels.is_empty()
                    || node.node.edits().any(|edit| !edit.generated),
                kubelet_patch: node.node.kubelet_patch.as_ref(),
                labels: &node.labels,
                taints: &node.taints,
                mounts: &node.node.mounts,
                has_own_image: node.has_own_image(),
                desired: desired.get(index),
            });
        }
        let first = self.first();
        let mut edited = Document::ALL.to_vec();
        edited.retain(|document| {
            first.is_some_and(|first| {
                config
                    .edits_for(first.node)
                    .any(|edit| edit.target() == Some(*document))
            })
        });
        KubeadmConfig {
            release: self.release.kubeadm(),
            api_assumption: self.release.api_assumption(),
            cluster: &self.cluster,
            kubelet: &self.kubelet,
            kube_proxy: &self.kube_proxy,
            networking: &config.networking,
            feature_gates: &config.feature_gates,
            runtime_config: &config.runtime_config,
            edited,
            nodes,
        }
    }

    /// Applies the config's patches, and reports those that kind or kubeadm would fail on. Returns
    /// `None` if the result exceeds a limit.
    pub fn of(config: &'c Config, findings: &mut Findings) -> Option<Self> {
        let budget = Budget::new("the patches, once for each node that they reach,");
        let mut patcher = Patcher {
            any_current_api: config.any_current_api,
            budget,
            findings,
        };

        let phases = config.phases();
        let first = config.nodes.get(phases.init)?;
        let release = Release::of(config, first);
        let mut shared = |document| match defaults::shared(config, document, release) {
            Some(tree) => patch_document(tree, document, config, first, release, &mut patcher),
            None => Some(Value::default()),
        };
        let mut effect = Self {
            config,
            nodes: Vec::with_capacity(config.nodes.len()),
            release,
            cluster: shared(Document::Cluster)?,
            kubelet: shared(Document::Kubelet)?,
            kube_proxy: shared(Document::KubeProxy)?,
        };

        let mut namer = Namer::new(&config.name);
        let mut listed = Budget::new("the labels and taints, once for each node,");
        let mut apis_seen = HashSet::new();
        for (index, node) in config.nodes.iter().enumerate() {
            let reads = phases.document(index);
            let container = node
                .container
                .clone()
                .unwrap_or(namer.next(node.role.value));
            let added = effect.node(node, container, reads, &mut patcher)?;
            if apis_seen.insert((added.release.api(), node.role.value))
                || node.edits().any(super::Edit::is_json)
            {
                try_unread_documents(config, &added, &mut patcher)?;
            }
            let (size, origin) = added.size_of_listed_flags();
            patcher.findings.accept(listed.spend(size, origin))?;
            effect.nodes.push(added);
        }
        Some(effect)
    }

    fn node(
        &self,
        node: &'c ConfigNode,
        container: String,
        reads: Document,
        patcher: &mut Patcher<'_>,
    ) -> Option<EffectiveNode<'c>> {
        let release = Release::of(self.config, node);
        let tree = defaults::registration(self.config, node, &container, reads, release);
        let tree = patch_document(tree, reads, self.config, node, release, patcher)?;
        if let Some(taints) = self.kubelet.get("registerWithTaints") {
            patcher.spend(Size::of(taints), taints.origin)?;
        }

        let mut labels = metadata::labels(*node.role, &tree, release.kubernetes);
        let is_single_node = self.config.is_single_node();
        if is_single_node && release.includes_lone_node_in_load_balancers() {
            labels.remove(control_plane::EXCLUDE_FROM_LOAD_BALANCERS);
        }
        let own_config = node.kubelet_patch.as_deref();
        let in_config = own_config
            .and_then(|patch| patch.get("registerWithTaints"))
            .or(self.kubelet.get("registerWithTaints"));
        let (taints_removed, taints) =
            metadata::taints(*node.role, &tree, in_config, release.kubernetes)
                .into_iter()
                .partition(|taint| {
                    is_single_node
                        && control_plane::taint_keys(release.kubernetes)
                            .contains(&taint.key.as_str())
                });

        let name =
            custom_node_name(&tree).unwrap_or(Traced::new(container.clone(), Origin::DEFAULT));
        Some(EffectiveNode {
            node,
            container,
            name,
            release,
            reads,
            registration: tree,
            labels,
            taints,
            taints_removed,
        })
    }

    pub fn first(&self) -> Option<&EffectiveNode<'c>> {
        self.nodes.iter().find(|node| node.reads == Document::Init)
    }

    /// Where a path in a component's pod is on its node, if an extra volume puts it there.
    pub fn on_node(&self, component: Component, in_pod: &NodePath) -> Option<NodePath> {
        paths::on_node(&self.cluster, component, in_pod)
    }

    /// Returns the document of this kind that applies to `node`.
    pub fn document<'a>(&'a self, document: Document, node: &'a EffectiveNode<'c>) -> &'a Value {
        match document {
            Document::Cluster => &self.cluster,
            Document::Kubelet => &self.kubelet,
            Document::KubeProxy => &self.kube_proxy,
            Document::Init | Document::Join => &node.registration,
        }
    }
}

/// Returns the name that a node's Init or Join document gives it. The kubelet's flag wins.
fn custom_node_name(registration: &Value) -> Option<Traced<String>> {
    let flag = Component::Kubelet.arg_path("hostname-override");
    for path in [flag, vec!["nodeRegistration", "name"]] {
        if let Some(value) = registration.at(&path)
            && let Some(name) = value.as_str()
            && !name.is_empty()
        {
            return Some(Traced::new(name.to_lowercase(), value.origin));
        }
    }
    None
}

impl EffectiveNode<'_> {
    /// Returns the size and origin of the labels and taints in the node's kubelet flags. Each flag
    /// counted as only one value of its patch.
    fn size_of_listed_flags(&self) -> (Size, Origin) {
        let (mut size, mut origin) = (Size::default(), self.node.origin);
        let label = Size {
            values: 2,
            bytes: 0,
        };
        for (flag, each) in [
            (NODE_LABELS, label),
            (REGISTER_WITH_TAINTS, Size::LONG_FORM),
        ] {
            // A flag that is derived from a `labels` field was counted with that field.
            if let Some(list) = self.kubelet_arg(flag)
                && !list.origin.is_derived()
            {
                size = size.plus(each.times(list.as_str().unwrap_or_default().split(',').count()));
                origin = list.origin;
            }
        }
        (size, origin)
    }

    /// Where a path in the node is on the host, if a mount puts it there.
    pub fn on_host(&self, on_node: &NodePath) -> Option<PathBuf> {
        paths::on_host(&self.node.mounts, on_node)
    }

    /// Whether the node's image is a custom one, which may contain anything.
    pub fn has_own_image(&self) -> bool {
        self.node
            .image
            .as_ref()
            .is_some_and(|image| super::images::official_tag(image).is_none())
    }

    pub fn kubelet_arg(&self, name: &str) -> Option<&Value> {
        self.registration
            .at(Component::Kubelet.args_path())?
            .get(name)
    }
}

/// Patches a document that kubeadm will read.
fn patch_document(
    mut tree: Value,
    document: Document,
    config: &Config,
    node: &ConfigNode,
    release: Release,
    patcher: &mut Patcher<'_>,
) -> Option<Value> {
    patcher.apply(&mut tree, document, release, config.edits_for(node))?;
    if !release.api().has_argument_lists() {
        patcher
            .findings
            .extend(check_argument_shapes(&tree, release.api(), release));
        arguments::normalize(&mut tree);
    }
    Some(tree)
}

/// Applies JSON 6902 patches to the documents that a node does not read. kind does so too, and
/// fails if an operation does.
fn try_unread_documents(
    config: &Config,
    node: &EffectiveNode<'_>,
    patcher: &mut Patcher<'_>,
) -> Option<()> {
    for document in Document::ALL {
        let has_operations = |edit: &super::Edit| edit.is_json() && edit.target() == Some(document);
        if document == node.reads || !config.edits_for(node.node).any(has_operations) {
            continue;
        }
        let tree = if document.is_registration() {
            Some(defaults::registration(
                config,
                node.node,
                &node.container,
                document,
                node.release,
            ))
        } else {
            defaults::shared(config, document, node.release)
        };
        if let Some(mut tree) = tree {
            patcher.spend(Size::of(&tree), node.node.origin)?;
            patcher.apply(
                &mut tree,
                document,
                node.release,
                config.edits_for(node.node),
            )?;
        }
    }
    Some(())
}

/// Returns a patched cluster-wide document of a config that is still being built. Errors are
/// dropped here, since [`EffectiveConfig::of`] reports them later.
pub(crate) fn patched<'e>(
    config: &Config,
    document: Document,
    edits: impl Iterator<Item = &'e super::Edit>,
    release: Release,
) -> Value {
    let mut tree = defaults::shared(config, document, release).unwrap_or_default();
    let mut patcher = Patcher {
        any_current_api: false,
        budget: Budget::new(""),
        findings: &mut Findings::default(),
    };
    patcher.apply(&mut tree, document, release, edits);
    tree
}
