//! BCAST mode: who listens to which prefix, and which keys under it have changed.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::rc::Rc;

use crate::client::ClientId;
use crate::store::Map;

/// Each key with the client that changed it, if just one did.
pub type ChangedKeys = BTreeMap<Box<[u8]>, Option<ClientId>>;

#[derive(Default)]
pub struct Prefixes {
    listeners: Map<Rc<[u8]>, BTreeSet<ClientId>>,
    /// How many prefixes have each length. A change looks up one prefix for each length.
    lengths: BTreeMap<usize, usize>,
    /// Since the last broadcast.
    changed: BTreeMap<Rc<[u8]>, ChangedKeys>,
}

impl Prefixes {
    pub fn count(&self) -> usize {
        self.listeners.len()
    }

    pub(super) fn add(&mut self, prefix: &Rc<[u8]>, client: ClientId) {
        let listeners = self
            .listeners
            .get_or_insert_with(prefix, || (Rc::clone(prefix), BTreeSet::new()));
        if listeners.is_empty() {
            *self.lengths.entry(prefix.len()).or_default() += 1;
        }
        listeners.insert(client);
    }

    pub(super) fn remove(&mut self, prefix: &[u8], client: ClientId) {
        if let Some(listeners) = self.listeners.get_mut(prefix)
            && listeners.remove(&client)
            && listeners.is_empty()
        {
            self.listeners.remove(prefix);
            if let Some(count @ 2..) = self.lengths.remove(&prefix.len()) {
                self.lengths.insert(prefix.len(), count - 1);
            }
        }
    }

    pub(super) fn note_change(&mut self, key: &[u8], author: Option<ClientId>) {
        for (&length, _) in self.lengths.range(..=key.len()) {
            if let Some((prefix, _)) = self.listeners.get_key_value(&key[..length]) {
                let changed = self.changed.entry(Rc::clone(prefix)).or_default();
                let sole_author = changed.entry(key.into()).or_insert(author);
                sole_author.take_if(|earlier| Some(*earlier) != author);
            }
        }
    }

    pub(super) fn take_changes(&mut self) -> Vec<(Vec<ClientId>, ChangedKeys)> {
        let changes = mem::take(&mut self.changed)
            .into_iter()
            .filter_map(|(prefix, keys)| {
                Some((self.listeners.get(&prefix)?.iter().copied().collect(), keys))
            });
        changes.collect()
    }
}
