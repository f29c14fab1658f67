//! Writing a whole snapshot.

use std::io::{self, Write};

use super::output::Output;
use super::{VERSION, opcode, write_value};
use crate::store::{Item, Keyspace};

/// How many entries ahead of the one being written are on their way from memory.
const LOOK_AHEAD: usize = 8;

/// The arguments of [`save`] as plain data, which can be handed to a forked child.
pub struct Snapshot<'a> {
    pub keyspace: &'a Keyspace,
    /// A name and a value for the header.
    pub auxiliary: (&'static str, String),
    pub compresses: bool,
}

impl Snapshot<'_> {
    pub fn write_to(&self, sink: impl Write) -> io::Result<()> {
        let (name, value) = &self.auxiliary;
        save(sink, self.keyspace, &[(name, value)], self.compresses)
    }
}

/// `auxiliary` are names and values for the header. Expired keys are written too: an AOF that
/// follows the snapshot may still refer to them.
pub fn save(
    sink: impl Write,
    keyspace: &Keyspace,
    auxiliary: &[(&str, &str)],
    compresses: bool,
) -> io::Result<()> {
    let mut output = Output::new(sink, compresses);
    output.raw(format!("REDIS{VERSION:04}").as_bytes())?;
    let created = (keyspace.now / 1000).to_string();
    let ours = [
        ("mini-redis-ver", env!("CARGO_PKG_VERSION")),
        ("ctime", &created),
    ];
    for (name, value) in ours.iter().chain(auxiliary) {
        output.raw(&[opcode::AUXILIARY])?;
        output.string(name.as_bytes())?;
        output.string(value.as_bytes())?;
    }
    for (db, database) in keyspace.databases().iter().enumerate() {
        let table = database.table();
        if table.is_empty() {
            continue;
        }
        output.raw(&[opcode::DATABASE])?;
        output.count(db)?;
        output.raw(&[opcode::DATABASE_SIZES])?;
        output.count(table.len())?;
        output.count(database.expiring())?;
        let mut ahead = table.iter().skip(LOOK_AHEAD);
        for entry in table.iter() {
            ahead.next().inspect(|entry| entry.prefetch());
            if let Some(deadline) = entry.expires_at() {
                output.raw(&[opcode::DEADLINE])?;
                output.time(deadline)?;
            }
            output.raw(&[write_value::code_of(entry)])?;
            output.string(entry.key())?;
            write_value::write(&mut output, entry)?;
        }
    }
    output.raw(&[opcode::END])?;
    output.finish()?.flush()
}
