//! The same random commands go to mini-redis and to Redis. Replies, keyspace notifications, data
//! and INFO's counters must be equal, except as `allowances` says. Some go by way of a script.
//! These are commands on data, from one client. `connections` does the same with several.
//!
//! | variable | meaning | default |
//! |---|---|---|
//! | `INTEROP_SEEDS` | a seed, or a range such as `0..30` | `0..3` |
//! | `INTEROP_COMMANDS` | commands for each seed | 20000 |
//! | `INTEROP_FAMILIES` | some of the grammar's, such as `strings,geo` | all |

mod allowances;
#[cfg(feature = "scripts")]
mod connections;
mod counters;
mod escort;
mod pair;
mod scripted;
mod shrink;

use std::env;
use std::ops::Range;

use mini_redis::commands::table;

use crate::support::workload::{Step, Workload, display};
use pair::Pair;
use shrink::shrink;

/// Each round starts with no data, so that a failure has a short history.
const STEPS_PER_ROUND: usize = 2_000;
const MOST_REPORTS: usize = 20;

#[test]
#[ignore = "needs Redis"]
fn random_commands_do_what_they_do_in_redis() {
    let commands = env::var("INTEROP_COMMANDS").map_or(20_000, |text| text.parse().unwrap());
    let families = env::var("INTEROP_FAMILIES").ok();
    // The commands that differ. They are left out from then on, to find what else does.
    let mut failed: Vec<String> = Vec::new();
    for seed in seeds() {
        let mut workload = match &families {
            Some(names) => Workload::of_families(seed, &names.split(',').collect::<Vec<_>>()),
            None => Workload::new(seed),
        };
        let mut pair = Pair::start(&Workload::flags(seed));
        let (mut sent, mut protocol) = (0, 2 + seed % 2);
        while sent < commands && failed.len() < MOST_REPORTS {
            let mut steps: Vec<Step> = (0..STEPS_PER_ROUND).map(|_| workload.step()).collect();
            steps.retain(|step| !step.iter().any(|words| failed.contains(&name_of(words))));
            sent += steps.iter().map(Vec::len).sum::<usize>();
            if let Err(difference) = pair.run(protocol, &steps) {
                let (steps, difference) =
                    shrink(steps, difference, |steps| pair.run(protocol, steps));
                let flags = Workload::flags(seed).join(" ");
                println!("\nINTEROP_SEEDS={seed}, or on empty servers with {flags}");
                println!("  HELLO {protocol}");
                (steps.iter().flatten()).for_each(|words| println!("  {:.2000}", display(words)));
                println!("{:.4000}", difference.report);
                failed.push(difference.subject);
            }
            protocol = if protocol == 2 { 3 } else { 2 };
        }
    }
    assert!(failed.is_empty(), "differences from Redis: {failed:?}");
}

#[test]
#[ignore = "belongs with the test that needs Redis"]
fn every_data_command_has_a_generator() {
    let generated = Workload::command_names();
    let missing: Vec<_> = (table::all().iter())
        .filter(|command| command.is_data() && !generated.iter().any(|name| name == command.name))
        .map(|command| command.name)
        .filter(|name| !allowances::NOT_GENERATED.contains(name))
        .collect();
    assert!(missing.is_empty(), "the grammar lacks {missing:?}");
}

fn seeds() -> Range<u64> {
    let text = env::var("INTEROP_SEEDS").unwrap_or("0..3".into());
    let number = |text: &str| text.parse::<u64>().unwrap();
    let seeds = match text.split_once("..") {
        Some((first, end)) => number(first)..number(end),
        None => number(&text)..number(&text) + 1,
    };
    assert!(!seeds.is_empty(), "INTEROP_SEEDS names no seed");
    seeds
}

/// In the command table's spelling.
fn name_of(words: &[Vec<u8>]) -> String {
    let words: Vec<&[u8]> = words.iter().map(Vec::as_slice).collect();
    match table::lookup(&words) {
        Some(command) => command.name.into(),
        None => String::from_utf8_lossy(words[0]).to_lowercase(),
    }
}
