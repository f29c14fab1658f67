//! The types of value, and the forms that large ones take.

use std::sync::Arc;

use super::hash::Pair;
use super::list::Nodes;
use super::set::Set;
use super::sorted_set::LargeSortedSet;
use super::stream::Stream;
use super::{Entry, Record, Table};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Kind {
    String,
    List,
    Set,
    SortedSet,
    Hash,
    Stream,
}

impl Kind {
    #[inline]
    pub(super) fn from_bits(bits: u8) -> Self {
        match bits {
            0 => Self::String,
            1 => Self::List,
            2 => Self::Set,
            3 => Self::SortedSet,
            4 => Self::Hash,
            _ => Self::Stream,
        }
    }

    /// As TYPE gives it.
    pub fn name(self) -> &'static str {
        match self {
            Self::String => "string",
            Self::List => "list",
            Self::Set => "set",
            Self::SortedSet => "zset",
            Self::Hash => "hash",
            Self::Stream => "stream",
        }
    }
}

/// A value that is too large to be packed into its [`Entry`](super::Entry).
#[derive(Clone)]
pub enum Object {
    /// Shared with the request that brought it, and with replies that are still being sent.
    String(Arc<Vec<u8>>),
    List(Nodes),
    Set(Table<Record>),
    SortedSet(LargeSortedSet),
    Hash(Table<Pair>),
    Stream(Box<Stream>),
}

impl Object {
    pub fn kind(&self) -> Kind {
        match self {
            Self::String(_) => Kind::String,
            Self::List(_) => Kind::List,
            Self::Set(_) => Kind::Set,
            Self::SortedSet(_) => Kind::SortedSet,
            Self::Hash(_) => Kind::Hash,
            Self::Stream(_) => Kind::Stream,
        }
    }

    /// Roughly the memory behind it. It takes constant time, so it may go by a sample.
    pub fn heap_bytes(&self) -> usize {
        match self {
            Self::String(bytes) => bytes.capacity(),
            Self::List(nodes) => nodes.heap_bytes(),
            Self::Set(table) => table.estimate_bytes(Record::heap_bytes),
            Self::SortedSet(set) => set.heap_bytes(),
            Self::Hash(table) => table.estimate_bytes(Pair::heap_bytes),
            Self::Stream(stream) => stream.heap_bytes(),
        }
    }

    /// Roughly how many allocations dropping it frees.
    pub fn free_effort(&self) -> usize {
        match self {
            // Returning pages to the system takes time too.
            Self::String(bytes) => bytes.capacity() / (64 << 10),
            Self::List(nodes) => nodes.node_count(),
            Self::Set(table) => table.len(),
            Self::SortedSet(set) => set.member_count(),
            Self::Hash(table) => table.len(),
            Self::Stream(stream) => stream.free_effort(),
        }
    }
}

impl Entry {
    /// Roughly the memory that dropping it frees.
    pub fn footprint(&self) -> usize {
        let object = self
            .object()
            .map_or(0, |object| size_of::<Object>() + object.heap_bytes());
        crate::allocator::block_size(self.size()) + object
    }

    /// Redis's name for the nearest of its own encodings, for OBJECT ENCODING.
    pub fn encoding(&self) -> &'static str {
        match self.kind() {
            Kind::String => super::string::encoding(self),
            Kind::List if self.object().is_some() => "quicklist",
            Kind::List => "listpack",
            Kind::Set => Set::of(self).encoding(),
            Kind::SortedSet if self.object().is_some() => "skiplist",
            Kind::SortedSet => "listpack",
            Kind::Hash if self.object().is_some() => "hashtable",
            Kind::Hash => "listpack",
            Kind::Stream => "stream",
        }
    }
}
