//! From any of a hash's encodings to an entry.

use std::io::BufRead;

use anyhow::{Context, Result, bail, ensure};

use super::input::{Input, Unpack};
use super::read_value::{Values, are_distinct, built_at_once};
use super::{Dialect, kind, listpack};
use crate::config::Config;
use crate::store::Entry;
use crate::store::hash::{self, Field};
use crate::store::packed::{Element, Word};

const REPEATED_FIELD: &str = "a field is there twice";
const BAD_DEADLINE: &str = "a field's deadline is out of range";

/// A name, a value and a deadline.
type OwnedField = (Vec<u8>, Vec<u8>, Option<i64>);

impl<R: BufRead> Values<'_, R> {
    /// A count, and that many fields with their values.
    pub fn hash(&mut self, key: &[u8]) -> Result<Entry> {
        let (count, config) = (self.input.number()?, self.config);
        let words = self.gather(built_at_once(count, config.hash_max_listpack_entries), 2)?;
        let pairs = words.as_chunks().0.iter();
        let fields = Vec::from_iter(pairs.map(|[name, value]| borrowed(name, value, None)));
        let mut entry = hash_of(key, &fields, config)?;
        let (mut name, mut value) = (Vec::new(), Vec::new());
        for _ in fields.len() as u64..count {
            self.input.string_into(&mut name)?;
            self.input.string_into(&mut value)?;
            ensure!(
                hash::insert(&mut entry, &name, &value, None, config),
                REPEATED_FIELD
            );
        }
        Ok(entry)
    }

    /// The same, with a deadline before each field in Redis's files, and after it in Valkey's.
    pub fn hash_with_deadlines(&mut self, key: &[u8], code: u8) -> Result<Entry> {
        let is_valkey = code == kind::VALKEY_HASH_WITH_TTLS && self.dialect == Dialect::Valkey;
        let earliest = match code {
            kind::HASH_WITH_TTLS => self.input.time()?,
            _ => 1,
        };
        let count = self.input.number()?;
        let first = built_at_once(count, self.config.hash_max_listpack_entries);
        let mut read = |_| match is_valkey {
            true => read_valkey_field(&mut self.input),
            false => read_redis_field(&mut self.input, earliest),
        };
        let owned: Vec<_> = (0..first).map(&mut read).collect::<Result<_>>()?;
        let fields = owned
            .iter()
            .map(|(name, value, at)| borrowed(name, value, *at));
        let mut entry = hash_of(key, &Vec::from_iter(fields), self.config)?;
        for field in (first..count).map(read) {
            let (name, value, deadline) = field?;
            let is_new = hash::insert(&mut entry, &name, &value, deadline, self.config);
            ensure!(is_new, REPEATED_FIELD);
        }
        Ok(entry)
    }

    /// One string, with the fields and their values packed inside it.
    pub fn packed_hash(&mut self, key: &[u8], unpack: Unpack) -> Result<Entry> {
        let (config, elements) = (self.config, self.packed_elements(unpack)?);
        let (pairs, []) = elements.as_chunks() else {
            bail!("a pair lacks its second half");
        };
        if let Some(entry) = hash::pack(key, pairs, config) {
            return Ok(entry);
        }
        let fields = pairs
            .iter()
            .map(|&[name, value]| unpacked(name, value, None));
        hash_of(key, &Vec::from_iter(fields), config)
    }

    /// The listpack has a field, its value and its deadline in turn. 0 is no deadline.
    pub fn packed_hash_with_deadlines(&mut self, key: &[u8], code: u8) -> Result<Entry> {
        if code == kind::HASH_LISTPACK_WITH_TTLS {
            let _earliest = self.input.time()?;
        }
        let (config, elements) = (self.config, self.packed_elements(listpack::read)?);
        let field = |triple: &[_]| match *triple {
            [name, value, Element::Integer(0)] => Ok(unpacked(name, value, None)),
            [name, value, Element::Integer(at @ 1..)] => Ok(unpacked(name, value, Some(at))),
            _ => bail!("a field lacks its value or its deadline"),
        };
        let fields: Vec<_> = elements.chunks(3).map(field).collect::<Result<_>>()?;
        hash_of(key, &fields, config)
    }
}

fn read_redis_field(input: &mut Input<impl BufRead>, earliest: i64) -> Result<OwnedField> {
    let later = input.number()?.checked_sub(1);
    let deadline = later.map(|later| earliest.checked_add_unsigned(later).context(BAD_DEADLINE));
    Ok((input.string()?, input.string()?, deadline.transpose()?))
}

fn read_valkey_field(input: &mut Input<impl BufRead>) -> Result<OwnedField> {
    let (name, value) = (input.string()?, input.string()?);
    match input.time()? {
        -1 => Ok((name, value, None)),
        at @ 0.. => Ok((name, value, Some(at))),
        _ => bail!(BAD_DEADLINE),
    }
}

fn borrowed<'a>(name: &'a [u8], value: &'a [u8], deadline: Option<i64>) -> Field<'a> {
    Field {
        name: Word::Borrowed(name),
        value: Word::Borrowed(value),
        deadline: deadline.map(hash::storable),
    }
}

fn unpacked<'a>(name: Element<'a>, value: Element<'a>, deadline: Option<i64>) -> Field<'a> {
    Field {
        name: name.word(),
        value: value.word(),
        deadline: deadline.map(hash::storable),
    }
}

fn hash_of(key: &[u8], fields: &[Field<'_>], config: &Config) -> Result<Entry> {
    ensure!(
        are_distinct(fields.iter().map(|field| &*field.name)),
        REPEATED_FIELD
    );
    Ok(hash::build(key, fields, config))
}
