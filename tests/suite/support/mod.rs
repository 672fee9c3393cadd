pub mod field_samples;
#[cfg(unix)]
pub mod github;
pub mod layered;
pub mod random;
pub mod wrapped;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use kind_config::{Compiled, Options, Plan, Source, Topology};
use serde::Deserialize;
use serde_json::Value;
use tempfile::TempDir;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_kind-config");
pub const HEADER: &str = "kind: Cluster\napiVersion: kind.x-k8s.io/v1alpha4\n";
pub const CONTROL_PLANE: &str = "node-role.kubernetes.io/control-plane";
pub const MASTER: &str = "node-role.kubernetes.io/master";
pub const EXCLUDED: &str = "node.kubernetes.io/exclude-from-external-load-balancers";

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

pub fn files_in(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let mut files: Vec<_> = entries
        .filter(|path| path.extension().is_some_and(|found| found == extension))
        .collect();
    files.sort();
    assert!(
        !files.is_empty(),
        "no .{extension} files in {}",
        folder.display()
    );
    files
}

pub fn examples() -> Vec<PathBuf> {
    files_in(&root().join("examples"), "yaml")
}

/// A folder to run the program in, which is also its home.
pub struct Sandbox(TempDir);

impl Sandbox {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn with(topology: &str) -> Self {
        Self::new().file("topology.yaml", topology)
    }

    pub fn file(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        // On Windows a canonical path starts with `\\?\`, which no message of the program has.
        let folder = if cfg!(windows) {
            self.0.path().to_owned()
        } else {
            self.0.path().canonicalize().unwrap()
        };
        folder.join(name).components().collect()
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn list(&self, folder: &str) -> Vec<String> {
        let entries = std::fs::read_dir(self.path(folder)).into_iter().flatten();
        let names: BTreeSet<_> = entries
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.into_iter().collect()
    }

    /// The program, with none of the caller's variables.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(PROGRAM);
        command
            .args(arguments)
            .current_dir(self.path(""))
            .env_clear()
            .env(
                if cfg!(windows) { "USERPROFILE" } else { "HOME" },
                self.path(""),
            );
        // Sandboxes have clusters of one name, and no engine in common.
        command.env("KIND_CONFIG_LOCKS", self.path(""));
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        Ran::of(&mut self.command(arguments))
    }

    pub fn pipe(&self, arguments: &[&str], input: impl Into<Vec<u8>>) -> Ran {
        assert_cmd::Command::from_std(self.command(arguments))
            .write_stdin(input)
            .output()
            .unwrap()
            .into()
    }

    /// A shell script, with the program on its `PATH` and the caller's other variables.
    pub fn shell(&self, script: &str) -> Command {
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let folders = [Path::new(PROGRAM).parent().unwrap().to_owned()]
            .into_iter()
            .chain(std::env::split_paths(&inherited));
        let mut command = Command::new("bash");
        command
            .args(["-euo", "pipefail", "-c", script])
            .current_dir(self.path(""));
        command
            .env("PATH", std::env::join_paths(folders).unwrap())
            .env("XDG_STATE_HOME", self.path("state"));
        command
            .env("KUBECONFIG", self.path("kubeconfig"))
            .env_remove("KIND_CLUSTER_NAME");
        command
    }
}

#[derive(Debug)]
pub struct Ran {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            status: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        command
            .output()
            .unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"))
            .into()
    }

    /// Standard output of a success.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.status, Some(0), "{}{}", self.stdout, self.stderr);
        self.stdout
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.ok()).unwrap()
    }

    /// Standard error of a failure, which must have printed no result.
    #[track_caller]
    pub fn fails(self, status: i32) -> String {
        assert_eq!(
            (self.status, self.stdout.as_str()),
            (Some(status), ""),
            "{}",
            self.stderr
        );
        self.stderr
    }
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}

/// Asserts that the output has each line of an excerpt, in order. The line `...` stands for lines that are left out.
#[track_caller]
pub fn assert_shows(output: &str, excerpt: &str) {
    let mut printed = output.lines();
    for line in excerpt.lines().filter(|line| *line != "...") {
        assert!(
            printed.any(|candidate| candidate == line),
            "no {line:?} at its place in:\n{output}"
        );
    }
}

#[track_caller]
pub fn compile(topology: &str) -> Compiled {
    Topology::from_yaml(topology).compile().unwrap()
}

pub fn releases(kind: &str, kubernetes: &str) -> Options {
    let mut options = Options::default();
    options.kind_version = Some(kind.into());
    options.kubernetes_version = Some(kubernetes.into());
    options
}

#[track_caller]
pub fn plan(text: &str, options: &Options) -> Plan {
    let outcome = kind_config::plan(&[Source::new("file", text)], options);
    outcome
        .value
        .unwrap_or_else(|| panic!("no plan:\n{}\n{text}", outcome.report))
}

/// Each diagnostic as `severity code`.
pub fn findings(text: &str, options: &Options) -> Vec<String> {
    let report = kind_config::check(&[Source::new("file", text)], options);
    let summary = |each: &kind_config::Diagnostic| {
        format!("{:?} {}", each.severity, each.code).to_lowercase()
    };
    report.diagnostics().iter().map(summary).collect()
}

/// The documents of some YAML, by a reader that is not ours.
pub fn documents(text: &str) -> Vec<Value> {
    serde_yaml::Deserializer::from_str(text)
        .map(|document| Value::deserialize(document).unwrap())
        .collect()
}

pub fn yaml(text: &str) -> Value {
    documents(text).remove(0)
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// The merge patches of a generated config, or of one of its nodes.
pub fn patches(scope: &Value) -> Vec<Value> {
    items(&scope["kubeadmConfigPatches"])
        .iter()
        .map(|patch| yaml(patch.as_str().unwrap()))
        .collect()
}

/// A node's labels and taints, from whatever source.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Marks {
    pub labels: BTreeMap<String, String>,
    pub taints: BTreeSet<String>,
}

impl Marks {
    /// From `labels` and `taints` in JSON, as a plan or a Node has them.
    #[cfg(unix)]
    pub fn new(labels: &Value, taints: &Value) -> Self {
        Self {
            labels: serde_json::from_value(labels.clone()).unwrap(),
            taints: items(taints).iter().map(taint_text).collect(),
        }
    }

    pub fn of_plan(plan: &Plan) -> BTreeMap<String, Self> {
        let marks = |node: &kind_config::PlannedNode| Self {
            labels: node.labels.clone(),
            taints: node.taints.iter().map(ToString::to_string).collect(),
        };
        plan.nodes
            .iter()
            .map(|node| (node.name.clone(), marks(node)))
            .collect()
    }
}

#[cfg(unix)]
pub fn taint_text(taint: &Value) -> String {
    let field = |name: &str| taint[name].as_str().unwrap_or_default();
    format!("{}={}:{}", field("key"), field("value"), field("effect")).replace("=:", ":")
}

/// The fenced blocks of one language in some Markdown.
pub fn code_blocks(markdown: &str, language: &str) -> Vec<String> {
    let blocks = markdown.split("```").skip(1).step_by(2);
    blocks
        .filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n'))
        .map(String::from)
        .collect()
}
