//! Checks the nodes' images.

use super::Subject;
use crate::base::diagnostic::{Code, Finding, Findings, Fix, Traced, quoted};
use crate::base::k8s::{Version, is_image};
use crate::kind::images;

pub(super) fn check(subject: &Subject<'_>, findings: &mut Findings) {
    let mut previous = None;
    for image in subject
        .nodes()
        .iter()
        .filter_map(|node| node.node.image.as_ref())
    {
        // The nodes of a pool follow each other, and share one image.
        if previous != Some(image.origin.statement()) {
            previous = Some(image.origin.statement());
            findings.extend(
                malformed(image)
                    .or_else(|| other_release(image))
                    .or_else(|| unpublished(image)),
            );
        }
    }
    findings.extend(version_in_patch(subject));
}

fn malformed(image: &Traced<String>) -> Option<Finding> {
    if is_image(image) {
        return None;
    }
    let help = if image.contains('$') {
        "kind expands no variables: pass `--image`, or write a topology, which does"
    } else {
        "write `name:tag`, with the name in lower case; a digest is `@sha256:` and 64 hex digits"
    };
    Some(
        Finding::error(
            Code::InvalidImage,
            image.origin,
            format!("{} is not a valid image", quoted(image)),
        )
        .help(help),
    )
}

fn other_release(image: &Traced<String>) -> Option<Finding> {
    let (tag, real) = (
        Version::of_image(image)?,
        images::by_digest(image)?.kubernetes,
    );
    if tag.covers(real) {
        return None;
    }
    let message = format!(
        "this digest is that of Kubernetes {real}, and the engine ignores the tag beside it"
    );
    let help = match images::find(tag, None) {
        Some(listed) => format!(
            "write the tag v{real}, or for {tag} the image {}",
            listed.reference()
        ),
        None => format!("write the tag v{real}, or remove the digest"),
    };
    Some(Finding::warning(Code::ImageDigest, image.origin, message).help(help))
}

fn unpublished(image: &Traced<String>) -> Option<Finding> {
    if image.contains('@') {
        return None;
    }
    let tag = images::official_tag(image)?;
    // Other tags, such as `latest`, are what `kind build node-image` makes.
    let version = Version::of_image(image)?;
    let fix = match images::find(version.without_patch(), None) {
        _ if version.patch.is_some() && !tag.starts_with('v') => {
            Fix::write(tag, &format!("v{}", tag.trim_start_matches('V')))
        }
        _ if version.patch.is_some() && !images::is_unlisted(version) => return None,
        Some(listed) => format!(
            "check that the tag exists, or use one that does, such as v{}",
            listed.kubernetes
        )
        .into(),
        None => "check that the tag exists".into(),
    };
    let message = format!(
        "kind is not known to have published the tag {}",
        quoted(tag)
    );
    Some(Finding::warning(Code::UnlistedVersion, image.origin, message).help(fix))
}

fn version_in_patch(subject: &Subject<'_>) -> Option<Finding> {
    let value = subject
        .effect
        .cluster
        .get("kubernetesVersion")
        .filter(|value| value.origin.is_stated())?;
    let (release, version) = (
        subject.effect.release,
        value.as_str()?.parse::<Version>().ok(),
    );
    if release.kubernetes_is_known
        && version.is_some_and(|version| release.kubernetes.covers(version))
    {
        return None;
    }
    let is_too_old = release.kubernetes_is_known
        && version
            .is_some_and(|version| version.minor.saturating_add(1) < release.kubernetes.minor);
    let message = if is_too_old {
        format!(
            "kubeadm {} refuses a version this far from its own",
            release.kubernetes
        )
    } else {
        "the node's image chooses the Kubernetes release, and holds no other control plane".into()
    };
    let field = if subject.is_topology() {
        "the top-level `kubernetesVersion`"
    } else {
        "each node's `image`"
    };
    let finding =
        Finding::error(Code::ConflictingSettings, value.origin, message).fatal_if(is_too_old);
    Some(finding.help(format!("remove it, and choose the release with {field}")))
}
