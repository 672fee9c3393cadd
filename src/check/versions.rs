//! Warns of releases of kind and Kubernetes that do not work together.

use super::Subject;
use crate::base::diagnostic::{Code, Finding, Findings, Origin};
use crate::base::k8s::Milestone;
use crate::kind::{EffectiveNode, images};
use crate::kubeadm::skew;

pub(super) fn check(subject: &Subject<'_>, findings: &mut Findings) {
    let Some(first) = subject.effect.first() else {
        return;
    };
    findings.extend(kind_too_old(first));
    let mut previous = None;
    for node in subject.nodes() {
        // The nodes of a pool follow each other, and share one image.
        if previous != Some(&node.node.image) {
            previous = Some(&node.node.image);
            findings.extend(skew(node, first));
            findings.extend(unsupported(node).or_else(|| image_too_new(node)));
        }
    }
    let release = subject.effect.release;
    let has_gate = subject.config().feature_gates.get("NFTablesProxyMode") == Some(&true);
    if subject.config().networking.uses_nftables()
        && (!release.kind.has(Milestone::KindHasNftables)
            || (!release.kubernetes.has(Milestone::HasNftables) && !has_gate))
    {
        let origin = subject
            .config()
            .networking
            .kube_proxy_mode
            .unwrap_or_default()
            .origin;
        let finding = Finding::warning(
            Code::KindCompatibility,
            origin,
            format!(
                "the nftables mode needs kind {} and Kubernetes {}, or later",
                Milestone::KindHasNftables.first(),
                Milestone::HasNftables.first()
            ),
        );
        findings.push(finding.help("use newer releases, or the iptables mode"));
    }
}

fn kind_too_old(first: &EffectiveNode<'_>) -> Option<Finding> {
    let (kind, oldest) = (first.release.kind, Milestone::KindSupported.first());
    if kind >= oldest {
        return None;
    }
    let consequence = if kind.has(Milestone::KindReadsV1alpha4) {
        "and refuses the fields that came after it"
    } else {
        "and reads no v1alpha4 config"
    };
    let message = format!(
        "kind {kind} is older than {oldest}, the oldest that these checks know, {consequence}"
    );
    Some(
        Finding::warning(Code::KindCompatibility, first.node.origin, message)
            .help("use a newer kind"),
    )
}

fn image_origin(node: &EffectiveNode<'_>) -> Origin {
    node.node
        .image
        .as_ref()
        .map_or(node.node.origin, |image| image.origin)
}

fn skew(node: &EffectiveNode<'_>, first: &EffectiveNode<'_>) -> Option<Finding> {
    let (own, init) = (node.release.kubernetes, first.release.kubernetes);
    let message = if node.release.kubernetes_is_known && first.release.kubernetes_is_known {
        let problem = skew::problem(*node.node.role, own, init)?;
        format!(
            "{} has Kubernetes {own} and {} has {init}: {problem}",
            node.container, first.container
        )
    } else if node.node.image.is_some() == first.node.image.is_some() {
        return None;
    } else {
        let (with, without) = if node.node.image.is_some() {
            (node, first)
        } else {
            (first, node)
        };
        format!(
            "{} names an image, but {} gets kind's default, which may be another release",
            with.container, without.container
        )
    };
    let finding = Finding::warning(Code::VersionSkew, image_origin(node), message)
        .related(image_origin(first), "the first control plane");
    Some(
        finding
            .help("give every node the same image, or allow this code if the mix is what you test"),
    )
}

fn unsupported(node: &EffectiveNode<'_>) -> Option<Finding> {
    let (release, origin) = (node.release, image_origin(node));
    // A kind whose own default is too old has its own finding.
    let minor = node.node.version?.without_patch();
    if minor < Milestone::Supported.first() {
        let message = format!(
            "Kubernetes {minor} is older than {}, the oldest that these checks know",
            Milestone::Supported.first()
        );
        return Some(
            Finding::warning(Code::UnlistedVersion, origin, message)
                .help("use a newer image, or confirm the result on the cluster"),
        );
    }
    let needed = images::first_kind_for(minor).unwrap_or_else(images::newest_kind);
    if release.kind.without_patch() >= needed.without_patch()
        || images::default_kubernetes(release.kind).is_some_and(|default| default >= minor)
    {
        return None;
    }
    let problem =
        if minor.has(Milestone::DropsV1beta3) && !release.kind.has(Milestone::KindWritesV1beta4) {
            "is reported not to start"
        } else {
            "came out before"
        };
    let message = format!("kind {} {problem} Kubernetes {minor}", release.kind);
    let help = format!("use kind {needed} or later, or an older Kubernetes");
    Some(Finding::warning(Code::KindCompatibility, origin, message).help(help))
}

fn image_too_new(node: &EffectiveNode<'_>) -> Option<Finding> {
    let (image, kind) = (node.node.image.as_ref()?, node.release.kind);
    let needed = images::oldest_user(images::likely_publisher(image)?);
    if !node.release.kind_is_known || needed <= kind || !needed.has(Milestone::KindBreaksImages) {
        return None;
    }
    let message = format!(
        "this image is later than those of kind {kind}, whose `kind load` fails on its containerd"
    );
    let help = match images::find(node.release.kubernetes.without_patch(), Some(kind)) {
        Some(usable) if images::oldest_user(usable.kind) <= kind => {
            format!(
                "use kind v{needed} or later, or Kubernetes {}",
                usable.kubernetes
            )
        }
        _ => format!("use kind v{needed} or later"),
    };
    Some(Finding::warning(Code::KindCompatibility, image.origin, message).help(help))
}
