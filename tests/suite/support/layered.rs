//! Random layers with variables, resets, aliases and raw patches, and what `docs/layers.md` says that they come to.

use std::collections::BTreeMap;
use std::fmt::Write;

use kind_config::{Source, Topology};
use proptest::collection::{btree_map, vec};
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;

use super::Marks;

const ZONE: &str = "topology.kubernetes.io/zone";
const RAW_VALUE: &str = "2";

/// A scalar as it is written.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Scalar {
    Literal(&'static str),
    SetVariable(&'static str),
    Default(&'static str),
    EmptyVariable,
    EmptyDefault,
    UnsetVariable,
    Reset,
}

/// A map or a list, which may have `!reset` before it.
#[derive(Clone, Debug, Default)]
struct Field<T> {
    is_reset: bool,
    content: T,
}

type Entries = Field<BTreeMap<&'static str, Scalar>>;

/// `allNodes`, which has only the first three, or a pool.
#[derive(Clone, Debug, Default)]
struct Scope {
    labels: Entries,
    args: Entries,
    taints: Field<Vec<Scalar>>,
    is_reset: bool,
    count: Option<Scalar>,
    zones: Vec<Scalar>,
    racks: Vec<Scalar>,
    /// A flag that a raw patch sets.
    raw_flag: Vec<&'static str>,
}

#[derive(Clone, Debug)]
struct Layer {
    all_nodes: Scope,
    /// `None` removes the pool.
    pools: BTreeMap<&'static str, Option<Scope>>,
}

#[derive(Clone, Debug)]
pub struct Layered(Vec<Layer>);

/// A worker's labels, taints and kubelet flags.
pub type Worker = (Marks, BTreeMap<String, String>);

fn scalars(
    values: &'static [&'static str],
    may_reset: bool,
) -> impl Strategy<Value = Scalar> + use<> {
    (0..100, select(values)).prop_map(move |(roll, value)| match roll {
        0 => Scalar::UnsetVariable,
        1..15 if may_reset => Scalar::Reset,
        15..27 => Scalar::EmptyVariable,
        27..39 => Scalar::EmptyDefault,
        39..51 => Scalar::SetVariable(value),
        51..63 => Scalar::Default(value),
        _ => Scalar::Literal(value),
    })
}

fn field<S: Strategy>(content: S) -> impl Strategy<Value = Field<S::Value>> {
    (prop::bool::weighted(0.15), content)
        .prop_map(|(is_reset, content)| Field { is_reset, content })
}

fn scopes() -> impl Strategy<Value = Scope> {
    let keys = select(&["a", "a", "on", "on", "example.com/b", "example.com/b", ZONE][..]);
    let labels = field(btree_map(keys, scalars(&["x", "no", "010"], true), 0..3));
    let args = field(btree_map(
        select(&["cloud-provider", "lock-file"][..]),
        scalars(&["1", "2"], true),
        0..2,
    ));
    let taints = field(vec(
        scalars(&["t:PreferNoSchedule", "u=on:PreferNoSchedule"], false),
        0..2,
    ));
    let spread = || vec(scalars(&["p", "q"], false), 0..3);
    let raw_flag = option::weighted(0.15, select(&["lock-file", "v"][..])).prop_map(Vec::from_iter);
    let count = option::of(scalars(&["0", "1", "2", "3"], false));
    (
        labels,
        args,
        taints,
        prop::bool::weighted(0.1),
        count,
        spread(),
        spread(),
        raw_flag,
    )
        .prop_map(
            |(labels, args, taints, is_reset, count, zones, racks, raw_flag)| Scope {
                labels,
                args,
                taints,
                is_reset,
                count,
                zones,
                racks,
                raw_flag,
            },
        )
}

pub fn layered() -> impl Strategy<Value = Layered> {
    let all_nodes = scopes().prop_map(
        |Scope {
             labels,
             args,
             taints,
             ..
         }| Scope {
            labels,
            args,
            taints,
            ..Scope::default()
        },
    );
    let pools = btree_map(
        select(&["one", "two"][..]),
        option::weighted(0.9, scopes()),
        0..3,
    );
    vec(
        (all_nodes, pools).prop_map(|(all_nodes, pools)| Layer { all_nodes, pools }),
        1..4,
    )
    .prop_map(Layered)
}

impl Scalar {
    fn text(self) -> String {
        let variable = |value: &str| {
            value
                .bytes()
                .fold("SET_".to_owned(), |name, byte| format!("{name}{byte:x}"))
        };
        match self {
            Self::Literal(value) => format!("'{value}'"),
            Self::SetVariable(value) => format!("'${{{}}}'", variable(value)),
            Self::Default(value) => format!("'${{UNSET_:-{value}}}'"),
            Self::EmptyVariable => "'${EMPTY_}'".into(),
            Self::EmptyDefault => "'${UNSET_:-}'".into(),
            Self::UnsetVariable => "'${UNSET_}'".into(),
            Self::Reset => "!reset ".into(),
        }
    }

    fn is_blank(self) -> bool {
        matches!(self, Self::EmptyVariable | Self::EmptyDefault)
    }

    fn value(self) -> &'static str {
        match self {
            Self::Literal(value) | Self::SetVariable(value) | Self::Default(value) => value,
            _ => "",
        }
    }
}

