//! Fetching from memory what commands will need, before they run.
//!
//! With many keys, a command spends most of its time waiting for memory: once for the bucket, and
//! once for the entry. Knowing the next keys lets those waits overlap, with each other and with
//! other work. Only offsets and hashes are kept, since earlier commands may move any entry.

use std::ops::Range;

use arrayvec::ArrayVec;

use super::Loop;
use crate::commands::table::{self, Command};
use crate::resp::{self, Words};
use crate::state::Server;
use crate::store::{Entry, Key, Table};

/// How many of a client's requests are parsed at a time.
const BATCH: usize = 32;
/// How many requests before its turn an entry is fetched.
const LEAD: usize = 6;

/// A request that has been parsed ahead.
pub struct Upcoming {
    pub words: Range<usize>,
    /// Where it ends in the input.
    pub end: usize,
    pub command: Option<&'static Command>,
    pub first_hash: Option<u64>,
}

pub type Batch = ArrayVec<Upcoming, BATCH>;

/// Parses the whole, ordinary requests at the start of `input`, and starts to fetch their buckets.
pub fn parse_batch<'a>(
    input: &'a [u8],
    keys: &Table<Entry>,
    words: &mut Words<'a>,
    batch: &mut Batch,
) {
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
            first_hash: first_hash.inspect(|&hash| keys.prefetch_bucket(hash)),
        });
    }
}

/// Call it before running each request of a batch. It starts to fetch the entries of later ones.
#[inline]
pub fn fetch_entries(keys: &Table<Entry>, batch: &[Upcoming], next: usize) {
    let fetch = |index: usize, depth| {
        if let Some(hash) = batch.get(index).and_then(|request| request.first_hash) {
            keys.prefetch_item(hash, depth);
        }
    };
    if next == 0 && batch.len() > 1 {
        (0..LEAD).for_each(|index| fetch(index, 0));
    }
    fetch(next + LEAD, 0);
    fetch(next + LEAD / 2, 1);
}

/// A client that sends one request at a time leaves nothing to look ahead to, but the other clients
/// do. So all are read first, and each one's first key is fetched during the reads that follow.
pub fn across_clients(el: &mut Loop, server: &mut Server) {
    let mut earlier: [Option<(&Table<Entry>, u64)>; 2] = [None; 2];
    server.connections.read_ahead(el, |&client, bytes| {
        for (depth, fetch) in earlier.iter().enumerate() {
            fetch.inspect(|(keys, hash)| keys.prefetch_item(*hash, depth));
        }
        // Whether the second word is a key is not worth finding out: a wrong guess costs little.
        let mut words = Words::new();
        let key = resp::parse_whole(bytes, &mut words).and(words.get(1));
        let keys = server.keyspace.databases()[server.clients[client].db].table();
        let hash = key
            .map(|key| Key::new(key).hash)
            .inspect(|&hash| keys.prefetch_bucket(hash));
        earlier = [hash.map(|hash| (keys, hash)), earlier[0]];
    });
}
