//! Random topologies, each with what its nodes must have, worked out here and not by the library.

use std::collections::BTreeMap;
use std::fmt::Write;

use proptest::collection::{btree_map, vec};
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

use super::{CONTROL_PLANE, EXCLUDED, MASTER, Marks};

const KEYS: &[&str] = &[
    "a",
    "on",
    "example.com/b",
    "node.kubernetes.io/c",
    "topology.kubernetes.io/region",
];
const RESERVED: &[&str] = &[
    "node-role.kubernetes.io/edge",
    "k8s.io/d",
    "alpha.kubernetes.io/cpu-policy",
];
const VALUES: &[&str] = &[
    "",
    "x",
    "on",
    "no",
    "y",
    "true",
    "1.10",
    "010",
    "0x1F",
    "1e3",
    "1_000",
    "2024-01-01",
];
const EFFECTS: &[&str] = &["NoSchedule", "PreferNoSchedule", "NoExecute"];

#[derive(Clone, Debug)]
pub struct RandomPool {
    is_control_plane: bool,
    count: usize,
    labels: BTreeMap<&'static str, &'static str>,
    taints: BTreeMap<(&'static str, &'static str), &'static str>,
    schedulable: Option<bool>,
    excluded: Option<bool>,
    zones: usize,
    is_renamed: bool,
}

#[derive(Clone, Debug)]
pub struct RandomTopology {
    pools: Vec<RandomPool>,
}

/// Runs a property on the same cases every time.
pub fn seeded<S: Strategy>(cases: u32, strategy: &S, property: impl Fn(S::Value)) {
    let config = Config {
        cases,
        failure_persistence: None,
        max_shrink_iters: 200,
        ..Config::default()
    };
    let mut runner =
        TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    let outcome = runner.run(strategy, |case| {
        property(case);
        Ok(())
    });
    if let Err(failure) = outcome {
        panic!("{failure}");
    }
}

pub fn topologies() -> impl Strategy<Value = RandomTopology> {
    let labels = btree_map(select([KEYS, RESERVED].concat()), select(VALUES), 0..4);
    let taints = btree_map((select(KEYS), select(EFFECTS)), select(VALUES), 0..3);
    let switch = || option::of(any::<bool>());
    let pool = (
        any::<bool>(),
        0..3_usize,
        labels,
        taints,
        switch(),
        switch(),
        0..3_usize,
        any::<bool>(),
    )
        .prop_map(
            |(
                is_control_plane,
                count,
                labels,
                taints,
                schedulable,
                excluded,
                zones,
                is_renamed,
            )| RandomPool {
                is_control_plane,
                count: count.max(is_control_plane.into()),
                labels,
                taints,
                schedulable: schedulable.filter(|_| is_control_plane),
                excluded,
                zones,
                is_renamed,
            },
        );
    vec(pool, 1..4)
        .prop_filter("a control plane", |pools| {
            pools.iter().any(|pool| pool.is_control_plane)
        })
        .prop_map(|pools| RandomTopology { pools })
}

impl RandomTopology {
    /// With every value unquoted.
    pub fn text(&self) -> String {
        let mut text = "pools:\n".to_owned();
        for (index, pool) in self.pools.iter().enumerate() {
            let role = if pool.is_control_plane {
                "control-plane"
            } else {
                "worker"
            };
            let mut line = |line: String| writeln!(text, "{line}").unwrap();
            line(format!(
                "  p{index}:\n    role: {role}\n    count: {}\n    labels:",
                pool.count
            ));
            pool.labels
                .iter()
                .for_each(|(key, value)| line(format!("      {key}: {value}")));
            line("    taints:".into());
            pool.taints
                .iter()
                .for_each(|((key, effect), value)| line(format!("      - {key}={value}:{effect}")));
            pool.schedulable
                .iter()
                .for_each(|value| line(format!("    schedulable: {value}")));
            pool.excluded
                .iter()
                .for_each(|value| line(format!("    excludeFromLoadBalancers: {value}")));
            line(format!(
                "    zones: [{}]",
                ["z0", "z1"][..pool.zones].join(", ")
            ));
            if pool.is_renamed {
                line(format!("    nodeName: n{index}x"));
            }
        }
        text
    }

