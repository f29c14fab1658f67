//! Where a table keeps its connections, and the ids that find them.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::{Index, IndexMut};
use std::sync::atomic::{AtomicU32, Ordering};

use slab::Slab;

use super::Detached;
use super::connection::Connection;
use crate::TimerId;

/// Names a connection of one table. It is never reused, so it is safe to keep after the connection
/// has gone: the table ignores it from then on. Other tables ignore it too.
///
/// Of two ids from one table, the connection that was added first has the lesser.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct ConnectionId {
    serial: u64,
    pub(super) slot: u32,
    /// It depends on what else the process has done, so `Debug` and `Hash` leave it out. They then
    /// give the same in every run of a simulation.
    table: u32,
}

impl ConnectionId {
    pub(super) fn is_first(self) -> bool {
        self.serial == 1
    }
}

impl Hash for ConnectionId {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.serial.hash(state);
    }
}

impl fmt::Debug for ConnectionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ConnectionId").field(&self.serial).finish()
    }
}

pub(super) struct Slots<T> {
    /// Boxed, so that growing the table copies and strands little.
    slab: Slab<Box<Slot<T>>>,
    added: u64,
    table: u32,
}

type OnDetach<T> = Box<dyn FnOnce(Detached, T)>;

pub(super) struct Slot<T> {
    pub id: ConnectionId,
    pub connection: Connection,
    pub data: T,
    /// Few connections ever need these, so the others do not pay for them.
    rare: Option<Box<Rare<T>>>,
}

pub(super) struct Rare<T> {
    pub on_detach: Option<OnDetach<T>>,
    /// Ends a connection that is past its [time limit](Connection::needs_time_limit).
    pub timer: Option<TimerId>,
}

impl<T> Slots<T> {
    pub fn new() -> Self {
        static TABLES: AtomicU32 = AtomicU32::new(0);
        Self {
            slab: Slab::new(),
            added: 0,
            table: TABLES.fetch_add(1, Ordering::Relaxed),
        }
    }

    /// The id for the next `insert`.
    pub fn next_id(&self) -> ConnectionId {
        ConnectionId {
            serial: self.added + 1,
            // Each connection has an fd, so there are fewer than 2^32.
            slot: self.slab.vacant_key() as u32,
            table: self.table,
        }
    }

    pub fn insert(&mut self, slot: Slot<T>) {
        self.added += 1;
        self.slab.insert(Box::new(slot));
    }

    pub fn remove(&mut self, id: ConnectionId) -> Slot<T> {
        *self.slab.remove(id.slot as usize)
    }

    pub fn get(&self, id: ConnectionId) -> Option<&Slot<T>> {
        Some(&**self.slab.get(id.slot as usize)?).filter(|slot| slot.id == id)
    }

    pub fn get_mut(&mut self, id: ConnectionId) -> Option<&mut Slot<T>> {
        Some(&mut **self.slab.get_mut(id.slot as usize)?).filter(|slot| slot.id == id)
    }

    pub fn len(&self) -> usize {
        self.slab.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Slot<T>> {
        self.slab.iter().map(|(_, slot)| &**slot)
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Slot<T>> {
        self.slab.iter_mut().map(|(_, slot)| &mut **slot)
    }
}

/// By the `slot` of a connection that is known to be there.
impl<T> Index<u32> for Slots<T> {
    type Output = Slot<T>;

    fn index(&self, slot: u32) -> &Slot<T> {
        &self.slab[slot as usize]
    }
}

impl<T> IndexMut<u32> for Slots<T> {
    fn index_mut(&mut self, slot: u32) -> &mut Slot<T> {
        &mut self.slab[slot as usize]
    }
}

impl<T> Slot<T> {
    pub fn new(id: ConnectionId, connection: Connection, data: T) -> Self {
        Self {
            id,
            connection,
            data,
            rare: None,
        }
    }

    pub fn takes_input(&self) -> bool {
        self.connection.is_open() && !self.connection.paused && !self.is_detaching()
    }

    pub fn is_detaching(&self) -> bool {
        self.rare
            .as_ref()
            .is_some_and(|rare| rare.on_detach.is_some())
    }

    pub fn has_timer(&self) -> bool {
        self.rare.as_ref().is_some_and(|rare| rare.timer.is_some())
    }

    pub fn rare(&mut self) -> &mut Rare<T> {
        self.rare.get_or_insert_with(|| {
            Box::new(Rare {
                on_detach: None,
                timer: None,
            })
        })
    }

    pub fn take_timer(&mut self) -> Option<TimerId> {
        let timer = self.rare.as_mut()?.timer.take();
        self.rare.take_if(|rare| rare.on_detach.is_none());
        timer
    }

    pub fn enqueue(&mut self, pending: &mut Vec<ConnectionId>) {
        if !self.connection.is_pending {
            self.connection.is_pending = true;
            pending.push(self.id);
        }
    }

    pub fn dequeue(&mut self) {
        self.connection.is_pending = false;
    }
}

#[cfg(all(test, target_pointer_width = "64"))]
mod tests {
    /// Allocators round 257 bytes up to 320.
    #[test]
    fn a_connection_with_two_words_of_data_fits_in_256_bytes() {
        assert!(size_of::<super::Slot<[usize; 2]>>() <= 256);
    }
}
