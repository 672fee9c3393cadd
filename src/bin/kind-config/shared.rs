//! The arguments that most commands take.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{ValueEnum, ValueHint};
use kind_config::{Code, Compiled, Error, Options, OutputFormat, Plan, Source, Topology};

use crate::output::Failure;
use crate::{nested, output};

pub const DEFAULT_FILE: &str = "topology.yaml";
pub const NAME_VARIABLE: &str = "KIND_CLUSTER_NAME";

#[derive(clap::Args)]
pub struct Input {
    /// The topology, then layers to merge over it; `-` is standard input
    #[arg(value_name = "FILE", default_value = DEFAULT_FILE, value_hint = ValueHint::FilePath, value_parser = clap::builder::OsStringValueParser::new().map(PathBuf::from))]
    pub files: Vec<PathBuf>,

    #[command(flatten)]
    pub flags: Flags,
}

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Shared options")]
pub struct Flags {
    /// The cluster's name, in place of the file's [env: KIND_CLUSTER_NAME]
    #[arg(long)]
    pub name: Option<String>,

    /// The one of the topology's `clusters` to use [default: all, if the command takes several]
    #[arg(long, value_name = "KEY")]
    pub cluster: Option<String>,

    /// The Kubernetes release, such as 1.34, in place of the file's
    #[arg(long, value_name = "VERSION")]
    kubernetes_version: Option<String>,

    /// The release of kind, such as 0.31.0, in place of the file's
    #[arg(long, value_name = "VERSION")]
    kind_version: Option<String>,

    /// The node image, in place of the file's
    #[arg(long)]
    image: Option<String>,

    /// Set a variable, overriding the environment
    #[arg(long = "var", value_name = "NAME=VALUE", value_parser = variable)]
    vars: Vec<(String, String)>,

    /// Silence a warning; `kind-config explain` lists the codes
    #[arg(long, value_name = "CODE", value_delimiter = ',', value_parser = code(), hide_possible_values = true)]
    allow: Vec<Code>,

    /// Treat warnings as errors
    #[arg(long)]
    strict: bool,

    /// The folder for generated files [default: ~/.local/state/kind-config]
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    files_dir: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    #[value(alias = "text", alias = "table")]
    Human,
    Json,
}

// A doc comment here would replace the description of each command that has the flag.
#[derive(Clone, Copy, clap::Args)]
pub struct FormatFlag {
    /// What a topology is compiled into
    #[arg(long, default_value = "kind")]
    format: FormatName,
}

#[derive(Clone, Copy, ValueEnum)]
enum FormatName {
    Kind,
    ClusterApi,
}

impl FormatFlag {
    pub fn get(self) -> OutputFormat {
        match self.format {
            FormatName::Kind => OutputFormat::Kind,
            FormatName::ClusterApi => OutputFormat::ClusterApi,
        }
    }
}

impl Flags {
    pub fn names_a_cluster(&self) -> bool {
        [self.name.clone(), ambient_name()]
            .into_iter()
            .flatten()
            .any(|name| !name.is_empty())
    }

    /// Returns the options for a topology whose `clusters` a surrounding `run` may have started.
    pub fn options_for(self, topology: &Topology) -> Options {
        let mut options = self.options();
        if let Some(description) = nested::description() {
            nested::use_names(&description, &topology.clusters(), &mut options);
        }
        options
    }

    pub fn options(self) -> Options {
        let mut options = self.options_alone();
        if let Some(key) = options.cluster.clone()
            && let Some(description) = nested::description()
        {
            nested::use_names(&description, &[key], &mut options);
        }
        options
    }

    /// Returns the options without the names that a surrounding `run` has given its clusters.
    fn options_alone(self) -> Options {
        let mut options = Options::default();
        options.name = self.name;
        options.cluster = self.cluster;
        options.ambient_name = ambient_name();
        options.kubernetes_version = self.kubernetes_version;
        options.kind_version = self.kind_version;
        options.image = self.image;
        options.vars = self.vars.into_iter().collect();
        options.allow = self.allow;
        options.strict = self.strict;
        options.files_dir = self.files_dir;
        options
    }
}

impl Input {
    /// For a command whose file is optional, takes the default if none is given. Returns whether the user chose none.
    ///
    /// A file that is given must be read. Otherwise `down e2e`, a mistake for `down --name e2e`, would delete the
    /// cluster that KIND_CLUSTER_NAME names.
    pub fn default_to_topology_file(&mut self) -> bool {
        let default = Path::new(DEFAULT_FILE);
        if self.files.is_empty() {
            self.files.push(default.into());
            return true;
        }
        self.files == [default] && !default.exists()
    }

