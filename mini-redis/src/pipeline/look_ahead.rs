//! Fetching from memory what commands will need, before they run.
//!
//! With many keys, a command spends most of its time waiting for memory: once for the bucket, and
//! once for the entry. Knowing the next keys lets those waits overlap, with each other.
//! Only offsets and hashes are kept, since earlier commands may move any entry.

use std::ops::Range;

use arrayvec::ArrayVec;

use super::Loop;
use crate::commands::table::{self, Command};
use crate::resp::{self, Words};
use crate::state::Server;
use crate::state::connections::reports::Request;
use crate::store::{Entry, Key, MOST_PREFETCHED, Table};

/// How many of a client's requests are parsed at a time.
const BATCH: usize = 32;

/// A request that has been parsed ahead.
pub struct Upcoming {
    pub words: Range<usize>,
    /// Where it ends in the input.
    pub end: usize,
    pub command: Option<&'static Command>,
    pub first_hash: Option<u64>,
}

pub type Batch = ArrayVec<Upcoming, BATCH>;

/// Parses the whole, ordinary requests at the start of `input`, and hashes their keys.
pub fn parse_batch<'a>(input: &'a [u8], words: &mut Words<'a>, batch: &mut Batch) {
    let mut rest = input;
    let mut previous: Option<(&[u8], &'static Command)> = None;
    while !batch.is_full() {
        let start = words.len();
        let Some(after) = resp::parse_whole(rest, words) else {
            return;
        };
        rest = after;
        let args = &words[start..];
        // A pipeline mostly repeats one command.
        let command = match previous {
            Some((name, command)) if name.iter().eq(args[0]) => Some(command),
            _ => table::lookup(args),
        };
        let keyed = command.filter(|command| command.starts_with_key);
        previous = keyed.map(|command| (args[0], command));
        let first_hash = keyed.and(args.get(1)).map(|key| Key::new(key).hash);
        batch.push(Upcoming {
            words: start..start + args.len(),
            end: input.len() - rest.len(),
            command,
            first_hash,
        });
    }
}

/// A lone request has nothing to overlap with.
pub fn fetch_keys(keys: &Table<Entry>, batch: &[Upcoming], words: &[&[u8]]) {
    if batch.len() > 1 {
        Table::prefetch(batch.iter().filter_map(|request| {
            let of_script =
                || script_key(&words[request.words.clone()]).map(|key| Key::new(key).hash);
            Some((keys, request.first_hash.or_else(of_script)?))
        }));
    }
}

/// An I/O thread's requests, of however many clients, are fetched a batch at a time: call this before
/// each. That the next clients use the same database is a guess, which costs little when wrong.
#[inline]
pub fn fetch_parsed_keys(keys: &Table<Entry>, requests: &[Request], next: usize) {
    if next.is_multiple_of(BATCH) && requests.len() > next + 1 {
        let batch = requests[next..].iter().take(BATCH);
        Table::prefetch(batch.filter_map(|request| match request {
            Request::Ordinary { first_hash, .. } => Some((keys, (*first_hash)?)),
            _ => None,
        }));
    }
}

/// The first key of an EVALSHA, which its script is likely to use.
fn script_key<'a>(args: &[&'a [u8]]) -> Option<&'a [u8]> {
    match args {
        [name, _sha, _count, key, ..] if name.eq_ignore_ascii_case(b"evalsha") => Some(key),
        _ => None,
    }
}

/// A client that sends one request at a time leaves nothing to look ahead to, but the other clients
/// do. So all are read before any runs, and their keys are fetched together.
pub fn across_clients(el: &mut Loop, server: &mut Server) {
    let mut lookups = ArrayVec::<_, MOST_PREFETCHED>::new();
    server.connections.main.read_ahead(el, |_, &client, bytes| {
        // Whether the second word is a key is not worth finding out: a wrong guess costs little.
        let mut words = Words::new();
        if let (Some([]), Some(key)) = (resp::parse_whole(bytes, &mut words), words.get(1)) {
            let keys = server.keyspace.databases()[server.clients[client].db].table();
            lookups.push((keys, Key::new(script_key(&words).unwrap_or(key)).hash));
        }
        if lookups.is_full() {
            Table::prefetch(lookups.drain(..));
        }
    });
    Table::prefetch(lookups.into_iter());
}
