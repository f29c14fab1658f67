//! WATCH: which clients depend on which keys staying as they are.

use std::rc::Rc;

use ahash::{AHashMap, AHashSet};

use crate::client::ClientId;
use crate::store::{Database, Event, Key, Map};

/// Roughly what one watch takes besides its key.
const OVERHEAD: usize = 200;

pub struct Watches {
    /// For each database.
    keys: Vec<Map<Rc<[u8]>, Watched>>,
    clients: AHashMap<ClientId, Watcher>,
}

struct Watched {
    clients: AHashSet<ClientId>,
    exists: bool,
}

#[derive(Default)]
struct Watcher {
    keys: Vec<(usize, Rc<[u8]>)>,
    footprint: usize,
    is_touched: bool,
}

impl Watches {
    pub fn new(databases: usize) -> Self {
        Self {
            keys: (0..databases).map(|_| Map::default()).collect(),
            clients: AHashMap::new(),
        }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.clients.is_empty()
    }

    /// How many clients watch something.
    pub fn client_count(&self) -> usize {
        self.clients
            .values()
            .filter(|it| !it.keys.is_empty())
            .count()
    }

    /// How many keys are watched.
    pub fn key_count(&self) -> usize {
        self.keys.iter().map(|keys| keys.len()).sum()
    }

    pub fn watch(&mut self, client: ClientId, db: usize, key: &[u8], exists: bool) {
        if self.is_touched(client) {
            return;
        }
        let key: Rc<[u8]> = key.into();
        let clients = AHashSet::new();
        let watched = self.keys[db]
            .get_or_insert_with(&key, || (Rc::clone(&key), Watched { clients, exists }));
        if watched.clients.insert(client) {
            let watcher = self.clients.entry(client).or_default();
            watcher.footprint += key.len() + OVERHEAD;
            watcher.keys.push((db, key));
        }
    }

    pub fn forget(&mut self, client: ClientId) {
        for (db, key) in self.clients.remove(&client).unwrap_or_default().keys {
            if let Some(watched) = self.keys[db].get_mut(&key) {
                watched.clients.remove(&client);
                if watched.clients.is_empty() {
                    self.keys[db].remove(&key);
                }
            }
        }
    }

    pub fn keys_of(&self, client: ClientId) -> &[(usize, Rc<[u8]>)] {
        self.clients.get(&client).map_or(&[], |found| &found.keys)
    }

    /// Whether a watched key was there when the watch began.
    pub fn existed(&self, db: usize, key: &[u8]) -> bool {
        self.keys[db].get(key).is_some_and(|watched| watched.exists)
    }

    pub fn is_touched(&self, client: ClientId) -> bool {
        (self.clients.get(&client)).is_some_and(|watcher| watcher.is_touched)
    }

    pub fn footprint(&self, client: ClientId) -> usize {
        self.clients.get(&client).map_or(0, |found| found.footprint)
    }

    pub fn key_changed(&mut self, db: usize, key: &[u8], event: Event) {
        if event.modifies()
            && let Some(watched) = self.keys[db].remove(key)
        {
            for client in watched.clients {
                // That settles its EXEC, so its other keys need no watching.
                self.forget(client);
                self.clients.entry(client).or_default().is_touched = true;
            }
        }
    }

    /// A key that was missing before and is missing now has not changed.
    pub fn database_changed(&mut self, db: usize, now_holds: &Database) {
        for (key, watched) in self.keys[db].iter() {
            if watched.exists || now_holds.table().get(Key::new(key)).is_some() {
                for &client in &watched.clients {
                    self.clients.entry(client).or_default().is_touched = true;
                }
            }
        }
    }
}
