//! One kind-config process in the world: the `System` that it sees, the fault that it meets, and its turns.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::net::SocketAddr;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex};
use std::time::{Duration, Instant};

use super::{Arguments, Pid, Subject, World, docker, helm, kind, kubectl, node};
use crate::base::common::Protocol;
use crate::base::error::Error;
use crate::cluster::system::{Interrupt, Invocation, System, Watcher};

/// More sleeps than this in one process are a deadlock.
const MOST_SLEEPS: u32 = 20_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FaultKind {
    /// The call fails and does nothing.
    FailsBefore,
    /// The call does its work, and its answer is lost.
    FailsAfter,
    /// This call fails, and so does each later one with the same subcommand.
    KeepsFailing,
    /// Ctrl-C.
    Interrupt,
    /// SIGKILL.
    Kill,
}

#[derive(Clone, Copy, Debug)]
pub struct Fault {
    /// The number of calls before it. Each step of `kind create cluster` counts as one.
    pub after_calls: usize,
    pub kind: FaultKind,
}

struct Killed;

/// Lets one process run at a time, and passes the turn on at random, so that a seed fixes the interleaving.
pub struct Turns {
    state: Mutex<TurnState>,
    changed: Condvar,
}

struct TurnState {
    /// The first has the turn.
    queue: Vec<Pid>,
    random: fastrand::Rng,
    last_pid: Pid,
}

impl Turns {
    pub fn new(seed: u64) -> Self {
        let state = TurnState {
            queue: Vec::new(),
            random: fastrand::Rng::with_seed(seed),
            last_pid: 0,
        };
        Self {
            state: Mutex::new(state),
            changed: Condvar::new(),
        }
    }

    fn wait(&self, pid: Pid) {
        drop(
            self.changed
                .wait_while(self.state.lock().unwrap(), |state| {
                    state.queue.first().is_some_and(|first| *first != pid)
                }),
        );
    }

    /// Passes the turn on, one time in `odds`.
    fn offer(&self, pid: Pid, odds: u32) {
        let mut state = self.state.lock().unwrap();
        if state.queue.len() > 1 && state.random.u32(..odds) == 0 {
            state.queue.rotate_left(1);
            self.changed.notify_all();
            drop(state);
            self.wait(pid);
        }
    }
}

pub struct Process<'w> {
    pub world: &'w World,
    pub pid: Pid,
    pub interrupt: Arc<AtomicBool>,
    /// Whether it makes a cluster, and so relies on each network and registry that it has seen.
    pub is_starting: AtomicBool,
    /// The networks that its topology names.
    pub named_networks: Mutex<Vec<String>>,
    fault: Option<Fault>,
    state: Mutex<ProcessState>,
}

struct ProcessState {
    calls: Vec<String>,
    now: Instant,
    sleeps: u32,
}

impl World {
    pub fn process(&self, fault: Option<Fault>) -> Process<'_> {
        let mut turns = self.turns.state.lock().unwrap();
        turns.last_pid += 1;
        let state = Mutex::new(ProcessState {
            calls: Vec::new(),
            now: Instant::now(),
            sleeps: 0,
        });
        self.engine().live_processes.insert(turns.last_pid, 0);
        Process {
            world: self,
            pid: turns.last_pid,
            interrupt: Arc::default(),
            is_starting: false.into(),
            named_networks: Mutex::default(),
            fault,
            state,
        }
    }

    /// Runs the processes, interleaved. The result of one that is killed is `None`.
    pub fn interleave<T: Send>(
        &self,
        processes: &[Process<'_>],
        work: impl Fn(usize) -> T + Sync,
    ) -> Vec<Option<T>> {
        self.turns.state.lock().unwrap().queue =
            processes.iter().map(|process| process.pid).collect();
        let one = |index: usize| {
            let pid = processes[index].pid;
            self.turns.wait(pid);
            let outcome = catch_unwind(AssertUnwindSafe(|| work(index)));
            self.engine().live_processes.remove(&pid);
            self.engine().in_use.retain(|(user, _)| *user != pid);
            self.turns
                .state
                .lock()
                .unwrap()
                .queue
                .retain(|other| *other != pid);
            self.turns.changed.notify_all();
            outcome
        };
        let outcomes: Vec<_> = std::thread::scope(|scope| {
            let others: Vec<_> = (1..processes.len())
                .map(|index| scope.spawn(move || one(index)))
                .collect();
            [one(0)]
                .into_iter()
                .chain(others.into_iter().map(|thread| thread.join().unwrap()))
                .collect()
        });
        let result = |outcome: std::thread::Result<T>| match outcome {
            Err(cause) if !cause.is::<Killed>() => resume_unwind(cause),
            other => other.ok(),
        };
        outcomes.into_iter().map(result).collect()
    }
}

