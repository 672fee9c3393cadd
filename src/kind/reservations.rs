//! A kubelet's resource reservations, and the flags that make a node offer exactly a given size.

use std::collections::BTreeMap;

use super::{EffectiveConfig, EffectiveNode};
use crate::base::diagnostic::Traced;
use crate::base::k8s::resource::{HUGE_PAGES, MEASURED, MEMORY, PODS, STORAGE};
use crate::base::k8s::{Quantity, key_of, parts};
use crate::base::yaml::{Value, parse_bool};

/// The reservation flags, each with its config field. A size uses the first one in which the user
/// has not set the resource.
const LISTS: [(&str, &str); 2] = [
    ("system-reserved", "systemReserved"),
    ("kube-reserved", "kubeReserved"),
];
/// Each resource, with its signal for eviction and the kubelet's default threshold.
const SIGNALS: [(&str, &str, &str); 2] = [
    (MEMORY, "memory.available", "100Mi"),
    (STORAGE, "nodefs.available", "10%"),
];

pub(crate) type Quantities = BTreeMap<String, Quantity>;
type Pairs = BTreeMap<String, Traced<String>>;

/// The reservations and eviction thresholds that the user set.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Reservations {
    /// The reserved amounts, in the order of [`LISTS`].
    lists: [Pairs; 2],
    /// The hard eviction threshold of each resource.
    thresholds: BTreeMap<&'static str, String>,
    sets_enforcement: bool,
}

/// A size that a machine is too small for.
pub(crate) struct Shortfall {
    pub resource: &'static str,
    pub most: Quantity,
}

/// A kubelet's flags and config. A flag overrides its config field.
pub(crate) struct KubeletSettings<'a> {
    node: &'a EffectiveNode<'a>,
    pub config: Value,
}

impl<'a> KubeletSettings<'a> {
    pub fn of(effect: &EffectiveConfig<'_>, node: &'a EffectiveNode<'a>) -> Self {
        Self {
            node,
            config: effect.kubelet_of(node),
        }
    }

    pub fn get(&self, flag: &str, field: &str) -> Option<&Value> {
        self.node
            .kubelet_arg(flag)
            .or(self.config.get(field))
            .filter(|value| !value.is_null())
    }

    fn is_on(&self, flag: &str, field: &str) -> bool {
        self.get(flag, field)
            .and_then(|value| parse_bool(value.as_str()?))
            == Some(true)
    }

    /// Reads a setting that is either a map or text such as `cpu=1,memory=1Gi`.
    fn pairs(&self, flag: &str, field: &str) -> Option<Pairs> {
        let setting = self.get(flag, field)?;
        let mut pairs = Pairs::new();
        for (key, value) in setting.entries() {
            if let Some(text) = value.as_str() {
                pairs.insert(key.value.clone(), Traced::new(text.into(), key.origin));
            }
        }
        for part in parts(setting.as_str().unwrap_or_default()) {
            if let Some((key, value)) = part.split_once(['=', '<']) {
                pairs.insert(
                    key_of(key).into(),
                    Traced::new(value.trim().into(), setting.origin),
                );
            }
        }
        Some(pairs)
    }
}

impl Reservations {
    pub fn of(kubelet: &KubeletSettings<'_>) -> Self {
        let configured = kubelet.pairs("eviction-hard", "evictionHard");
        let merges = kubelet.is_on("", "mergeDefaultEvictionSettings")
            && kubelet.node.kubelet_arg("eviction-hard").is_none();
        let mut thresholds = BTreeMap::new();
        for (resource, signal, default) in SIGNALS {
            if let Some(threshold) = configured
                .as_ref()
                .and_then(|configured| configured.get(signal))
            {
                thresholds.insert(resource, threshold.value.clone());
            } else if configured.is_none() || merges {
                thresholds.insert(resource, default.into());
            }
        }
        if kubelet.is_on("experimental-allocatable-ignore-eviction", "") {
            thresholds.clear();
        }
        Self {
            lists: LISTS.map(|(flag, field)| kubelet.pairs(flag, field).unwrap_or_default()),
            thresholds,
            sets_enforcement: kubelet
                .get("enforce-node-allocatable", "enforceNodeAllocatable")
                .is_some(),
        }
    }

