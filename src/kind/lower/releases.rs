//! Chooses node images from `kubernetesVersion`, `kindVersion` and `image`.

use crate::base::diagnostic::{Code, Finding, Findings, Traced};
use crate::base::k8s::{Milestone, Version};
use crate::kind::{Release, images};
use crate::topology::TypedVersion;
use crate::topology::layout::{Layout, NodePool};

/// The cluster's releases of kind and Kubernetes, as far as they are known.
pub(crate) struct Releases {
    pub kind: Option<Version>,
    /// The oldest kind that can use the chosen image. It is set only if the release of kind is
    /// unknown.
    pub needs_kind: Option<Version>,
    image: Option<Traced<String>>,
    kubernetes: Option<Version>,
}

impl Releases {
    pub fn resolve(
        layout: &Layout,
        installed_kind: Option<Version>,
        findings: &mut Findings,
    ) -> Self {
        let requested_kind = layout
            .tool_version
            .as_ref()
            .and_then(|requested| check_kind(requested, installed_kind, findings));
        let requested = layout
            .kubernetes_version
            .as_ref()
            .filter(|requested| check_kubernetes(requested, findings));
        let (image, kubernetes) = match (&layout.image, requested) {
            (Some(image), requested) => {
                let tag = images::kubernetes_in(image);
                if let (Some(requested), Some(tag)) = (requested, tag) {
                    findings.extend(tag_mismatch(requested, tag, image));
                }
                (
                    Some(image.clone()),
                    requested.map(|requested| requested.version).or(tag),
                )
            }
            (None, Some(requested)) => {
                look_up_image(requested, requested_kind.or(installed_kind), findings).unzip()
            }
            (None, None) => (None, None),
        };
        let kind = installed_kind.or(requested_kind);
        let needs_kind = match &image {
            Some(image) if kind.is_none() && layout.image.is_none() => {
                images::publisher(image).map(images::oldest_user)
            }
            _ => None,
        };
        Self {
            kind,
            needs_kind,
            image,
            kubernetes,
        }
    }

    pub fn release(&self, pool: &NodePool) -> Release {
        let (image, version) = self.of_pool(pool);
        Release::new(self.kind, version, image.is_some())
    }

    /// The image and the Kubernetes release of a pool's nodes.
    pub fn of_pool(&self, pool: &NodePool) -> (Option<Traced<String>>, Option<Version>) {
        match &pool.image {
            Some(image) => (
                Some(image.clone()),
                images::kubernetes_in(image).or(self.kubernetes),
            ),
            None => self.of_cluster(),
        }
    }

    /// The image and the Kubernetes release of the pools that name no image.
    pub fn of_cluster(&self) -> (Option<Traced<String>>, Option<Version>) {
        (self.image.clone(), self.kubernetes)
    }
}

fn check_kind(
    requested: &Traced<TypedVersion>,
    installed: Option<Version>,
    findings: &mut Findings,
) -> Option<Version> {
    let version = requested.version;
    if version.major > 0 && version.minor >= Milestone::Supported.first().minor {
        let message = format!("{version} is not a release of kind");
        findings.push(
            Finding::error(Code::InvalidVersion, requested.origin, message)
                .help("`kind version` prints it; a Kubernetes release goes in `kubernetesVersion`"),
        );
        return None;
    }
    if let Some(installed) = installed
        && installed.without_patch() != version.without_patch()
    {
        let message = format!("this says kind {version}, but kind {installed} is installed");
        findings.push(
            Finding::warning(Code::KindCompatibility, requested.origin, message)
                .help("install that release, or change `kindVersion`"),
        );
    }
    Some(version)
}

fn check_kubernetes(requested: &Traced<TypedVersion>, findings: &mut Findings) -> bool {
    let is_supported = requested.version >= Milestone::Supported.first();
    if !is_supported {
        let message = format!(
            "Kubernetes {} is older than {}, the oldest supported",
            requested.version,
            Milestone::Supported.first()
        );
        findings.push(
            Finding::error(Code::InvalidVersion, requested.origin, message).help(listed_range()),
        );
    }
    is_supported
}

fn listed_range() -> String {
    format!(
        "name a minor from {} to {}, or a newer release in full",
        Milestone::Supported.first(),
        images::newest_kubernetes().without_patch()
    )
}

fn tag_mismatch(
    requested: &Traced<TypedVersion>,
    tag: Version,
    image: &Traced<String>,
) -> Option<Finding> {
    if requested.version.without_patch() == tag.without_patch() {
        return None;
    }
    let message = format!(
        "this says Kubernetes {}, but the image's tag says {tag}",
        requested.version
    );
    Some(
        Finding::warning(Code::VersionSkew, requested.origin, message)
            .related(image.origin, "the nodes run this image")
            .help("remove one of the two, or make them agree"),
    )
}

fn look_up_image(
    requested: &Traced<TypedVersion>,
    kind: Option<Version>,
    findings: &mut Findings,
) -> Option<(Traced<String>, Version)> {
    let is_pre_release = requested.text.contains(['-', '+']);
    if !is_pre_release && let Some(image) = images::find(requested.version, kind) {
        return Some((
            Traced::new(image.reference(), requested.origin),
            image.kubernetes,
        ));
    }
    if requested.version.patch.is_none() {
        let message = format!("no image is listed for Kubernetes {}", requested.version);
        findings.push(
            Finding::error(Code::InvalidVersion, requested.origin, message).help(format!(
                "{}, such as `v{}.0`",
                listed_range(),
                requested.version
            )),
        );
        return None;
    }
    // An image's tag cannot hold a `+`.
    let image = images::tagged(&requested.text.replace('+', "_"));
    let help = match images::find(requested.version.without_patch(), kind) {
        Some(listed) => format!(
            "check that the tag exists, or write `{}` for {}",
            requested.version.without_patch(),
            listed.kubernetes
        ),
        None => "check that the tag exists, or pin it with `image:`".into(),
    };
    findings.push(
        Finding::warning(
            Code::UnlistedVersion,
            requested.origin,
            format!("no digest is listed for {image}, so the tag is used"),
        )
        .help(help),
    );
    Some((Traced::new(image, requested.origin), requested.version))
}
