//! The patches of `fastStart`. They come first, so that no raw patch can lose to them.

use crate::base::k8s::Document;
use crate::kind::{Config, Edit, Patch};
use crate::kubeadm::fast_start::tunings;
use crate::topology::layout::Layout;

pub(super) fn add_patches(layout: &Layout, config: &mut Config) {
    let Some(first) = config.nodes.get(config.phases().init) else {
        return;
    };
    let edits = config
        .edits_for(first)
        .filter(|edit| edit.target() == Some(Document::Cluster));
    let user_paths: Vec<String> = edits
        .flat_map(Edit::settings)
        .map(|setting| setting.path.replace('_', "-"))
        .collect();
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