/// Writes a layer, and with `anchors` puts each map and list under an `x-` key and an alias in its place.
struct Writer {
    anchors: Option<Vec<String>>,
    is_blank: bool,
}

impl Writer {
    fn scalar(&self, scalar: Scalar) -> String {
        if self.is_blank {
            Scalar::EmptyDefault
        } else {
            scalar
        }
        .text()
    }

    fn collection(&mut self, is_reset: bool, text: &str) -> String {
        let text = if is_reset && !self.is_blank {
            format!("!reset {text}")
        } else {
            text.into()
        };
        let Some(anchors) = &mut self.anchors else {
            return text;
        };
        if !anchors.contains(&text) {
            anchors.push(text.clone());
        }
        format!(
            "*a{} ",
            anchors
                .iter()
                .position(|anchored| *anchored == text)
                .unwrap()
        )
    }

    fn map(&mut self, field: &Entries) -> String {
        let stated = field
            .content
            .iter()
            .filter(|(_, value)| !self.is_blank || **value != Scalar::Reset);
        let entries: Vec<String> = stated
            .map(|(key, value)| format!("{key}: {}", self.scalar(*value)))
            .collect();
        self.collection(field.is_reset, &format!("{{{}}}", entries.join(", ")))
    }

    fn list(&mut self, is_reset: bool, items: &[Scalar]) -> String {
        let items: Vec<String> = items.iter().map(|item| self.scalar(*item)).collect();
        self.collection(is_reset, &format!("[{}]", items.join(", ")))
    }

    fn scope(&mut self, scope: &Scope) -> String {
        let (labels, args) = (self.map(&scope.labels), self.map(&scope.args));
        let taints = self.list(scope.taints.is_reset, &scope.taints.content);
        let mut text = format!("labels: {labels}, kubelet: {{args: {args}}}, taints: {taints}");
        if let Some(count) = scope.count {
            write!(text, ", count: {}", self.scalar(count)).unwrap();
        }
        if !scope.zones.is_empty() {
            write!(text, ", zones: {}", self.list(false, &scope.zones)).unwrap();
        }
        if !scope.racks.is_empty() {
            write!(
                text,
                ", spread: {{rack: {}}}",
                self.list(false, &scope.racks)
            )
            .unwrap();
        }
        for flag in scope.raw_flag.iter().filter(|_| !self.is_blank) {
            let patch = format!(
                "{{kind: JoinConfiguration, nodeRegistration: {{kubeletExtraArgs: {{{flag}: \"{RAW_VALUE}\"}}}}}}"
            );
            write!(text, ", kubeadmConfigPatches: ['{patch}']").unwrap();
        }
        format!(
            "{}{{{text}}}",
            if scope.is_reset && !self.is_blank {
                "!reset "
            } else {
                ""
            }
        )
    }

    fn layer(mut self, layer: &Layer) -> String {
        let mut text = format!("allNodes: {}\npools:\n", self.scope(&layer.all_nodes));
        for (name, pool) in &layer.pools {
            let pool = pool
                .as_ref()
                .map_or("!reset".into(), |pool| self.scope(pool));
            writeln!(text, "  {name}: {pool}").unwrap();
        }
        let anchors = self.anchors.iter().flatten().enumerate();
        anchors.fold(String::new(), |all, (index, anchored)| {
            format!("{all}x-{index}: &a{index} {anchored}\n")
        }) + &text
    }
}

fn merge_entries(base: &mut Entries, over: &Entries) {
    if over.is_reset {
        *base = over.clone();
        return;
    }
    for (key, value) in &over.content {
        if !value.is_blank() || !base.content.contains_key(key) {
            base.content.insert(key, *value);
        }
    }
}

impl Scope {
    fn merge(&mut self, over: &Self) {
        if over.is_reset {
            *self = over.clone();
            return;
        }
        merge_entries(&mut self.labels, &over.labels);
        merge_entries(&mut self.args, &over.args);
        if over.taints.is_reset {
            self.taints = over.taints.clone();
        } else {
            self.taints.content.extend(&over.taints.content);
        }
        self.count = over.count.filter(|count| !count.is_blank()).or(self.count);
        for (list, later) in [
            (&mut self.zones, &over.zones),
            (&mut self.racks, &over.racks),
        ] {
            if !later.iter().all(|item| item.is_blank()) {
                list.clone_from(later);
            }
        }
        self.raw_flag.extend(&over.raw_flag);
    }

    fn has_unset_variable(&self) -> bool {
        let maps = self
            .labels
            .content
            .values()
            .chain(self.args.content.values());
        let lists = self
            .taints
            .content
            .iter()
            .chain(&self.zones)
            .chain(&self.racks);
        maps.chain(lists)
            .chain(&self.count)
            .any(|scalar| *scalar == Scalar::UnsetVariable)
    }

