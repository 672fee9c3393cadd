//! One test for each fault that the commands have had, and for what a random sequence seldom meets.

mod dns;
mod drift;
mod failures;
mod hooks;
mod images;
mod names;
mod orphans;
mod prune;
mod registries;
mod released;
mod replacing;
mod reset;
mod resize;
mod steps;

use super::fake::{Fault, FaultKind, World};
use super::invoke::{Command, Input, Ran, StartFlags};
use crate::Existing;

const ONE_NODE: &str = "nodes: [{role: control-plane}]";
const DOWN: Command = Command::Down {
    logs: false,
    prune: false,
};

fn up(existing: Existing) -> Command {
    Command::Up(StartFlags::existing(existing))
}

fn run(existing: Existing) -> Command {
    Command::Run {
        flags: StartFlags::existing(existing),
        succeeds: true,
    }
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}

impl World {
    fn with(topology: &str) -> Self {
        let world = Self::new(0);
        world
            .invoke(&up(Existing::Refuse), &Input::of(topology))
            .ok();
        world
    }

    fn clusters(&self) -> Vec<String> {
        self.engine().clusters().into_iter().collect()
    }

    /// Returns the arguments of the steps that have run since the last call.
    fn take_steps(&self) -> String {
        let steps = std::mem::take(&mut self.engine().steps);
        steps
            .iter()
            .map(|words| words.join(" "))
            .collect::<Vec<_>>()
            .join("; ")
    }

    fn write(&self, name: &str, text: &str) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), text).unwrap();
    }

    /// Returns an object of the cluster `kind`, or null.
    fn object(&self, path: &str) -> serde_json::Value {
        self.engine().api_servers["kind"]
            .get(path)
            .unwrap_or_default()
    }

    /// Deletes an object of the cluster `kind`, as someone else might.
    fn remove_object(&self, path: &str) {
        let mut engine = self.engine();
        let api_server = engine.api_servers.get_mut("kind").unwrap();
        assert!(api_server.objects.remove(path).is_some(), "no {path}");
    }

    fn container_ids(&self) -> Vec<String> {
        self.engine()
            .containers
            .iter()
            .map(|container| container.id.clone())
            .collect()
    }

    /// Runs a command with a fault at the first call of this title that it makes in `rehearsal`, a world like this one.
    fn invoke_with_fault(
        &self,
        rehearsal: &Self,
        command: &Command,
        input: &Input,
        title: &str,
        kind: FaultKind,
    ) -> Ran {
        let after_calls = rehearsal
            .invoke(command, input)
            .calls
            .iter()
            .position(|call| call == title)
            .unwrap();
        self.invoke_all(&[(command, input, Some(Fault { after_calls, kind }))])
            .remove(0)
    }
}
