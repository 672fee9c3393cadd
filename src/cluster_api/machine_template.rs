//! Gives a pool its infrastructure template: the user's own, or one for the Docker provider.

use indexmap::IndexSet;
use serde_json::{Value as Json, json};

use super::context::Lowering;
use super::target::not_carried;
use crate::base::common::{Mount, Propagation, Role};
use crate::base::diagnostic::{Code, Finding, Traced};
use crate::topology::ObjectReference;
use crate::topology::layout::NodePool;

const DOCKER_TEMPLATES: [&str; 2] = ["DevMachineTemplate", "DockerMachineTemplate"];

#[derive(PartialEq)]
pub(super) enum MachineTemplate {
    /// The `backend.docker` of a `DevMachineTemplate` that is to be generated.
    Docker(Json),
    Existing(ObjectReference),
}

impl Lowering<'_> {
    /// Returns the pool's template, with the mounts that it gives each machine.
    pub(super) fn machine_template(
        &mut self,
        pool: &NodePool,
        image: &str,
    ) -> (MachineTemplate, Vec<Traced<Mount>>) {
        self.check_provider(pool);
        if let Some(existing) = &pool.machine_template {
            self.report_what_the_template_decides(pool);
            return (
                MachineTemplate::Existing(existing.value.clone()),
                Vec::new(),
            );
        }
        let mut mounts: IndexSet<_> = pool.mounts.iter().cloned().collect();
        if pool.role == Role::ControlPlane {
            mounts.extend(self.component_mounts.iter().cloned());
        }
        let mut docker = json!({"customImage": image});
        if !mounts.is_empty() {
            docker["extraMounts"] = mounts.iter().map(|mount| self.extra_mount(mount)).collect();
        }
        let images = self.images_to_load(pool);
        if !images.is_empty() {
            docker["preLoadImages"] = images.into();
        }
        (
            MachineTemplate::Docker(docker),
            mounts.into_iter().collect(),
        )
    }

    /// Refuses a template of one provider in a cluster of another.
    fn check_provider(&mut self, pool: &NodePool) {
        // A reference with an error has been left out, and only seems to be missing.
        if self.findings.has_pruned_values() {
            return;
        }
        let finding = match (&self.target.infrastructure, &pool.machine_template) {
            (Some(cluster), _) if cluster.kind.0.ends_with("Template") => {
                let message = format!(
                    "{} is a template, and not a provider's cluster object",
                    cluster.kind.0
                );
                Finding::error(Code::InvalidValue, cluster.origin, message)
                    .help("name an object such as an `AWSCluster`")
            }
            (_, Some(template)) if !template.kind.0.ends_with("Template") => {
                let message = format!(
                    "Cluster API makes machines from a template, and {} is none",
                    template.kind.0
                );
                Finding::error(Code::InvalidValue, template.origin, message)
                    .help("name an object such as an `AWSMachineTemplate`")
            }
            (Some(cluster), None) if cluster.kind.0 != "DevCluster" => {
                let message = format!(
                    "the pool {} has no `machineTemplate`, which it needs with this {}",
                    *pool.name, cluster.kind.0
                );
                let is_implied =
                    pool.name.origin.statement() == self.target.origin_of(&[]).statement();
                let origin = if is_implied {
                    cluster.origin
                } else {
                    pool.name.origin
                };
                Finding::error(Code::MissingField, origin, message)
                    .focus(&pool.name)
                    .related(cluster.origin, "this replaces the Docker provider")
                    .help("name a template of that provider in the pool, or in `allNodes`")
            }
            (None, Some(template)) if !DOCKER_TEMPLATES.contains(&template.kind.0.as_str()) => {
                let message = format!(
                    "the cluster is the Docker provider's, which cannot use this {}",
                    template.kind.0
                );
                Finding::error(Code::MissingField, template.origin, message)
                    .help("name that provider's cluster object in `clusterApi.infrastructure`")
            }
            _ => return,
        };
        self.findings.push(finding);
    }

    fn report_what_the_template_decides(&mut self, pool: &NodePool) {
        let layout = self.layout;
        let kind = layout.tool_version.as_ref().map(|version| version.origin);
        for (origin, effect) in [
            (
                pool.image.as_ref().map(|image| image.origin),
                "`image` is left out of",
            ),
            (
                layout.image.as_ref().map(|image| image.origin),
                "only the Kubernetes release in `image` applies to",
            ),
            (kind, "`kindVersion` chooses no image for"),
        ] {
            if let Some(origin) = origin {
                let message = format!("{effect} a pool with a `machineTemplate`");
                self.findings.push(not_carried(
                    origin,
                    message,
                    "set the image in that template",
                ));
            }
        }
        if !layout.provisioning.images.is_empty() {
            self.findings.push(not_carried(
                self.target.origin_of(&["loadImages"]),
                "`loadImages` is left out of a pool with a `machineTemplate`",
                "push the images to a registry that the machines can reach",
            ));
        }
        for mount in &pool.mounts {
            self.findings.push(not_carried(
                mount.origin,
                "this mount is left out of a pool with a `machineTemplate`, which chooses the disks",
                "give the machines these files in that template, or in their image",
            ));
        }
        if pool.role == Role::ControlPlane {
            for mount in &self.component_mounts {
                let message = format!(
                    "the component's pod mounts the machine's own {}, and not this host's {}",
                    mount.container_path, mount.host_path
                );
                let help = "use `files` for what the component reads, or allow this code if it only writes there";
                self.findings.push(not_carried(mount.origin, message, help));
            }
        }
    }

    fn extra_mount(&mut self, mount: &Traced<Mount>) -> Json {
        if mount.selinux_relabel
            || mount
                .propagation
                .is_some_and(|way| way != Propagation::None)
        {
            self.findings.push(not_carried(
                mount.origin,
                "the Docker provider mounts this with no `propagation` or `selinuxRelabel`",
                "remove them, or allow this code if a plain mount will do",
            ));
        }
        let mut item = json!({"hostPath": mount.host_path, "containerPath": mount.container_path});
        if mount.read_only {
            item["readOnly"] = true.into();
        }
        item
    }

    fn images_to_load(&mut self, pool: &NodePool) -> Vec<String> {
        let mut names = Vec::new();
        for image in &self.layout.provisioning.images {
            if image
                .pools
                .as_ref()
                .is_some_and(|pools| !pools.contains(&pool.name))
            {
                continue;
            }
            if image.is_archive || image.is_optional || image.origin.is_some() {
                let message = format!(
                    "{} is left out: the Docker provider loads only images that the engine already has",
                    image.source
                );
                let help = "build, pull or load it yourself, and list it by its name alone";
                let origin = self.target.origin_of(&["loadImages"]);
                self.findings
                    .push(not_carried(origin, message, help).focus(&image.source));
            } else {
                names.push(image.source.clone());
            }
        }
        names
    }
}
