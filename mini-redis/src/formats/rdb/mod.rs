//! RDB, the format of snapshots and of DUMP's payloads.
//!
//! ```text
//! "REDIS0011" | auxiliary fields | function libraries | databases | end | CRC-64
//! a database:   its number | its size | its keys
//! a key:        deadline, if any | type | name | value
//! ```
//!
//! We write version 11, which Redis and Valkey both load, and read
//! every type code that they have used for our types. Only a deadline on a hash's field needs more, and
//! there the two have parted: see [`Dialect`].

mod compressor;
mod foreign;
mod input;
#[cfg(feature = "scripts")]
mod libraries;
mod listpack;
mod load;
mod modules;
mod older;
mod output;
mod payload;
mod read_hash;
mod read_stream;
mod read_value;
mod save;
#[cfg(test)]
mod tests;
mod write_packed;
mod write_value;

use std::{error, fmt};

#[cfg(feature = "scripts")]
pub use libraries::{EarlyFunction, dump_libraries};
pub use load::{Auxiliary, Loaded, OnLacking, is_start, load, survey};
#[cfg(feature = "modules")]
pub use modules::{ModuleType, Moment, NextField, add_module_type, module_type_id};
pub use payload::{Payload, dump};
pub use save::Snapshot;

const VERSION: u16 = 11;
/// That of Redis 7.4, the first with deadlines on fields.
const VERSION_WITH_FIELD_DEADLINES: u16 = 12;
/// That of Redis 8.8.
const NEWEST_REDIS_VERSION: u16 = 14;
/// That of Valkey 9, which has left Redis's numbering.
const VALKEY_VERSION: u16 = 80;

/// Whose format it is past version 11. Neither server loads the other's.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Dialect {
    #[default]
    Redis,
    Valkey,
}

impl Dialect {
    fn of_version(version: u16) -> Self {
        if version == VALKEY_VERSION {
            Self::Valkey
        } else {
            Self::Redis
        }
    }

    /// The oldest that holds the data.
    fn version(self, has_field_deadlines: bool) -> u16 {
        match self {
            _ if !has_field_deadlines => VERSION,
            Self::Redis => VERSION_WITH_FIELD_DEADLINES,
            Self::Valkey => VALKEY_VERSION,
        }
    }
}

const CRC: crc_fast::CrcAlgorithm = crc_fast::CrcAlgorithm::Crc64Redis;

/// The first byte of a key's record: the type of its value, and how that is encoded.
mod kind {
    pub const STRING: u8 = 0;
    pub const LIST: u8 = 1;
    pub const SET: u8 = 2;
    pub const SORTED_SET_WITH_TEXT_SCORES: u8 = 3;
    pub const HASH: u8 = 4;
    pub const SORTED_SET: u8 = 5;
    pub const MODULE_1: u8 = 6;
    pub const MODULE_2: u8 = 7;
    pub const HASH_ZIPMAP: u8 = 9;
    pub const LIST_ZIPLIST: u8 = 10;
    pub const SET_INTSET: u8 = 11;
    pub const SORTED_SET_ZIPLIST: u8 = 12;
    pub const HASH_ZIPLIST: u8 = 13;
    pub const LIST_OF_ZIPLISTS: u8 = 14;
    pub const STREAM_1: u8 = 15;
    pub const HASH_LISTPACK: u8 = 16;
    pub const SORTED_SET_LISTPACK: u8 = 17;
    pub const LIST_OF_LISTPACKS: u8 = 18;
    /// Adds the counters of the stream and its groups.
    pub const STREAM_2: u8 = 19;
    pub const SET_LISTPACK: u8 = 20;
    /// Adds when each consumer was last active.
    pub const STREAM_3: u8 = 21;
    /// Valkey's code means something else to Redis.
    pub const VALKEY_HASH_WITH_TTLS: u8 = 22;
    /// These two are from Redis 7.4's release candidates.
    pub const EARLY_HASH_WITH_TTLS: u8 = 22;
    pub const EARLY_HASH_LISTPACK_WITH_TTLS: u8 = 23;
    /// Starts with the earliest deadline. Each field's is a number: 0 for none, and 1 for that one.
    pub const HASH_WITH_TTLS: u8 = 24;
    /// Redis keeps a hash like this even after its last field has lost its TTL.
    pub const HASH_LISTPACK_WITH_TTLS: u8 = 25;
    /// Adds what idempotent producers have sent.
    pub const STREAM_4: u8 = 26;
    /// Adds the entries that XNACK has released.
    pub const STREAM_5: u8 = 27;
    pub const ARRAY: u8 = 28;
}

/// The auxiliary fields that place a snapshot in a replication stream.
pub const HISTORY_ID: &str = "repl-id";
pub const HISTORY_OFFSET: &str = "repl-offset";
pub const STREAM_DB: &str = "repl-stream-db";

/// The first byte of any other record.
mod opcode {
    /// To Redis, what modules attach to the next key. To Valkey, slots that are being imported.
    pub const KEY_METADATA_OR_SLOT_IMPORT: u8 = 0xf3;
    pub const SLOT_SIZES: u8 = 0xf4;
    pub const FUNCTION: u8 = 0xf5;
    pub const EARLY_FUNCTION: u8 = 0xf6;
    pub const MODULE_DATA: u8 = 0xf7;
    pub const IDLE_SECONDS: u8 = 0xf8;
    pub const FREQUENCY: u8 = 0xf9;
    pub const AUXILIARY: u8 = 0xfa;
    pub const DATABASE_SIZES: u8 = 0xfb;
    pub const DEADLINE: u8 = 0xfc;
    pub const DEADLINE_IN_SECONDS: u8 = 0xfd;
    pub const DATABASE: u8 = 0xfe;
    pub const END: u8 = 0xff;
}

/// The first byte of a length that needs more than 14 bits, or of a string that is not plain.
mod prefix {
    pub const LENGTH_32: u8 = 0x80;
    pub const LENGTH_64: u8 = 0x81;
    pub const INTEGER_8: u8 = 0xc0;
    pub const INTEGER_16: u8 = 0xc1;
    pub const INTEGER_32: u8 = 0xc2;
    pub const COMPRESSED: u8 = 0xc3;
}

/// The sorts of node in a list of listpacks.
mod node_sort {
    pub const ONE_ITEM: u64 = 1;
    pub const LISTPACK: u64 = 2;
}

/// The flags of an entry in a stream's listpack.
mod entry_flag {
    pub const DELETED: i64 = 1;
    pub const SAME_FIELDS: i64 = 2;
}

/// Sound data that this server has no way to hold.
#[derive(Debug)]
pub struct Unsupported {
    what: String,
    /// All of it has been read, so what follows could be too.
    is_skipped: bool,
}

impl Unsupported {
    fn error(what: impl Into<String>) -> anyhow::Error {
        let (what, is_skipped) = (what.into(), false);
        Self { what, is_skipped }.into()
    }

    fn skipped(what: impl Into<String>) -> anyhow::Error {
        let (what, is_skipped) = (what.into(), true);
        Self { what, is_skipped }.into()
    }
}

impl fmt::Display for Unsupported {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "mini-redis cannot hold {}", self.what)
    }
}

impl error::Error for Unsupported {}