impl Process<'_> {
    pub fn calls(&self) -> Vec<String> {
        self.state.lock().unwrap().calls.clone()
    }

    pub fn has_met_its_fault(&self) -> bool {
        self.fault
            .is_some_and(|fault| fault.after_calls < self.calls().len())
    }

    /// A point at which another process may run, and at which the fault may strike. Returns a failure to stage.
    pub fn checkpoint(&self, title: &str) -> Option<FaultKind> {
        self.world.turns.offer(self.pid, 6);
        let mut state = self.state.lock().unwrap();
        state.calls.push(title.into());
        let fault = self.fault?;
        let is_due = state.calls.len() == fault.after_calls + 1;
        let is_repeated = state
            .calls
            .get(fault.after_calls)
            .is_some_and(|failed| failed == title);
        drop(state);
        match fault.kind {
            FaultKind::Kill if is_due => resume_unwind(Box::new(Killed)),
            FaultKind::Interrupt if is_due => self.interrupt.store(true, Ordering::Relaxed),
            FaultKind::KeepsFailing if is_repeated => return Some(FaultKind::FailsBefore),
            FaultKind::FailsBefore | FaultKind::FailsAfter if is_due => return Some(fault.kind),
            _ => {}
        }
        None
    }

    /// Does one call, or one step of a call, unless a fault or the interrupt gets in its way.
    fn step<T>(
        &self,
        call: &Invocation,
        interrupt: Interrupt<'_>,
        work: impl FnOnce() -> Result<T, String>,
    ) -> Result<T, Error> {
        let fault = self.checkpoint(&call.title);
        if fault == Some(FaultKind::FailsBefore) {
            return Err(call.failure("ERROR: no luck"));
        }
        let answer = work();
        if interrupt.is_set() {
            return Err(Error::Interrupted);
        }
        match answer {
            Ok(_) if fault.is_some() => Err(call.failure("ERROR: no answer")),
            other => other.map_err(|output| call.failure(&output)),
        }
    }

    fn create_cluster(
        &self,
        call: &Invocation,
        all: &[String],
        interrupt: Interrupt<'_>,
        watcher: &mut Watcher<'_>,
    ) -> Result<String, Error> {
        let variable = |name: &str| {
            call.variables
                .iter()
                .find(|(own, _)| own == name)
                .and_then(|(_, value)| value.to_str())
        };
        let (name, network) = (
            Arguments::new(all).get("name").unwrap(),
            variable("KIND_EXPERIMENTAL_DOCKER_NETWORK"),
        );
        let (creation, world) = (
            kind::Creation::new(name, &call.input, network, Some(self.pid)),
            self.world,
        );
        self.step(call, interrupt, || {
            kind::check_flags(all)?;
            creation.prepare(&mut world.engine())
        })?;
        self.relies_on(Subject::Network(network.unwrap_or("kind").into()));
        watcher(Some(" • Preparing nodes 📦   ..."))?;
        self.step(call, interrupt, || {
            creation.run_containers(&mut world.engine())
        })?;
        watcher(Some(" ✓ Preparing nodes 📦 "))?;
        let credentials = self.step(call, interrupt, || {
            creation.run_kubeadm(&mut world.engine())
        })?;
        std::fs::write(variable("KUBECONFIG").unwrap(), credentials.to_string()).unwrap();
        Ok(String::new())
    }

    fn wants_network(&self, name: &str) -> bool {
        let named = self.named_networks.lock().unwrap();
        name == "kind" || named.iter().any(|each| each == name)
    }

    fn relies_on(&self, subject: Subject) {
        if self.is_starting.load(Ordering::Relaxed) {
            self.world.engine().in_use.insert((self.pid, subject));
        }
    }

    fn docker(&self, call: &Invocation, all: &[String]) -> Result<String, String> {
        let output = docker::run(&mut self.world.engine(), self.pid, all, call)?;
        let arguments = Arguments::new(all);
        match arguments.words[..] {
            // `up` also inspects the network of a cluster that it goes on to replace.
            ["network", "inspect", name] if !self.wants_network(name) => {}
            ["network", "inspect" | "create", name] => {
                self.relies_on(Subject::Network(name.into()));
            }
            ["container", "inspect", name] => self.relies_on(Subject::Container(name.into())),
            ["run" | "create", _] if arguments.get("privileged").is_none() => {
                self.relies_on(Subject::Container(arguments.get("name").unwrap().into()));
            }
            _ => {}
        }
        Ok(output)
    }
}

