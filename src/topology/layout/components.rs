//! Resolves the settings of the control plane's components, and of the registries that nodes pull
//! from.

use super::Paths;
use super::flags::{FlagValues, flag_values, flags_of};
use super::provisioning::LocalRegistry;
use crate::base::common::Mount;
use crate::base::diagnostic::{Code, Finding, Findings, Origin, Traced, quoted};
use crate::base::k8s::Component;
use crate::topology::{Args, TopologyFile};

pub(crate) struct ComponentLayout {
    pub component: Component,
    pub args: FlagValues,
    /// Flags, each with the absolute path of a file of the host.
    pub files: FlagValues,
    /// Mounts from the host into the component's pod.
    pub mounts: Vec<Traced<Mount>>,
}

pub(crate) struct RegistryLayout {
    pub host: Traced<String>,
    pub mirrors: Vec<String>,
    /// The absolute path of a file of the host.
    pub ca: Option<Traced<String>>,
    pub skip_verify: bool,
    /// The place of `cache: true`, if it has that.
    pub cache: Option<Origin>,
}

impl RegistryLayout {
    /// Returns the URL of the registry itself.
    pub fn server(&self) -> String {
        match self.host.as_str() {
            "docker.io" => "https://registry-1.docker.io".into(),
            host => format!("https://{host}"),
        }
    }

    /// Returns its `ca` on the host, with its place in the nodes.
    pub fn ca_mount(&self) -> Option<Traced<Mount>> {
        let ca = self.ca.as_ref()?;
        Some(Traced::new(
            Mount::read_only(ca.value.clone(), self.ca_in_node()?),
            ca.origin,
        ))
    }

    /// Returns where the nodes have its `ca`. Docker allows no colon in a mount's path.
    pub fn ca_in_node(&self) -> Option<String> {
        self.ca.as_ref()?;
        Some(format!(
            "/etc/kind-config/registries/{}/ca.crt",
            self.host.replace(':', "_")
        ))
    }
}

pub(super) fn all(
    topology: &TopologyFile,
    paths: &Paths<'_>,
    findings: &mut Findings,
) -> [ComponentLayout; 4] {
    let (api, manager, scheduler) = (
        &topology.api_server,
        &topology.controller_manager,
        &topology.scheduler,
    );
    let settings = [
        (Component::ApiServer, &api.args, &api.files, &api.mounts[..]),
        (
            Component::ControllerManager,
            &manager.args,
            &manager.files,
            &manager.mounts,
        ),
        (
            Component::Scheduler,
            &scheduler.args,
            &scheduler.files,
            &scheduler.mounts,
        ),
        (Component::Etcd, &topology.etcd.args, &Args::default(), &[]),
    ];
    settings.map(|(component, args, files, mounts)| {
        let args = flags_of(component, args);
        let files = resolve_files(flag_values(files), &args, paths, findings);
        ComponentLayout {
            component,
            args,
            files,
            mounts: paths.mounts(mounts, findings),
        }
    })
}

fn resolve_files(
    files: FlagValues,
    args: &FlagValues,
    paths: &Paths<'_>,
    findings: &mut Findings,
) -> FlagValues {
    let mut found = FlagValues::new();
    for (flag, file) in files.into_iter().filter(|(_, file)| !file.is_empty()) {
        if let Some((in_args, value)) = args.get_key_value(&flag)
            && !value.origin.is_blank()
        {
            let message = format!("{} is in both `files` and `args`", quoted(&flag));
            let finding = Finding::error(Code::DuplicateKey, flag.origin, message)
                .related(in_args.origin, "also set here");
            findings.push(finding.help("remove it from `args`: `files` gives the flag"));
        }
        if let Some(path) = paths.existing(&file, findings) {
            found.insert(flag, path);
        }
    }
    found
}

pub(super) fn registries(
    topology: &TopologyFile,
    paths: &Paths<'_>,
    findings: &mut Findings,
) -> Vec<RegistryLayout> {
    let registries = topology
        .registries
        .iter()
        .map(|(host, registry)| RegistryLayout {
            host: Traced::new(host.0.clone(), host.origin),
            mirrors: registry
                .mirrors
                .iter()
                .map(|mirror| mirror.0.clone())
                .collect(),
            ca: registry
                .ca
                .as_ref()
                .and_then(|ca| paths.existing(ca, findings)),
            skip_verify: registry.skip_verify,
            cache: registry
                .cache
                .filter(|is_on| **is_on)
                .map(|is_on| is_on.origin),
        });
    registries.collect()
}

/// Adds the local registry's container as a mirror of `localhost:PORT`, since `localhost` in a node
/// is the node itself.
pub(super) fn add_local(local: &Traced<LocalRegistry>, registries: &mut Vec<RegistryLayout>) {
    let (host, url) = (
        Traced::new(local.host(), local.origin),
        format!("http://{}", local.host_from_cluster()),
    );
    match registries.iter_mut().find(|registry| registry.host == host) {
        Some(registry) => registry.mirrors.insert(0, url),
        None => registries.push(RegistryLayout {
            host,
            mirrors: vec![url],
            ca: None,
            skip_verify: false,
            cache: None,
        }),
    }
}
