//! A pool's own `kubelet.config`. kind has one for the cluster, so the pool gets its difference as a side file.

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
use crate::kubeadm::{PATCHES_FOLDER, Phases};
use crate::topology::layout::NodePool;

/// How one pool's `KubeletConfiguration` differs from the cluster's.
pub(super) struct PoolKubelet {
    pub patch: Rc<Value>,
    pub mount: Traced<Mount>,
}

/// The cluster's `KubeletConfiguration`, which a pool's differs from.
struct RealKubelet {
    /// With the raw patches.
    document: Value,
    /// What kind and kubeadm give it if nothing is stated.
    defaults: Value,
}

impl RealKubelet {
    /// `raw` are the patches that reach the first control plane, and are not in `config` yet.
    fn new(config: &Config, raw: &[Rc<Patch>], release: Release) -> Self {
        let edits = || {
            config
                .edits()
                .chain(raw.iter().flat_map(|patch| &patch.edits))
        };
        let mut defaults =
            defaults::kubeadms_kubelet(&patched(config, Document::Cluster, edits(), release));
        defaults
            .merge_patch(&defaults::shared(config, Document::Kubelet, release).unwrap_or_default());
        Self {
            document: patched(config, Document::Kubelet, edits(), release),
            defaults,
        }
    }
}

impl Lowering<'_, '_> {
    /// One for each pool. `raw` are the top-level patches, and `own` each pool's.
    pub(super) fn pool_kubelets(
        &mut self,
        raw: &[Rc<Patch>],
        own: &[Vec<Rc<Patch>>],
        config: &Config,
    ) -> Option<Vec<Option<PoolKubelet>>> {
        let layout = self.layout;
        let first = Phases::of(layout.pools.iter().map(|pool| pool.role)).init;
        let (first_release, first_patches) = (
            self.releases.release(layout.pools.get(first)?),
            own.get(first)?,
        );
        let real = LazyCell::new(|| {
            RealKubelet::new(config, &[raw, first_patches].concat(), first_release)
        });
        let of_pool = |pool: &NodePool| {
            if pool.kubelet == layout.kubelet {
                return None;
            }
            let release = self.releases.release(pool);
            let kinds = defaults::kubelet_without_gates(config, release);
            self.as_generated_file(
                difference(pool, layout.kubelet.as_ref(), &kinds, &real),
                release,
            )
        };
        Some(layout.pools.iter().map(of_pool).collect())
    }

    fn as_generated_file(&mut self, patch: Value, release: Release) -> Option<PoolKubelet> {
        if patch.is_empty_map() {
            return None;
        }
        if !release.kubernetes.has(Milestone::PatchesOneKubelet) {
            let (minor, needed) = (
                release.kubernetes.without_patch(),
                Milestone::PatchesOneKubelet.first(),
            );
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
            BTreeMap::from([("kubeletconfiguration+merge.yaml".into(), text)]),
            patch.origin,
        )?;
        Some(PoolKubelet {
            patch: Rc::new(patch),
            mount: generated_mount(folder, PATCHES_FOLDER.into()),
        })
    }
}

/// The merge patch from the cluster's config to the pool's.
fn difference(
    pool: &NodePool,
    all_nodes: Option<&Value>,
    kinds: &Value,
    real: &RealKubelet,
) -> Value {
    let nothing = Value::empty_map(Origin::DEFAULT);
    let own = pool.kubelet.as_ref().unwrap_or(&nothing);
    let (mut before, mut after) = (kinds.clone(), kinds.clone());
    before.merge_patch(all_nodes.unwrap_or(&nothing));
    before.merge_patch(&found_for(own, &real.document));
    after.merge_patch(own);

    let mut patch = before.difference(&after);
    restore_defaults(&mut patch, &before, &real.defaults);
    // A patch that only undoes `allNodes` is marked at its pool.
    let own_keys = patch.entries().filter_map(|(key, _)| own.key_origin(key));
    patch.origin = own_keys
        .fold(Origin::DEFAULT, Origin::or)
        .or(pool.name.origin);
    patch
}

/// A merge patch that removes each field that a pool states itself, unless the cluster really has that value.
fn found_for(own: &Value, real: &Value) -> Value {
    let absent = Value::default();
    let found = own
        .entries()
        .filter_map(|(key, value)| match real.get(key) {
            real if value.as_map().is_some() => {
                Some((key.clone(), found_for(value, real.unwrap_or(&absent))))
            }
            _ if value.origin.is_inherited() => None,
            real => Some((
                key.clone(),
                real.filter(|real| real.means_the_same_as(value))
                    .unwrap_or(&absent)
                    .clone(),
            )),
        });
    Value::from_entries(found.filter(|(_, found)| !found.is_empty_map()), own.origin)
}

/// Where a pool resets a field of `allNodes`, what kind or kubeadm would give it holds again.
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
