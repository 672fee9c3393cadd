use std::fmt::Write;

use crate::support::{HEADER, Sandbox, assert_has, compile};

#[track_caller]
fn assert_refused(input: impl Into<Vec<u8>>, limit: &str) {
    let errors = Sandbox::new().pipe(&["plan", "-"], input).fails(1);
    assert_has(&errors, "error[limit-exceeded]");
    assert_has(&errors, limit);
}

#[test]
fn file_size() {
    assert_refused(vec![b'#'; (8 << 20) + 1], "8 MiB");
}

#[test]
fn nesting() {
    let nested =
        |depth: usize, inner: &str| format!("{}{inner}{}", "[".repeat(depth), "]".repeat(depth));
    compile(&format!("x-a: {}", nested(63, "")));
    assert_refused(format!("x-a: {}", nested(64, "")), "64 levels");
    assert_refused(format!("x-a: {}", "[".repeat(100_000)), "64 levels");
    assert_refused(
        format!("x-a: &a {}\nx-b: {}", nested(40, ""), nested(40, "*a")),
        "64 levels",
    );
}

#[test]
fn expansion() {
    let mut aliases = "x-0: &a0 [a, a, a, a, a, a, a, a, a, a]\n".to_owned();
    for level in 1..12 {
        writeln!(
            aliases,
            "x-{level}: &a{level} [{}]",
            format!("*a{},", level - 1).repeat(10)
        )
        .unwrap();
    }
    assert_refused(aliases.clone(), "1000000 values");
    assert_refused(
        format!("{HEADER}kubeadmConfigPatches: [{aliases:?}]"),
        "1000000 values",
    );
    assert_refused(
        format!(
            "x-a: &a {}\nx-b: [{}]",
            "a".repeat(1 << 18),
            "*a,".repeat(200)
        ),
        "32 MiB",
    );
    assert_refused(
        format!(
            "allNodes: {{kubelet: {{args: {{v: {}}}}}}}\npools: {{w: 4000}}",
            "a".repeat(10_000)
        ),
        "32 MiB",
    );
    let doubling = (0..40).fold(String::new(), |all, step| {
        format!("{all}{{op: copy, from: /apiServer, path: /apiServer/c{step}}},")
    });
    assert_refused(
        format!(
            "{HEADER}kubeadmConfigPatchesJSON6902: [{{kind: ClusterConfiguration, patch: '[{doubling}]'}}]"
        ),
        "1000000 values",
    );
}

#[test]
fn nodes() {
    assert_eq!(compile("pools: {w: 4999}").plan().nodes.len(), 5000);
    assert_refused(
        (0..=10_000).fold("pools:\n".to_owned(), |all, pool| {
            all + &format!("  p{pool}: 0\n")
        }),
        "10000 pools",
    );
    assert_refused("pools: {w: 5000}", "5000 nodes");
    assert_refused(
        "pools: {a: 9223372036854775807, b: 9223372036854775807}",
        "5000 nodes",
    );
    assert_refused("pools: {a: 99999999999999999999999}", "5000 nodes");
    assert_refused(
        format!("{HEADER}nodes: [{}]", "{},".repeat(5001)),
        "5000 nodes",
    );
}

#[test]
fn port_mappings() {
    assert_eq!(
        compile("allNodes: {ports: [1-10000:1-10000]}").plan().nodes[0]
            .ports
            .len(),
        10_000
    );
    assert_refused(
        "allNodes: {ports: [1-10001:1-10001]}",
        "10000 port mappings",
    );
    assert_refused(
        "pools: {w: {count: 4000, ports: [1-3]}}",
        "10000 port mappings",
    );
}

#[test]
fn diagnostics() {
    let labels = (0..500).fold(String::new(), |all, index| {
        format!("{all}'bad {index}': x,")
    });
    let errors = Sandbox::new()
        .pipe(
            &["check", "-"],
            format!("allNodes: {{labels: {{{labels}}}}}"),
        )
        .fails(1);
    assert_eq!(errors.matches("error[").count(), 100);
    assert_has(&errors, "there are more");
}

#[test]
fn errors_in_a_long_map_leave_the_rest_of_it_checked() {
    let middle = (0..50).fold(String::new(), |all, pool| all + &format!("p{pool}: 1, "));
    let topology =
        format!("pools: {{a: {{ports: ['1:1']}}, b: x, {middle} c: y, d: {{ports: ['1:1']}}}}");
    let found = crate::support::findings(&topology, &kind_config::Options::default());
    assert_eq!(
        found,
        [
            "error invalid-value",
            "error invalid-value",
            "error port-conflict"
        ]
    );
}

