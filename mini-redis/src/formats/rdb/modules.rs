//! Modules' values, and what modules save besides their keys.
//!
//! ```text
//! a value:    its type's id | fields | 0
//! a module's: its type's id | the moment, as a field | fields | 0
//! ```
//!
//! Each field has a tag for its type, so what a missing module has saved can be read past.

use std::io::{self, BufRead, Write};
use std::sync::{Arc, PoisonError, RwLock};

use anyhow::{Result, bail, ensure};

use super::input::Input;
use super::output::Output;
use super::{Unsupported, kind, opcode};
use crate::store::{Entry, Field, ModuleValue, Object};

/// An id holds nine of these, of six bits each, above ten bits of version.
const LETTERS: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
const VERSION_BITS: u32 = 10;

/// A library is loaded into the whole process, and one that has a type is never unloaded.
static TYPES: RwLock<Vec<&'static dyn ModuleType>> = RwLock::new(Vec::new());

/// It gives `None` at the end.
pub type NextField<'a> = &'a mut dyn FnMut() -> Result<Option<Field<'static>>>;

#[derive(Clone, Copy)]
pub enum Moment {
    BeforeKeys = 1,
    AfterKeys = 2,
}

pub trait ModuleType: Sync {
    fn id(&self) -> u64;

    fn load(
        &'static self,
        version: u16,
        key: &[u8],
        next: NextField<'_>,
    ) -> Result<Arc<dyn ModuleValue>>;

