//! The commands that took longest to run.

use std::collections::VecDeque;

use crate::resp::OwnedArgs;

#[derive(Default)]
pub struct Slowlog {
    /// Newest first.
    pub entries: VecDeque<SlowCommand>,
    pub next_id: u64,
}

pub struct SlowCommand {
    pub id: u64,
    pub unix_seconds: i64,
    pub micros: u64,
    /// Shortened, and without secrets.
    pub args: OwnedArgs,
    pub address: String,
    pub client_name: Box<str>,
}
