//! The patches of `fastStart`. They come first, so that no raw patch can lose to them.

use crate::base::k8s::Document;
use crate::kind::{Config, Patch};
use crate::kubeadm::fast_start::tunings;
use crate::topology::layout::Layout;

pub(super) fn add_patches(layout: &Layout, config: &mut Config) {
    let user_paths = config.paths_set_in(Document::Cluster);
    // Paths match by prefix, so that setting `leader-elect-lease-duration` keeps `leader-elect` on.
    let tunings = tunings(layout, &|path| {
        user_paths.iter().any(|each| each.starts_with(path))
    });
    config.patches.splice(
        ..0,
        tunings
            .into_iter()
            .map(|(api, body)| Patch::tuning(api, body)),
    );
}
