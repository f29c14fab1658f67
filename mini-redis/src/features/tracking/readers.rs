//! Which clients have read which keys, in whatever database, and may have them cached.

use indexmap::IndexMap;
use smallvec::SmallVec;

use crate::client::ClientId;

/// Whatever `tracking-table-max-keys` says, since keys can be long.
const MOST_BYTES: usize = 1 << 30;
/// Roughly what one key takes besides its name and its readers.
const OVERHEAD: usize = 64;

/// Sorted.
pub type Clients = SmallVec<[ClientId; 1]>;

#[derive(Default)]
pub struct Readers {
    keys: IndexMap<Box<[u8]>, Clients, ahash::RandomState>,
    key_bytes: usize,
    items: usize,
}

impl Readers {
    pub fn key_count(&self) -> usize {
        self.keys.len()
    }

    /// How many pairs of a key and a client there are.
    pub fn item_count(&self) -> usize {
        self.items
    }

    pub(super) fn is_too_large(&self) -> bool {
        self.key_bytes + self.items * size_of::<ClientId>() > MOST_BYTES
    }

    pub(super) fn add(
        &mut self,
        key: &[u8],
        client: ClientId,
        is_tracking: impl Fn(ClientId) -> bool,
    ) {
        let index = self.keys.get_index_of(key).unwrap_or_else(|| {
            self.key_bytes += key.len() + OVERHEAD;
            self.keys.insert_full(key.into(), Clients::new()).0
        });
        let clients = &mut self.keys[index];
        if clients.binary_search(&client).is_ok() {
            return;
        }
        self.items -= clients.len();
        // Clients that have left are dropped before the list grows, so leaving costs nothing.
        if clients.len() == clients.capacity() {
            clients.retain(|client| is_tracking(*client));
        }
        clients.insert(clients.partition_point(|&other| other < client), client);
        self.items += clients.len();
    }

    pub(super) fn take(&mut self, key: &[u8]) -> Option<Clients> {
        Some(self.take_at(self.keys.get_index_of(key)?)?.1)
    }

    pub(super) fn take_random(&mut self) -> Option<(Box<[u8]>, Clients)> {
        self.take_at(fastrand::choice(0..self.keys.len())?)
    }

    fn take_at(&mut self, index: usize) -> Option<(Box<[u8]>, Clients)> {
        let (key, clients) = self.keys.swap_remove_index(index)?;
        self.key_bytes -= key.len() + OVERHEAD;
        self.items -= clients.len();
        Some((key, clients))
    }
}