#[test]
fn a_vast_product_of_spread_lists_is_never_built() {
    let spread = (0..100).fold(String::new(), |all, key| {
        format!("{all}k{key}: [a, b, c, d, e, f, g, h, i, j],")
    });
    let compiled = compile(&format!("pools: {{w: {{count: 3, spread: {{{spread}}}}}}}"));
    // A third and two thirds, in base ten.
    for (node, digit) in compiled.plan().nodes[1..].iter().zip(["a", "d", "g"]) {
        assert_eq!([&node.labels["k0"], &node.labels["k99"]], [digit; 2]);
    }
}

#[test]
fn nodes_times_taints_or_mounts() {
    let pool = |field: &str, item: fn(usize) -> String| {
        format!(
            "pools: {{w: {{count: 4999, {field}: {:?}}}}}",
            (0..190).map(item).collect::<Vec<_>>()
        )
    };
    assert_refused(
        pool("taints", |index| format!("k{index}:NoSchedule")),
        "1000000 values",
    );
    assert_refused(
        pool("mounts", |index| format!(".:/m{index}")),
        "1000000 values",
    );
}

#[test]
fn nodes_times_the_text_of_a_top_level_patch() {
    let patch = format!(
        "{{kind: JoinConfiguration, patch: '[] # {}'}}",
        "a".repeat(10_000)
    );
    assert_refused(
        format!("pools: {{w: 4999}}\nkubeadmConfigPatchesJSON6902: [{patch}]"),
        "32 MiB",
    );
}

#[test]
fn containerd_patches() {
    assert_refused(
        format!(
            "containerdConfigPatches: ['a = [{}]']",
            "{b=1},".repeat(100_000)
        ),
        "512 KiB",
    );
}

#[test]
fn layers_times_bytes() {
    let sandbox = Sandbox::new().file("big.yaml", format!("name: a\n#{}", "a".repeat(6 << 20)));
    let errors = sandbox
        .run(&[&["generate"], &["big.yaml"; 70][..]].concat())
        .fails(1);
    assert_has(&errors, "the layers are over the limit of 16 MiB");
}

#[test]
fn thousands_of_small_operations_are_within_the_limits() {
    let patches = (0..3000).fold(String::new(), |all, index| {
        all + &format!(
            "- {{kind: ClusterConfiguration, patch: '[{{op: add, path: /apiServer/certSANs/-, value: a{index}}}]'}}\n"
        )
    });
    Sandbox::new()
        .pipe(
            &["check", "--strict", "-"],
            format!("{HEADER}kubeadmConfigPatchesJSON6902:\n{patches}"),
        )
        .ok();
}

#[test]
fn nodes_times_the_labels_or_taints_in_a_flag() {
    for (flag, ending) in [
        ("node-labels", "=v"),
        ("register-with-taints", ":NoSchedule"),
    ] {
        let list: Vec<String> = (0..400).map(|index| format!("k{index}{ending}")).collect();
        let patch = format!(
            "{{kind: JoinConfiguration, nodeRegistration: {{kubeletExtraArgs: {{{flag}: \"{}\"}}}}}}",
            list.join(",")
        );
        assert_refused(
            format!(
                "{HEADER}kubeadmConfigPatches: ['{patch}']\nnodes: [{{}}, {}]",
                "{role: worker},".repeat(4900)
            ),
            "1000000 values",
        );
    }
}

#[test]
fn placeholders_times_their_values() {
    let long = "a".repeat(60_000);
    for field in [
        format!(
            "setup: [{{run: [echo, '{}']}}]",
            "${cluster.name}".repeat(10_000)
        ),
        format!(
            "setup: [{{run: [echo, '{}']}}]",
            "${KIND_CLUSTER_NAME}".repeat(10_000)
        ),
        format!(
            "pools: {{w: {{nodeName: '{}'}}}}",
            "${node.name}".repeat(10_000)
        ),
        "pools: {w: {count: 4000, annotations: {a: '${node.name}'}}}".into(),
    ] {
        assert_refused(format!("name: {long}\n{field}"), "32 MiB");
    }
}

#[test]
fn unknown_pools_are_reported_only_up_to_the_limit() {
    let names = |start: &str| {
        (0..5000)
            .map(|index| format!("{start}{index}"))
            .collect::<Vec<_>>()
    };
    let topology = format!(
        "pools: {{{}: 0}}\nsetup: [{{exec: [a], pools: {:?}}}]",
        names("p").join(": 0, "),
        names("q")
    );
    let errors = Sandbox::new().pipe(&["check", "-o", "json", "-"], topology);
    assert_eq!(errors.stdout.matches("there is no pool").count(), 100);
}
