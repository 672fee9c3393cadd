//! Works out a pool's labels, from `labels` and from the other fields that set some.

use std::collections::{BTreeMap, HashSet};

use crate::base::collect::CollectMap;
use crate::base::diagnostic::{Code, Finding, Findings, Origin, Traced, counted, listed, quoted};
use crate::base::k8s::{LabelValue, control_plane, label};
use crate::topology::{PoolFields, PoolLabel};

pub(crate) const DEFAULT_POOL_LABEL: &str = "kind-config/pool";

/// The values of labels, by their keys. Each value has its key's origin.
pub(crate) type LabelValues = BTreeMap<String, Traced<String>>;

pub(super) fn pool_label(field: Option<&Traced<PoolLabel>>) -> Option<Traced<String>> {
    match field.map(|field| (&field.value, field.origin)) {
        Some((PoolLabel::Off, _)) => None,
        Some((PoolLabel::Key(key), origin)) => Some(Traced::new(key.as_str().into(), origin)),
        Some((PoolLabel::Default, _)) | None => {
            Some(Traced::new(DEFAULT_POOL_LABEL.into(), Origin::DEFAULT))
        }
    }
}

/// Returns the labels that all of a pool's nodes have.
pub(super) fn shared(
    name: &Traced<String>,
    pool: &PoolFields,
    pool_label: Option<&Traced<String>>,
    findings: &mut Findings,
) -> LabelValues {
    let own = pool.labels.iter().map(|(key, value)| {
        (
            key.as_str().into(),
            Traced::new(value.as_str().into(), key.origin),
        )
    });
    let mut labels: LabelValues = own.collect_map();
    if let Some(key) = pool_label {
        let origin = key.origin.or(name.origin);
        let earlier = labels.insert(key.value.clone(), Traced::new(name.value.clone(), origin));
        if let Some(earlier) = earlier
            && earlier != *name
        {
            findings.push(clash(key, &earlier, origin, "`poolLabel`"));
        }
    }
    if let Some(excluded) = pool.exclude_from_load_balancers {
        let key = control_plane::EXCLUDE_FROM_LOAD_BALANCERS;
        if let Some(earlier) = labels.remove(key)
            && !earlier.origin.is_inherited()
            && !(*excluded && earlier.is_empty())
        {
            findings.push(clash(
                key,
                &earlier,
                excluded.origin,
                "`excludeFromLoadBalancers`",
            ));
        }
        if *excluded {
            labels.insert(key.into(), Traced::new(String::new(), excluded.origin));
        }
    }
    labels
}

fn clash(key: &str, earlier: &Traced<String>, other: Origin, field: &str) -> Finding {
    Finding::error(
        Code::DuplicateKey,
        earlier.origin,
        format!("the label {} is also decided by {field}", quoted(key)),
    )
    .related(other, "decided here")
    .help("remove one of the two")
}

/// Label keys, each with the values that a pool's nodes are spread over.
pub(super) struct Spread<'a>(Vec<(Traced<&'a str>, &'a [Traced<LabelValue>])>);

impl<'a> Spread<'a> {
    /// Reads `zones` and `spread`, and removes their keys from `shared`. Such a key is an error
    /// there, unless it comes from `allNodes`.
    pub fn new(pool: &'a PoolFields, shared: &mut LabelValues, findings: &mut Findings) -> Self {
        let zones = pool
            .zones
            .as_ref()
            .map(|zones| (Traced::new(label::ZONE, zones.origin), zones.as_slice()));
        let others = pool.spread.iter().filter_map(|(key, values)| {
            Some((Traced::new(key.as_str(), key.origin), values.as_deref()?))
        });
        let lists: Vec<_> = zones
            .into_iter()
            .chain(others)
            .filter(|(_, values)| !values.is_empty())
            .collect();
        for (key, _) in &lists {
            let earlier = shared.insert(key.value.into(), Traced::new(String::new(), key.origin));
            if let Some(earlier) = earlier.filter(|earlier| !earlier.origin.is_inherited()) {
                findings.push(clash(key, &earlier, key.origin, "`zones` or `spread`"));
            }
        }
        for (key, _) in &lists {
            shared.remove(key.value);
        }
        Self(lists)
    }

    /// Returns each key with its values, which have the key's origin.
    pub fn lists(&self) -> Vec<(String, Vec<Traced<String>>)> {
        let mut lists = Vec::new();
        for (key, values) in &self.0 {
            let texts = values
                .iter()
                .map(|value| Traced::new(value.as_str().into(), key.origin));
            lists.push((key.value.into(), texts.collect()));
        }
        lists
    }

    pub fn combinations(&self) -> usize {
        let mut combinations = 1_usize;
        for (_, values) in &self.0 {
            combinations = combinations.saturating_mul(values.len());
        }
        combinations
    }

    /// Warns of the first key that has values which none of `count` nodes gets.
    pub fn unused(&self, count: usize) -> Option<Finding> {
        let combinations = self.combinations();
        if combinations <= count {
            return None;
        }
        let given: HashSet<(String, String)> = (0..count)
            .flat_map(|index| self.labels(index, count))
            .map(|(key, value)| (key, value.value))
            .collect();
        for (key, values) in &self.0 {
            let unused: Vec<String> = values
                .iter()
                .filter(|value| !given.contains(&(key.value.into(), value.as_str().into())))
                .map(|value| quoted(value.as_str()))
                .collect();
            if unused.is_empty() {
                continue;
            }
            let message = format!(
                "with {}, none has {} for {}",
                counted(count, "node"),
                listed(unused),
                quoted(key)
            );
            let help =
                format!("use {combinations} nodes, one for each combination, or list fewer values");
            return Some(Finding::warning(Code::UnusedSpread, key.origin, message).help(help));
        }
        None
    }

    /// Returns the labels of node `index` of `count`. Of the C combinations of values it gets
    /// number ⌊index·C/count⌋, where the first key changes slowest. Long division gives the digits
    /// of that number without working out C, which may overflow.
    pub fn labels(&self, index: usize, count: usize) -> Vec<(String, Traced<String>)> {
        let (mut labels, mut remainder) = (Vec::new(), index);
        for (key, values) in &self.0 {
            let scaled = remainder.saturating_mul(values.len());
            remainder = scaled % count;
            if let Some(value) = values.get(scaled / count) {
                labels.push((
                    key.value.to_owned(),
                    Traced::new(value.as_str().to_owned(), key.origin),
                ));
            }
        }
        labels
    }
}
