//! Options that override the file. Each is a source of its own, so that a diagnostic can point at it.

use crate::{
    diagnostic::{Findings, Origin, Source},
    k8s::Version,
    kind::Overrides,
    options::Options,
    topology::{Layers, NAME_VARIABLE},
    yaml,
    yaml::{Dialect, Node},
};

pub(super) struct Flags {
    first_source: usize,
    values: Vec<(&'static str, Node)>,
    ambient_name: Option<Node>,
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
        let mut add = |flag: &str, value: &Option<String>| {
            let value = value.clone().filter(|value| !value.is_empty())?;
            sources.push(Source::new(flag, &value));
            let origin = Origin::stated(sources.len() - 1, 0..value.len());
            Some(Node::text(value, origin))
        };
        let values = all.into_iter().filter_map(|(flag, field, value)| Some((field, add(flag, value)?))).collect();
        Self { first_source, values, ambient_name: add(NAME_VARIABLE, &options.ambient_name) }
    }

    /// The number of files, which come before the flags.
    pub(super) fn first_source(&self) -> usize {
        self.first_source
    }

    /// The files of a topology, with the flags over them.
    pub(super) fn over(&self, files: Vec<Node>, cluster: Option<String>) -> Layers {
        Layers { files, ambient_name: self.ambient_name.clone(), flags: self.layer(), cluster }
    }

    fn layer(&self) -> Node {
        Node::map(self.values.iter().cloned(), Origin::DEFAULT)
    }

    pub(super) fn overrides(&self, releases_only: bool, findings: &mut Findings) -> Option<Overrides> {
        let mut layer = Node::map(self.ambient_name.clone().map(|name| ("name", name)), Origin::DEFAULT);
        layer.merge_patch(&self.layer());
        let mut overrides: Overrides = yaml::decode(&layer, Dialect::Topology, findings)?;
        if releases_only {
            let image = overrides.image.take();
            overrides.kubernetes_version = overrides.kubernetes_version.or_else(|| Version::of_image(&image?));
            overrides.name = None;
        }
        Some(overrides)
    }
}