    pub fn paths(&self) -> Result<Vec<&Path>> {
        let from_stdin = self.files.iter().filter(|file| is_standard_stream(file));
        if from_stdin.count() > 1 {
            bail!(Failure::Usage(
                "standard input can be read only once; give `-` once".into()
            ));
        }
        // An empty layer is skipped: it comes from an unset variable in a script.
        let named = self
            .files
            .iter()
            .enumerate()
            .filter(|(index, file)| *index == 0 || !file.as_os_str().is_empty());
        Ok(named.map(|(_, file)| file.as_path()).collect())
    }

    pub fn sources(&self) -> Result<impl Iterator<Item = Source>> {
        Ok(self.paths()?.into_iter().map(read))
    }

    fn layers(&self) -> Result<Topology> {
        let mut topology = Topology::new();
        for source in Source::layers(self.sources()?) {
            topology = topology.layer(source);
        }
        Ok(topology)
    }

    pub fn topology(self) -> Result<Topology> {
        let topology = self.layers()?;
        let options = self.flags.options_for(&topology);
        Ok(topology.options(options))
    }

    /// Returns each cluster for Cluster API, with its key. Several are first checked against one another.
    pub fn clusters_for_cluster_api(self) -> Result<Vec<(Option<String>, Topology)>> {
        let topology = self.layers()?;
        let mut options = self.flags.options_alone();
        options.format = OutputFormat::ClusterApi;
        let topology = topology.options(options);
        let clusters = topology.each_cluster();
        if clusters.len() > 1 {
            let report = topology.check();
            if report.has_errors() {
                bail!(Error::Invalid(report));
            }
        }
        Ok(clusters)
    }

    /// Compiles each cluster, with its key, for a command that works on running clusters.
    pub fn compile_for_clusters(mut self) -> Result<Vec<(Option<String>, Compiled)>> {
        self.flags
            .allow
            .extend([Code::NeedsApply, Code::MissingInput]);
        let mut all = Vec::new();
        for (key, topology) in self.topology()?.each_cluster() {
            let compiled = topology.compile()?;
            output::report(compiled.warnings());
            all.push((key, compiled));
        }
        Ok(all)
    }
}

/// Visits each cluster, and goes on after one fails. The first error decides the exit status.
pub fn for_each_cluster(
    clusters: &[(Option<String>, Compiled)],
    mut visit: impl FnMut(Option<&str>, &Plan) -> Result<()>,
) -> Result<()> {
    let mut first_error = None;
    for (key, compiled) in clusters {
        let Err(error) = visit(key.as_deref(), compiled.plan()) else {
            continue;
        };
        if matches!(
            error.downcast_ref(),
            Some(Error::Interrupted | Error::Invalid(_))
        ) {
            return Err(error);
        }
        output::error_of(key.as_deref(), &format!("{error:#}"));
        first_error.get_or_insert(error);
    }
    match first_error {
        Some(error) => Err(error.context(Failure::Printed)),
        None => Ok(()),
    }
}

/// Returns the value of `KIND_CLUSTER_NAME`. An empty one names no cluster.
pub fn ambient_name() -> Option<String> {
    Some(std::env::var_os(NAME_VARIABLE)?.to_string_lossy().into())
}

pub fn is_standard_stream(file: &Path) -> bool {
    file == Path::new("-")
}

pub fn read(file: &Path) -> Source {
    if !is_standard_stream(file) {
        return Source::read(file);
    }
    if std::io::stdin().is_terminal() {
        let keys = if cfg!(windows) {
            "Ctrl-Z and Enter"
        } else {
            "Ctrl-D"
        };
        output::note(format!("Reading standard input; end it with {keys}."));
    }
    Source::from_reader("<stdin>", std::io::stdin().lock())
}

pub fn code() -> impl TypedValueParser<Value = Code> {
    PossibleValuesParser::new(Code::ALL.iter().map(|code| code.as_str()))
        .try_map(|name| Code::from_name(&name).context("unknown code"))
}

fn variable(text: &str) -> Result<(String, String)> {
    let (name, value) = text
        .split_once('=')
        .filter(|(name, _)| !name.is_empty())
        .context("write NAME=VALUE")?;
    Ok((name.into(), value.into()))
}
