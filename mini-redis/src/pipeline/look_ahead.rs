//! Fetching from memory what commands will need, before they run.
//!
//! With many keys, a command spends most of its time waiting for memory: for the bucket, for the entry,
//! and for a member if the value is large. Knowing the next requests lets those waits overlap.
//! Only offsets and hashes are kept, since earlier commands may move any entry.

use arrayvec::ArrayVec;

use super::parse::Sliced;
use crate::resp::{self, Words};
use crate::server::{Loop, Server};
use crate::store::{Entry, Key, Lookup, MOST_PREFETCHED, Table, load_ahead};

/// Fetches the keys of one client's batch. A lone request has nothing to overlap with.
pub fn fetch_keys(keys: &Table<Entry>, batch: &[Sliced], words: &[&[u8]]) {
    if batch.len() > 1 {
        load_ahead(batch.iter().filter_map(|request| {
            let args = &words[request.words.clone()];
            let hash = request
                .first_hash
                .or_else(|| Some(Key::new(script_key(args)?).hash))?;
            Some(Lookup {
                keys,
                hash,
                rest: args.get(2..)?,
            })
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
            let hash = Key::new(script_key(&words).unwrap_or(key)).hash;
            lookups.push(Lookup {
                keys,
                hash,
                rest: &[],
            });
        }
        if lookups.is_full() {
            load_ahead(lookups.drain(..));
        }
    });
    load_ahead(lookups.into_iter());
}