    /// Whether a node has any reservation flag or field. This is cheaper than
    /// [`KubeletSettings::of`].
    pub fn are_stated(effect: &EffectiveConfig<'_>, node: &EffectiveNode<'_>) -> bool {
        let own = node.node.kubelet_patch.as_deref();
        LISTS.iter().any(|(flag, field)| {
            node.kubelet_arg(flag).is_some()
                || effect.kubelet.get(field).is_some()
                || own.is_some_and(|patch| patch.get(field).is_some())
        })
    }

    pub fn is_stated(&self) -> bool {
        self.lists.iter().any(|list| !list.is_empty())
    }

    /// Finds a resource of which more is reserved than the machine has, which makes the kubelet
    /// exit.
    pub fn past(&self, capacity: &Quantities) -> Option<(&'static str, &Traced<String>)> {
        let resource = MEASURED.into_iter().find(|resource| {
            self.allocatable(resource, capacity)
                .is_some_and(|most| most < Quantity::ZERO)
        })?;
        Some((
            resource,
            self.lists.iter().find_map(|list| list.get(resource))?,
        ))
    }

    /// Returns the `kube-reserved` entry for a resource that `system-reserved` has too. No list is
    /// then free for a size.
    pub fn in_both_lists(&self, resource: &str) -> Option<&Traced<String>> {
        self.lists[0].get(resource).and(self.lists[1].get(resource))
    }

    /// Returns the kubelet flags that give a node this size. Resources not in `capacity` are
    /// skipped.
    pub fn flags(
        &self,
        size: &Quantities,
        capacity: &Quantities,
    ) -> Result<Vec<String>, Shortfall> {
        let mut lists = self.lists.clone();
        for resource in MEASURED {
            let (Some(wanted), Some(most)) =
                (size.get(resource), self.allocatable(resource, capacity))
            else {
                continue;
            };
            if *wanted > most {
                return Err(Shortfall {
                    resource,
                    most: most.max(Quantity::ZERO),
                });
            }
            if let Some(free) = lists.iter_mut().find(|list| !list.contains_key(resource)) {
                free.insert(
                    resource.into(),
                    Traced {
                        value: most.minus(*wanted).to_string(),
                        ..Traced::default()
                    },
                );
            }
        }
        let mut flags = Vec::new();
        for (((flag, _), list), configured) in LISTS.iter().zip(&lists).zip(&self.lists) {
            if list != configured {
                let pairs: Vec<String> = list
                    .iter()
                    .map(|(key, value)| format!("{key}={}", **value))
                    .collect();
                flags.push(format!("--{flag}={}", pairs.join(",")));
            }
        }
        // By default the size would also cap the memory of all pods together, the API server among them.
        if !flags.is_empty() && !self.sets_enforcement {
            flags.push("--enforce-node-allocatable=none".into());
        }
        if let Some(pods) = size.get(PODS) {
            flags.push(format!("--max-pods={}", pods.units()));
        }
        Ok(flags)
    }

    /// Returns how much of a resource is allocatable when no size is set.
    fn allocatable(&self, resource: &str, capacity: &Quantities) -> Option<Quantity> {
        let all = *capacity.get(resource)?;
        let mut left = all;
        for list in &self.lists {
            if let Some(reserved) = list.get(resource).and_then(|text| Quantity::parse(text)) {
                left = left.minus(reserved);
            }
        }
        if let Some(threshold) = self.eviction_threshold(resource, all) {
            left = left.minus(threshold);
        }
        if resource == MEMORY {
            for (name, pages) in capacity {
                if name.starts_with(HUGE_PAGES) {
                    left = left.minus(*pages);
                }
            }
        }
        Some(left)
    }

    fn eviction_threshold(&self, resource: &str, capacity: Quantity) -> Option<Quantity> {
        let threshold = self.thresholds.get(resource)?;
        match threshold.strip_suffix('%') {
            // 100% turns the signal off.
            Some("100") => None,
            Some(percentage) => Some(capacity.percent(percentage.parse().ok()?)),
            None => Quantity::parse(threshold),
        }
    }
}
