//! What a command runs its programs with: a system, and the flag that interrupts them.

use std::panic::resume_unwind;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread;

use super::{Interrupt, System};

/// How many programs run at once. Each is mostly waiting.
pub(crate) const AT_ONCE: usize = 8;

/// A flag that is never set keeps a second Ctrl-C from reaching a program.
static NEVER: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy)]
pub(crate) struct Executor<'a> {
    pub system: &'a dyn System,
    pub interrupt: Interrupt<'a>,
}

impl<'a> Executor<'a> {
    pub fn new(system: &'a dyn System, interrupt: Option<&'a AtomicBool>) -> Self {
        Self {
            system,
            interrupt: Interrupt {
                by_caller: interrupt,
                by_sibling: None,
            },
        }
    }

    /// The same executor, which `flag` stops too.
    pub fn also_stopped_by(self, flag: &'a AtomicBool) -> Self {
        Self {
            interrupt: Interrupt {
                by_sibling: Some(flag),
                ..self.interrupt
            },
            ..self
        }
    }

    /// An executor for cleaning up, whose programs neither a flag nor Ctrl-C stops.
    pub fn uninterruptible(system: &'a dyn System) -> Self {
        Self::new(system, Some(&NEVER))
    }

    /// The executor for cleaning up after this one.
    pub fn for_cleanup(self) -> Self {
        if self.interrupt.is_handled() {
            Self::uninterruptible(self.system)
        } else {
            Self::new(self.system, None)
        }
    }

    /// Runs two independent tasks at once.
    pub fn both<A: Send, B>(
        self,
        one: impl FnOnce() -> A + Send,
        other: impl FnOnce() -> B,
    ) -> (A, B) {
        if !self.system.is_parallel() {
            return (one(), other());
        }
        thread::scope(|scope| {
            let one = scope.spawn(one);
            let other = other();
            (
                one.join().unwrap_or_else(|panic| resume_unwind(panic)),
                other,
            )
        })
    }

    /// Runs a task in the background of another, for which it may wait.
    pub fn beside<A: Send, B>(
        self,
        background: impl FnOnce() -> A + Send,
        main: impl FnOnce() -> B,
    ) -> (A, B) {
        if self.system.is_parallel() {
            return self.both(background, main);
        }
        let of_main = main();
        (background(), of_main)
    }

    /// Does `work` for each item, a few at a time, and returns the results in order.
    pub fn each<T: Sync, R: Send>(self, items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
        // Each thread takes the next item when it is free, so a slow one holds up no other.
        let next = AtomicUsize::new(0);
        let shares = self.all_at_once(0..AT_ONCE.min(items.len()), |_| {
            let mut share = Vec::new();
            loop {
                let index = next.fetch_add(1, Ordering::Relaxed);
                match items.get(index) {
                    Some(item) => share.push((index, work(item))),
                    None => return share,
                }
            }
        });
        let mut results: Vec<Option<R>> = items.iter().map(|_| None).collect();
        for (index, result) in shares.into_iter().flatten() {
            results[index] = Some(result);
        }
        results.into_iter().flatten().collect()
    }

    /// Does `work` for all items at once, and returns the results in order.
    pub fn all_at_once<T: Send, R: Send>(
        self,
        items: impl IntoIterator<Item = T>,
        work: impl Fn(T) -> R + Sync,
    ) -> Vec<R> {
        let items: Vec<T> = items.into_iter().collect();
        if items.len() == 1 || !self.system.is_parallel() {
            return items.into_iter().map(work).collect();
        }
        let mut results: Vec<Option<R>> = items.iter().map(|_| None).collect();
        let mut tasks: Vec<Task<'_>> = Vec::new();
        for (item, result) in items.into_iter().zip(&mut results) {
            tasks.push(Box::new(|| *result = Some(work(item))));
        }
        run_on_threads(tasks);
        let mut finished = Vec::new();
        for result in results {
            finished.extend(result);
        }
        finished
    }
}

type Task<'a> = Box<dyn FnOnce() + Send + 'a>;

/// Runs each task on a thread of its own. It is not generic, so that the code for threads is compiled once.
fn run_on_threads(tasks: Vec<Task<'_>>) {
    thread::scope(|scope| {
        let threads: Vec<_> = tasks.into_iter().map(|task| scope.spawn(task)).collect();
        for thread in threads {
            thread.join().unwrap_or_else(|panic| resume_unwind(panic));
        }
    });
}
