//! Writing a whole snapshot.

use std::io::{self, Write};

use super::modules::{self, Moment};
use super::output::Output;
use super::{Dialect, VALKEY_VERSION, opcode, write_value};
use crate::store::{Database, Keyspace, Usage};

/// How many values ahead of the one being written are on their way from memory.
const LOOK_AHEAD: usize = 2;

/// What to save, as plain data that can be handed to a forked child.
pub struct Snapshot<'a> {
    /// Expired keys and fields are written too: an AOF that follows may still refer to them.
    pub databases: &'a [Database],
    /// The source of each function library.
    pub libraries: Vec<&'a [u8]>,
    /// Names and values for the header.
    pub auxiliary: Vec<(&'static str, String)>,
    pub dialect: Dialect,
    pub compresses: bool,
    /// How the keys record their use, if that is to be saved.
    pub usage: Option<Usage>,
    now: i64,
}

impl<'a> Snapshot<'a> {
    pub fn new(keyspace: &'a Keyspace, libraries: Vec<&'a [u8]>, compresses: bool) -> Self {
        Self {
            databases: keyspace.databases(),
            libraries,
            auxiliary: vec![
                ("mini-redis-ver", env!("CARGO_PKG_VERSION").into()),
                ("ctime", (keyspace.now / 1000).to_string()),
            ],
            dialect: Dialect::default(),
            compresses,
            usage: None,
            now: keyspace.now,
        }
    }

    pub fn write_to(&self, sink: impl Write) -> io::Result<()> {
        let mut output = Output::new(sink, self.compresses);
        let has_field_deadlines = self
            .databases
            .iter()
            .any(|it| it.hashes_with_deadlines() > 0);
        let header = match self.dialect.version(has_field_deadlines) {
            version @ VALKEY_VERSION => format!("VALKEY{version:03}"),
            version => format!("REDIS{version:04}"),
        };
        output.raw(header.as_bytes())?;
        for (name, value) in &self.auxiliary {
            output.raw(&[opcode::AUXILIARY])?;
            output.string(name.as_bytes())?;
            output.string(value.as_bytes())?;
        }
        // One with no databases is only for its functions.
        let has_data = !self.databases.is_empty();
        if has_data {
            modules::write_auxiliary(&mut output, Moment::BeforeKeys)?;
        }
        write_libraries(&mut output, &self.libraries)?;
        for (db, database) in self.databases.iter().enumerate() {
            if !database.table().is_empty() {
                output.raw(&[opcode::DATABASE])?;
                output.count(db)?;
                self.write_keys(&mut output, database)?;
            }
        }
        if has_data {
            modules::write_auxiliary(&mut output, Moment::AfterKeys)?;
        }
        output.raw(&[opcode::END])?;
        output.finish()?.flush()
    }

    fn write_keys(&self, output: &mut Output<impl Write>, database: &Database) -> io::Result<()> {
        let table = database.table();
        output.raw(&[opcode::DATABASE_SIZES])?;
        output.count(table.len())?;
        output.count(database.expiring())?;
        let mut ahead = table.iter().skip(LOOK_AHEAD);
        for entry in table.iter() {
            ahead.next().inspect(|entry| entry.prefetch_value());
            if let Some(deadline) = entry.expires_at() {
                output.raw(&[opcode::DEADLINE])?;
                output.time(deadline)?;
            }
            if let Some(seconds) = self.usage.and_then(|it| it.idle_seconds(entry, self.now)) {
                output.raw(&[opcode::IDLE_SECONDS])?;
                output.number(seconds.into())?;
            } else if let Some(count) = self.usage.and_then(|it| it.frequency(entry, self.now)) {
                output.raw(&[opcode::FREQUENCY, count])?;
            }
            output.raw(&[write_value::code_of(entry, self.dialect, self.compresses)])?;
            output.string(entry.key())?;
            write_value::write(output, entry, self.dialect)?;
        }
        Ok(())
    }
}

pub fn write_libraries(output: &mut Output<impl Write>, sources: &[&[u8]]) -> io::Result<()> {
    sources.iter().try_for_each(|source| {
        output.raw(&[opcode::FUNCTION])?;
        output.string(source)
    })
}
