//! The commands, called as the binary calls them.

use std::fmt::Write;
use std::sync::Mutex;
use std::sync::atomic::Ordering;
use std::time::Duration;

use super::fake::{Fault, HARNESS, Pid, Process, Subject, World};
use crate::cluster::commands::existing::Named;
use crate::cluster::commands::{
    apply, down, fail, list, load, names, orphans, prune, reset, run, start, stop, verify,
};
use crate::cluster::system::Executor;
use crate::cluster::up::up_all;
use crate::{
    ApplyOptions, DownOptions, Error, Existing, FailureMode, KubeconfigServer, LoadOptions,
    LogsWhen, NodeSelector, Options, Plan, Progress, Source, Started, Topology, UpOptions,
};

/// The value of `TOKEN`, which no progress may show.
pub const SECRET: &str = "s3cret";

/// What a command is given that says which clusters it is about.
#[derive(Clone, Debug, Default)]
pub struct Input {
    pub topology: String,
    /// Whether the topology is in another file than `topology.yaml`.
    pub is_other_file: bool,
    /// `--name`
    pub name: Option<String>,
    /// `KIND_CLUSTER_NAME`
    pub ambient_name: Option<String>,
    /// `--cluster`
    pub cluster: Option<String>,
    /// `--var N=`
    pub variable: String,
    /// Whether the topology's file is on the command line.
    pub names_the_file: bool,
    /// Whether `--kubeconfig` names another file than the shell's.
    pub has_own_kubeconfig: bool,
}

#[derive(Clone, Debug, Default)]
#[allow(clippy::struct_excessive_bools, reason = "each is a flag")]
pub struct StartFlags {
    pub existing: Existing,
    pub reset: bool,
    pub rerun: bool,
    pub retain: bool,
    pub retries: u32,
    pub logs: bool,
    pub logs_when: LogsWhen,
    /// Whether `--owner` names the harness.
    pub has_owner: bool,
    pub server: KubeconfigServer,
    pub kind_args: Vec<&'static str>,
}

#[derive(Clone, Debug)]
pub enum Command {
    Up(StartFlags),
    Run {
        flags: StartFlags,
        succeeds: bool,
    },
    /// Its flags have `reset`, and none that the command lacks.
    Reset(StartFlags),
    SaveBaseline,
    Apply {
        dry_run: bool,
        taints: bool,
        rerun: bool,
    },
    Verify,
    Load,
    Down {
        logs: bool,
        prune: bool,
    },
    DownOrphans {
        logs: bool,
        prune: bool,
    },
    List,
    Stop,
    Start,
    Fail(NodeSelector, FailureMode),
    /// With the names that `--node` gives, if any.
    Recover(Option<Vec<String>>),
}

#[derive(Debug)]
pub struct Ran {
    pub pid: Pid,
    /// `None` if it was killed. For `verify`, a success has the differences.
    pub outcome: Option<Result<Vec<String>, Error>>,
    pub progress: String,
    pub calls: Vec<String>,
    pub has_met_its_fault: bool,
}

impl Input {
    pub fn of(topology: &str) -> Self {
        Self {
            topology: topology.into(),
            ..Self::default()
        }
    }

    pub fn kubeconfig(&self) -> &'static str {
        if self.has_own_kubeconfig {
            "own-kubeconfig"
        } else {
            "kubeconfig"
        }
    }

    pub fn topology(&self, world: &World) -> Topology {
        let production = world.path("kubeconfig").display().to_string();
        let variables = [
            ("N", self.variable.as_str()),
            ("TOKEN", SECRET),
            ("KUBECONFIG", &production),
        ];
        let options = Options {
            name: self.name.clone(),
            ambient_name: self.ambient_name.clone(),
            cluster: self.cluster.clone(),
            vars: variables
                .into_iter()
                .map(|(name, value)| (name.into(), value.into()))
                .collect(),
            files_dir: Some(world.path("state")),
            allow: vec![crate::Code::UnusedVariable],
            ..Options::default()
        };
        Topology::new()
            .layer(
                Source::new(
                    if self.is_other_file {
                        "other.yaml"
                    } else {
                        "topology.yaml"
                    },
                    &self.topology,
                )
                .in_folder(world.path("")),
            )
            .options(options)
    }
}

impl StartFlags {
    pub fn existing(existing: Existing) -> Self {
        Self {
            existing,
            ..Self::default()
        }
    }

