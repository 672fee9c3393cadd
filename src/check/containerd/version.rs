//! Works out which containerd the nodes have.

use crate::base::k8s::Version;
use crate::check::Subject;
use crate::kind::images;

/// Returns the release of kind that published the first node's image, and so chose its containerd.
pub(super) fn publisher(subject: &Subject<'_>) -> Option<Version> {
    let image = subject.effect.first()?.node.image.as_ref()?;
    images::publisher(image)
        .or_else(|| Some(images::own_or_newest(Version::of_image(image)?, None)?.kind))
}

pub(super) fn has_containerd_1(subject: &Subject<'_>) -> bool {
    let first = subject
        .effect
        .first()
        .and_then(|first| first.node.image.as_ref());
    images::has_containerd_1(
        first.map(|image| image.as_str()),
        subject.config().kind_version,
    )
}
