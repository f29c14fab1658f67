//! The data: tables, values and deadlines. Nothing here knows of sockets or clients.

mod ahead;
mod changes;
mod database;
mod deadlines;
mod defrag;
mod entry;
mod eviction;
mod expiry;
mod fields;
mod garbage;
pub mod hash;
mod keyspace;
pub mod list;
mod loading;
mod map;
mod module_value;
mod object;
pub mod packed;
mod prefetch;
mod record;
#[cfg(test)]
mod samples;
pub mod set;
mod slots;
pub mod sorted_set;
pub mod stream;
pub mod string;
mod table;
mod usage;
mod view;

pub use ahead::{Lookup, load_ahead};
pub use changes::{Change, Changes, Event};
pub use database::Database;
pub use defrag::{Defrag, Moves};
pub use entry::Entry;
pub use garbage::{Garbage, LazyFree};
pub use keyspace::Keyspace;
pub use map::Map;
pub use module_value::{Field, ModuleValue};
pub use object::{Kind, Object};
pub use record::Record;
pub use slots::{hash_tag, slot_of};
pub use string::Text;
pub use table::{Item, Key, MOST_PREFETCHED, Table};
pub use usage::{Usage, Use};
pub use view::{Access, View, WrongType};

/// How many items an estimate of a value's memory looks at, unless it is asked for more.
pub const SAMPLES: usize = 16;
