//! Options that override the file. Each is a source of its own, so that a diagnostic can point at it.

use crate::{
    Options,
    diagnostic::{Findings, Origin, Source},
    k8s::Version,
    kind::Overrides,
    yaml::{self, Dialect, Node},
};

pub(super) struct Flags {
    first_source: usize,
    values: Vec<(&'static str, String, Origin)>,
}

impl Flags {
    pub(super) fn append(options: &Options, sources: &mut Vec<Source>) -> Self {
        let first_source = sources.len();
        let all = [
            ("--name", "name", &options.name),
            ("--kubernetes-version", "kubernetesVersion", &options.kubernetes_version),
            ("--kind-version", "kindVersion", &options.kind_version),
            ("--image", "image", &options.image),
        ];
        // An empty value is a script's unset variable, and changes nothing.
        let values = all.into_iter().filter_map(|(flag, field, value)| {
            let value = value.clone().filter(|value| !value.is_empty())?;
            sources.push(Source::new(flag, &value));
            let origin = Origin::stated(sources.len() - 1, 0..value.len());
            Some((field, value, origin))
        });
        Self { first_source, values: values.collect() }
    }

    /// The number of files, which come before the flags.
    pub(super) fn first_source(&self) -> usize {
        self.first_source
    }

    /// The flags as a last layer, each value through `escape`.
    pub(super) fn layer(&self, escape: fn(&str) -> String) -> Node {
        Node::map(
            self.values.iter().map(|(field, value, origin)| (*field, Node::text(escape(value), *origin))),
            Origin::DEFAULT,
        )
    }

    pub(super) fn overrides(&self, releases_only: bool, findings: &mut Findings) -> Option<Overrides> {
        let mut overrides: Overrides = yaml::decode(&self.layer(str::to_owned), Dialect::Topology, findings)?;
        if releases_only {
            let image = overrides.image.take();
            overrides.kubernetes_version = overrides.kubernetes_version.or_else(|| Version::of_image(&image?));
            overrides.name = None;
        }
        Some(overrides)
    }
}
