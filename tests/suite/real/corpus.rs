//! Other people's configs, from a folder that the caller names.

use std::{collections::BTreeMap, path::PathBuf};

use kind_config::{Options, Source};
use serde_json::{Value, json};

use super::{
    from_variable,
    recording::{RecordedNode, Recording, record},
};
use crate::support::{Marks, Sandbox, plan, releases};

const KIND: &str = "0.31.0";

fn corpus() -> Vec<(String, String)> {
    let paths = std::fs::read_dir(from_variable("KIND_CONFIG_CORPUS")).unwrap().map(|entry| entry.unwrap().path());
    let mut paths: Vec<PathBuf> = paths
        .filter(|path| path.extension().is_some_and(|extension| extension == "yaml" || extension == "yml"))
        .collect();
    paths.sort();
    assert!(!paths.is_empty(), "the corpus is empty");
    paths
        .iter()
        .map(|path| (path.file_name().unwrap().to_str().unwrap().into(), std::fs::read_to_string(path).unwrap()))
        .collect()
}

/// The release in the config's first image, or else kind's default.
fn kubernetes_of(config: &str) -> String {
    let image = plan(config, &Options::default()).nodes.iter().find_map(|node| node.image.clone());
    image
        .as_deref()
        .and_then(|image| image.split('@').next()?.rsplit_once(":v"))
        .map_or("1.35.0", |(_, tag)| tag)
        .into()
}

/// All that kind gave the nodes, but for what two ways of saying one thing may change.
fn effect(recording: &Recording) -> (BTreeMap<String, Marks>, Value) {
    let nodes = recording.nodes.iter().map(|(container, node)| {
        let mut registration = node.registration.clone();
        registration.as_object_mut().unwrap().remove("metadata");
        let fields = registration["nodeRegistration"].as_object_mut().unwrap();
        fields.remove("taints");
        fields["kubeletExtraArgs"] = json!(node.other_arguments());
        // kind picks a free port anew each time, from the range that the system hands out.
        let is_picked = |port: &&str| {
            port.rsplit(':').nth(1).and_then(|host| host.parse::<u16>().ok()).is_some_and(|host| host >= 32768)
        };
        let ports: Vec<_> = node
            .docker("--publish=")
            .into_iter()
            .map(|port| if is_picked(&port) { port.rsplit(':').next().unwrap() } else { port })
            .collect();
        (
            container,
            json!([registration, ports, node.docker("--volume="), node.run_arguments.last(), node.containerd_config]),
        )
    });
    let shared = ["ClusterConfiguration", "KubeletConfiguration", "KubeProxyConfiguration"].map(|kind| {
        let mut document = recording.shared(kind).clone();
        document.as_object_mut().and_then(|fields| fields.remove("metadata"));
        document
    });
    (recording.marks(), json!([nodes.collect::<Value>(), shared]))
}

#[test]
#[ignore = "needs kind, and a folder of kind configs in KIND_CONFIG_CORPUS"]
fn plan_agrees_with_kind_and_import_keeps_the_effect() {
    let (mut kept, mut refused) = (0, Vec::new());
    for (name, config) in corpus() {
        let kubernetes = kubernetes_of(&config);
        let sandbox = Sandbox::new().file("kind.yaml", &config);
        let original = record(&sandbox, &config, KIND, &kubernetes).unwrap();
        let options = releases(KIND, &kubernetes);
        original.assert_agrees_with(&plan(&config, &options), &name);

        let imported =
            sandbox.run(&["import", "kind.yaml", "--kind-version", KIND, "--kubernetes-version", &kubernetes]);
        if imported.status != Some(0) {
            let report = kind_config::check(&[Source::new(&name, &config)], &options);
            let errors = report.diagnostics().iter().filter(|each| each.severity == kind_config::Severity::Error);
            let reasons: Vec<_> = errors.map(|error| error.message.as_str()).collect();
            assert!(!reasons.is_empty(), "{name} has no error, and was not imported:\n{}", imported.stderr);
            refused.push(format!("{name}: {}", reasons.join("; ")));
            continue;
        }
        let generated = sandbox.pipe(&["generate", "-"], imported.stdout).ok();
        assert_eq!(effect(&record(&sandbox, &generated, KIND, &kubernetes).unwrap()), effect(&original), "{name}");
        kept += 1;
    }
    println!("{kept} configs keep their effect; {} have a real error:\n{}", refused.len(), refused.join("\n"));
    assert!(kept > refused.len());
}

#[test]
#[ignore = "needs what kind v0.32 made of some configs, in KIND_CONFIG_KIND_0_32_CASES and KIND_CONFIG_CORPUS"]
fn plan_agrees_with_kind_0_32() {
    let corpus: BTreeMap<String, String> = corpus().into_iter().collect();
    let cases = std::fs::read_to_string(from_variable("KIND_CONFIG_KIND_0_32_CASES")).unwrap();
    assert!(!cases.is_empty());
    for case in cases.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        let config = case["config"].as_str().unwrap_or_else(|| &corpus[case["corpus"].as_str().unwrap()]);
        let rendered = &case["rendered"];
        let nodes = rendered["nodes"].as_object().unwrap().iter().map(|(container, node)| {
            let shared = BTreeMap::from([("ClusterConfiguration".into(), rendered["ClusterConfiguration"].clone())]);
            let recorded = RecordedNode {
                is_control_plane: node["role"] == "control-plane",
                registration: node["kubeadm"].clone(),
                shared,
                ..RecordedNode::default()
            };
            (container.clone(), recorded)
        });
        Recording { minor: 36, nodes: nodes.collect() }
            .assert_agrees_with(&plan(config, &releases("0.32.0", "1.36.1")), config);
    }
}
