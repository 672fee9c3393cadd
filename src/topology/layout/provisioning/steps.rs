//! Reads a list of steps.

use super::reader::ProvisioningReader;
use super::{
    Manifest, ManifestSource, SetupAction, SetupStep, SkippedStep, StepList, is_url, manifest,
    wait, written,
};
use crate::base::diagnostic::{Code, Finding, Origin, Traced, quoted};
use crate::base::limits;
use crate::base::yaml::Value;
use crate::topology::provisioning::{PoolNames, StepFields, items_of};

/// Returns a message and a help text if a step's fields do not go together.
fn malformed(fields: &StepFields) -> Option<(&'static str, &'static str)> {
    let actions = [
        fields.apply.is_some(),
        fields.manifest.is_some(),
        fields.helm.is_some(),
        fields.wait.is_some(),
        fields.exec.is_some(),
        fields.run.is_some(),
    ];
    match actions.into_iter().filter(|is_set| *is_set).count() {
        0 => return None,
        1 => {}
        _ => {
            return Some((
                "a step is one of `apply`, `manifest`, `helm`, `wait`, `exec` and `run`",
                "start each with its own `-`",
            ));
        }
    }
    if fields.pools.is_some() && fields.exec.is_none() {
        return Some(("only an `exec` step has `pools`", "remove `pools`"));
    }
    let Some(command) = fields.exec.as_ref().or(fields.run.as_ref()) else {
        if fields.inputs.is_some() || fields.always.is_some() {
            return Some((
                "only `run` and `exec` steps have `inputs` and `always`",
                "remove the field: this step looks at the cluster each time",
            ));
        }
        return None;
    };
    if fields.namespace.is_some() {
        return Some((
            "a `run` or `exec` step has no `namespace`",
            "give the namespace to its program as an argument",
        ));
    }
    if command.first().is_none_or(|program| program.is_empty()) {
        return Some((
            "this step names no program",
            "write a list such as `[helm, version]`",
        ));
    }
    None
}

