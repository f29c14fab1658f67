//! Reading a whole snapshot into a keyspace of its own.

use std::collections::{BTreeMap, VecDeque};
use std::io::BufRead;

use anyhow::{Context, Result, bail, ensure};

use super::input::Input;
use super::read_value::Values;
use super::{
    Dialect, HISTORY_ID, NEWEST_REDIS_VERSION, Unsupported, VALKEY_VERSION, modules, opcode,
};
use crate::config::Config;
use crate::store::hash::{self, Hash};
use crate::store::{Entry, Key, Keyspace, Use};

/// How many keys are read while the first one's bucket is on its way from memory.
const LOOK_AHEAD: usize = 16;
/// A type, and two lengths.
const SHORTEST_KEY: u64 = 3;
/// Earlier versions end without a checksum.
const FIRST_WITH_CHECKSUM: u16 = 5;

/// The names and values in a snapshot's header.
pub type Auxiliary = BTreeMap<Vec<u8>, Vec<u8>>;

pub struct Loaded {
    pub keyspace: Keyspace,
    /// The header's names and values.
    pub auxiliary: Auxiliary,
    /// The source of each function library.
    pub libraries: Vec<Vec<u8>>,
    pub keys: u64,
    /// Those that were left out, because their time is up.
    pub expired_keys: u64,
    /// How many bytes it took.
    pub len: u64,
}

/// Whether a file that starts with these bytes is a snapshot.
pub fn is_start(bytes: &[u8]) -> bool {
    bytes.starts_with(b"REDIS") || bytes.starts_with(b"VALKEY")
}

/// Fills `empty`, whose clock says which keys have expired, and takes nothing from `source` past
/// the snapshot's end. Tables are sized in advance for no more keys than `size` bytes could hold.
pub fn load(source: impl BufRead, size: u64, empty: Keyspace, config: &Config) -> Result<Loaded> {
    survey(source, size, empty, config, &mut Err)
}

/// Hears of something that we cannot hold. If it returns `Ok`, the rest is loaded without that.
pub type OnLacking<'a> = &'a mut dyn FnMut(anyhow::Error) -> Result<()>;

/// Like [`load`], and can go on past what we cannot hold.
pub fn survey<'a>(
    source: impl BufRead,
    size: u64,
    empty: Keyspace,
    config: &'a Config,
    on_lacking: OnLacking<'a>,
) -> Result<Loaded> {
    let mut loader = Loader {
        on_lacking,
        values: Values::new(Input::new(source, u64::MAX), config),
        loaded: Loaded {
            keyspace: empty,
            auxiliary: BTreeMap::new(),
            libraries: Vec::new(),
            keys: 0,
            expired_keys: 0,
            len: 0,
        },
        most_keys: size / SHORTEST_KEY,
        db: 0,
        name: Vec::new(),
        waiting: VecDeque::new(),
    };
    let result = loader.read_all();
    loader.loaded.len = loader.values.input.offset();
    result.with_context(|| format!("at offset {}", loader.loaded.len))?;
    Ok(loader.loaded)
}

struct Loader<'a, R> {
    values: Values<'a, R>,
    on_lacking: OnLacking<'a>,
    loaded: Loaded,
    most_keys: u64,
    /// The database that the keys being read belong to.
    db: usize,
    name: Vec<u8>,
    /// Read but not yet stored, each with its key's hash.
    waiting: VecDeque<(u64, Entry, Details)>,
}

/// What the records before a key say about it.
#[derive(Default)]
struct Details {
    deadline: Option<i64>,
    used: Option<Use>,
}

