//! Which clients have read which keys, in whatever database, and may have them cached.

use smallvec::SmallVec;

use crate::client::ClientId;
use crate::store::Map;

/// Whatever `tracking-table-max-keys` says, since keys can be long.
const MOST_BYTES: usize = 1 << 30;
/// Roughly what one key takes besides its name and its readers.
const OVERHEAD: usize = 64;

/// Sorted.
pub type Clients = SmallVec<[ClientId; 1]>;

#[derive(Default)]
pub struct Readers {
    keys: Map<Box<[u8]>, Clients>,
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
        let clients = self.keys.get_or_insert_with(key, || {
            self.key_bytes += key.len() + OVERHEAD;
            (key.into(), Clients::new())
        });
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
        let clients = self.keys.remove(key)?;
        self.key_bytes -= key.len() + OVERHEAD;
        self.items -= clients.len();
        Some(clients)
    }

    pub(super) fn take_random(&mut self) -> Option<(Box<[u8]>, Clients)> {
        let key = self.keys.random_key()?.clone();
        self.take(&key).map(|clients| (key, clients))
    }
}