impl ProvisioningReader<'_> {
    /// Returns `None` if the list is over its limit. With `follows_a_run_step`, a missing file may yet be made.
    pub fn steps(
        &mut self,
        all: &[Traced<StepFields>],
        mut follows_a_run_step: bool,
    ) -> Option<StepList> {
        let mut count = 0;
        for fields in all {
            count += fields
                .apply
                .as_ref()
                .map_or(0, |files| items_of(files).len())
                .max(1);
            if count > limits::STEPS {
                return self.refuse_long_list(fields.origin);
            }
        }
        let (mut list, nothing, topology) = (StepList::default(), Value::default(), self.topology);
        for fields in all {
            let as_written = topology
                .written_steps
                .get(&fields.origin.statement())
                .unwrap_or(&nothing);
            if fields.when == Some(false) {
                list.skipped.push(SkippedStep {
                    position: list.len(),
                    title: written::skipped_title(as_written),
                });
                continue;
            }
            list.steps.extend(
                self.step(fields, as_written, follows_a_run_step)
                    .unwrap_or_default(),
            );
            follows_a_run_step |= fields.run.is_some();
        }
        Some(list)
    }

    /// Reads `onFailure` or `teardown`, whose steps are programs that run every time.
    pub fn hooks(&mut self, list: &str, all: &[Traced<StepFields>]) -> Option<StepList> {
        for fields in all.iter().take(limits::STEPS) {
            if fields.apply.is_some()
                || fields.manifest.is_some()
                || fields.helm.is_some()
                || fields.wait.is_some()
            {
                let message = format!("a step of `{list}` is a `run` or an `exec`");
                self.refuse::<()>(
                    fields.origin,
                    &message,
                    "write it like `run: [kubectl, delete, -f, app.yaml]`",
                );
            } else if fields.inputs.is_some() || fields.always.is_some() {
                let message = format!("a step of `{list}` has no `inputs` or `always`");
                self.refuse::<()>(
                    fields.origin,
                    &message,
                    "remove the field: these steps run every time",
                );
            }
        }
        self.steps(all, true)
    }

    /// Reads a step, which becomes one for each file that it applies. One whose variables expand to nothing gives none.
    fn step(
        &mut self,
        fields: &Traced<StepFields>,
        as_written: &Value,
        follows_a_run_step: bool,
    ) -> Option<Vec<SetupStep>> {
        if let Some((message, help)) = malformed(fields) {
            return self.refuse(fields.origin, message, help);
        }
        if written::lacks_action(as_written) && !self.is_incomplete {
            return self.refuse(
                fields.origin,
                "this step does nothing",
                "add `apply`, `manifest`, `helm`, `wait`, `exec` or `run`, with no `-` before it",
            );
        }
        // Each action comes with its title.
        let mut actions = Vec::new();
        if let Some(files) = &fields.apply {
            for file in items_of(files) {
                if let Some(source) = self.source(&file, follows_a_run_step) {
                    let manifest = Manifest {
                        source,
                        namespace: namespace_of(fields),
                    };
                    actions.push((
                        SetupAction::Apply(manifest),
                        written::apply_title(as_written, file.origin),
                    ));
                }
            }
        } else {
            let action = self.action(fields, as_written, follows_a_run_step)?;
            let title = written::title(&action, as_written);
            actions.push((action, title));
        }

        let folder = self.paths.absolute(".", fields.origin, self.findings)?;
        let (inputs, has_several) = (self.inputs(fields)?, actions.len() > 1);
        let mut steps = Vec::new();
        for (action, title) in actions {
            steps.push(SetupStep {
                action,
                title: match fields.name.as_deref() {
                    None | Some("") => title,
                    Some(name) if has_several => format!("{name}: {title}"),
                    Some(name) => name.into(),
                },
                folder: folder.clone(),
                place: self.paths.place(fields.origin),
                inputs: inputs.clone(),
                always: fields.always.unwrap_or_default(),
            });
        }
        Some(steps)
    }

    fn source(&mut self, file: &Traced<String>, may_be_absent: bool) -> Option<ManifestSource> {
        if is_url(file) {
            return Some(ManifestSource::Url(file.value.clone()));
        }
        self.file(file, may_be_absent).map(ManifestSource::Path)
    }

    fn action(
        &mut self,
        fields: &Traced<StepFields>,
        as_written: &Value,
        follows_a_run_step: bool,
    ) -> Option<SetupAction> {
        if let Some(objects) = &fields.manifest {
            let source = ManifestSource::Inline {
                names: manifest::names(objects),
                text: self.findings.accept(manifest::read(objects))?,
            };
            return Some(SetupAction::Apply(Manifest {
                source,
                namespace: namespace_of(fields),
            }));
        }
        if let Some(rule) = &fields.helm {
            let mut release = self.helm(rule, follows_a_run_step)?;
            self.add_namespace(&mut release.namespace, fields)?;
            return Some(SetupAction::Helm(release));
        }
        if let Some(step) = &fields.wait {
            let mut spec = self.findings.accept(wait::read(step))?;
            self.add_namespace(&mut spec.namespace, fields)?;
            return Some(SetupAction::Wait(spec));
        }
        if let Some(command) = &fields.exec {
            return Some(SetupAction::Exec {
                command: self.command(command, as_written.get("exec")),
                pools: self.pools_to_run_in(&fields.pools, as_written),
            });
        }
        Some(SetupAction::Run(
            self.command(fields.run.as_ref()?, as_written.get("run")),
        ))
    }

    /// Gives a `wait` or a `helm` the namespace that is written beside it, unless it has another inside it.
    fn add_namespace(&mut self, inner: &mut Option<String>, fields: &StepFields) -> Option<()> {
        if let Some(outer) = &fields.namespace
            && *inner.get_or_insert(outer.0.clone()) != outer.0
        {
            return self.refuse(outer.origin, "this step has two namespaces", "remove one");
        }
        Some(())
    }

    fn inputs(&mut self, fields: &StepFields) -> Option<Vec<String>> {
        let mut patterns = Vec::new();
        for pattern in fields.inputs.as_ref().map(items_of).unwrap_or_default() {
            if let Err(error) = globset::Glob::new(&pattern) {
                return self.refuse_pattern(pattern.origin, &pattern, &error.kind().to_string());
            }
            if pattern.is_empty() || pattern.starts_with(['!', '~']) {
                return self.refuse_pattern(
                    pattern.origin,
                    &pattern,
                    "it is empty, or starts with `!` or `~`",
                );
            }
            patterns.push(pattern.value);
        }
        Some(patterns)
    }

    fn refuse_pattern<T>(&mut self, origin: Origin, pattern: &str, cause: &str) -> Option<T> {
        let message = format!("{} is not a pattern of files: {cause}", quoted(pattern));
        self.refuse(
            origin,
            &message,
            "write it like `seed/**` or `*.sql`, from the folder of this file",
        )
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

    /// Returns the pools of an `exec` step. A `pools` that is empty, or expands to nothing, means
    /// no pool and not all of them.
    fn pools_to_run_in(&mut self, names: &PoolNames, step: &Value) -> Option<Vec<String>> {
        let is_empty = names.as_ref().is_none_or(Vec::is_empty) && !self.is_incomplete;
        let blank = match step.get("pools") {
            Some(blank) if is_empty => blank,
            _ => return self.pools(names),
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
}

fn namespace_of(fields: &StepFields) -> Option<String> {
    fields.namespace.as_ref().map(|name| name.0.clone())
}
