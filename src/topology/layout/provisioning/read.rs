//! Checks the harness's fields, and says which of them the pipe cannot give.

use super::{
    EngineNetwork, ImageLoad, LocalRegistry, Provisioning, SetupAction, SetupStep, is_url, wait,
    written,
};
use crate::base::diagnostic::{Code, Finding, Findings, Origin, Traced, did_you_mean, quoted};
use crate::base::limits;
use crate::base::yaml::{ShortOrLong, Value};
use crate::topology::TopologyFile;
use crate::topology::layout::Paths;
use crate::topology::provisioning::{
    ImageRule, LocalRegistryRule, NetworkFields, PoolNames, StepFields,
};
use crate::topology::scalars::ImageOrArchive;

pub(crate) fn needs_apply(origin: Origin, what: &str) -> Finding {
    Finding::warning(Code::NeedsApply, origin, format!("no kind config can say {what}, so this waits for `kind-config apply`"))
        .help("use `kind-config up` or `run`, or `apply` after `kind create cluster`; once you do, add `allow: [needs-apply]` to the topology")
}

struct ProvisioningReader<'a> {
    topology: &'a TopologyFile,
    paths: &'a Paths<'a>,
    findings: &'a mut Findings,
    /// Whether values were taken out for their errors, and so are missing without being empty.
    is_incomplete: bool,
}

pub(crate) fn read(
    topology: &TopologyFile,
    paths: &Paths<'_>,
    findings: &mut Findings,
) -> Option<Provisioning> {
    let extra = topology.setup.get(limits::STEPS).map(|step| step.origin);
    if let Some(origin) = extra.or(topology
        .load_images
        .get(limits::STEPS)
        .map(|image| image.origin))
    {
        let message = format!("this list is over the limit of {} items", limits::STEPS);
        findings.push(
            Finding::error(Code::LimitExceeded, origin, message)
                .help("put the work in a script or an archive"),
        );
        return None;
    }
    let mut reader = ProvisioningReader {
        topology,
        paths,
        is_incomplete: findings.has_errors(),
        findings,
    };
    let mut provisioning = Provisioning {
        registry: topology
            .local_registry
            .as_ref()
            .and_then(|rule| reader.registry(rule)),
        images: topology
            .load_images
            .iter()
            .filter_map(|rule| reader.image(rule))
            .collect(),
        ..Provisioning::default()
    };
    for fields in topology.setup.iter() {
        let follows_a_program = provisioning
            .setup
            .iter()
            .any(|step| matches!(step.action, SetupAction::Run(_)));
        provisioning
            .setup
            .extend(reader.step(fields, follows_a_program));
    }
    if let Some(stated) = &topology.engine.network {
        let message = "no kind config can choose the engine's network, so only `kind-config up` and `run` give this";
        let help = "use one of them; or make the network, name it in KIND_EXPERIMENTAL_DOCKER_NETWORK, and allow this code";
        findings.push(Finding::warning(Code::NeedsUp, stated.origin, message).help(help));
        provisioning.network = Some(network("kind", stated));
    }
    for (name, stated) in &topology.engine.extra_networks {
        findings.push(needs_apply(name.origin, "a second network"));
        provisioning.extra_networks.push(network(
            &name.0,
            stated.as_ref().unwrap_or(&NetworkFields::default()),
        ));
    }
    let firsts = [
        (
            provisioning
                .registry
                .as_ref()
                .map(|registry| registry.origin),
            "that a registry runs",
        ),
        (
            topology
                .load_images
                .first()
                .filter(|_| !provisioning.images.is_empty())
                .map(|rule| rule.origin),
            "which images to load",
        ),
        (
            topology
                .setup
                .first()
                .filter(|_| !provisioning.setup.is_empty())
                .map(|step| step.origin),
            "which steps to run",
        ),
    ];
    findings.extend(
        firsts
            .into_iter()
            .filter_map(|(origin, what)| Some(needs_apply(origin?, what))),
    );
    Some(provisioning)
}

