//! Moving values out of pages that are mostly unused, so that those can go back to the system.
//!
//! A pass scans each database's table. A value that is too large for one step waits in a list, and
//! is then scanned in the same way. Only cursors and names are kept, so commands may run in between.

use std::mem;

use super::{Entry, Key, Keyspace, Object};
use crate::allocator;

/// A pass that is under way.
#[derive(Default)]
pub struct Defrag {
    db: usize,
    cursor: u64,
    /// The large values of the last bucket: the database, the key and a cursor in the value.
    large: Vec<(usize, Box<[u8]>, u64)>,
    moves: Moves,
}

/// How many blocks were moved, and how many were left where they are.
#[derive(Clone, Copy, Default)]
pub struct Moves {
    pub hits: u64,
    pub misses: u64,
}

impl Moves {
    /// Whether to move this block, which the caller must then do.
    pub(super) fn wants(&mut self, block: &[u8]) -> bool {
        let is_wanted = allocator::is_worth_moving(block);
        self.hits += u64::from(is_wanted);
        self.misses += u64::from(!is_wanted);
        is_wanted
    }
}

impl Defrag {
    /// Does one bucket. A value of up to `most_items` counts as small. Returns whether the pass goes on.
    pub fn step(&mut self, keyspace: &mut Keyspace, most_items: usize) -> bool {
        if let Some((db, name, cursor)) = self.large.last_mut() {
            let object = keyspace.databases[*db]
                .get_mut(Key::new(name))
                .and_then(Entry::object_mut);
            *cursor = object.map_or(0, |object| step_in(object, *cursor, &mut self.moves));
            if *cursor == 0 {
                self.large.pop();
            }
            return true;
        }
        let Some(database) = keyspace.databases.get_mut(self.db) else {
            return false;
        };
        self.cursor = database.scan_to_move(self.cursor, |entry| {
            entry.relocate(&mut self.moves);
            match entry.object_mut() {
                None => {}
                Some(object) if object.free_effort() <= most_items => {
                    let mut cursor = step_in(object, 0, &mut self.moves);
                    while cursor != 0 {
                        cursor = step_in(object, cursor, &mut self.moves);
                    }
                }
                Some(_) => self.large.push((self.db, entry.key().into(), 0)),
            }
        });
        self.db += usize::from(self.cursor == 0);
        true
    }

    /// The counts since the last call.
    pub fn take_moves(&mut self) -> Moves {
        mem::take(&mut self.moves)
    }
}

/// Does a few items, and returns the next cursor. It starts and ends at 0.
fn step_in(object: &mut Object, cursor: u64, moves: &mut Moves) -> u64 {
    match object {
        // It has pages of its own, or shares them with very few.
        Object::String(_) => 0,
        Object::Module(_) => 0,
        Object::List(nodes) => nodes.relocate_some(cursor, moves),
        Object::Set(table) => table.scan_mut(cursor, |member| member.relocate(moves)),
        Object::SortedSet(set) => set.relocate_some(cursor, moves),
        Object::Hash(hash) => hash.relocate_some(cursor, moves),
        Object::Stream(stream) => stream.entries.relocate_some(cursor, moves),
    }
}