    pub fn reset() -> Self {
        Self {
            reset: true,
            ..Self::default()
        }
    }

    pub fn options(&self, input: &Input, process: &Process<'_>) -> UpOptions {
        UpOptions {
            kubeconfig: input
                .has_own_kubeconfig
                .then(|| process.world.path(input.kubeconfig())),
            timeout: Duration::from_secs(120),
            existing: self.existing,
            reset: self.reset,
            rerun: self.rerun,
            retain: self.retain,
            retries: self.retries,
            logs: self.logs.then(|| process.world.path("logs")),
            logs_when: self.logs_when,
            kubeconfig_server: self.server,
            kind_args: self.kind_args.iter().map(Into::into).collect(),
            interrupt: Some(process.interrupt.clone()),
            owner: self.has_owner.then_some(HARNESS),
            ..UpOptions::default()
        }
    }
}

impl World {
    pub fn invoke(&self, command: &Command, input: &Input) -> Ran {
        self.invoke_all(&[(command, input, None)]).remove(0)
    }

    /// Runs the commands at once.
    pub fn invoke_all(&self, commands: &[(&Command, &Input, Option<Fault>)]) -> Vec<Ran> {
        let processes: Vec<_> = commands
            .iter()
            .map(|(.., fault)| self.process(*fault))
            .collect();
        let progress: Vec<Mutex<String>> = commands.iter().map(|_| Mutex::default()).collect();
        let outcomes = self.interleave(&processes, |index| {
            let (command, input, _) = commands[index];
            call(command, input, &processes[index], &|_, told| {
                show(told, &mut progress[index].lock().unwrap());
            })
        });
        let all = processes.iter().zip(outcomes).zip(progress);
        all.map(|((process, outcome), progress)| Ran {
            pid: process.pid,
            outcome,
            progress: progress.into_inner().unwrap(),
            calls: process.calls(),
            has_met_its_fault: process.has_met_its_fault(),
        })
        .collect()
    }
}

fn show(progress: Progress<'_>, text: &mut String) {
    match progress {
        Progress::Step(line) | Progress::Began(line) => writeln!(text, "{line}"),
        Progress::Warning(line) => writeln!(text, "warning: {line}"),
        Progress::Changed(change) => writeln!(text, "{change}"),
        _ => Ok(()),
    }
    .unwrap();
}

fn plans(topology: &Topology) -> Result<Vec<Plan>, Error> {
    let clusters = topology.each_cluster().into_iter();
    clusters
        .map(|(_, one)| Ok(one.compile()?.plan().clone()))
        .collect()
}

/// Tells the world what the process is about to rely on.
fn announce(command: &Command, topology: &Topology, process: &Process<'_>) {
    process.is_starting.store(
        matches!(
            command,
            Command::Up(_) | Command::Run { .. } | Command::Reset(_)
        ),
        Ordering::Relaxed,
    );
    for plan in plans(topology).unwrap_or_default() {
        let wanted = plan.provisioning;
        for network in wanted.network.into_iter().chain(wanted.extra_networks) {
            process.named_networks.lock().unwrap().push(network.name);
        }
    }
}