impl<R: BufRead> Loader<'_, R> {
    fn read_all(&mut self) -> Result<()> {
        let version = read_version(&mut self.values.input)?;
        self.values.dialect = Dialect::of_version(version);
        let mut details = Details::default();
        loop {
            let input = &mut self.values.input;
            match input.byte()? {
                opcode::DEADLINE => details.deadline = Some(input.time()?),
                opcode::DEADLINE_IN_SECONDS => {
                    details.deadline = Some(i64::from(i32::from_le_bytes(input.array()?)) * 1000);
                }
                opcode::IDLE_SECONDS => details.used = Some(Use::IdleSeconds(input.number()?)),
                opcode::FREQUENCY => details.used = Some(Use::Frequency(input.byte()?)),
                opcode::AUXILIARY => {
                    let (name, value) = (input.string()?, input.string()?);
                    // Replicas may go on from here, and must be told of each key that expires.
                    self.loaded.keyspace.is_expiry_suspended |= name == HISTORY_ID.as_bytes();
                    self.loaded.auxiliary.insert(name, value);
                }
                opcode::DATABASE => self.select()?,
                opcode::DATABASE_SIZES => {
                    let (keys, _expiring) = (input.number()?.min(self.most_keys), input.number()?);
                    self.most_keys -= keys;
                    self.loaded.keyspace.reserve(self.db, keys as usize);
                }
                opcode::SLOT_SIZES => _ = [input.number()?, input.number()?, input.number()?],
                opcode::FUNCTION => self.loaded.libraries.push(input.string()?),
                opcode::EARLY_FUNCTION => {
                    return Err(Unsupported::error(
                        "a function from a release candidate of Redis 7.0",
                    ));
                }
                opcode::MODULE_DATA => {
                    modules::read_auxiliary(input).or_else(|error| self.pass_over(error))?;
                }
                opcode::KEY_METADATA_OR_SLOT_IMPORT => {
                    return Err(Unsupported::error(match self.values.dialect {
                        Dialect::Redis => "a module's metadata on a key (opcode 243)",
                        Dialect::Valkey => "a slot import that is under way (opcode 243)",
                    }));
                }
                opcode::END => break,
                code => self.read_key(code, std::mem::take(&mut details))?,
            }
        }
        self.store_all_but(0)?;
        let input = &mut self.values.input;
        if version >= FIRST_WITH_CHECKSUM {
            let (actual, written) = (input.settle()?, u64::from_le_bytes(input.array()?));
            // With `rdbchecksum no`, Redis writes zero.
            ensure!(written == actual || written == 0, "the checksum is wrong");
        }
        input.settle().map(drop)
    }

    fn select(&mut self) -> Result<()> {
        self.store_all_but(0)?;
        let (db, count) = (
            self.values.input.number()?,
            self.loaded.keyspace.databases().len(),
        );
        ensure!(
            db < count as u64,
            "it has database {db}, and `databases` is {count}"
        );
        self.db = db as usize;
        Ok(())
    }

    fn read_key(&mut self, code: u8, details: Details) -> Result<()> {
        self.values.input.string_into(&mut self.name)?;
        let entry = self.values.read(code, &self.name);
        let mut entry = match entry.with_context(|| describe(&self.name, self.db)) {
            Ok(Some(entry)) => entry,
            Ok(None) => return Ok(()),
            Err(error) => return self.pass_over(error),
        };
        let keyspace = &self.loaded.keyspace;
        if details.deadline.is_some_and(|at| keyspace.is_past(at))
            || !keeps_a_field(&mut entry, keyspace)
        {
            self.loaded.expired_keys += 1;
            return Ok(());
        }
        let hash = Key::new(&self.name).hash;
        keyspace.databases()[self.db].table().prefetch_bucket(hash);
        self.waiting.push_back((hash, entry, details));
        self.store_all_but(LOOK_AHEAD)
    }

    #[cold]
    fn pass_over(&mut self, error: anyhow::Error) -> Result<()> {
        match error.downcast_ref::<Unsupported>() {
            Some(lacking) if lacking.is_skipped => (self.on_lacking)(error),
            _ => Err(error),
        }
    }

    fn store_all_but(&mut self, left: usize) -> Result<()> {
        while self.waiting.len() > left
            && let Some((hash, entry, Details { deadline, used })) = self.waiting.pop_front()
        {
            let keyspace = &mut self.loaded.keyspace;
            if let Err(entry) = keyspace.insert_loaded(self.db, hash, entry, deadline, used) {
                bail!("{} is there twice", describe(entry.key(), self.db));
            }
            self.loaded.keys += 1;
        }
        Ok(())
    }
}

/// Removes a hash's expired fields. Returns false if those were all that it had.
#[inline]
fn keeps_a_field(entry: &mut Entry, keyspace: &Keyspace) -> bool {
    while hash::due_at(entry).is_some_and(|at| keyspace.is_past(at)) {
        hash::remove_some_expired(entry, keyspace.now + 1, |_| {});
        if Hash::of(entry).is_empty() {
            return false;
        }
    }
    true
}

fn read_version(input: &mut Input<impl BufRead>) -> Result<u16> {
    let header: [u8; 9] = input.array()?;
    let version = |maker: &[u8]| {
        str::from_utf8(header.strip_prefix(maker)?)
            .ok()?
            .parse()
            .ok()
    };
    match (version(b"REDIS"), version(b"VALKEY")) {
        (Some(version @ 1..=NEWEST_REDIS_VERSION), _) | (_, Some(version @ VALKEY_VERSION)) => {
            Ok(version)
        }
        (None, None) => bail!("it is not an RDB file"),
        _ => bail!("its version, {}, is unknown", header.escape_ascii()),
    }
}

#[cold]
fn describe(key: &[u8], db: usize) -> String {
    let key = key[..key.len().min(256)].escape_ascii();
    format!("the key \"{key}\" in database {db}")
}
