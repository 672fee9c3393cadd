//! One pass of some sources through the stages.

use super::detect::Sort;
use super::flags::Flags;
use super::unknown::Unknowns;
use super::{detect, facts};
use crate::base::diagnostic::{
    Code, Finding, Findings, Origin, Report, Severity, Source, Traced, past_limit,
};
use crate::base::host::Host;
use crate::base::limits;
use crate::base::options::{Options, OutputFormat};
use crate::base::outcome::Outcome;
use crate::base::yaml::{Reader, Value};
use crate::check::Subject;
use crate::compile::plan::{Plan, PlanInput};
use crate::kind::{Config, EffectiveConfig, GeneratedFolder, Target};
use crate::kubeadm::DesiredNode;
use crate::topology::TopologyFile;
use crate::topology::layout::{Layout, Paths};
use crate::{check, kind, topology};

/// A cluster, modelled.
pub(crate) struct Model<'a> {
    pub sources: &'a [Source],
    pub input: PlanInput,
    pub layout: &'a Layout,
    pub effect: &'a EffectiveConfig<'a>,
    pub intents: &'a [DesiredNode],
    pub generated_folders: &'a [GeneratedFolder],
}

impl Model<'_> {
    pub fn plan(&self) -> Plan {
        let mut plan = Plan::new(self.effect, self.intents, Some(self.layout));
        plan.input.clone_from(&self.input);
        plan
    }
}

/// One reading of some sources, with the findings so far.
pub(crate) struct Run<'a> {
    pub(super) sources: &'a [Source],
    pub(super) flags: &'a Flags,
    pub(super) options: &'a Options,
    pub(super) paths: Paths<'a>,
    pub(super) reader: Reader<'a>,
    pub(super) allowed: Vec<Code>,
    /// Which of `clusters` is being read.
    pub(super) cluster: Option<String>,
    /// Whether parts of the input were pruned for their errors.
    pub(super) is_incomplete: bool,
    /// Kept only for a [`Survey`].
    pub(super) facts: Option<Vec<Traced<String>>>,
    /// The variables of an embedded config. A finding that they may have caused is not shown.
    pub unknowns: Option<Unknowns<'a>>,
    pub findings: Findings,
}

/// What the files turned out to be.
pub(crate) enum Input {
    Topology(Vec<Value>),
    KindConfig(Value),
}

