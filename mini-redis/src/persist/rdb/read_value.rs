//! From any of a value's encodings to an entry.

use std::io::BufRead;
use std::mem;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use super::input::Input;
use super::{Unsupported, kind, listpack, older, read_stream};
use crate::config::Config;
use crate::resp::LARGE_ARGUMENT;
use crate::store::list::{self, End, List};
use crate::store::packed::Element;
use crate::store::{Entry, Kind, Text, hash, set, sorted_set};

/// The sorts of node in a list of listpacks.
const ONE_ITEM: u64 = 1;
const LISTPACK: u64 = 2;

type Unpack = fn(&[u8]) -> Result<Vec<Element<'_>>>;

pub struct Values<'a, R> {
    pub input: Input<R>,
    config: &'a Config,
    /// Room for the strings of one item, kept from one to the next.
    first: Vec<u8>,
    second: Vec<u8>,
}

impl<'a, R: BufRead> Values<'a, R> {
    pub fn new(input: Input<R>, config: &'a Config) -> Self {
        Self {
            input,
            config,
            first: Vec::new(),
            second: Vec::new(),
        }
    }

    /// `None` for an empty collection, which old versions of Redis could leave behind.
    #[inline]
    pub fn read(&mut self, code: u8, key: &[u8]) -> Result<Option<Entry>> {
        match code {
            kind::STRING => self.string(key).map(Some),
            _ => self.collection(code, key),
        }
    }

    #[inline]
    fn string(&mut self, key: &[u8]) -> Result<Entry> {
        self.input.string_into(&mut self.first)?;
        if self.first.len() < LARGE_ARGUMENT {
            return Ok(Text::Borrowed(&self.first).to_entry(key));
        }
        self.first.shrink_to_fit();
        Ok(Text::Shared(&Arc::new(mem::take(&mut self.first))).to_entry(key))
    }

    fn collection(&mut self, code: u8, key: &[u8]) -> Result<Option<Entry>> {
        use kind::*;
        let empty = |kind| Entry::new(key, kind, &[]);
        let entry = match code {
            LIST => self.plain(empty(Kind::List))?,
            SET => self.plain(empty(Kind::Set))?,
            HASH => self.plain(empty(Kind::Hash))?,
            SORTED_SET => self.scored(empty(Kind::SortedSet), binary_score)?,
            SORTED_SET_WITH_TEXT_SCORES => self.scored(empty(Kind::SortedSet), text_score)?,
            LIST_ZIPLIST => self.packed(empty(Kind::List), older::ziplist)?,
            LIST_OF_ZIPLISTS | LIST_OF_LISTPACKS => self.nodes(empty(Kind::List), code)?,
            SET_INTSET => self.packed(empty(Kind::Set), older::intset)?,
            SET_LISTPACK => self.packed(empty(Kind::Set), listpack::read)?,
            HASH_ZIPMAP => self.packed(empty(Kind::Hash), older::zipmap)?,
            HASH_ZIPLIST => self.packed(empty(Kind::Hash), older::ziplist)?,
            HASH_LISTPACK => self.packed(empty(Kind::Hash), listpack::read)?,
            HASH_LISTPACK_WITH_TTLS => {
                let _earliest_deadline = self.input.time()?;
                self.packed(empty(Kind::Hash), fields_without_ttls)?
            }
            SORTED_SET_ZIPLIST => self.packed(empty(Kind::SortedSet), older::ziplist)?,
            SORTED_SET_LISTPACK => self.packed(empty(Kind::SortedSet), listpack::read)?,
            STREAM_1 | STREAM_2 | STREAM_3 | STREAM_4 | STREAM_5 => {
                read_stream::read(&mut self.input, code, self.config)?.into_entry(key)
            }
            MODULE_1 | MODULE_2 => {
                let name = module_type_name(self.input.number()?);
                return Err(Unsupported::error(format!("a module's value ({name})")));
            }
            ARRAY => return Err(Unsupported::error("an array")),
            _ if HASHES_WITH_TTLS.contains(&code) => return Err(field_ttl()),
            _ => bail!("its type, {code}, is unknown"),
        };
        let is_empty = match entry.kind() {
            Kind::List => List::of(&entry).is_empty(),
            Kind::Set => set::Set::of(&entry).is_empty(),
            Kind::Hash => hash::Hash::of(&entry).is_empty(),
            Kind::SortedSet => sorted_set::SortedSet::of(&entry).is_empty(),
            Kind::String | Kind::Stream => false,
        };
        Ok((!is_empty).then_some(entry))
    }

