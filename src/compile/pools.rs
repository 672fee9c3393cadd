//! The labels and taints that a pool states.

use indexmap::{IndexMap, map::Entry};

use super::{Compiler, Intent};
use crate::{
    diagnostic::{Code, Finding, Span, Spanned, quoted},
    k8s::{LabelValue, Taint, Version, control_plane, label},
    kind::Role,
    topology::{Pool, PoolLabel, PoolName},
};

const DEFAULT_POOL_LABEL: &str = "kind-config/pool";

/// Label keys, each with the values that a pool's nodes are spread over.
pub(super) struct Spread<'a>(Vec<(Spanned<&'a str>, &'a [Spanned<LabelValue>])>);

impl Spread<'_> {
    /// The labels of node `index` of `count`: combination ⌊index·C/count⌋, the first key turning
    /// slowest. Long division gives its digits, so that C, which may be vast, is never worked out.
    pub fn labels(&self, index: usize, count: usize) -> impl Iterator<Item = (String, Spanned<String>)> {
        let mut remainder = index as u64;
        self.0.iter().filter_map(move |(key, values)| {
            let scaled = remainder * values.len() as u64;
            remainder = scaled % count as u64;
            let value = values.get(usize::try_from(scaled / count as u64).ok()?)?;
            Some((key.value.to_owned(), Spanned::new(value.as_str().to_owned(), key.span)))
        })
    }
}

impl Compiler<'_, '_> {
    /// What all of a pool's nodes are meant to have, and what differs among them.
    pub(super) fn intent<'p>(
        &mut self,
        name: &Spanned<PoolName>,
        pool: &'p Pool,
        role: Role,
        version: Version,
    ) -> (Intent, Spread<'p>) {
        let mut intent = Intent {
            pool: name.0.clone(),
            labels: pool
                .labels
                .iter()
                .map(|(key, value)| (key.as_str().into(), Spanned::new(value.as_str().into(), key.span)))
                .collect(),
            taints: self.taints(pool),
            ..Intent::default()
        };
        let pool_label = match self.topology.pool_label.as_ref().map(|stated| (&stated.value, stated.span)) {
            Some((PoolLabel::Off, _)) => None,
            Some((PoolLabel::Key(key), span)) => Some(Spanned::new(key.as_str(), span)),
            Some((PoolLabel::Default, _)) | None => Some(Spanned::new(DEFAULT_POOL_LABEL, name.span)),
        };
        if let Some(key) = pool_label {
            self.claim(&mut intent, key, Some(&name.0), "`poolLabel`");
            intent.pool_label = Some(key.value.into());
        }
        if let Some(excluded) = pool.exclude_from_load_balancers {
            let key = Spanned::new(control_plane::EXCLUDE_FROM_LOAD_BALANCERS, excluded.span);
            self.claim(&mut intent, key, excluded.then_some(""), "`excludeFromLoadBalancers`");
            intent.absent_labels.extend((!*excluded).then(|| Spanned::new(key.value.into(), key.span)));
        }
        let spread = self.spread(pool, &mut intent);
        if let Some(schedulable) = pool.schedulable {
            self.schedulable(schedulable, role, version, &mut intent);
        }
        (intent, spread)
    }

    /// Gives a label key to a field other than `labels`. A pool's field overrides `allNodes`.
    fn claim(&mut self, intent: &mut Intent, key: Spanned<&str>, value: Option<&str>, field: &str) {
        let earlier = match value {
            Some(value) => intent.labels.insert(key.value.into(), Spanned::new(value.into(), key.span)),
            None => intent.labels.remove(key.value),
        };
        let Some(earlier) = earlier.filter(|earlier| Some(earlier.as_str()) != value) else { return };
        let is_inherited = self.topology.all_nodes.labels.keys().any(|inherited| inherited.span == earlier.span);
        if !is_inherited || field == "`poolLabel`" {
            let finding = Finding::error(
                Code::DuplicateKey,
                earlier.span,
                format!("the label {} is also decided by {field}", quoted(key.value)),
            );
            self.findings.push(finding.related(key.span, "decided here").help("remove one of the two"));
        }
    }

    fn spread<'p>(&mut self, pool: &'p Pool, intent: &mut Intent) -> Spread<'p> {
        let zones = pool.zones.as_ref().map(|zones| (Spanned::new(label::ZONE, zones.span), zones.as_slice()));
        let others = pool
            .spread
            .iter()
            .filter_map(|(key, values)| Some((Spanned::new(key.as_str(), key.span), values.as_deref()?)));
        let spread: Vec<_> = zones.into_iter().chain(others).filter(|(_, values)| !values.is_empty()).collect();
        for (key, _) in &spread {
            // No label has this value, so any other claim to the key is a clash.
            self.claim(intent, *key, Some("*"), "`zones` or `spread`");
        }
        Spread(spread)
    }

    fn taints(&mut self, pool: &Pool) -> Vec<Spanned<Taint>> {
        let mut unique = IndexMap::new();
        for taint in &pool.taints {
            match unique.entry(taint.0.identity()) {
                Entry::Vacant(place) => drop(place.insert(Spanned::new(taint.0.clone(), taint.span))),
                Entry::Occupied(first) if first.get().value == taint.0 => {}
                Entry::Occupied(first) => self.findings.push(clash(first.get(), &taint.0, taint.span)),
            }
        }
        unique.into_values().collect()
    }

    fn schedulable(&mut self, schedulable: Spanned<bool>, role: Role, version: Version, intent: &mut Intent) {
        let mut defaults: Vec<Taint> = control_plane::taints(version).collect();
        defaults.retain(|default| intent.taints.iter().all(|own| own.identity() != default.identity()));
        match (role, *schedulable) {
            (Role::ControlPlane, true) => intent.absent_taints = defaults,
            (Role::ControlPlane, false) => drop(
                intent.taints.splice(0..0, defaults.into_iter().map(|taint| Spanned::new(taint, schedulable.span))),
            ),
            (Role::Worker, true) => {}
            (Role::Worker, false) => {
                let finding = Finding::error(
                    Code::InvalidValue,
                    schedulable.span,
                    "`schedulable: false` keeps kubeadm's taints, and a worker has none",
                );
                self.findings.push(finding.help("give the pool a taint, such as `taints: [\"dedicated:NoSchedule\"]`"));
            }
        }
    }
}

fn clash(first: &Spanned<Taint>, second: &Taint, span: Span) -> Finding {
    Finding::error(
        Code::InvalidTaint,
        span,
        format!("a node cannot have both {} and {second}: they share a key and an effect", first.value),
    )
    .related(first.span, "the other taint")
    .help("remove one; `taints: !reset [...]` drops those of an earlier file or `allNodes`")
}