/// Does `work`, and reports what it found.
pub(crate) fn run<T>(
    files: &[Source],
    options: &Options,
    host: &dyn Host,
    work: impl FnOnce(&mut Run<'_>) -> Option<T>,
) -> Outcome<T> {
    let mut sources = files.to_vec();
    let flags = Flags::append(options, &mut sources);
    let mut run = Run {
        sources: &sources,
        flags: &flags,
        options,
        paths: Paths {
            sources: &sources,
            host,
            files_dir: options.files_dir.as_deref(),
            judges_this_machine: options.judges_this_machine(),
        },
        reader: Reader::new(&sources),
        allowed: options.allow.clone(),
        cluster: options.cluster.clone().filter(|name| !name.is_empty()),
        is_incomplete: false,
        facts: None,
        unknowns: (sources.first())
            .and_then(|first| Some(Unknowns::new(first.embedding.as_ref()?))),
        findings: Findings::default(),
    };
    let value = work(&mut run);
    Outcome {
        value,
        report: run.report(),
    }
}

impl Run<'_> {
    /// Reads the files: layers of a topology, or one kind config.
    pub fn input(&mut self) -> Option<Input> {
        let count = self.flags.first_source();
        let mut bytes = 0;
        for (index, source) in self.sources.iter().enumerate().take(count) {
            bytes += source.size;
            if bytes > limits::INPUT_BYTES && count > 1 {
                return self.refuse(past_limit::too_much_input(Origin::stated(index, 0..0)));
            }
        }
        let files: Vec<_> = (0..count)
            .filter_map(|index| self.file(index).transpose())
            .collect();
        let mut layers = Vec::new();
        for (sort, root) in files.into_iter().collect::<Result<Vec<_>, _>>().ok()? {
            match sort {
                Sort::KindConfig if count == 1 => {
                    if let Some(unknowns) = &mut self.unknowns {
                        unknowns.locate(&root, &mut Reader::new(self.sources));
                    }
                    return Some(Input::KindConfig(root));
                }
                Sort::KindConfig => return self.refuse(detect::not_a_topology(&root)),
                Sort::Topology => layers.push(root),
            }
        }
        Some(Input::Topology(layers))
    }

    pub fn layers(&mut self) -> Option<Vec<Value>> {
        match self.input()? {
            Input::Topology(layers) => Some(layers),
            Input::KindConfig(root) => self.refuse(detect::not_a_topology(&root)),
        }
    }

    pub fn refuse<T>(&mut self, finding: Finding) -> Option<T> {
        self.findings.push(finding);
        None
    }

    /// `None` for an empty layer, which is no layer.
    fn file(&mut self, index: usize) -> Result<Option<(Sort, Value)>, ()> {
        let mut found = Findings::default();
        let documents = self.reader.file(index, &mut found);
        if index > 0 && found.iter().any(|finding| finding.code == Code::EmptyFile) {
            return Ok(None);
        }
        if let Some(finding) =
            detect::script_or_page(&self.sources[index], index, documents.as_deref())
        {
            self.findings.push(finding);
            return Err(());
        }
        self.findings.extend(found);
        let documents = documents.ok_or(())?;
        if let Some(config) = detect::out_of_ctlptl(&documents) {
            return Ok(Some((Sort::KindConfig, config)));
        }
        let mut documents = documents.into_iter();
        let root = documents.next().ok_or(())?;
        let sort = self.findings.accept(detect::sort(&root)).ok_or(())?;
        self.findings.extend(
            documents
                .next()
                .map(|extra| detect::extra_document(sort, &extra)),
        );
        Ok(Some((sort, root)))
    }

    /// Merges and decodes the layers, with the flags over them.
    pub(super) fn read_topology(
        &mut self,
        layers: Vec<Value>,
        format: OutputFormat,
    ) -> Option<TopologyFile> {
        let (options, host) = (self.options, self.paths.host);
        let mut layers = self.flags.over(layers, self.cluster.clone());
        if format != OutputFormat::Kind {
            // A variable that is left over from work with kind must not rename a real cluster.
            layers.ambient_name = None;
        }
        layers.placement.clone_from(&options.placement);
        let topology = topology::read(
            layers,
            &|name| variable(name, options, host),
            &mut self.findings,
        );
        self.is_incomplete = self.findings.has_errors();
        self.findings
            .extend(self.flags.unused_variables(self.sources));
        let topology = topology?;
        self.allowed
            .extend(topology.allow.iter().map(|allowed| allowed.0));
        Some(topology)
    }

    /// Compiles and checks a topology, and gives `finish` the model if there are no errors.
    pub fn topology<T>(
        &mut self,
        layers: Vec<Value>,
        target: Target,
        finish: impl FnOnce(&Model<'_>, &mut Findings) -> Option<T>,
    ) -> Option<T> {
        let options = self.options;
        let topology = self.read_topology(layers, OutputFormat::Kind)?;
        let layout = Layout::new(topology, &self.paths, &mut self.findings)?;
        let mut lowered = kind::lower(
            &layout,
            target,
            &self.paths,
            &mut self.reader,
            &mut self.findings,
        )?;
        let effect = self.judge(&mut lowered.config, &lowered.intents, Some(&layout))?;
        let model = Model {
            sources: self.sources,
            input: PlanInput {
                layers: self.sources[..self.flags.first_source()].to_vec(),
                options: Options {
                    cluster: self.cluster.clone(),
                    is_check: false,
                    ..options.clone()
                },
                installed: target.installed,
            },
            layout: &layout,
            effect: &effect,
            intents: &lowered.intents,
            generated_folders: &lowered.generated_folders,
        };
        if self.has_errors() {
            None
        } else {
            finish(&model, &mut self.findings)
        }
    }

    /// Reads a kind config as kind does. `releases_only` keeps its own name and images.
    pub fn kind_config(&mut self, root: &Value, releases_only: bool) -> Option<Config> {
        let mut overrides = self.flags.overrides(releases_only, &mut self.findings)?;
        let embedding = self
            .sources
            .first()
            .and_then(|first| first.embedding.as_ref());
        if overrides.image.is_none()
            && let Some(image) = embedding.and_then(|each| each.image.as_ref())
        {
            overrides.kubernetes_version = overrides
                .kubernetes_version
                .or(kind::images::kubernetes_in(image));
        }
        let config = kind::read(root, &overrides, &mut self.reader, &mut self.findings);
        self.is_incomplete = (self.findings.iter())
            .any(|finding| finding.is_error() && !self.may_be_due_to_a_variable(finding));
        config
    }

    /// Works out what a config comes to, and judges it.
    pub fn model<'c>(&mut self, config: &'c mut Config) -> Option<EffectiveConfig<'c>> {
        self.judge(config, &[], None)
    }

    fn judge<'c>(
        &mut self,
        config: &'c mut Config,
        intents: &[DesiredNode],
        layout: Option<&Layout>,
    ) -> Option<EffectiveConfig<'c>> {
        check::check_cluster_name(config, &mut self.findings);
        let effect = EffectiveConfig::of(config, &mut self.findings)?;
        let kubeadm = check::kubeadm::Subject {
            config: &effect.kubeadm(intents),
            format: OutputFormat::Kind,
            patches_containerd: !effect.config.containerd_patches.is_empty()
                || !effect.config.containerd_json_patches.is_empty(),
            layout,
            paths: &self.paths,
        };
        check::check(
            &Subject {
                kubeadm: &kubeadm,
                effect: &effect,
                intents,
                layout,
                paths: &self.paths,
            },
            &mut self.findings,
        );
        if let Some(facts) = &mut self.facts {
            facts.extend(facts::of(
                kubeadm.config,
                self.cluster.as_deref().unwrap_or_default(),
            ));
        }
        Some(effect)
    }

    /// Whether the model is of all that the file says.
    pub fn is_complete(&self) -> bool {
        !self.is_incomplete
    }

    /// Whether anything found so far stops the command.
    pub fn has_errors(&self) -> bool {
        self.findings
            .iter()
            .any(|finding| self.severity(finding) == Some(Severity::Error))
    }

    /// `None` for a finding that is not shown.
    pub fn severity(&self, finding: &Finding) -> Option<Severity> {
        if self.may_be_due_to_a_variable(finding) {
            return None;
        }
        match finding.severity {
            Severity::Error if !self.only_warns() => Some(Severity::Error),
            _ if self.allowed.contains(&finding.code) => None,
            Severity::Error => Some(Severity::Warning),
            Severity::Warning if finding.is_for_generate && self.options.is_check => None,
            Severity::Warning if self.is_incomplete && may_follow_from_pruning(finding) => None,
            Severity::Warning => Some(self.severity_of_warnings()),
        }
    }

    pub(super) fn severity_of_warnings(&self) -> Severity {
        if self.options.strict && !self.only_warns() {
            Severity::Error
        } else {
            Severity::Warning
        }
    }

    pub(super) fn only_warns(&self) -> bool {
        self.options.embedded_as_warnings && self.options.is_check && self.unknowns.is_some()
    }

    pub fn may_be_due_to_a_variable(&self, finding: &Finding) -> bool {
        (self.unknowns.as_ref()).is_some_and(|unknowns| unknowns.may_have_caused(finding))
    }

    pub fn line_of(&self, origin: Origin) -> usize {
        self.sources
            .get(origin.layer())
            .map_or(1, |source| source.line_of(origin))
    }

    fn report(&self) -> Report {
        let shown = self.findings.iter().filter_map(|finding| {
            Some(Finding {
                severity: self.severity(finding)?,
                ..finding.clone()
            })
        });
        let mut report = Report::new(shown.collect(), self.sources);
        report.skipped.extend(self.skipped_config());
        report
    }

    /// Returns the first line of an embedded config whose variables keep it from being parsed.
    pub(super) fn skipped_config(&self) -> Option<usize> {
        let mut findings = self.findings.iter();
        findings
            .find(|each| each.code == Code::YamlSyntax && self.may_be_due_to_a_variable(each))?;
        Some(self.line_of(Origin::stated(0, 0..0)))
    }
}

/// Without a role, a count or a version that was meant to be there, these would mislead.
fn may_follow_from_pruning(finding: &Finding) -> bool {
    finding.assumption.is_some()
        || [
            Code::EvenControlPlanes,
            Code::NodeWithoutRole,
            Code::NothingSchedulable,
        ]
        .contains(&finding.code)
}

pub(super) fn variable(name: &str, options: &Options, host: &dyn Host) -> Option<String> {
    let ambient = options
        .ambient_name
        .as_ref()
        .filter(|_| name == topology::NAME_VARIABLE);
    match options.vars.get(name).or(ambient) {
        Some(value) => Some(value.clone()),
        None if options.ignores_environment => None,
        None => host.variable(name),
    }
}
