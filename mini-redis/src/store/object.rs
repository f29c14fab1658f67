//! The types of value, and the forms that large ones take.

use std::sync::Arc;

use super::hash::{Hash, LargeHash};
use super::list::Nodes;
use super::set::Set;
use super::sorted_set::LargeSortedSet;
use super::stream::Stream;
use super::{Entry, ModuleValue, Record, Table};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Kind {
    String,
    List,
    Set,
    SortedSet,
    Hash,
    Stream,
    Module,
}

impl Kind {
    /// The bits of an entry's header that hold its kind.
    pub(super) const MASK: u8 = 0b111;

    /// A new kind does not compile until it has an arm here, and that arm does not compile until
    /// [`Self::from_bits`] decodes the kind.
    #[inline]
    pub(super) fn to_bits(self) -> u8 {
        match self {
            Self::String => const { Self::String.checked_bits() },
            Self::List => const { Self::List.checked_bits() },
            Self::Set => const { Self::Set.checked_bits() },
            Self::SortedSet => const { Self::SortedSet.checked_bits() },
            Self::Hash => const { Self::Hash.checked_bits() },
            Self::Stream => const { Self::Stream.checked_bits() },
            Self::Module => const { Self::Module.checked_bits() },
        }
    }

    #[inline]
    pub(super) const fn from_bits(bits: u8) -> Option<Self> {
        match bits {
            0 => Some(Self::String),
            1 => Some(Self::List),
            2 => Some(Self::Set),
            3 => Some(Self::SortedSet),
            4 => Some(Self::Hash),
            5 => Some(Self::Stream),
            6 => Some(Self::Module),
            _ => None,
        }
    }

    const fn checked_bits(self) -> u8 {
        let bits = self as u8;
        assert!(bits <= Self::MASK, "the kind does not fit in a header");
        assert!(
            matches!(Self::from_bits(bits), Some(decoded) if decoded as u8 == bits),
            "`from_bits` does not decode the kind"
        );
        bits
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
            Self::Module => "module",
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
    Hash(LargeHash),
    Stream(Box<Stream>),
    Module(Arc<dyn ModuleValue>),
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
            Self::Module(_) => Kind::Module,
        }
    }

    /// Roughly the memory behind it, going by so many of its items.
    pub fn heap_bytes(&self, samples: usize) -> usize {
        match self {
            Self::String(bytes) => bytes.capacity(),
            Self::List(nodes) => nodes.heap_bytes(samples),
            Self::Set(table) => table.estimate_bytes(samples, Record::heap_bytes),
            Self::SortedSet(set) => set.heap_bytes(samples),
            Self::Hash(hash) => hash.heap_bytes(samples),
            Self::Stream(stream) => stream.heap_bytes(samples),
            Self::Module(value) => value.heap_bytes(samples),
        }
    }

    /// Roughly how many allocations dropping it frees.
    pub fn free_effort(&self) -> usize {
        match self {
            Self::String(_) => 1,
            Self::List(nodes) => nodes.node_count(),
            Self::Set(table) => table.len(),
            Self::SortedSet(set) => set.member_count(),
            Self::Hash(hash) => hash.table().len(),
            Self::Stream(stream) => stream.free_effort(),
            Self::Module(value) => value.free_effort(),
        }
    }
}

impl Entry {
    /// Roughly the memory that dropping it frees.
    pub fn footprint(&self) -> usize {
        self.footprint_by(super::SAMPLES)
    }

    pub fn footprint_by(&self, samples: usize) -> usize {
        let object = self
            .object()
            .map_or(0, |object| size_of::<Object>() + object.heap_bytes(samples));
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
            Kind::Hash => Hash::of(self).encoding(),
            Kind::Stream => "stream",
            Kind::Module => "raw",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_bits_of_a_kind_decode_and_an_entry_keeps_them() {
        let mut names = Vec::new();
        for bits in 0..=u8::MAX {
            if let Some(kind) = Kind::from_bits(bits) {
                assert_eq!(kind.to_bits(), bits);
                let mut entry = Entry::new(b"key", kind, b"");
                entry.set_form(0b111);
                names.push(entry.kind().name());
            }
        }
        assert_eq!(
            names,
            ["string", "list", "set", "zset", "hash", "stream", "module"]
        );
    }
}
