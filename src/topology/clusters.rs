//! Reads `clusters`, of which each entry is a layer over the rest of the files.

use indexmap::IndexMap;

use super::input::Layers;
use super::reset::{is_removal, is_reset, untagged};
use crate::base::diagnostic::{Code, Finding, Findings, Origin, Traced, listed, quoted};
use crate::base::limits;
use crate::base::yaml::Value;

/// The layers of each cluster, by its key.
type Clusters = IndexMap<Traced<String>, Vec<Value>>;

/// The entries of `clusters`, and the position of the one that is being read.
pub(super) struct Picked {
    pub all: Clusters,
    pub position: usize,
    pub key: Traced<String>,
}

impl Picked {
    /// Takes `clusters` out of the files, and finds the one that `layers` asks for. Returns `None`
    /// for a topology with no `clusters`.
    pub fn take_from(
        layers: &mut Layers,
        findings: &mut Findings,
    ) -> Result<Option<Self>, Box<Finding>> {
        let all = take_all(&mut layers.files, findings);
        if let Some((extra, _)) = all.get_index(limits::CLUSTERS) {
            let message = format!("this is over the limit of {} clusters", limits::CLUSTERS);
            let finding = Finding::error(Code::LimitExceeded, extra.origin, message);
            return Err(finding.help("split the file").into());
        }
        let message = match &layers.cluster {
            None if all.is_empty() => return Ok(None),
            None => "the topology has `clusters`, and this needs one of them".into(),
            Some(key) => match all.get_full(key.as_str()) {
                Some((position, key, _)) => {
                    let key = key.clone();
                    return Ok(Some(Self { all, position, key }));
                }
                None => format!("the topology has no cluster {}", quoted(key)),
            },
        };
        let (origin, help) = match all.first() {
            None => (Origin::DEFAULT, "leave out --cluster".into()),
            Some((first, _)) => {
                let keys = listed(all.keys().map(|key| quoted(key)));
                (first.origin, format!("pick one with --cluster: {keys}"))
            }
        };
        Err(Finding::error(Code::InvalidValue, origin, message)
            .help(help)
            .into())
    }

    pub fn layers(&self) -> &[Value] {
        &self.all[self.position]
    }

    /// Sets `name` to the cluster's whole name.
    pub fn append_key_to_name(&self, root: &mut Value) {
        let name = whole_name(root, &self.key);
        root.set(&["name"], Value::text(name, self.key.origin));
    }
}

/// Returns `NAME-KEY`, or the key alone if the merged layers have no name.
pub(super) fn whole_name(root: &Value, key: &str) -> String {
    match root.str_at(&["name"]) {
        Some(base) => format!("{base}-{key}"),
        None => key.into(),
    }
}

/// Returns the keys of `clusters`, up to one past the limit.
pub(crate) fn names(files: &[Value]) -> Vec<String> {
    let mut copies = Vec::new();
    for file in files {
        if let Some(clusters) = file.get("clusters") {
            copies.push(Value::map([("clusters", clusters.clone())], file.origin));
        }
    }
    take_all(&mut copies, &mut Findings::default())
        .into_keys()
        .take(limits::CLUSTERS + 1)
        .map(|key| key.value)
        .collect()
}

/// Takes `clusters` out of the files, and returns each cluster's layers.
fn take_all(files: &mut [Value], findings: &mut Findings) -> Clusters {
    let mut all = Clusters::new();
    for mut clusters in files.iter_mut().filter_map(|file| file.take(&["clusters"])) {
        if is_reset(&clusters) {
            all.clear();
        }
        let clusters = untagged(&mut clusters);
        if clusters.as_map().is_none() && !clusters.is_null() {
            findings.push(wrong_shape(clusters));
        }
        for (key, layer) in clusters.as_map_mut().into_iter().flatten() {
            if is_reset(layer) {
                all.shift_remove(key);
            }
            if is_removal(layer) {
                continue;
            }
            let layers = all.entry(key.clone()).or_default();
            let layer = untagged(layer);
            if let Some(origin) = layer.key_origin("sharedSetup") {
                let finding = Finding::error(
                    Code::InvalidValue,
                    origin,
                    "`sharedSetup` is for all clusters together",
                );
                findings.push(
                    finding
                        .help("move it to the top level, or write `setup` for this cluster alone"),
                );
            }
            if layer.as_map().is_some() && layer.get("clusters").is_none() {
                layers.push(std::mem::take(layer));
            } else if !layer.is_null() {
                findings.push(wrong_shape(layer));
            }
        }
    }
    all
}

fn wrong_shape(value: &Value) -> Finding {
    Finding::error(
        Code::InvalidValue,
        value.origin,
        "`clusters` is a map of names, each with fields of a topology other than `clusters`",
    )
    .help("write it like `clusters: {east: {}, west: {pools: {workers: 2}}}`")
}