    /// The pool's workers, or the code of its error.
    fn workers(&self, name: &str, all_nodes: &Self) -> Result<Vec<Worker>, &'static str> {
        let mut whole = all_nodes.clone();
        whole
            .labels
            .content
            .retain(|_, value| *value != Scalar::Reset);
        whole
            .args
            .content
            .retain(|_, value| *value != Scalar::Reset);
        let inherits_zone =
            !self.is_reset && !self.labels.is_reset && whole.labels.content.contains_key(ZONE);
        whole.merge(self);
        let values = |list: &[Scalar]| -> Vec<&str> {
            list.iter()
                .filter(|item| !item.is_blank())
                .map(|item| item.value())
                .collect()
        };
        let entries = |field: &Entries| -> BTreeMap<String, String> {
            let kept = field
                .content
                .iter()
                .filter(|(_, value)| **value != Scalar::Reset);
            kept.map(|(key, value)| ((*key).into(), value.value().into()))
                .collect()
        };
        let count = self
            .count
            .and_then(|count| count.value().parse().ok())
            .unwrap_or(1);
        let (zones, racks, mut args) = (
            values(&self.zones),
            values(&self.racks),
            entries(&whole.args),
        );
        let own_zone = self
            .labels
            .content
            .get(ZONE)
            .filter(|zone| **zone != Scalar::Reset);
        if count > 0
            && !zones.is_empty()
            && own_zone.is_some_and(|zone| !zone.is_blank() || !inherits_zone)
        {
            return Err("duplicate-key");
        }
        for flag in &self.raw_flag {
            if args
                .insert((*flag).into(), RAW_VALUE.into())
                .is_some_and(|stated| stated != RAW_VALUE)
                && count > 0
            {
                return Err("patch-overwrites");
            }
        }
        let rack_count = racks.len().max(1);
        let worker = |index: usize| {
            let combination = index * zones.len().max(1) * rack_count / count;
            let mut labels = entries(&whole.labels);
            labels.insert("kind-config/pool".into(), name.into());
            labels.extend(
                zones
                    .get(combination / rack_count)
                    .map(|zone| (ZONE.into(), (*zone).into())),
            );
            labels.extend(
                racks
                    .get(combination % rack_count)
                    .map(|rack| ("rack".into(), (*rack).into())),
            );
            let taints = values(&whole.taints.content)
                .into_iter()
                .map(String::from)
                .collect();
            (Marks { labels, taints }, args.clone())
        };
        Ok((0..count).map(worker).collect())
    }
}

impl Layered {
    fn merged(&self) -> (Scope, Vec<(&'static str, Scope)>) {
        let (mut all_nodes, mut pools) = (Scope::default(), Vec::<(&str, Option<Scope>)>::new());
        for layer in &self.0 {
            all_nodes.merge(&layer.all_nodes);
            for (name, later) in &layer.pools {
                match (pools.iter_mut().find(|(earlier, _)| earlier == name), later) {
                    (Some((_, Some(pool))), Some(later)) => pool.merge(later),
                    (Some((_, pool)), _) => pool.clone_from(later),
                    (None, _) => pools.push((name, later.clone())),
                }
            }
        }
        (
            all_nodes,
            pools
                .into_iter()
                .filter_map(|(name, pool)| Some((name, pool?)))
                .collect(),
        )
    }

    /// Each worker in order, or the code of an error that the topology must get.
    pub fn expected(&self) -> Result<Vec<Worker>, &'static str> {
        let (all_nodes, pools) = self.merged();
        if all_nodes.has_unset_variable() || pools.iter().any(|(_, pool)| pool.has_unset_variable())
        {
            return Err("unset-variable");
        }
        let workers: Result<Vec<_>, _> = pools
            .iter()
            .map(|(name, pool)| pool.workers(name, &all_nodes))
            .collect();
        Ok(workers?.concat())
    }

    pub fn topology(&self, with_aliases: bool) -> Topology {
        let mut topology = Topology::new().var("EMPTY_", "");
        for value in [
            "x",
            "no",
            "010",
            "0",
            "1",
            "2",
            "3",
            "p",
            "q",
            "t:PreferNoSchedule",
            "u=on:PreferNoSchedule",
        ] {
            topology = topology.var(
                Scalar::SetVariable(value)
                    .text()
                    .trim_matches(['\'', '$', '{', '}']),
                value,
            );
        }
        self.0.iter().fold(topology, |topology, layer| {
            let text = Writer {
                anchors: with_aliases.then(Vec::new),
                is_blank: false,
            }
            .layer(layer);
            topology.layer(Source::new("layer", &text))
        })
    }

    /// A layer that names all that is in force, with a variable that expands to nothing for each value.
    pub fn blank_layer(&self) -> Source {
        let (all_nodes, pools) = self.merged();
        let pools = pools
            .into_iter()
            .map(|(name, pool)| (name, Some(pool)))
            .collect();
        Source::new(
            "blank",
            &Writer {
                anchors: None,
                is_blank: true,
            }
            .layer(&Layer { all_nodes, pools }),
        )
    }
}
