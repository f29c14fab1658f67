//! Sending a command by way of a script, so that its reply becomes Lua values and a reply again.

use mini_redis::commands::table;

use super::allowances::Case;
use crate::support::Value;
use crate::support::workload::Command;

const ONE_IN: usize = 6;

/// It depends on the words alone, so that a failure survives shrinking.
pub fn is_chosen(command: &[Vec<u8>]) -> bool {
    let words: Vec<&[u8]> = command.iter().map(Vec::as_slice).collect();
    let sum: usize = words.concat().into_iter().map(usize::from).sum();
    // XINFO's allowance needs its fields in order, and a Lua table keeps none.
    !words[0].eq_ignore_ascii_case(b"xinfo")
        && cfg!(feature = "scripts")
        && sum.is_multiple_of(ONE_IN)
        && table::lookup(&words).is_some_and(|found| found.is_data() && found.accepts(words.len()))
}

pub fn now_and_then(command: &Command, protocol: u64) -> Command {
    if !is_chosen(command) {
        return command.clone();
    }
    let script = format!("redis.setresp({protocol}) return redis.pcall(unpack(ARGV))");
    [&["EVAL", &script, "0"].map(Vec::from)[..], command].concat()
}

/// The largest integers become 2^63 in Lua, which Redis on x86 turns into the smallest.
pub fn allows(case: &Case<'_>) -> bool {
    fn is_same(ours: &Value, theirs: &Value) -> bool {
        match (ours, theirs) {
            (Value::Integer(i64::MAX), Value::Integer(i64::MIN)) => true,
            (Value::Aggregate(b'*', ours), Value::Aggregate(b'*', theirs)) => {
                ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(a, b)| is_same(a, b))
            }
            _ => ours == theirs,
        }
    }
    is_chosen(case.words) && is_same(case.ours, case.theirs)
}
