//! The programs of a real node judge the values that `tests/suite/values.rs` has us judge.

use serde_json::Value;

use super::live::{KUBERNETES, Live};
use super::recording::record;
use crate::support::{Sandbox, documents, root};
use crate::values::{Trial, Verdict, trials};

fn patched(kubeadm_config: &str, trial: &Trial) -> String {
    let mut all = documents(kubeadm_config);
    for document in &mut all {
        let kind = document["kind"].clone();
        for patch in trial.patches().iter().filter(|patch| patch["kind"] == kind) {
            json_patch::merge(document, patch);
        }
    }
    all.iter()
        .map(Value::to_string)
        .collect::<Vec<_>>()
        .join("\n---\n")
}

#[test]
#[ignore = "needs Docker, kind and tests/install-tools"]
fn the_programs_exit_on_just_the_values_that_we_call_errors() {
    let kubernetes = std::env::var("KIND_CONFIG_JUDGE").unwrap_or(KUBERNETES.into());
    let live = Live::new("values", &kubernetes, "");
    live.sh(&format!(
        "kind create cluster --name $NAME --image kindest/node:v{kubernetes} --wait 2m"
    ));
    live.sh(&format!(
        "docker cp '{}' $NAME-control-plane:/usr/local/bin/",
        root().join("tests/values/judge").display()
    ));
    let kubeadm_config = live.sh("docker exec $NAME-control-plane cat /kind/kubeadm.conf");
    let mut failures = Vec::new();
    for trial in trials(&kubernetes) {
        let config = if trial.program == "containerd" {
            let recorded = record(&Sandbox::new(), &trial.config(), "0.31.0", &kubernetes).unwrap();
            recorded.nodes["kind-control-plane"]
                .containerd_config
                .clone()
        } else {
            patched(&kubeadm_config, &trial)
        };
        std::fs::write(live.sandbox.path("config"), config).unwrap();
        let ran = live.run(&format!(
            "docker exec --interactive $NAME-control-plane judge {} <config",
            trial.program
        ));
        let outcome = format!(
            "{} gave {:?} for {}\n    {}",
            trial.program,
            ran.status,
            trial.settings,
            ran.stdout.trim()
        );
        println!("{outcome}");
        if ran.status != Some(i32::from(trial.verdict == Verdict::Fatal)) {
            failures.push(outcome);
        }
    }
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
}
