//! Several clients take random steps on mini-redis and on Redis: they track, subscribe, watch,
//! block, log in and close each other. After each step, all that every client has received must be
//! equal and in the same order, and so must their states, the ACL log and INFO's counters.
//! `allowances` has the exceptions.
//!
//! | variable | meaning | default |
//! |---|---|---|
//! | `INTEROP_SEEDS` | a seed, or a range such as `0..30` | `0..3` |
//! | `INTEROP_ROUNDS` | rounds for each seed | 15 |

mod allowances;
mod grammar;
mod side;
mod socket;
mod steps;

use std::env;

use fastrand::Rng;

use super::shrink::{Difference, shrink};
use super::{MOST_REPORTS, counters, seeds};
use crate::programs::redis;
use crate::support::Server;
use side::Side;
use steps::{Action, Step};

const CLIENTS: usize = 4;

#[test]
#[ignore = "needs Redis"]
fn random_connections_do_what_they_do_in_redis() {
    let rounds = env::var("INTEROP_ROUNDS").map_or(15, |text| text.parse().unwrap());
    let flags = ["--slowlog-log-slower-than", "-1"];
    let mut sides = [Server::start(&flags), redis(&flags)].map(Side::new);
    let mut failed = Vec::new();
    for seed in seeds() {
        let mut random = Rng::with_seed(seed);
        for _ in 0..rounds {
            let steps = steps::round(&mut random);
            if let Err(difference) = run(&mut sides, &steps) {
                let difference = shortest(&mut sides, steps, difference);
                println!("\nINTEROP_SEEDS={seed}, or on new servers:");
                println!("{}", difference.report);
                failed.push(difference.subject);
            }
            assert!(failed.len() < MOST_REPORTS, "differences: {failed:?}");
        }
    }
    assert!(failed.is_empty(), "differences from Redis: {failed:?}");
}

/// Drops whole steps first, and then single commands of those that are left.
fn shortest(sides: &mut [Side; 2], steps: Vec<Step>, difference: Difference) -> Difference {
    let (steps, difference) = shrink(steps, difference, |steps| run(sides, steps));
    let steps: Vec<_> = steps.iter().flat_map(Step::taken_apart).collect();
    match run(sides, &steps) {
        Err(difference) => shrink(steps, difference, |steps| run(sides, steps)).1,
        // It takes a pipeline.
        Ok(()) => difference,
    }
}

/// Starts afresh, and takes the steps until the first difference.
fn run(sides: &mut [Side; 2], steps: &[Step]) -> Result<(), Difference> {
    // With equal ids, replies that hold one can be compared as they are.
    let last_ids = sides.each_mut().map(Side::clear);
    for side in &mut *sides {
        side.connect_after(last_ids[0].max(last_ids[1]));
    }
    let mut history = String::new();
    for (index, step) in steps.iter().enumerate() {
        let (client, action) = sides[1].choose(step);
        history += &match action {
            Action::Send(commands) => format!("  client {client}: {}\n", commands.join("; ")),
            Action::Reconnect => format!("  client {client} reconnects\n"),
        };
        for side in &mut *sides {
            side.act(client, action);
        }
        let [mut ours, mut theirs] = sides.each_mut().map(Side::observe);
        [&mut ours, &mut theirs]
            .into_iter()
            .for_each(allowances::drop_quirks);
        if let Some((subject, report)) = counters::difference(&ours, &theirs) {
            return Err(Difference {
                step: index,
                subject,
                report: history + &report,
            });
        }
    }
    Ok(())
}
