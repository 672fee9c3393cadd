//! Chooses each pool's release of Kubernetes, which Cluster API needs in full, and its node image.

use super::context::Lowering;
use crate::base::diagnostic::{Code, Finding, Traced};
use crate::base::k8s::{KubeadmApi, Milestone, Version};
use crate::kind::images;
use crate::kubeadm::Release;
use crate::topology::layout::NodePool;

pub(super) struct PoolVersion {
    pub release: Release,
    /// The release as Cluster API takes it, such as `v1.34.0`.
    pub text: String,
    /// The image for the Docker provider.
    pub image: Traced<String>,
}

impl Lowering<'_> {
    pub(super) fn version(&mut self, pool: &NodePool) -> PoolVersion {
        let layout = self.layout;
        let typed = layout.kubernetes_version.as_ref();
        let has_own_template = pool.machine_template.is_some();
        let (image, stated) = if has_own_template {
            self.releases.of_cluster()
        } else {
            self.releases.of_pool(pool)
        };
        // The Docker provider's own default depends on its release, so the image is always pinned.
        let image = image.unwrap_or_else(|| {
            let kind = self.releases.kind.unwrap_or_else(images::newest_kind);
            let default = images::default_of(kind).or(images::default_of(images::newest_kind()));
            Traced {
                value: default.map(|image| image.reference()).unwrap_or_default(),
                ..Traced::default()
            }
        });
        let in_full = stated
            .filter(|version| version.patch.is_some())
            .or(images::kubernetes_in(&image));
        let kubernetes = in_full.or(stated).unwrap_or_else(images::newest_kubernetes);
        let text = match typed {
            // This keeps a suffix such as `-rc.1`.
            Some(typed) if typed.version == kubernetes => {
                format!("v{}", typed.text.trim_start_matches(['v', 'V']))
            }
            _ => format!("v{kubernetes}"),
        };

        let help =
            "set `kubernetesVersion` to the release in the machines' image, such as `v1.34.0`";
        let is_stated =
            typed.is_some_and(|typed| typed.version.patch.is_some()) || layout.image.is_some();
        if in_full.is_none_or(|version| version.patch.is_none()) {
            let message = "Cluster API needs the full release of Kubernetes, and this image's tag does not give it";
            self.findings
                .push(Finding::error(Code::MissingField, image.origin, message).help(help));
        } else if let Some(template) = &pool.machine_template
            && !is_stated
        {
            let origin = match typed {
                Some(typed) => typed.origin,
                None => {
                    self.target
                        .infrastructure
                        .as_ref()
                        .unwrap_or(template)
                        .origin
                }
            };
            let message =
                format!("Cluster API needs the full release of Kubernetes, so {text} is assumed");
            self.findings
                .push(Finding::warning(Code::MissingField, origin, message).help(help));
        }
        PoolVersion {
            release: release(kubernetes),
            text,
            image,
        }
    }
}

/// The bootstrap provider writes the newest version of the config that kubeadm reads.
fn release(kubernetes: Version) -> Release {
    let api = if kubernetes.has(Milestone::ReadsV1beta4) {
        KubeadmApi::V1beta4
    } else {
        KubeadmApi::V1beta3
    };
    Release {
        kubernetes,
        kubernetes_is_known: true,
        api,
    }
}