impl System for Process<'_> {
    fn run(
        &self,
        call: Invocation,
        interrupt: Interrupt<'_>,
        watcher: &mut Watcher<'_>,
    ) -> Result<String, Error> {
        let all: Vec<String> = call
            .arguments
            .iter()
            .map(|argument| argument.to_str().unwrap().into())
            .collect();
        if call.title == "kind create cluster" && !all.iter().any(|argument| argument == "--help") {
            return self.create_cluster(&call, &all, interrupt, watcher);
        }
        self.step(&call, interrupt, || match call.name {
            "kind" => kind::run(self.world, self.pid, &all),
            "kubectl" => kubectl::run(&mut self.world.engine(), self.pid, &all, &call.input),
            "helm" => helm::run(&mut self.world.engine(), self.pid, &all),
            "docker" => self.docker(&call, &all),
            _ if call.of_user.is_some() => node::step(&mut self.world.engine(), &all),
            _ => Err("command not found".into()),
        })
    }

    fn env_var(&self, name: &str) -> Option<OsString> {
        match name {
            "HOME" => Some(self.world.path("").into()),
            "KUBECONFIG" => Some(self.world.path("kubeconfig").into()),
            "KIND_CONFIG_LOCKS" => Some(self.world.path("locks").into()),
            _ => self.world.engine().variables.get(name).map(Into::into),
        }
    }

    fn now(&self) -> Instant {
        self.state.lock().unwrap().now
    }

    /// Time runs fast here, so that a timeout takes few attempts.
    fn sleep(&self, duration: Duration) {
        let mut state = self.state.lock().unwrap();
        state.now += duration * 50;
        state.sleeps += 1;
        let sleeps = state.sleeps;
        drop(state);
        assert!(sleeps < MOST_SLEEPS, "process {} waits for ever", self.pid);
        self.world.turns.offer(self.pid, 1);
    }

    fn is_parallel(&self) -> bool {
        false
    }

    fn has_host_name(&self, name: &str) -> bool {
        name == "here"
    }

    fn bind_error(&self, address: &str, port: u16, _: Protocol) -> Option<ErrorKind> {
        if address.starts_with("192.0.2.") {
            return Some(ErrorKind::AddrNotAvailable);
        }
        self.world
            .engine()
            .is_port_taken(port)
            .then_some(ErrorKind::AddrInUse)
    }

    fn can_connect(&self, _: SocketAddr) -> bool {
        true
    }

    fn free_bytes(&self, _: &Path) -> Option<u64> {
        Some(1 << 40)
    }

    fn lacks_inotify_instances(&self, _: usize) -> bool {
        false
    }

    fn own_pid(&self) -> u32 {
        self.pid
    }

    fn pid_scope(&self) -> String {
        self.world.engine().pid_scope.into()
    }

    fn start_time(&self, pid: u32) -> Option<String> {
        self.world
            .engine()
            .live_processes
            .get(&pid)
            .map(u32::to_string)
    }
}
