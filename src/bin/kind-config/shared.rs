//! The arguments that most commands take.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{ValueEnum, ValueHint};
use kind_config::{Code, Compiled, Options, Source, Topology};

use crate::output;
use crate::output::Failure;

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

impl Flags {
    pub fn names_a_cluster(&self) -> bool {
        [self.name.clone(), ambient_name()]
            .into_iter()
            .flatten()
            .any(|name| !name.is_empty())
    }

    pub fn options(self) -> Options {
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
        if options.cluster.is_some() {
            use_names_of_run(&mut options);
        }
        options
    }
}

impl Input {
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

    pub fn topology(self) -> Result<Topology> {
        let mut topology = Topology::new();
        for source in Source::layers(self.sources()?) {
            topology = topology.layer(source);
        }
        let mut options = self.flags.options();
        if clusters_of_run().is_some() && !topology.clusters().is_empty() {
            use_names_of_run(&mut options);
        }
        Ok(topology.options(options))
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

/// Makes a topology's `clusters` mean those of a surrounding `run`, whose variable has the first one's whole name.
fn use_names_of_run(options: &mut Options) {
    if let Some(clusters) = clusters_of_run() {
        options.ambient_name = None;
        options.name = options.name.take().or(shared_name(&clusters));
    }
}

/// Returns the key and the name of each of the `clusters` that a surrounding `run` has started.
fn clusters_of_run() -> Option<Vec<(String, String)>> {
    let description = std::fs::read(std::env::var_os("KIND_CONFIG_CLUSTER")?).ok()?;
    let started: serde_json::Value = serde_json::from_slice(&description).ok()?;
    let mut all: Vec<(String, String)> = Vec::new();
    for (key, cluster) in started["clusters"].as_object()? {
        all.push((key.clone(), cluster["name"].as_str()?.into()));
    }
    // The command may have set the variable to another name.
    if Some(&all.first()?.1) == ambient_name().as_ref() {
        Some(all)
    } else {
        None
    }
}

/// Returns the start that all these clusters' names have before their keys.
fn shared_name(clusters: &[(String, String)]) -> Option<String> {
    let mut starts = clusters
        .iter()
        .map(|(key, name)| name.strip_suffix(&format!("-{key}")));
    let first = starts.next()??;
    if starts.all(|start| start == Some(first)) {
        Some(first.into())
    } else {
        None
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
