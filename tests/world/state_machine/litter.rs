//! The objects that tests leave in clusters, and which command may remove them.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::Tally;
use super::invariants::{Verdict, require};
use super::model::Typed;
use crate::world::fake::{Engine, World, api_server};
use crate::world::invoke::{Command, Ran};

const RESET_CLEANS: &str = "after a reset succeeds, nothing is left that was not saved";
const ONLY_RESET_CLEANS: &str = "only a reset that names its cluster removes a test's objects";

/// The paths of the tests' objects, by the name and the address of their cluster.
type Found = BTreeMap<(String, String), BTreeSet<String>>;

pub fn leave(engine: &mut Engine, cluster: &str) {
    let name = format!("litter-{}", engine.next_number());
    let object = json!({"kind": "ConfigMap", "metadata": {"name": name}});
    if let Some(server) = engine.api_servers.get_mut(cluster) {
        server.store(&api_server::path_of(&object), object);
    }
}

pub fn find(world: &World) -> Found {
    let mut found = Found::new();
    for (name, server) in &world.engine().api_servers {
        let paths = server.objects.keys().filter(|path| path.contains("litter"));
        found.insert(
            (name.clone(), server.address.clone()),
            paths.cloned().collect(),
        );
    }
    found
}

#[derive(Default)]
pub struct Litter {
    /// What was there during a `reset --save`, and so may be in a baseline.
    saved: BTreeSet<String>,
}

impl Litter {
    pub fn judge(
        &mut self,
        before: &Found,
        world: &World,
        commands: &[(&Typed, &Ran)],
        tally: &mut Tally,
    ) -> Verdict {
        for (cluster, now) in find(world) {
            let Some(earlier) = before.get(&cluster) else {
                continue;
            };
            let mut naming = commands.to_vec();
            naming.retain(|(typed, _)| {
                !typed.naming.is_empty() && typed.naming.targets().contains(&cluster.0)
            });
            if naming
                .iter()
                .any(|(typed, _)| matches!(typed.command, Command::SaveBaseline))
            {
                self.saved.extend(earlier.clone());
            }
            naming.retain(|(typed, _)| typed.start_flags().is_some_and(|flags| flags.reset));
            require(
                !naming.is_empty() || now == *earlier,
                ONLY_RESET_CLEANS,
                || format!("{cluster:?} had {earlier:?}, and has {now:?}"),
            )?;
            if naming.iter().any(|(_, ran)| ran.is_ok()) {
                require(now.is_subset(&self.saved), RESET_CLEANS, || {
                    format!("{now:?}")
                })?;
                if !earlier.is_subset(&now) {
                    *tally.entry("removed a test's object").or_default() += 1;
                }
            }
        }
        Ok(())
    }
}