fn network(default_name: &str, fields: &NetworkFields) -> EngineNetwork {
    EngineNetwork {
        name: fields
            .name
            .as_ref()
            .map_or(default_name, |name| &name.0)
            .into(),
        subnets: fields
            .subnets
            .iter()
            .map(|subnet| subnet.0.clone())
            .collect(),
        options: fields
            .options
            .iter()
            .filter_map(|(key, value)| Some((key.clone(), value.clone()?)))
            .collect(),
    }
}

impl ProvisioningReader<'_> {
    fn refuse<T>(&mut self, origin: Origin, message: &str, help: &str) -> Option<T> {
        self.findings
            .push(Finding::error(Code::InvalidValue, origin, message).help(help));
        None
    }

    fn registry(&mut self, rule: &Traced<LocalRegistryRule>) -> Option<Traced<LocalRegistry>> {
        let mut registry = LocalRegistry {
            name: "kind-registry".into(),
            port: 5001,
            image: "registry:3".into(),
        };
        match &rule.value {
            ShortOrLong::Short(is_on) if !is_on.0 => return None,
            ShortOrLong::Short(_) => {}
            ShortOrLong::Long(fields) => {
                if let Some(port) = fields.port.filter(|port| port.value == 0) {
                    return self.refuse(
                        port.origin,
                        "the registry needs a fixed port",
                        "write a number from 1 to 65535",
                    );
                }
                registry.name = fields
                    .name
                    .as_ref()
                    .map_or(registry.name, |name| name.0.clone());
                registry.port = fields.port.map_or(registry.port, |port| port.value);
                registry.image = fields
                    .image
                    .as_ref()
                    .map_or(registry.image, |image| image.0.clone());
            }
        }
        Some(Traced::new(registry, rule.origin))
    }

    fn image(&mut self, rule: &Traced<ImageRule>) -> Option<ImageLoad> {
        let place = self.paths.place(rule.origin);
        let fields = match &rule.value {
            ShortOrLong::Short(short) => {
                let source = match short {
                    ImageOrArchive::Image(image) => image.0.clone(),
                    ImageOrArchive::Archive(path) => {
                        self.file(&Traced::new(path.clone(), rule.origin), false)?
                    }
                };
                return Some(ImageLoad {
                    source,
                    is_archive: matches!(short, ImageOrArchive::Archive(_)),
                    pools: None,
                    is_optional: false,
                    place,
                });
            }
            ShortOrLong::Long(fields) => fields,
        };
        let (pools, is_optional) = (
            self.pools(&fields.pools),
            fields.optional.unwrap_or_default(),
        );
        let source = match (&fields.image, &fields.archive) {
            (Some(_), Some(archive)) => {
                return self.refuse(
                    archive.origin,
                    "this has both an image and an archive",
                    "make it two items",
                );
            }
            (Some(image), None) => image.0.clone(),
            (None, archive) => self.file(archive.as_ref()?, is_optional)?,
        };
        Some(ImageLoad {
            source,
            is_archive: fields.archive.is_some(),
            pools,
            is_optional,
            place,
        })
    }

    /// One whose variables expand to nothing is no step.
    fn step(&mut self, fields: &Traced<StepFields>, may_be_made: bool) -> Option<SetupStep> {
        let origin = fields.origin;
        let stated = [
            fields.apply.is_some(),
            fields.wait.is_some(),
            fields.exec.is_some(),
            fields.run.is_some(),
        ];
        let count = stated.into_iter().filter(|is_stated| *is_stated).count();
        if count > 1 {
            return self.refuse(
                origin,
                "a step is one of `apply`, `wait`, `exec` and `run`",
                "start each with its own `-`",
            );
        }
        if fields.pools.is_some() && fields.exec.is_none() && count == 1 {
            return self.refuse(origin, "only an `exec` step has `pools`", "remove `pools`");
        }
        if fields
            .exec
            .iter()
            .chain(&fields.run)
            .any(|command| command.first().is_none_or(|program| program.is_empty()))
        {
            return self.refuse(
                origin,
                "this step names no program",
                "write a list such as `[helm, version]`",
            );
        }
        let nothing = Value::default();
        let as_written = self
            .topology
            .written_steps
            .get(&origin.statement())
            .unwrap_or(&nothing);
        let action = match (&fields.apply, &fields.wait, &fields.exec) {
            (Some(url), ..) if is_url(url) => SetupAction::Apply(url.value.clone()),
            (Some(path), ..) => SetupAction::Apply(self.file(path, may_be_made)?),
            (_, Some(step), _) => SetupAction::Wait(self.findings.accept(wait::read(step))?),
            (.., Some(command)) => SetupAction::Exec {
                command: self.command(command, as_written.get("exec")),
                pools: self.pools_to_run_in(&fields.pools, as_written),
            },
            _ => SetupAction::Run(self.command(fields.run.as_ref()?, as_written.get("run"))),
        };
        let folder = self.paths.absolute(".", origin, self.findings)?;
        Some(SetupStep {
            title: written::title(&action, as_written),
            action,
            folder,
            place: self.paths.place(origin),
        })
    }

    fn command(&mut self, words: &[Traced<String>], as_written: Option<&Value>) -> Vec<String> {
        if !self.is_incomplete {
            written::check_dropped(
                as_written.map(|list| list.items()).unwrap_or_default(),
                words,
                self.findings,
            );
        }
        words.iter().map(|word| word.value.clone()).collect()
    }

    /// Pools that are empty or expand to nothing are no pools, and not the default of all.
    fn pools_to_run_in(&mut self, names: &PoolNames, step: &Value) -> Option<Vec<String>> {
        let is_empty = names.as_ref().is_none_or(Vec::is_empty) && !self.is_incomplete;
        let Some(blank) = step.get("pools").filter(|_| is_empty) else {
            return self.pools(names);
        };
        let finding = Finding::warning(
            Code::EmptyArgument,
            blank.origin,
            "`pools` is empty, so this step runs on no node",
        );
        self.findings
            .push(finding.help("name a pool; for every node, leave out `pools`"));
        Some(Vec::new())
    }

    fn file(&mut self, typed: &Traced<String>, may_be_absent: bool) -> Option<String> {
        let path = self.paths.absolute(typed, typed.origin, self.findings)?;
        if !may_be_absent && !self.paths.host.exists(path.as_ref()) {
            let finding = Finding::warning(
                Code::MissingInput,
                typed.origin,
                format!("{path} does not exist, and `up` will refuse that"),
            );
            self.findings.push(finding.help(
                "create it first, or correct the path, which starts from the folder of this file",
            ));
        }
        Some(path)
    }

    fn pools(&mut self, names: &PoolNames) -> Option<Vec<String>> {
        let known = || self.topology.pools.keys().map(|name| name.0.as_str());
        for name in names
            .iter()
            .flatten()
            .filter(|name| !self.topology.pools.contains_key(*name))
        {
            // Each search for a near name reads every pool.
            if self.findings.is_full(Code::InvalidValue) {
                break;
            }
            let help = did_you_mean(&name.0, known()).unwrap_or("name one of `pools`".into());
            self.findings.push(
                Finding::error(
                    Code::InvalidValue,
                    name.origin,
                    format!("there is no pool {}", quoted(&name.0)),
                )
                .help(help),
            );
        }
        for name in names.iter().flatten().filter(|name| {
            self.topology
                .pools
                .get(*name)
                .is_some_and(crate::topology::PoolFields::is_simulated)
        }) {
            let message = format!(
                "the pool {} is simulated, so its nodes have no containers",
                quoted(&name.0)
            );
            self.findings.push(
                Finding::error(Code::NeedsAContainer, name.origin, message)
                    .help("name only real pools"),
            );
        }
        Some(names.as_ref()?.iter().map(|name| name.0.clone()).collect())
    }
}
