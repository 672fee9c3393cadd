//! Options that override the file. Each is a source of its own, so that a diagnostic can point at it.

use std::collections::BTreeSet;

use crate::base::diagnostic::{Code, Finding, Findings, Origin, Source, did_you_mean, quoted};
use crate::base::options::Options;
use crate::base::placement::Placement;
use crate::base::yaml;
use crate::base::yaml::{Dialect, Value};
use crate::kind::{Overrides, images};
use crate::topology::{Layers, NAME_VARIABLE};

pub(super) struct Flags {
    first_source: usize,
    values: Vec<(&'static str, Value)>,
    ambient_name: Option<Value>,
    /// The names that `--var` sets.
    variables: Vec<Value>,
}

impl Flags {
    pub(super) fn append(options: &Options, sources: &mut Vec<Source>) -> Self {
        let first_source = sources.len();
        let all = [
            ("--name", "name", &options.name),
            (
                "--kubernetes-version",
                "kubernetesVersion",
                &options.kubernetes_version,
            ),
            ("--kind-version", "kindVersion", &options.kind_version),
            ("--image", "image", &options.image),
        ];
        // An empty value is a script's unset variable, and changes nothing.
        let mut add = |flag: &str, value: &Option<String>| {
            let value = value.clone().filter(|value| !value.is_empty())?;
            sources.push(Source::new(flag, &value));
            let origin = Origin::stated(sources.len() - 1, 0..value.len());
            Some(Value::text(value, origin))
        };
        let values = all
            .into_iter()
            .filter_map(|(flag, field, value)| Some((field, add(flag, value)?)))
            .collect();
        let variables = options
            .vars
            .keys()
            .filter_map(|name| add("--var", &Some(name.clone())))
            .collect();
        Self {
            first_source,
            values,
            ambient_name: add(NAME_VARIABLE, &options.ambient_name),
            variables,
        }
    }

    pub(super) fn unused_variables(&self, sources: &[Source]) -> Vec<Finding> {
        if self.variables.is_empty() {
            return Vec::new();
        }
        let references = sources
            .iter()
            .take(self.first_source)
            .flat_map(|source| source.text.split("${").skip(1));
        let used: BTreeSet<&str> = references
            .filter_map(|rest| rest.split([':', '}']).next())
            .collect();
        let unused =
            |variable: &Value| {
                let name = variable.as_str().filter(|name| !used.contains(name))?;
                let finding = Finding::warning(
                    Code::UnusedVariable,
                    variable.origin,
                    format!("the topology has no variable {}", quoted(name)),
                );
                Some(finding.help(
                    did_you_mean(name, used.iter().copied()).unwrap_or("leave it out".into()),
                ))
            };
        self.variables.iter().filter_map(unused).collect()
    }

    /// The number of files, which come before the flags.
    pub(super) fn first_source(&self) -> usize {
        self.first_source
    }

    /// The files of a topology, with the flags over them.
    pub(super) fn over(&self, files: Vec<Value>, cluster: Option<String>) -> Layers {
        Layers {
            files,
            ambient_name: self.ambient_name.clone(),
            flags: self.layer(),
            cluster,
            placement: Placement::new(),
        }
    }

    fn layer(&self) -> Value {
        Value::map(self.values.iter().cloned(), Origin::DEFAULT)
    }

    pub(super) fn overrides(
        &self,
        releases_only: bool,
        findings: &mut Findings,
    ) -> Option<Overrides> {
        let mut layer = Value::map(
            self.ambient_name.clone().map(|name| ("name", name)),
            Origin::DEFAULT,
        );
        layer.merge_patch(&self.layer());
        let mut overrides: Overrides = yaml::decode(&layer, Dialect::Topology, findings)?;
        if releases_only {
            let image = overrides.image.take();
            overrides.kubernetes_version = overrides
                .kubernetes_version
                .or_else(|| images::kubernetes_in(&image?));
            overrides.name = None;
        }
        Some(overrides)
    }
}