    fn load_auxiliary(&self, version: u16, moment: Moment, next: NextField<'_>) -> Result<()>;

    /// Returns whether the snapshot is to have its record even if that has no fields.
    fn save_auxiliary(
        &self,
        moment: Moment,
        write: &mut dyn FnMut(Field<'_>) -> io::Result<()>,
    ) -> io::Result<bool>;
}

#[cfg(feature = "modules")]
pub fn add_module_type(added: &'static dyn ModuleType) {
    TYPES
        .write()
        .unwrap_or_else(PoisonError::into_inner)
        .push(added);
}

/// `None` unless the name is nine of the letters.
#[cfg(feature = "modules")]
pub fn module_type_id(name: &[u8], version: u64) -> Option<u64> {
    let add =
        |id: u64, letter| Some(id << 6 | LETTERS.iter().position(|known| known == letter)? as u64);
    Some(name.iter().try_fold(0, add).filter(|_| name.len() == 9)? << VERSION_BITS | version)
}

fn name_of(id: u64) -> String {
    let letter = |place: u32| char::from(LETTERS[(id >> (VERSION_BITS + 6 * place)) as usize % 64]);
    (0..9).rev().map(letter).collect()
}

/// The type, and the version that the data was saved in.
fn find(id: u64) -> Option<(&'static dyn ModuleType, u16)> {
    let types = TYPES.read().unwrap_or_else(PoisonError::into_inner);
    let found = types
        .iter()
        .find(|it| it.id() >> VERSION_BITS == id >> VERSION_BITS)?;
    Some((*found, (id % (1 << VERSION_BITS)) as u16))
}

pub fn read_value(input: &mut Input<impl BufRead>, code: u8, key: &[u8]) -> Result<Entry> {
    let id = input.number()?;
    // In the first encoding, only the module knows where its value ends.
    if code == kind::MODULE_1 {
        return Err(Unsupported::error(format!(
            "a module's value ({}) from before Redis 4.0",
            name_of(id)
        )));
    }
    let Some((found, version)) = find(id) else {
        return skip(input, "value", id);
    };
    let value = read_fields(input, id, |next| found.load(version, key, next))?;
    Ok(Entry::with_object(key, Object::Module(value)))
}

pub fn read_auxiliary(input: &mut Input<impl BufRead>) -> Result<()> {
    let id = input.number()?;
    let Some((found, version)) = find(id) else {
        return skip(input, "data", id);
    };
    let moment = match read_field(input)? {
        Some(Field::Integer(1)) => Moment::BeforeKeys,
        Some(Field::Integer(2)) => Moment::AfterKeys,
        _ => bail!(
            "a module's data ({}) does not say when it was saved",
            name_of(id)
        ),
    };
    read_fields(input, id, |next| {
        found.load_auxiliary(version, moment, next)
    })
}

/// Has a module read the fields, which it must do to their end.
fn read_fields<T>(
    input: &mut Input<impl BufRead>,
    id: u64,
    read: impl FnOnce(NextField<'_>) -> Result<T>,
) -> Result<T> {
    let result = read(&mut || read_field(input))?;
    ensure!(
        read_field(input)?.is_none(),
        "its module ({}) has left some of it unread",
        name_of(id)
    );
    Ok(result)
}

/// Reads past the fields, so that a check can go on, and returns the error that names their type.
fn skip<T>(input: &mut Input<impl BufRead>, what: &str, id: u64) -> Result<T> {
    while read_field(input)?.is_some() {}
    let name = name_of(id);
    let module = KNOWN_MODULES
        .iter()
        .find(|(start, _)| name.starts_with(start));
    let module = module.map_or("the module that has this type", |&(_, module)| module);
    Err(Unsupported::skipped(format!(
        "a module's {what} ({name}) unless {module} is loaded"
    )))
}

/// A file names only the type. These are the modules of some types, by how those start.
const KNOWN_MODULES: [(&str, &str); 9] = [
    ("ReJSON-RL", "RedisJSON or valkey-json"),
    ("MBbloom", "RedisBloom"),
    ("CMSk-TYPE", "RedisBloom"),
    ("TopK-TYPE", "RedisBloom"),
    ("TDIS-TYPE", "RedisBloom"),
    ("bloomfltr", "valkey-bloom"),
    ("ft_", "RediSearch"),
    ("scdtype0", "RediSearch"),
    ("TSDB-TYPE", "RedisTimeSeries"),
];

fn read_field(input: &mut Input<impl BufRead>) -> Result<Option<Field<'static>>> {
    Ok(Some(match input.number()? {
        0 => return Ok(None),
        1 | 2 => Field::Integer(input.number()?),
        3 => Field::Float(f32::from_le_bytes(input.array()?)),
        4 => Field::Double(f64::from_le_bytes(input.array()?)),
        5 => Field::Bytes(input.string()?.into()),
        tag => bail!("a module's field has the unknown tag {tag}"),
    }))
}

fn write_field(output: &mut Output<impl Write>, field: Field<'_>) -> io::Result<()> {
    match field {
        Field::Integer(value) => output.number(2).and_then(|()| output.number(value)),
        Field::Float(value) => output
            .number(3)
            .and_then(|()| output.raw(&value.to_le_bytes())),
        Field::Double(value) => output
            .number(4)
            .and_then(|()| output.raw(&value.to_le_bytes())),
        Field::Bytes(bytes) => output.number(5).and_then(|()| output.string(&bytes)),
    }
}

pub fn write_value(
    output: &mut Output<impl Write>,
    key: &[u8],
    value: &dyn ModuleValue,
) -> io::Result<()> {
    output.number(value.id_of_type())?;
    value.save(key, &mut |field| write_field(output, field))?;
    output.number(0)
}

pub fn write_auxiliary<W: Write>(output: &mut Output<W>, moment: Moment) -> io::Result<()> {
    for owner in TYPES.read().unwrap_or_else(PoisonError::into_inner).iter() {
        let mut has_begun = false;
        let mut begin = |output: &mut Output<W>| {
            if !std::mem::replace(&mut has_begun, true) {
                output.raw(&[opcode::MODULE_DATA])?;
                output.number(owner.id())?;
                write_field(output, Field::Integer(moment as u64))?;
            }
            io::Result::Ok(())
        };
        if owner.save_auxiliary(moment, &mut |field| {
            begin(output).and_then(|()| write_field(output, field))
        })? {
            begin(output)?;
        }
        if has_begun {
            output.number(0)?;
        }
    }
    Ok(())
}
