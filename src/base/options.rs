use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::base::diagnostic::Code;
use crate::base::placement::Placement;

/// The options that most commands share.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
#[expect(clippy::struct_excessive_bools)]
pub struct Options {
    /// The cluster's name, in place of the file's.
    pub name: Option<String>,
    /// The value of `KIND_CLUSTER_NAME`. It too replaces the file's name, unless that is built from the variable.
    pub ambient_name: Option<String>,
    /// The Kubernetes release, in place of the file's version and image.
    pub kubernetes_version: Option<String>,
    /// The release of kind, in place of the file's.
    pub kind_version: Option<String>,
    /// The node image, in place of the file's version and image.
    pub image: Option<String>,
    /// Values of variables. They come before those of the environment.
    pub vars: BTreeMap<String, String>,
    /// Warnings to silence.
    pub allow: Vec<Code>,
    /// Whether the other warnings are errors.
    pub strict: bool,
    /// The folder for generated files. Default: `kind-config` in the user's state folder.
    pub files_dir: Option<PathBuf>,
    /// Which of the topology's `clusters` is meant.
    pub cluster: Option<String>,
    /// Whether [`check`](crate::check) and [`plan`](crate::plan) also report what depends on this machine,
    /// such as the source of a mount that does not exist.
    pub this_machine: bool,
    /// Whether [`check`](crate::check) and [`fix`](crate::fix) report each problem in an
    /// [embedded config](crate::Source::embedded_configs) as a warning, even with `strict`.
    pub embedded_as_warnings: bool,
    /// The format for which [`check`](crate::check) and [`fix`](crate::fix) judge a topology. Nothing else reads it.
    pub format: OutputFormat,
    /// Whether the input is only being checked or planned, so that no cluster will start from this run.
    pub(crate) is_check: bool,
    /// Whether only `vars` has variables.
    pub(crate) ignores_environment: bool,
    pub(crate) placement: Placement,
}

impl Options {
    pub(crate) fn for_check(&self) -> Self {
        Self {
            is_check: true,
            ..self.clone()
        }
    }

    /// Whether a finding may depend on the files or the operating system of this machine.
    pub(crate) fn judges_this_machine(&self) -> bool {
        !self.is_check || self.this_machine
    }
}

/// How [`import`](crate::import) writes its topology.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ImportOptions {
    /// Whether a setting that does nothing today is put where it works, instead of being left out.
    pub repair: bool,
    /// The folder that the topology will be saved in. Default: the working folder.
    pub folder: Option<PathBuf>,
    /// A line of the config to import, if the file has several. Default: the first config.
    pub line: Option<usize>,
}

/// What a topology is compiled into.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum OutputFormat {
    /// A kind config.
    #[default]
    Kind,
    /// Manifests for Cluster API.
    ClusterApi,
}
