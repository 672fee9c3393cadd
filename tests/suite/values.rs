//! Bad values and their good twins, from `tests/values`. `real/values.rs` has the programs judge the same.
//!
//! ```text
//! [MINORS] [~] bad => good        `~` if the bad one gets only a warning
//! --flag=value ; field: value     several settings; for containerd, lines of TOML
//! ```
//!
//! The good twins of a paragraph are tried together, with later settings over earlier ones.

use serde_json::{Value, json};

use crate::support::{HEADER, files_in, findings, releases, root, yaml};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    Fatal,
    Doubtful,
    Good,
}

pub struct Trial {
    pub program: String,
    pub settings: String,
    pub verdict: Verdict,
}

pub fn trials(kubernetes: &str) -> Vec<Trial> {
    let number = |version: &str| {
        version
            .split('.')
            .nth(1)
            .map(|minor| minor.parse::<u16>().unwrap())
    };
    let mut all = Vec::new();
    for file in files_in(&root().join("tests/values"), "txt") {
        let program = file.file_stem().unwrap().to_str().unwrap();
        let mut add = |settings: &str, verdict| {
            all.push(Trial {
                program: program.into(),
                settings: settings.into(),
                verdict,
            });
        };
        for paragraph in std::fs::read_to_string(&file).unwrap().split("\n\n") {
            let mut twins = Vec::new();
            for line in paragraph.lines() {
                let (minors, line) = if line.starts_with(['1', '.']) {
                    line.split_once(' ').unwrap()
                } else {
                    ("..", line)
                };
                let (first, last) = minors.split_once("..").unwrap();
                if number(first) > number(kubernetes)
                    || number(last).is_some_and(|last| Some(last) < number(kubernetes))
                {
                    continue;
                }
                let (bad, good) = line.split_once(" => ").unwrap();
                add(
                    bad.trim_start_matches("~ "),
                    if bad.starts_with('~') {
                        Verdict::Doubtful
                    } else {
                        Verdict::Fatal
                    },
                );
                twins.push(good);
            }
            if program == "containerd" {
                for twin in twins {
                    add(twin, Verdict::Good);
                }
            } else if !twins.is_empty() {
                add(&twins.join(" ; "), Verdict::Good);
            }
        }
    }
    all
}

impl Trial {
    /// Merge patches for kubeadm's documents.
    pub fn patches(&self) -> Vec<Value> {
        let (mut flags, mut fields) = (json!({}), json!({}));
        for setting in self.settings.split(" ; ") {
            match setting
                .strip_prefix("--")
                .and_then(|flag| flag.split_once('='))
            {
                Some((name, value)) => flags[name] = value.into(),
                None => json_patch::merge(&mut fields, &yaml(setting)),
            }
        }
        let (kind, flags) = match self.program.as_str() {
            "kubelet" => (
                "KubeletConfiguration",
                json!({"kind": "InitConfiguration", "nodeRegistration": {"kubeletExtraArgs": flags}}),
            ),
            "kube-apiserver" => (
                "ClusterConfiguration",
                json!({"kind": "ClusterConfiguration", "apiServer": {"extraArgs": flags}}),
            ),
            "kube-controller-manager" => (
                "ClusterConfiguration",
                json!({"kind": "ClusterConfiguration", "controllerManager": {"extraArgs": flags}}),
            ),
            "kube-scheduler" => (
                "ClusterConfiguration",
                json!({"kind": "ClusterConfiguration", "scheduler": {"extraArgs": flags}}),
            ),
            _ => (
                "ClusterConfiguration",
                json!({"kind": "ClusterConfiguration", "etcd": {"local": {"extraArgs": flags}}}),
            ),
        };
        fields["kind"] = kind.into();
        vec![fields, flags]
    }

    pub fn config(&self) -> String {
        if self.program == "containerd" {
            return format!(
                "{HEADER}containerdConfigPatches: {}",
                json!([self.settings.replace(" ; ", "\n")])
            );
        }
        format!(
            "{HEADER}kubeadmConfigPatches: {}",
            json!(
                self.patches()
                    .iter()
                    .map(Value::to_string)
                    .collect::<Vec<_>>()
            )
        )
    }
}

#[test]
fn each_bad_value_is_found_and_each_twin_passes() {
    let mut failures = Vec::new();
    for kubernetes in ["1.21.2", "1.24.3", "1.29.4", "1.31.4", "1.34.0"] {
        for trial in trials(kubernetes) {
            let found = findings(&trial.config(), &releases("0.30.0", kubernetes));
            let verdict = match found.iter().any(|finding| finding.starts_with("error")) {
                true => Verdict::Fatal,
                false if found.is_empty() => Verdict::Good,
                false => Verdict::Doubtful,
            };
            if verdict != trial.verdict {
                failures.push(format!(
                    "{} {kubernetes}: {found:?} for {}",
                    trial.program, trial.settings
                ));
            }
        }
    }
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
}