    /// The same, with one pool of control planes, which has an odd count and no zones.
    pub fn for_cluster_api(mut self) -> Self {
        let mut has_one = false;
        for pool in self.pools.iter_mut().filter(|pool| pool.is_control_plane) {
            if std::mem::replace(&mut has_one, true) {
                (pool.is_control_plane, pool.schedulable) = (false, None);
            } else {
                (pool.count, pool.zones) = (pool.count | 1, 0);
            }
        }
        self
    }

    /// Each node by name, on this Kubernetes minor: as kind leaves it, or once `apply` has run.
    pub fn expected(&self, minor: u16, applied: bool) -> BTreeMap<String, Marks> {
        let is_lone = self.pools.iter().map(|pool| pool.count).sum::<usize>() == 1;
        let numbered = |name: &str, number: usize| {
            if number == 1 {
                name.into()
            } else {
                format!("{name}{number}")
            }
        };
        let mut counts = [0, 0];
        let mut nodes = BTreeMap::new();
        for (index, pool) in self.pools.iter().enumerate() {
            for position in 0..pool.count {
                let count = &mut counts[usize::from(pool.is_control_plane)];
                *count += 1;
                let name = match (pool.is_renamed, pool.is_control_plane) {
                    (true, _) => numbered(&format!("n{index}x"), position + 1),
                    (false, true) => numbered("kind-control-plane", *count),
                    (false, false) => numbered("kind-worker", *count),
                };
                let mut marks = pool.marks(minor, is_lone, applied);
                marks
                    .labels
                    .insert("kind-config/pool".into(), format!("p{index}"));
                if pool.zones > 0 {
                    marks.labels.insert(
                        "topology.kubernetes.io/zone".into(),
                        format!("z{}", position * pool.zones / pool.count),
                    );
                }
                nodes.insert(name, marks);
            }
        }
        nodes
    }
}

impl RandomPool {
    fn marks(&self, minor: u16, is_lone: bool, applied: bool) -> Marks {
        let mut marks = Marks::default();
        let own = self
            .labels
            .iter()
            .filter(|(key, _)| applied || !RESERVED.contains(key));
        marks
            .labels
            .extend(own.map(|(key, value)| ((*key).into(), (*value).into())));
        marks.taints.extend(
            self.taints
                .iter()
                .map(|((key, effect), value)| format!("{key}={value}:{effect}").replace("=:", ":")),
        );

        let is_excluded = match (self.excluded, self.is_control_plane) {
            (Some(stated), _) if applied => stated,
            (_, true) => !is_lone,
            (stated, false) => stated == Some(true),
        };
        if is_excluded {
            marks.labels.insert(EXCLUDED.into(), String::new());
        }
        if self.is_control_plane {
            marks.labels.extend(role_labels(minor));
            let is_tainted = if is_lone {
                applied && self.schedulable == Some(false)
            } else {
                self.schedulable != Some(true)
            };
            marks
                .taints
                .extend(default_taints(minor).filter(|_| is_tainted));
        }
        marks
    }
}

pub fn role_labels(minor: u16) -> impl Iterator<Item = (String, String)> {
    [(CONTROL_PLANE, true), (MASTER, minor <= 23)]
        .into_iter()
        .filter(|(_, has)| *has)
        .map(|(key, _)| (key.into(), String::new()))
}

pub fn default_taints(minor: u16) -> impl Iterator<Item = String> {
    [(CONTROL_PLANE, minor >= 24), (MASTER, minor <= 24)]
        .into_iter()
        .filter(|(_, has)| *has)
        .map(|(key, _)| format!("{key}:NoSchedule"))
}