fn call(
    command: &Command,
    input: &Input,
    process: &Process<'_>,
    tell: &(dyn Fn(Option<&str>, Progress<'_>) + Sync),
) -> Result<Vec<String>, Error> {
    let (world, interrupt) = (process.world, Some(process.interrupt.clone()));
    let topology = input.topology(world);
    let plans = || plans(&topology);
    let mut tell_of_all = |progress: Progress<'_>| tell(None, progress);
    let mut printed = Vec::new();
    announce(command, &topology, process);
    match command {
        Command::Up(flags) => drop(up_all(
            process,
            &topology,
            &flags.options(input, process),
            tell,
        )?),
        Command::Run { flags, succeeds } => {
            let mut options = flags.options(input, process);
            options
                .kubeconfig
                .get_or_insert(world.path(&format!("run-kubeconfig-{}", process.pid)));
            run::run(process, &topology, &options, tell, |all| {
                users_command(process, all) && *succeeds
            })?;
        }
        Command::Reset(flags) => {
            reset::reset(process, &topology, &flags.options(input, process), tell)?;
        }
        Command::SaveBaseline => {
            let options = StartFlags::default().options(input, process);
            reset::save_baseline(process, &topology, &options, tell)?;
        }
        Command::Apply {
            dry_run,
            taints,
            rerun,
        } => {
            let options = ApplyOptions {
                dry_run: *dry_run,
                taints: *taints,
                rerun: *rerun,
                interrupt,
            };
            let plans = plans()?;
            for plan in &plans {
                apply::apply(process, plan, &options, &mut tell_of_all)?;
            }
            apply::apply_shared_setup(
                process,
                &Vec::from_iter(&plans),
                &options,
                &mut tell_of_all,
            )?;
        }
        Command::Verify => {
            for plan in plans()? {
                let found = verify::inspect(Executor::new(process, interrupt.as_deref()), &plan)?;
                printed.extend(found.differences.iter().map(ToString::to_string));
            }
        }
        Command::Load => {
            let options = LoadOptions {
                interrupt,
                ..LoadOptions::default()
            };
            for plan in plans()? {
                printed.extend(load::load(process, &plan, &options, &mut |_| {})?);
            }
        }
        Command::Down { logs, prune } => {
            let options = DownOptions {
                kubeconfig: input
                    .has_own_kubeconfig
                    .then(|| world.path(input.kubeconfig())),
                logs: logs.then(|| world.path("logs")),
                topology_is_optional: !input.names_the_file,
                ..DownOptions::default()
            };
            down::down(process, &topology, &options, &mut tell_of_all)?;
            if *prune {
                printed = prune::prune(process)?;
            }
        }
        Command::DownOrphans { logs, prune } => {
            let options = DownOptions {
                logs: logs.then(|| world.path("logs")),
                ..DownOptions::default()
            };
            printed = orphans::down_orphans(process, &options, &mut tell_of_all)?;
            if *prune {
                printed.extend(prune::prune(process)?);
            }
        }
        Command::Stop | Command::Start | Command::Fail(..) | Command::Recover(_) => {
            printed = call_by_name(command, input, process, &mut tell_of_all)?;
        }
        Command::List => printed.extend(
            list::list(process)?
                .iter()
                .map(|cluster| serde_json::json!(cluster).to_string()),
        ),
    }
    Ok(printed)
}

/// Returns the nodes that the command has made fail.
fn call_by_name(
    command: &Command,
    input: &Input,
    process: &Process<'_>,
    tell: &mut dyn FnMut(Progress<'_>),
) -> Result<Vec<String>, Error> {
    let (executor, timeout) = (
        Executor::new(process, Some(&process.interrupt)),
        Duration::from_secs(120),
    );
    let mut failed = Vec::new();
    for (_, name) in &names::resolve(
        &input.topology(process.world),
        !input.names_the_file,
        executor,
    )? {
        let named = Named {
            name,
            executor,
            timeout,
        };
        match command {
            Command::Fail(selector, mode) => {
                failed.extend(fail::fail(named, selector, *mode, tell)?);
            }
            Command::Recover(nodes) => drop(start::recover(named, nodes.as_deref(), tell)?),
            Command::Start => start::start(named, tell)?,
            _ => drop(stop::stop(named, tell)?),
        }
    }
    Ok(failed.into_iter().map(|node| node.container).collect())
}

/// The command of `run`. It takes a while, and relies on its clusters meanwhile.
fn users_command(process: &Process<'_>, all: &[Started]) -> bool {
    let release = || {
        process
            .world
            .engine()
            .in_use
            .retain(|(user, _)| *user != process.pid);
    };
    process.is_starting.store(false, Ordering::Relaxed);
    release();
    process.world.engine().in_use.extend(
        all.iter()
            .map(|started| (process.pid, Subject::Cluster(started.plan.name.clone()))),
    );
    let has_failed = (0..8).any(|_| process.checkpoint("the command").is_some());
    release();
    !has_failed && !process.interrupt.load(Ordering::Relaxed)
}

impl Ran {
    pub fn is_ok(&self) -> bool {
        matches!(self.outcome, Some(Ok(_)))
    }

    /// What it printed. It must have succeeded.
    #[track_caller]
    pub fn ok(self) -> Vec<String> {
        self.outcome
            .expect("it was killed")
            .unwrap_or_else(|error| panic!("{}{error}", self.progress))
    }

    /// The message of its error. It must have failed.
    #[track_caller]
    pub fn fails(&self) -> String {
        self.error()
            .unwrap_or_else(|| panic!("it did not fail:\n{}", self.progress))
            .to_string()
    }

    pub fn error(&self) -> Option<&Error> {
        self.outcome.as_ref()?.as_ref().err()
    }
}
