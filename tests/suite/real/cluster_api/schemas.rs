//! An API server with Cluster API's CRDs judges the manifests. It has no webhooks, so it checks only the schemas.

use std::cell::RefCell;
use std::path::Path;

use proptest::sample::subsequence;
use proptest::strategy::Strategy;

use super::machines::Machines;
use crate::support::random::{seeded, topologies};
use crate::support::{Ran, Sandbox, assert_has, documents, examples, field_samples, root};

const GENERATE: [&str; 3] = ["generate", "--format", "cluster-api"];
const RANDOM_CASES: u32 = 60;

pub fn assert_all_are_accepted(machines: &Machines, crds: &Path) {
    machines.sh(&format!(
        "kubectl create -f '{}' && kubectl wait --for condition=Established crd --all",
        crds.display()
    ));
    let apply = |manifests: &str| -> Ran {
        std::fs::write(machines.sandbox.path("manifests.yaml"), manifests).unwrap();
        machines.run("kubectl apply --dry-run=server --validate=strict -f manifests.yaml")
    };
    let all = [
        of_examples(),
        of_samples(),
        at_the_limits(),
        of_random_topologies(),
    ]
    .concat()
    .concat();
    assert_eq!(
        apply(&all).ok().lines().count(),
        documents(&all)
            .iter()
            .filter(|each| !each.is_null())
            .count()
    );

    let plain = Sandbox::with("pools: {w: 1}").run(&GENERATE).ok();
    for (field, mistake, error) in [
        ("replicas: 1", "replica: 1", "unknown field"),
        ("format: cloud-config", "files: []", "at least 1 items"),
    ] {
        assert_has(&apply(&plain.replace(field, mistake)).stderr, error);
    }
}

fn of_examples() -> Vec<String> {
    let mut all = Vec::new();
    for example in examples()
        .into_iter()
        .chain([root().join("examples/several/two-clusters.yaml")])
    {
        let ran = Sandbox::new().run(&[&GENERATE[..], &[example.to_str().unwrap()]].concat());
        // This one shows control planes that differ.
        if example.ends_with("three-control-planes.yaml") {
            assert_has(&ran.fails(1), "control-planes-differ");
        } else {
            all.push(ran.ok());
        }
    }
    all
}

fn with_layers(topology: &str, layers: &[field_samples::Sample]) -> Ran {
    let mut sandbox = field_samples::sandbox().file("base.yaml", topology);
    let names: Vec<String> = (0..layers.len())
        .map(|index| format!("{index}.yaml"))
        .collect();
    for (name, sample) in names.iter().zip(layers) {
        sandbox = sandbox.file(name, sample.layer);
    }
    let mut arguments = [&GENERATE[..], &["topology.yaml", "base.yaml"]].concat();
    arguments.extend(names.iter().map(String::as_str));
    sandbox.run(&arguments)
}

fn of_samples() -> Vec<String> {
    let mut samples = field_samples::all();
    samples.retain(|sample| !sample.expected.starts_with('!'));
    samples
        .iter()
        .map(|sample| with_layers("", &[*sample]).ok())
        .collect()
}

fn at_the_limits() -> Vec<String> {
    let many = |item: &dyn Fn(usize) -> String| (0..100).map(item).collect::<Vec<_>>().join(", ");
    let fullest = format!(
        "name: {}\napiServer: {{files: {{audit-policy-file: big}}}}\netcd: {{args: {{{}}}}}\npools: {{GPU_1: {{taints: [{}]}}}}",
        "n".repeat(63),
        many(&|n| format!("f{n}: {}", "é".repeat(if n == 0 { 1024 } else { 1 }))),
        many(&|n| format!("t{n}:PreferNoSchedule")),
    );
    let emptiest = "poolLabel: false\nclusterApi: {infrastructure: {kind: A, name: a}}\nallNodes: {machineTemplate: {kind: BTemplate, name: b}}\npools: {w: 1}";
    [&fullest, emptiest]
        .map(|topology| {
            Sandbox::with(topology)
                .file("big", "a\n".repeat(5120))
                .run(&GENERATE)
                .ok()
        })
        .to_vec()
}

/// Random pools, under a random choice of the samples. Some samples exclude each other.
fn of_random_topologies() -> Vec<String> {
    let all = RefCell::new(Vec::new());
    let strategy = (
        topologies().prop_map(|topology| topology.for_cluster_api().text()),
        subsequence(field_samples::all(), 0..10),
    );
    seeded(RANDOM_CASES, &strategy, |(topology, layers)| {
        let ran = with_layers(&topology, &layers);
        if ran.status == Some(0) {
            all.borrow_mut().push(ran.stdout);
        } else {
            assert_has(&ran.fails(1), "error[");
        }
    });
    let all = all.into_inner();
    assert!(
        all.len() >= 40,
        "only {} of {RANDOM_CASES} topologies compiled",
        all.len()
    );
    all
}
