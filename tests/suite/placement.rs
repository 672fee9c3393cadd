//! Properties of where labels and taints go.

use kind_config::{ImportOptions, Options, Source, Topology};
use proptest::prelude::*;

use crate::support::layered::layered;
use crate::support::random::{seeded, topologies};
use crate::support::{Marks, assert_has, compile, items, patches, plan, releases, yaml};

#[test]
fn the_plan_is_what_the_topology_says_on_every_release() {
    seeded(200, &(topologies(), 21..=37_u16), |(topology, minor)| {
        let compiled = Topology::from_yaml(&topology.text())
            .kubernetes_version(&format!("1.{minor}"))
            .compile()
            .unwrap();
        assert_eq!(
            Marks::of_plan(compiled.plan()),
            topology.expected(minor, true)
        );
    });
}

#[test]
fn only_the_first_control_plane_gets_an_init_patch_and_no_patch_is_pinned() {
    seeded(100, &topologies(), |topology| {
        let config = yaml(compile(&topology.text()).config());
        let nodes = items(&config["nodes"]);
        let first = nodes
            .iter()
            .position(|node| node["role"] == "control-plane");
        for (index, node) in nodes.iter().enumerate() {
            let [patch] = &patches(node)[..] else {
                panic!("one patch, not {node}")
            };
            assert_eq!(
                patch["kind"],
                if Some(index) == first {
                    "InitConfiguration"
                } else {
                    "JoinConfiguration"
                }
            );
            assert_eq!(patch.get("apiVersion"), None);
            let labels = patch["nodeRegistration"]["kubeletExtraArgs"]["node-labels"]
                .as_str()
                .unwrap();
            assert!(
                labels
                    .split(',')
                    .map(|label| label.split('=').next())
                    .is_sorted(),
                "{labels}"
            );
        }
    });
}

#[test]
fn the_generated_config_and_its_import_have_all_but_the_deferred_part() {
    seeded(100, &(topologies(), 21..=37_u16), |(topology, minor)| {
        let options = releases("0.33.0", &format!("1.{minor}"));
        let compiled = Topology::from_yaml(&topology.text())
            .options(options.clone())
            .compile()
            .unwrap();
        assert_eq!(
            Marks::of_plan(&plan(compiled.config(), &options)),
            topology.expected(minor, false)
        );

        let imported = kind_config::import(
            &Source::new("kind.yaml", compiled.config()),
            &options,
            &ImportOptions::default(),
        );
        let imported = imported.into_result().unwrap().0;
        assert_eq!(
            Marks::of_plan(&plan(&imported, &Options::default())),
            topology.expected(minor, false)
        );
    });
}

#[test]
fn node_i_of_n_takes_combination_i_times_c_over_n() {
    seeded(
        100,
        &(1..30_usize, 1..5_usize, 1..5_usize, 1..4_usize),
        |(count, zones, racks, slots)| {
            let list = |length: usize| format!("{:?}", (0..length).collect::<Vec<_>>());
            let text = format!(
                "pools: {{w: {{count: {count}, spread: {{rack: {}, slot: {}}}, zones: {}}}}}",
                list(racks),
                list(slots),
                list(zones)
            );
            for (index, node) in compile(&text).plan().nodes[1..].iter().enumerate() {
                let combination = index * zones * racks * slots / count;
                let found = ["topology.kubernetes.io/zone", "rack", "slot"]
                    .map(|key| node.labels[key].parse::<usize>().unwrap());
                assert_eq!(
                    found,
                    [
                        combination / (racks * slots),
                        combination / slots % racks,
                        combination % slots
                    ]
                );
            }
        },
    );
}

#[test]
fn any_text_in_a_variable_arrives_as_that_text() {
    let pieces = [
        "\"", "'", "\n", "\r", "\\", "${X}", "$${", "{{ x }}", ": ", " #", "\n---\n", "\u{1b}",
        "\u{2028}", "\u{feff}", "\t", " ", "é", "on", "null",
    ];
    seeded(
        200,
        &proptest::collection::vec(proptest::sample::select(pieces.to_vec()), 1..6)
            .prop_map(|pieces| pieces.concat()),
        |text| {
            let compiled =
                Topology::from_yaml("apiServer: {args: {oidc-username-prefix: '${TEXT}'}}")
                    .var("TEXT", &text)
                    .compile()
                    .unwrap();
            assert_eq!(
                patches(&yaml(compiled.config()))[0]["apiServer"]["extraArgs"]["oidc-username-prefix"],
                text
            );

            let imported = kind_config::import(
                &Source::new("kind.yaml", compiled.config()),
                &Options::default(),
                &ImportOptions::default(),
            );
            assert_eq!(
                compile(&imported.into_result().unwrap().0)
                    .plan()
                    .component_args["apiServer"]["oidc-username-prefix"],
                text
            );
        },
    );
}

#[test]
fn every_value_of_random_layers_is_on_its_node_or_in_a_finding() {
    let valid = std::cell::Cell::new(0);
    seeded(400, &layered(), |layers| {
        match (layers.expected(), layers.topology(false).compile()) {
            (Ok(expected), compiled) => {
                let plan = compiled.unwrap().plan().clone();
                let marks = Marks::of_plan(&plan);
                let workers = plan.nodes[1..]
                    .iter()
                    .map(|node| (marks[&node.name].clone(), node.kubelet_args.clone()));
                assert_eq!(workers.collect::<Vec<_>>(), expected);
                valid.set(valid.get() + 1);
            }
            (Err(code), compiled) => assert_has(
                &compiled.unwrap_err().to_string(),
                &format!("error[{code}]"),
            ),
        }
    });
    assert!(
        (200..400).contains(&valid.get()),
        "{} of the cases are valid",
        valid.get()
    );
}

#[test]
fn neither_aliases_nor_a_blank_layer_change_anything() {
    let config = |topology: Topology| {
        topology
            .compile()
            .ok()
            .map(|compiled| compiled.config().to_owned())
    };
    seeded(200, &layered(), |layers| {
        let written_out = config(layers.topology(false));
        assert_eq!(config(layers.topology(true)), written_out);
        assert_eq!(
            config(layers.topology(false).layer(layers.blank_layer())),
            written_out
        );
    });
}
