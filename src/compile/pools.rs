//! The labels and taints that a pool states.

use indexmap::{IndexMap, map::Entry};

use super::{Compiler, Intent};
use crate::{
    diagnostic::{Code, Finding, Origin, Traced, quoted},
    k8s::{LabelValue, Taint, Version, control_plane, label},
    terms::Role,
    topology::{PoolFields, PoolLabel, PoolName},
};

const DEFAULT_POOL_LABEL: &str = "kind-config/pool";

/// Label keys, each with the values that a pool's nodes are spread over.
pub(super) struct Spread<'a>(Vec<(Traced<&'a str>, &'a [Traced<LabelValue>])>);

impl Spread<'_> {
    /// The labels of node `index` of `count`: combination ⌊index·C/count⌋, the first key turning
    /// slowest. Long division gives its digits, so that C, which may be vast, is never worked out.
    pub fn labels(&self, index: usize, count: usize) -> impl Iterator<Item = (String, Traced<String>)> {
        let mut remainder = index as u64;
        self.0.iter().filter_map(move |(key, values)| {
            let scaled = remainder * values.len() as u64;
            remainder = scaled % count as u64;
            let value = values.get(usize::try_from(scaled / count as u64).ok()?)?;
            Some((key.value.to_owned(), Traced::new(value.as_str().to_owned(), key.origin)))
        })
    }
}

impl Compiler<'_, '_> {
    /// What all of a pool's nodes are meant to have, and what differs among them.
    pub(super) fn intent<'p>(
        &mut self,
        name: &Traced<PoolName>,
        pool: &'p PoolFields,
        role: Role,
        version: Version,
    ) -> (Intent, Spread<'p>) {
        let mut intent = Intent {
            pool: name.0.clone(),
            labels: pool
                .labels
                .iter()
                .map(|(key, value)| (key.as_str().into(), Traced::new(value.as_str().into(), key.origin)))
                .collect(),
            taints: self.taints(pool),
            ..Intent::default()
        };
        let pool_label = match self.topology.pool_label.as_ref().map(|stated| (&stated.value, stated.origin)) {
            Some((PoolLabel::Off, _)) => None,
            Some((PoolLabel::Key(key), origin)) => Some(Traced::new(key.as_str(), origin)),
            Some((PoolLabel::Default, _)) | None => Some(Traced::new(DEFAULT_POOL_LABEL, name.origin)),
        };
        if let Some(key) = pool_label {
            self.claim(&mut intent, key, Some(&name.0), "`poolLabel`");
            intent.pool_label = Some(key.value.into());
        }
        if let Some(excluded) = pool.exclude_from_load_balancers {
            let key = Traced::new(control_plane::EXCLUDE_FROM_LOAD_BALANCERS, excluded.origin);
            self.claim(&mut intent, key, excluded.then_some(""), "`excludeFromLoadBalancers`");
            intent.absent_labels.extend((!*excluded).then(|| Traced::new(key.value.into(), key.origin)));
        }
        let spread = self.spread(pool, &mut intent);
        if let Some(schedulable) = pool.schedulable {
            self.schedulable(schedulable, role, version, &mut intent);
        }
        (intent, spread)
    }

    /// Gives a label key to a field other than `labels`. A pool's field overrides `allNodes`.
    fn claim(&mut self, intent: &mut Intent, key: Traced<&str>, value: Option<&str>, field: &str) {
        let earlier = match value {
            Some(value) => intent.labels.insert(key.value.into(), Traced::new(value.into(), key.origin)),
            None => intent.labels.remove(key.value),
        };
        let Some(earlier) = earlier.filter(|earlier| Some(earlier.as_str()) != value) else { return };
        if !earlier.origin.is_inherited() || field == "`poolLabel`" {
            let finding = Finding::error(
                Code::DuplicateKey,
                earlier.origin,
                format!("the label {} is also decided by {field}", quoted(key.value)),
            );
            self.findings.push(finding.related(key.origin, "decided here").help("remove one of the two"));
        }
    }

    fn spread<'p>(&mut self, pool: &'p PoolFields, intent: &mut Intent) -> Spread<'p> {
        let zones = pool.zones.as_ref().map(|zones| (Traced::new(label::ZONE, zones.origin), zones.as_slice()));
        let others = pool
            .spread
            .iter()
            .filter_map(|(key, values)| Some((Traced::new(key.as_str(), key.origin), values.as_deref()?)));
        let spread: Vec<_> = zones.into_iter().chain(others).filter(|(_, values)| !values.is_empty()).collect();
        for (index, (key, _)) in spread.iter().enumerate() {
            // No label has this value, so any other claim to the key is a clash.
            self.claim(intent, *key, Some(&format!("*{index}")), "`zones` or `spread`");
        }
        Spread(spread)
    }

    fn taints(&mut self, pool: &PoolFields) -> Vec<Traced<Taint>> {
        let mut unique = IndexMap::new();
        for taint in &pool.taints {
            match unique.entry(taint.0.identity()) {
                Entry::Vacant(place) => drop(place.insert(Traced::new(taint.0.clone(), taint.origin))),
                Entry::Occupied(first) if first.get().value == taint.0 => {}
                Entry::Occupied(first) => self.findings.push(clash(first.get(), &taint.0, taint.origin)),
            }
        }
        unique.into_values().collect()
    }

    fn schedulable(&mut self, schedulable: Traced<bool>, role: Role, version: Version, intent: &mut Intent) {
        let mut defaults: Vec<Taint> = control_plane::taints(version).collect();
        defaults.retain(|default| intent.taints.iter().all(|own| own.identity() != default.identity()));
        match (role, *schedulable) {
            (Role::ControlPlane, true) => intent.absent_taints = defaults,
            (Role::ControlPlane, false) => drop(
                intent.taints.splice(0..0, defaults.into_iter().map(|taint| Traced::new(taint, schedulable.origin))),
            ),
            (Role::Worker, true) => {}
            (Role::Worker, false) => {
                let finding = Finding::error(
                    Code::InvalidValue,
                    schedulable.origin,
                    "`schedulable: false` keeps kubeadm's taints, and a worker has none",
                );
                self.findings.push(finding.help("give the pool a taint, such as `taints: [\"dedicated:NoSchedule\"]`"));
            }
        }
    }
}

fn clash(first: &Traced<Taint>, second: &Taint, origin: Origin) -> Finding {
    Finding::error(
        Code::InvalidTaint,
        origin,
        format!("a node cannot have both {} and {second}: they share a key and an effect", first.value),
    )
    .related(first.origin, "the other taint")
    .help("remove one; `taints: !reset [...]` drops those of an earlier file or `allNodes`")
}
