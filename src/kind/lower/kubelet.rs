//! A pool's own `kubelet.config`. kind has one kubelet config for the whole cluster, so a pool gets
//! its differences as a generated file in kubeadm's patches directory.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use super::context::Lowering;
use super::generated_files::generated_mount;
use crate::base::common::Mount;
use crate::base::diagnostic::{Code, Finding, Origin, Traced};
use crate::base::k8s::{Document, Milestone};
use crate::base::yaml::Value;
use crate::kind::{Config, Patch, Release, defaults, patched};
use crate::kubeadm;
use crate::kubeadm::{KUBELET_PATCH_FILE, PATCHES_FOLDER, Phases};
use crate::topology::layout::NodePool;

/// How one pool's `KubeletConfiguration` differs from the cluster's.
pub(super) struct PoolKubelet {
    pub patch: Rc<Value>,
    pub mount: Traced<Mount>,
}

/// The cluster's `KubeletConfiguration`, which a pool's differs from.
struct ClusterKubelet {
    /// The document after all patches, raw ones included.
    document: Value,
    /// The values that kind and kubeadm use for fields that no one sets.
    defaults: Value,
}

impl ClusterKubelet {
    /// Works out the document. `raw` has the first control plane's patches that `config` lacks so
    /// far.
    fn new(config: &Config, raw: &[Rc<Patch>], release: Release) -> Self {
        let edits = || {
            config
                .edits()
                .chain(raw.iter().flat_map(|patch| &patch.edits))
        };
        let mut defaults = defaults::kubeadm_kubelet_defaults(&patched(
            config,
            Document::Cluster,
            edits(),
            release,
        ));
        defaults
            .merge_patch(&defaults::shared(config, Document::Kubelet, release).unwrap_or_default());
        Self {
            document: patched(config, Document::Kubelet, edits(), release),
            defaults,
        }
    }
}

impl Lowering<'_, '_> {
    /// Returns each pool's kubelet patch, if it needs one. `raw` has the top-level patches, and
    /// `own` those of each pool.
    pub(super) fn pool_kubelets(
        &mut self,
        raw: &[Rc<Patch>],
        own: &[Vec<Rc<Patch>>],
        config: &Config,
    ) -> Option<Vec<Option<PoolKubelet>>> {
        let layout = self.layout;
        let first = Phases::of(layout.pools.iter().map(|pool| pool.role)).init;
        let first_release = self.releases.release(layout.pools.get(first)?);
        let first_patches = own.get(first)?;
        // Most topologies have no pool that differs, and never need this.
        let cluster = LazyCell::new(|| {
            ClusterKubelet::new(config, &[raw, first_patches].concat(), first_release)
        });
        let mut kubelets = Vec::new();
        for pool in &layout.pools {
            if pool.kubelet == layout.kubelet {
                kubelets.push(None);
                continue;
            }
            let release = self.releases.release(pool);
            let kind_defaults = defaults::kubelet_without_gates(config, release);
            let patch = difference(pool, layout.kubelet.as_ref(), &kind_defaults, &cluster);
            kubelets.push(self.as_generated_file(patch, release));
        }
        Some(kubelets)
    }

    fn as_generated_file(&mut self, patch: Value, release: Release) -> Option<PoolKubelet> {
        if patch.is_empty_map() {
            return None;
        }
        if !release.kubernetes.has(Milestone::PatchesOneKubelet) {
            let minor = release.kubernetes.without_patch();
            let needed = Milestone::PatchesOneKubelet.first();
            let message = format!(
                "Kubernetes {minor} cannot give one pool its own kubelet config; {needed} and later can"
            );
            let help = "give every pool the same `kubelet.config`, from `allNodes`, and use `kubelet.args` for what differs";
            self.findings
                .push(Finding::error(Code::KubeletConfigLeaks, patch.origin, message).help(help));
            return None;
        }
        let text = kubeadm::patch_text(Document::Kubelet, Some(release.api()), &patch);
        let folder = self.add_generated_folder(
            BTreeMap::from([(KUBELET_PATCH_FILE.into(), text)]),
            patch.origin,
        )?;
        Some(PoolKubelet {
            patch: Rc::new(patch),
            mount: generated_mount(folder, PATCHES_FOLDER.into()),
        })
    }
}

/// Returns the merge patch that turns the cluster's kubelet config into the pool's.
fn difference(
    pool: &NodePool,
    all_nodes: Option<&Value>,
    kind_defaults: &Value,
    cluster: &ClusterKubelet,
) -> Value {
    let nothing = Value::empty_map(Origin::DEFAULT);
    let own = pool.kubelet.as_ref().unwrap_or(&nothing);
    let (mut before, mut after) = (kind_defaults.clone(), kind_defaults.clone());
    before.merge_patch(all_nodes.unwrap_or(&nothing));
    before.merge_patch(&baseline_corrections(own, &cluster.document));
    after.merge_patch(own);

    let mut patch = before.difference(&after);
    restore_defaults(&mut patch, &before, &cluster.defaults);
    // Diagnostics point at the pool's first changed key, or at the pool if it only undoes `allNodes`.
    let first_own_key = patch
        .entries()
        .filter_map(|(key, _)| own.key_origin(key))
        .find(|origin| origin.is_stated());
    patch.origin = first_own_key.unwrap_or(pool.name.origin);
    patch
}

/// Returns a merge patch that corrects the baseline which a pool is compared with.
///
/// A raw patch may have changed a field that the pool sets. So each such field is removed from the
/// baseline, and thereby ends up in the pool's patch, unless the cluster really has the same value.
fn baseline_corrections(own: &Value, cluster: &Value) -> Value {
    let null = Value::default();
    let mut corrections = Vec::new();
    for (key, value) in own.entries() {
        let in_cluster = cluster.get(key).unwrap_or(&null);
        let correction = if value.as_map().is_some() {
            baseline_corrections(value, in_cluster)
        } else if value.origin.is_inherited() {
            continue;
        } else if in_cluster.means_the_same_as(value) {
            in_cluster.clone()
        } else {
            null.clone()
        };
        if !correction.is_empty_map() {
            corrections.push((key.clone(), correction));
        }
    }
    Value::from_entries(corrections, own.origin)
}

/// Replaces each removal in `patch` with the default of kind or kubeadm, if there is one. A pool
/// that resets a field of `allNodes` should get that default back.
fn restore_defaults(patch: &mut Value, before: &Value, defaults: &Value) {
    for (key, change) in patch.as_map_mut().into_iter().flatten() {
        let (Some(before), Some(default)) = (before.get(key), defaults.get(key)) else {
            continue;
        };
        if change.is_null() && before.as_map().is_some() {
            *change = before.difference(&Value::empty_map(change.origin));
        }
        if change.is_null() {
            *change = default.clone();
        } else {
            restore_defaults(change, before, default);
        }
    }
}
