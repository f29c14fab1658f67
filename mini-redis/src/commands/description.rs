//! What is known about a command without running it.

use std::sync::{PoisonError, RwLock};

use bitflags::bitflags;

use super::keys::{KeyFlags, KeySpec};

/// A command's index in the table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CommandId(pub u16);

pub type FindKeys = &'static (dyn Fn(&[&[u8]]) -> Vec<usize> + Sync);

pub type FlagsByOptions = fn(&[&[u8]]) -> KeyFlags;

#[derive(Clone)]
pub struct Description {
    /// In lower case. A subcommand's is like `client|id`.
    pub name: &'static str,
    /// The number of words, the name included. A negative arity is a minimum.
    pub arity: i32,
    pub flags: Flags,
    pub categories: Categories,
    pub keys: Vec<KeySpec>,
    /// Narrows the flags of a key that has `VARIABLE_FLAGS`, given a request.
    pub flags_by_options: Option<FlagsByOptions>,
    /// For a module's command that finds its keys itself. It overrules `keys`.
    pub find_keys: Option<FindKeys>,
    /// The module that has added it, or nothing.
    pub module: &'static str,
    pub tips: &'static [&'static str],
    pub group: &'static str,
    /// What follows the name, in the notation of [`syntax`](super::syntax).
    pub syntax: &'static str,
    pub summary: &'static str,
}

bitflags! {
    /// COMMAND INFO gives these in lower case, as far as `ASKING`.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Flags: u32 {
        const WRITE = 1;
        const READONLY = 1 << 1;
        /// May use more memory, so it is refused when there is none.
        const DENYOOM = 1 << 2;
        const ADMIN = 1 << 3;
        const PUBSUB = 1 << 4;
        const NOSCRIPT = 1 << 5;
        const BLOCKING = 1 << 6;
        /// Allowed while data is being loaded.
        const LOADING = 1 << 7;
        /// Allowed on a replica that has lost its master.
        const STALE = 1 << 8;
        const SKIP_MONITOR = 1 << 9;
        const SKIP_SLOWLOG = 1 << 10;
        const FAST = 1 << 11;
        const NO_AUTH = 1 << 12;
        const NO_MULTI = 1 << 13;
        /// Allowed while a script is running too long.
        const ALLOW_BUSY = 1 << 14;
        /// In a cluster, it counts as if ASKING had come before it.
        const ASKING = 1 << 15;

        /// Runs at once between MULTI and EXEC.
        const NEVER_QUEUED = 1 << 16;
        /// Allowed to a RESP2 client that is subscribed.
        const WHILE_SUBSCRIBED = 1 << 17;
        /// Not a write, but it may reach replicas, so a pause of writes holds it too.
        const MAY_REPLICATE = 1 << 24;
        /// An append-only file may hold it. Every command on data has this flag and the next.
        const FROM_AOF = 1 << 25;
        /// A replica runs it when its master sends it.
        const FROM_MASTER = 1 << 26;
        /// A replica may send it to its master, on the connection that carries the stream.
        const FROM_REPLICA = 1 << 27;
    }

    /// The ACL categories. Modules may add more, which take the bits above these.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Categories: u64 {
        const KEYSPACE = 1;
        const READ = 1 << 1;
        const WRITE = 1 << 2;
        const SET = 1 << 3;
        const SORTEDSET = 1 << 4;
        const LIST = 1 << 5;
        const HASH = 1 << 6;
        const STRING = 1 << 7;
        const BITMAP = 1 << 8;
        const HYPERLOGLOG = 1 << 9;
        const GEO = 1 << 10;
        const STREAM = 1 << 11;
        const PUBSUB = 1 << 12;
        const ADMIN = 1 << 13;
        const FAST = 1 << 14;
        const SLOW = 1 << 15;
        const BLOCKING = 1 << 16;
        const DANGEROUS = 1 << 17;
        const CONNECTION = 1 << 18;
        const TRANSACTION = 1 << 19;
        const SCRIPTING = 1 << 20;
    }
}

static ADDED_CATEGORIES: RwLock<Vec<String>> = RwLock::new(Vec::new());

impl Categories {
    /// Each that there is, with its name in lower case.
    pub fn known() -> Vec<(String, Self)> {
        let own = Self::all()
            .iter_names()
            .map(|(name, category)| (name.to_lowercase(), category));
        let bits = (Self::all().bits().count_ones()..u64::BITS)
            .map(|bit| Self::from_bits_retain(1 << bit));
        let added = ADDED_CATEGORIES
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .clone();
        own.chain(added.into_iter().zip(bits)).collect()
    }

    /// In any letter case.
    pub fn named(name: &str) -> Option<Self> {
        let added = || {
            Self::known()
                .into_iter()
                .find(|(known, _)| known.eq_ignore_ascii_case(name))
        };
        Self::from_name(&name.to_ascii_uppercase()).or_else(|| Some(added()?.1))
    }

    pub fn names(self) -> impl Iterator<Item = String> {
        Self::known()
            .into_iter()
            .filter(move |&(_, it)| self.contains(it))
            .map(|(name, _)| name)
    }

    /// Returns whether there is such a category now. It stays when its module goes, since rules may name it.
    pub fn add(name: &str) -> bool {
        if name != "all" && Self::named(name).is_none() && Self::known().len() < u64::BITS as usize
        {
            ADDED_CATEGORIES
                .write()
                .unwrap_or_else(PoisonError::into_inner)
                .push(name.into());
        }
        Self::named(name).is_some()
    }
}

impl Description {
    #[inline]
    pub fn is(&self, flags: Flags) -> bool {
        self.flags.intersects(flags)
    }

    #[inline]
    pub fn accepts(&self, word_count: usize) -> bool {
        let arity = self.arity.unsigned_abs() as usize;
        word_count == arity || (self.arity < 0 && word_count > arity)
    }

    /// The specs of its keys, without those of shard channels.
    pub fn real_keys(&self) -> impl Iterator<Item = &KeySpec> {
        let is_real = |spec: &&KeySpec| !spec.flags.contains(KeyFlags::NOT_KEY);
        self.keys.iter().filter(is_real)
    }

    /// The keys among `args`. Arguments that do not add up have none, and the command will fail.
    pub fn keys_in<'a>(&self, args: &[&'a [u8]]) -> impl Iterator<Item = (&'a [u8], KeyFlags)> {
        let specs = self.real_keys().filter(|_| self.find_keys.is_none());
        let specified = specs.flat_map(move |spec| {
            let flags = self.flags_by_options.map_or(spec.flags, |find| find(args));
            let indexes = spec.keys.indexes(args).into_iter().flatten();
            indexes.map(move |index| (args[index], flags))
        });
        let found = self
            .find_keys
            .map_or(Vec::new(), |find| find(args))
            .into_iter();
        specified.chain(found.map(|index| {
            (
                args[index],
                KeyFlags::RW | KeyFlags::ACCESS | KeyFlags::UPDATE,
            )
        }))
    }
}
