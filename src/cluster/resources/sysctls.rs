//! The nodes' kernel settings. A node loses them when it stops.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::running_nodes::{InNode, in_node};
use crate::base::collect::CollectMap;
use crate::cluster::clients::error::ClientResult;
use crate::cluster::handle::ClusterHandle;
use crate::cluster::reconcile::{Diff, Resource};
use crate::cluster::reporter::Reporter;
use crate::cluster::retry::StepResult;
use crate::cluster::runner::Step;
use crate::compile::plan::{Plan, PlannedNode};

/// Prints each value on one line, which is empty if it cannot be read.
const READ: &str = r#"set -f; for name; do echo $(sysctl -n "$name" 2>/dev/null); done"#;
/// Sets each `name=value`. `sysctl` may print an error and still exit with 0.
const WRITE: &str = r#"for pair; do
    error=$(sysctl -qw "$pair" 2>&1) && [ -z "$error" ] || { printf 'sysctl: %s: %s\n' "$pair" "${error#sysctl: }" >&2; exit 1; }
done"#;
const STATE: &str = "sysctls";

/// Values by the names of sysctls.
type Values = BTreeMap<String, String>;
/// What we set, by container and then by name.
type Journal = BTreeMap<String, BTreeMap<String, Entry>>;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Entry {
    /// The value to go back to once the topology drops the sysctl.
    original: String,
    written: String,
    /// How the kernel spells what was written, such as `64` for `0x40`.
    read_back: String,
}

pub(super) struct Sysctls;

pub(super) struct Writes {
    /// The values to write, by container.
    values: BTreeMap<String, Values>,
    journal: Journal,
}

impl Resource for Sysctls {
    type State = (Journal, BTreeMap<String, InNode<Values>>);
    type Action = Writes;
    const WRITES_OBJECTS: bool = false;

    fn step(&self) -> Step {
        Step::titled("sysctls", "Setting sysctls")
    }

    fn observe(&self, cluster: &ClusterHandle<'_>) -> StepResult<Self::State> {
        let journal: Journal = cluster.state(STATE)?.unwrap_or_default();
        let mut asked = Vec::new();
        for node in &cluster.plan.nodes {
            let set_earlier = journal
                .get(&node.container)
                .into_iter()
                .flat_map(BTreeMap::keys);
            let names: Vec<&str> = node
                .sysctls
                .keys()
                .chain(set_earlier)
                .map(String::as_str)
                .collect();
            if !names.is_empty() {
                asked.push((&node.container, names));
            }
        }
        let answers = cluster
            .executor
            .each(&asked, |(container, names)| read(cluster, container, names));
        let mut found = BTreeMap::new();
        for ((container, _), answer) in asked.iter().zip(answers) {
            found.insert((*container).clone(), in_node(container, answer)?);
        }
        Ok((journal, found))
    }

    fn diff(&self, plan: &Plan, (mut journal, mut found): Self::State) -> Diff<Writes> {
        let mut diff = Diff::default();
        let before = journal.clone();
        let mut values = BTreeMap::new();
        for node in &plan.nodes {
            match found.remove(&node.container) {
                Some(Ok(found)) => {
                    diff.compared.push("sysctls");
                    let entries = journal.entry(node.container.clone()).or_default();
                    adopt_entries(node, &before, entries);
                    values.insert(
                        node.container.clone(),
                        diff_node(node, &found, entries, &mut diff),
                    );
                }
                Some(Err(difference)) => diff.add_conflict(difference),
                None => {}
            }
        }
        values.retain(|_, values: &mut Values| !values.is_empty());
        journal.retain(|_, entries| !entries.is_empty());
        if !values.is_empty() || journal != before {
            diff.action = Some(Writes { values, journal });
        }
        diff
    }

