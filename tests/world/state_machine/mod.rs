//! Random sequences of commands, among bystanders, with faults, and two at once. Each sequence comes of one seed.
//!
//! `KIND_CONFIG_SEEDS=FIRST..END` chooses the seeds, for a long run or to see one sequence again.

mod drift;
mod generate;
mod invariants;
mod litter;
mod model;
mod nodes;
mod ownership;

use std::collections::BTreeMap;
use std::fmt::Write;
use std::ops::Range;

use self::generate::{Generator, Move};
use self::invariants::{Judge, Violation};
use super::fake::World;

const QUICK: Range<u64> = 0..240;

/// How often each noteworthy thing happened, to show that the sequences reach it.
type Tally = BTreeMap<&'static str, usize>;

/// Returns the first violation, with the moves that led to it.
fn sequence(seed: u64, tally: &mut Tally) -> Result<(), (Violation, String)> {
    let world = World::new(seed);
    let (mut generator, mut judge) = (Generator::new(seed), Judge::new(&world));
    let mut history = String::new();
    for _ in 0..generator.length() {
        match generator.next_move(&world) {
            Move::Bystander(what) => writeln!(history, "* {what}").unwrap(),
            Move::Commands(commands) => {
                if let Err(violation) = judge.run(&commands, &mut history, tally) {
                    return Err((violation, history));
                }
            }
        }
    }
    Ok(())
}

#[test]
fn no_sequence_of_commands_breaks_an_invariant() {
    let seeds = std::env::var("KIND_CONFIG_SEEDS").map_or(QUICK, |range| {
        let (first, end) = range.split_once("..").expect("write FIRST..END");
        first.parse().unwrap()..end.parse().unwrap()
    });
    let (mut tally, mut failures) = (Tally::new(), BTreeMap::<_, Vec<_>>::new());
    for seed in seeds.clone() {
        if let Err((violation, history)) = sequence(seed, &mut tally) {
            failures.entry(violation.invariant).or_default().push((
                seed,
                violation.detail,
                history,
            ));
        }
    }
    println!("{} sequences: {tally:#?}", seeds.end - seeds.start);

    let mut report = String::new();
    for (invariant, found) in &failures {
        let (seed, detail, history) = found
            .iter()
            .min_by_key(|(.., history)| history.len())
            .unwrap();
        writeln!(
            report,
            "\n== {} sequences break: {invariant}\nSeed {seed}: {detail}\n{history}",
            found.len()
        )
        .unwrap();
    }
    assert!(failures.is_empty(), "{report}");
    if seeds == QUICK {
        for milestone in invariants::MILESTONES {
            assert!(
                tally.contains_key(milestone),
                "no sequence got to: {milestone}"
            );
        }
    }
}