    /// A count, and the strings of that many items.
    fn plain(&mut self, mut entry: Entry) -> Result<Entry> {
        for _ in 0..self.input.number()? {
            self.input.string_into(&mut self.first)?;
            if entry.kind() == Kind::Hash {
                self.input.string_into(&mut self.second)?;
            }
            add(&mut entry, &self.first, &self.second, self.config)?;
        }
        Ok(entry)
    }

    fn scored(
        &mut self,
        mut entry: Entry,
        score: fn(&mut Input<R>) -> Result<f64>,
    ) -> Result<Entry> {
        for _ in 0..self.input.number()? {
            self.input.string_into(&mut self.first)?;
            add_scored(
                &mut entry,
                &self.first,
                score(&mut self.input)?,
                self.config,
            )?;
        }
        Ok(entry)
    }

    /// One string, with items packed inside it.
    fn packed(&mut self, mut entry: Entry, unpack: Unpack) -> Result<Entry> {
        self.input.string_into(&mut self.first)?;
        let elements = unpack(&self.first)?;
        let width = 1 + usize::from(matches!(entry.kind(), Kind::Hash | Kind::SortedSet));
        ensure!(
            elements.len().is_multiple_of(width),
            "a pair lacks its second half"
        );
        for item in elements.chunks(width) {
            add(
                &mut entry,
                &item[0].word(),
                &item[width - 1].word(),
                self.config,
            )?;
        }
        Ok(entry)
    }

    fn nodes(&mut self, mut entry: Entry, code: u8) -> Result<Entry> {
        for _ in 0..self.input.number()? {
            let unpack: Unpack = match code {
                kind::LIST_OF_ZIPLISTS => older::ziplist,
                _ => match self.input.number()? {
                    ONE_ITEM => |item| Ok(vec![Element::Bytes(item)]),
                    LISTPACK => listpack::read,
                    other => bail!("a list has a node of the unknown sort {other}"),
                },
            };
            entry = self.packed(entry, unpack)?;
        }
        Ok(entry)
    }
}

/// `second` is a field's value or a member's score, and means nothing to a list or a set.
fn add(entry: &mut Entry, first: &[u8], second: &[u8], config: &Config) -> Result<()> {
    match entry.kind() {
        Kind::Set => ensure!(set::insert(entry, first, config), "a member is there twice"),
        Kind::Hash => ensure!(
            hash::insert(entry, first, second, config),
            "a field is there twice"
        ),
        Kind::SortedSet => add_scored(entry, first, parse_score(second)?, config)?,
        _ => list::push(entry, End::Tail, first, config),
    }
    Ok(())
}

fn add_scored(entry: &mut Entry, member: &[u8], score: f64, config: &Config) -> Result<()> {
    ensure!(!score.is_nan(), "a score is not a number");
    let mut is_new = false;
    sorted_set::update(entry, member, config, |old| {
        is_new = old.is_none();
        Some(score)
    });
    ensure!(is_new, "a member is there twice");
    Ok(())
}

fn binary_score(input: &mut Input<impl BufRead>) -> Result<f64> {
    input.array().map(f64::from_le_bytes)
}

fn text_score(input: &mut Input<impl BufRead>) -> Result<f64> {
    match input.byte()? {
        253 => Ok(f64::NAN),
        254 => Ok(f64::INFINITY),
        255 => Ok(f64::NEG_INFINITY),
        len => {
            let mut text = Vec::new();
            input.append(len.into(), &mut text)?;
            parse_score(&text)
        }
    }
}

fn parse_score(text: &[u8]) -> Result<f64> {
    let score = str::from_utf8(text).ok().and_then(|text| text.parse().ok());
    score.context("a score is not a number")
}

/// The listpack has a field, its value and its deadline in turn. 0 is no deadline.
fn fields_without_ttls(bytes: &[u8]) -> Result<Vec<Element<'_>>> {
    let (elements, mut pairs) = (listpack::read(bytes)?, Vec::new());
    for triple in elements.chunks(3) {
        match *triple {
            [field, value, Element::Integer(0)] => pairs.extend([field, value]),
            [_, _, Element::Integer(_)] => return Err(field_ttl()),
            _ => bail!("a field lacks its value or its deadline"),
        }
    }
    Ok(pairs)
}

fn field_ttl() -> anyhow::Error {
    Unsupported::error("a hash with field TTLs")
}

/// The id holds nine letters of six bits each, above ten bits of version.
pub fn module_type_name(id: u64) -> String {
    const LETTERS: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
    let letter = |place: u32| char::from(LETTERS[(id >> (10 + 6 * place)) as usize % 64]);
    (0..9).rev().map(letter).collect()
}