    fn apply(
        &mut self,
        writes: Writes,
        cluster: &ClusterHandle<'_>,
        _: &mut Reporter<'_>,
    ) -> StepResult {
        let Writes {
            values,
            mut journal,
        } = writes;
        // The original values are saved before they are lost.
        cluster.save_state(STATE, &journal)?;
        let values = Vec::from_iter(values);
        let answers = cluster.executor.each(&values, |(container, values)| {
            write(cluster, container, values)
        });
        for ((container, written), answer) in values.iter().zip(answers) {
            let entries = journal.entry(container.clone()).or_default();
            for (name, read_back) in answer? {
                if let Some(entry) = entries.get_mut(&name) {
                    entry.written.clone_from(&written[&name]);
                    entry.read_back = read_back;
                }
            }
        }
        for node in &cluster.plan.nodes {
            if let Some(entries) = journal.get_mut(&node.container) {
                entries.retain(|name, _| node.sysctls.contains_key(name));
            }
        }
        journal.retain(|_, entries| !entries.is_empty());
        Ok(cluster.save_state(STATE, &journal)?)
    }
}

/// Sets again what we once set in these containers, without a look at the topology.
pub(in crate::cluster) fn restore_sysctls(
    containers: &[String],
    cluster: &ClusterHandle<'_>,
) -> ClientResult {
    let journal: Journal = cluster.state(STATE)?.unwrap_or_default();
    for (container, entries) in journal {
        let mut values = Values::new();
        for (name, entry) in entries
            .into_iter()
            .filter(|(_, entry)| !entry.written.is_empty())
        {
            values.insert(name, entry.written);
        }
        if containers.contains(&container) && !values.is_empty() {
            write(cluster, &container, &values)?;
        }
    }
    Ok(())
}

/// Gives a node the entries that others have for its sysctls. A reset loses those of a node that was added since the
/// baseline, and all nodes start with the same values.
fn adopt_entries(node: &PlannedNode, journal: &Journal, entries: &mut BTreeMap<String, Entry>) {
    for (name, entry) in journal.values().flatten() {
        if node.sysctls.get(name) == Some(&entry.written) && !entries.contains_key(name) {
            entries.insert(name.clone(), entry.clone());
        }
    }
}

/// Returns the values to write in one node, and notes the original of each in `entries`.
fn diff_node(
    node: &PlannedNode,
    found: &Values,
    entries: &mut BTreeMap<String, Entry>,
    diff: &mut Diff<Writes>,
) -> Values {
    let mut writes = Values::new();
    let current = |name: &str| found.get(name).cloned().unwrap_or_default();
    for (name, wanted) in &node.sysctls {
        let current = current(name);
        let is_as_written = entries
            .get(name)
            .is_some_and(|entry| entry.written == *wanted && entry.read_back == current);
        if is_as_written || wanted.split_whitespace().eq(current.split_whitespace()) {
            continue;
        }
        diff.add_task(&format!("{}: set the sysctl {name}={wanted}", node.name));
        writes.insert(name.clone(), wanted.clone());
        entries.entry(name.clone()).or_insert(Entry {
            original: current,
            ..Entry::default()
        });
    }
    entries
        .retain(|name, entry| node.sysctls.contains_key(name) || entry.original != current(name));
    for (name, Entry { original, .. }) in entries {
        if !node.sysctls.contains_key(name) {
            diff.add_task(&format!(
                "{}: set the sysctl {name} back to \"{original}\"",
                node.name
            ));
            writes.insert(name.clone(), original.clone());
        }
    }
    writes
}

fn read(cluster: &ClusterHandle<'_>, container: &str, names: &[&str]) -> ClientResult<Values> {
    let output = cluster.engine.script(container, READ, names).call()?;
    Ok(names
        .iter()
        .zip(output.lines())
        .map(|(name, value)| ((*name).into(), value.into()))
        .collect_map())
}

/// Sets the values, and reads them back.
fn write(cluster: &ClusterHandle<'_>, container: &str, values: &Values) -> ClientResult<Values> {
    let pairs = values.iter().map(|(name, value)| format!("{name}={value}"));
    cluster
        .engine
        .script(container, WRITE, &[])
        .args(pairs)
        .help("check the names and values in `sysctls`")
        .execute()?;
    read(
        cluster,
        container,
        &values.keys().map(String::as_str).collect::<Vec<_>>(),
    )
}
