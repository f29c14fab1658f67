//! Fetching from memory what commands will need, before they run.
//!
//! With many keys, a command spends most of its time waiting for memory: once for the bucket, and
//! once for the entry. Knowing the next keys lets those waits overlap, with each other.
//! Only offsets and hashes are kept, since earlier commands may move any entry.

use arrayvec::ArrayVec;

use super::parse::Sliced;
use crate::resp::{self, Words};
use crate::server::{Loop, Server};
use crate::store::{Entry, Key, MOST_PREFETCHED, Table};

/// Fetches the keys of one client's batch. A lone request has nothing to overlap with.
pub fn fetch_keys(keys: &Table<Entry>, batch: &[Sliced], words: &[&[u8]]) {
    if batch.len() > 1 {
        Table::prefetch(batch.iter().filter_map(|request| {
            let of_script =
                || script_key(&words[request.words.clone()]).map(|key| Key::new(key).hash);
            Some((keys, request.first_hash.or_else(of_script)?))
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
