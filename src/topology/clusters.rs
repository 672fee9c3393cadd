//! `clusters`: each is a layer over the rest of the files, with a name and subnets of its own.

use indexmap::IndexMap;
use ipnet::IpNet;

use super::Layers;
use super::reset::{is_removal, is_reset, untagged};
use crate::base::diagnostic::{Code, Finding, Findings, Origin, Traced, listed, quoted};
use crate::base::k8s::subnet;
use crate::base::limits;
use crate::base::yaml::Value;

/// The cluster that was picked.
pub(super) struct Choice {
    name: Traced<String>,
    pub siblings: Siblings,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Siblings {
    /// That of the cluster that was picked.
    pub position: usize,
    /// Those that any of the clusters states.
    pub subnets: Vec<IpNet>,
}

/// Takes `clusters` out of the files, and gives each one's layers.
fn take_all(files: &mut [Value], findings: &mut Findings) -> IndexMap<Traced<String>, Vec<Value>> {
    let mut all = IndexMap::<_, Vec<Value>>::new();
    let misshapen = |node: &Value| {
        Finding::error(
            Code::InvalidValue,
            node.origin,
            "`clusters` is a map of names, each with fields of a topology other than `clusters`",
        )
        .help("write it like `clusters: {east: {}, west: {pools: {workers: 2}}}`")
    };
    for mut stated in files.iter_mut().filter_map(|file| file.take(&["clusters"])) {
        if is_reset(&stated) {
            all.clear();
        }
        let stated = untagged(&mut stated);
        if stated.as_map().is_none() && !stated.is_null() {
            findings.push(misshapen(stated));
        }
        for (name, layer) in stated.as_map_mut().into_iter().flatten() {
            if is_reset(layer) {
                all.shift_remove(name);
            }
            if is_removal(layer) {
                continue;
            }
            let (layers, layer) = (all.entry(name.clone()).or_default(), untagged(layer));
            if layer.as_map().is_some() && layer.get("clusters").is_none() {
                layers.push(std::mem::take(layer));
            } else if !layer.is_null() {
                findings.push(misshapen(layer));
            }
        }
    }
    all
}

pub(crate) fn names(files: &[Value]) -> Vec<String> {
    let own = |file: &Value| {
        Value::map(
            file.get("clusters")
                .map(|clusters| ("clusters", clusters.clone())),
            file.origin,
        )
    };
    let all = take_all(
        &mut files.iter().map(own).collect::<Vec<_>>(),
        &mut Findings::default(),
    );
    all.into_keys()
        .take(limits::CLUSTERS + 1)
        .map(|name| name.value)
        .collect()
}

/// Puts the layers of the picked cluster after the files.
pub(super) fn pick(
    layers: &mut Layers,
    findings: &mut Findings,
) -> Result<Option<Choice>, Box<Finding>> {
    let all = take_all(&mut layers.files, findings);
    if let Some((extra, _)) = all.get_index(limits::CLUSTERS) {
        let message = format!("this is over the limit of {} clusters", limits::CLUSTERS);
        return Err(Finding::error(Code::LimitExceeded, extra.origin, message)
            .help("split the file")
            .into());
    }
    let refuse = |message: String| {
        let origin = all
            .keys()
            .next()
            .map_or(Origin::DEFAULT, |name| name.origin);
        let names = listed(all.keys().map(|name| quoted(name)));
        let help = if all.is_empty() {
            "leave out --cluster".into()
        } else {
            format!("pick one with --cluster: {names}")
        };
        Err(Finding::error(Code::InvalidValue, origin, message)
            .help(help)
            .into())
    };
    let Some(wanted) = &layers.cluster else {
        return if all.is_empty() {
            Ok(None)
        } else {
            refuse("the topology has `clusters`, and this needs one of them".into())
        };
    };
    let Some((position, name, own)) = all.get_full(wanted.as_str()) else {
        return refuse(format!("the topology has no cluster {}", quoted(wanted)));
    };
    let stated = all
        .values()
        .flatten()
        .chain(&layers.files)
        .flat_map(|layer| {
            ["podSubnet", "serviceSubnet"]
                .map(|field| layer.str_at(&["networking", field]).unwrap_or_default())
        });
    let subnets = stated.flat_map(subnet::parse_all).collect();
    layers.files.extend_from_slice(own);
    Ok(Some(Choice {
        name: name.clone(),
        siblings: Siblings { position, subnets },
    }))
}

impl Choice {
    pub fn name(&self, root: &mut Value) {
        let name = match root.get("name").and_then(|name| name.as_str()) {
            Some(shared) => format!("{shared}-{}", *self.name),
            None => self.name.value.clone(),
        };
        root.set(&["name"], Value::text(name, self.name.origin));
    }

    /// They count up from kind's own, past those that are stated.
    pub fn subnets(&self, root: &mut Value) {
        if root
            .get("networking")
            .is_some_and(|stated| stated.as_map().is_none() && !stated.is_null())
        {
            return;
        }
        let family = root
            .str_at(&["networking", "ipFamily"])
            .unwrap_or("ipv4")
            .to_lowercase();
        for (field, first, v6_bits) in [("podSubnet", 244, 56), ("serviceSubnet", 96, 112)] {
            let candidates = (first..=255).map(|number| match family.as_str() {
                "ipv6" => format!("fd00:10:{number}::/{v6_bits}"),
                "dual" => format!("10.{number}.0.0/16,fd00:10:{number}::/{v6_bits}"),
                _ => format!("10.{number}.0.0/16"),
            });
            let is_taken = |own: &IpNet| {
                self.siblings
                    .subnets
                    .iter()
                    .any(|other| subnet::overlap(own, other))
            };
            let mut free = candidates.filter(|text| !subnet::parse_all(text).iter().any(is_taken));
            if let Some(subnet) = free
                .nth(self.siblings.position)
                .filter(|_| root.str_at(&["networking", field]).is_none())
            {
                root.set(
                    &["networking", field],
                    Value::text(subnet, self.name.origin.derived()),
                );
            }
        }
    }
}
