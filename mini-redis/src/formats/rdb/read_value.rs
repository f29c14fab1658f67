//! From any of a value's encodings to an entry.

use std::io::BufRead;
use std::mem;
use std::sync::Arc;

use ahash::AHashSet;
use anyhow::{Context, Result, bail, ensure};
use arrayvec::ArrayVec;

use super::input::{Input, Unpack};
use super::{Dialect, foreign, kind, listpack, modules, node_sort, older, read_stream};
use crate::config::Config;
use crate::resp::LARGE_ARGUMENT;
use crate::store::list::{self, End, List};
use crate::store::packed::{self, Element};
use crate::store::{Entry, Kind, Text, hash, set, sorted_set};

/// No packed value holds so much, though its integers are longer as text.
const MOST_GATHERED: usize = 4 * packed::MOST_BYTES;

const REPEATED_MEMBER: &str = "a member is there twice";
const BAD_SCORE: &str = "a score is not a number";

pub struct Values<'a, R> {
    pub input: Input<R>,
    pub dialect: Dialect,
    pub config: &'a Config,
    /// Room for a string, kept from one to the next.
    buffer: Vec<u8>,
    /// The same for the strings that are packed together.
    gathered: Vec<u8>,
}

impl<'a, R: BufRead> Values<'a, R> {
    pub fn new(input: Input<R>, config: &'a Config) -> Self {
        Self {
            input,
            dialect: Dialect::default(),
            config,
            buffer: Vec::new(),
            gathered: Vec::new(),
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
        self.input.string_into(&mut self.buffer)?;
        if self.buffer.len() < LARGE_ARGUMENT {
            return Ok(Text::Borrowed(&self.buffer).to_entry(key));
        }
        self.buffer.shrink_to_fit();
        Ok(Text::Shared(&Arc::new(mem::take(&mut self.buffer))).to_entry(key))
    }

    fn collection(&mut self, code: u8, key: &[u8]) -> Result<Option<Entry>> {
        use kind::*;
        let empty_list = || Entry::new(key, Kind::List, &[]);
        let entry = match code {
            LIST => self.list(empty_list())?,
            SET => self.set(key)?,
            HASH => self.hash(key)?,
            SORTED_SET => self.sorted_set(key, binary_score)?,
            SORTED_SET_WITH_TEXT_SCORES => self.sorted_set(key, text_score)?,
            LIST_ZIPLIST => self.packed_items(empty_list(), older::ziplist)?,
            LIST_OF_ZIPLISTS | LIST_OF_LISTPACKS => self.nodes(empty_list(), code)?,
            SET_INTSET => self.packed_set(key, older::intset)?,
            SET_LISTPACK => self.packed_set(key, listpack::read)?,
            HASH_ZIPMAP => self.packed_hash(key, older::zipmap)?,
            HASH_ZIPLIST => self.packed_hash(key, older::ziplist)?,
            HASH_LISTPACK => self.packed_hash(key, listpack::read)?,
            EARLY_HASH_WITH_TTLS | HASH_WITH_TTLS => self.hash_with_deadlines(key, code)?,
            EARLY_HASH_LISTPACK_WITH_TTLS | HASH_LISTPACK_WITH_TTLS => {
                self.packed_hash_with_deadlines(key, code)?
            }
            SORTED_SET_ZIPLIST => self.packed_sorted_set(key, older::ziplist)?,
            SORTED_SET_LISTPACK => self.packed_sorted_set(key, listpack::read)?,
            STREAM_1 | STREAM_2 | STREAM_3 | STREAM_4 | STREAM_5 => {
                read_stream::read(&mut self.input, code, self.config)?.into_entry(key)
            }
            MODULE_1 | MODULE_2 => modules::read_value(&mut self.input, code, key)?,
            ARRAY => return Err(foreign::skip_array(&mut self.input)?),
            _ => bail!("its type, {code}, is unknown"),
        };
        let is_empty = match entry.kind() {
            Kind::List => List::of(&entry).is_empty(),
            Kind::Set => set::Set::of(&entry).is_empty(),
            Kind::Hash => hash::Hash::of(&entry).is_empty(),
            Kind::SortedSet => sorted_set::SortedSet::of(&entry).is_empty(),
            Kind::String | Kind::Stream | Kind::Module => false,
        };
        Ok((!is_empty).then_some(entry))
    }

    /// A count, and that many items.
    fn list(&mut self, mut entry: Entry) -> Result<Entry> {
        for _ in 0..self.input.number()? {
            self.input.string_into(&mut self.buffer)?;
            list::push(&mut entry, End::Tail, &self.buffer, self.config);
        }
        Ok(entry)
    }

    /// A count, and that many members.
    fn set(&mut self, key: &[u8]) -> Result<Entry> {
        let (count, config) = (self.input.number()?, self.config);
        let most_packed = (config.set_max_listpack_entries).max(config.set_max_intset_entries);
        let members = self.gather(built_at_once(count, most_packed), 1)?;
        let mut entry = set_of(key, &members, config)?;
        for _ in members.len() as u64..count {
            self.input.string_into(&mut self.buffer)?;
            let is_new = set::insert(&mut entry, &self.buffer, config);
            ensure!(is_new, REPEATED_MEMBER);
        }
        Ok(entry)
    }

    /// Reads `count` groups of `width` strings, or fewer once they are too long to be packed.
    pub fn gather(&mut self, count: u64, width: usize) -> Result<Vec<&[u8]>> {
        let mut ranges = Vec::with_capacity(count as usize * width);
        self.gathered.clear();
        while ranges.len() < count as usize * width && self.gathered.len() < MOST_GATHERED {
            for _ in 0..width {
                let start = self.gathered.len();
                self.input.append_string(&mut self.gathered)?;
                ranges.push(start..self.gathered.len());
            }
        }
        Ok(Vec::from_iter(
            ranges.into_iter().map(|it| &self.gathered[it]),
        ))
    }

    /// A count, and that many members with their scores.
    fn sorted_set(
        &mut self,
        key: &[u8],
        read_score: fn(&mut Input<R>) -> Result<f64>,
    ) -> Result<Entry> {
        let count = self.input.number()?;
        let first = built_at_once(count, self.config.zset_max_listpack_entries);
        let mut read_item = |_| Ok((self.input.string()?, read_score(&mut self.input)?));
        let items: Result<Vec<_>> = (0..first).map(&mut read_item).collect();
        let mut entry = sorted_set_of(key, &items?, self.config)?;
        for item in (first..count).map(read_item) {
            let ((member, score), mut is_new) = (item?, false);
            sorted_set::update(&mut entry, &member, self.config, |old| {
                is_new = old.is_none();
                Some(score)
            });
            ensure!(is_new, REPEATED_MEMBER);
        }
        Ok(entry)
    }

    /// One string, with a list's items packed inside it.
    fn packed_items(&mut self, mut entry: Entry, unpack: Unpack) -> Result<Entry> {
        self.input.string_into(&mut self.buffer)?;
        list::extend(
            &mut entry,
            &self.input.unpack(&self.buffer, unpack)?,
            self.config,
        );
        Ok(entry)
    }

    pub fn packed_elements(&mut self, unpack: Unpack) -> Result<Vec<Element<'_>>> {
        self.input.string_into(&mut self.buffer)?;
        self.input.unpack(&self.buffer, unpack)
    }

    fn packed_set(&mut self, key: &[u8], unpack: Unpack) -> Result<Entry> {
        let (config, elements) = (self.config, self.packed_elements(unpack)?);
        let integers = Vec::from_iter(elements.iter().map_while(|element| match *element {
            Element::Integer(value) => Some(value),
            Element::Bytes(_) => None,
        }));
        if integers.len() == elements.len()
            && integers.is_sorted_by(|a, b| a < b)
            && let Some(entry) = set::pack_integers(key, &integers, config)
        {
            return Ok(entry);
        }
        let members = Vec::from_iter(elements.into_iter().map(Element::word));
        set_of(key, &members, config)
    }

    /// One string, with members and their scores packed inside it.
    fn packed_sorted_set(&mut self, key: &[u8], unpack: Unpack) -> Result<Entry> {
        let (config, elements) = (self.config, self.packed_elements(unpack)?);
        let (pairs, []) = elements.as_chunks() else {
            bail!("a pair lacks its second half");
        };
        let mut items = Vec::with_capacity(pairs.len());
        for &[member, score] in pairs {
            let score = match score {
                Element::Integer(value) => value as f64,
                Element::Bytes(text) => parse_score(text)?,
            };
            items.push((member.word(), score));
        }
        sorted_set_of(key, &items, config)
    }

    fn nodes(&mut self, mut entry: Entry, code: u8) -> Result<Entry> {
        for _ in 0..self.input.number()? {
            let unpack: Unpack = match code {
                kind::LIST_OF_ZIPLISTS => older::ziplist,
                _ => match self.input.number()? {
                    node_sort::ONE_ITEM => |item, _| Ok(vec![Element::Bytes(item)]),
                    node_sort::LISTPACK => listpack::read,
                    other => bail!("a list has a node of the unknown sort {other}"),
                },
            };
            entry = self.packed_items(entry, unpack)?;
        }
        Ok(entry)
    }
}

/// Adding to a packed value searches it, so all the items that might be packed go in at once.
pub fn built_at_once(count: u64, most_packed: usize) -> u64 {
    count.min(most_packed.clamp(1024, u16::MAX.into()) as u64)
}

fn set_of(key: &[u8], members: &[impl AsRef<[u8]>], config: &Config) -> Result<Entry> {
    ensure!(
        are_distinct(members.iter().map(AsRef::as_ref)),
        REPEATED_MEMBER
    );
    Ok(set::build_of_distinct(key, members, config))
}

fn sorted_set_of(key: &[u8], items: &[(impl AsRef<[u8]>, f64)], config: &Config) -> Result<Entry> {
    let items = items
        .iter()
        .map(|(member, score)| (member.as_ref(), *score));
    ensure!(
        are_distinct(items.clone().map(|item| item.0)),
        REPEATED_MEMBER
    );
    Ok(sorted_set::build(key, items.collect(), config))
}

pub fn are_distinct<'a>(mut names: impl ExactSizeIterator<Item = &'a [u8]>) -> bool {
    // Comparing a few with each other is quicker than making a table.
    const FEW: usize = 16;
    if names.len() <= FEW {
        let names = ArrayVec::<_, FEW>::from_iter(names.map(Element::Bytes));
        return (1..names.len()).all(|index| !names[..index].contains(&names[index]));
    }
    let mut seen = AHashSet::with_capacity(names.len());
    names.all(|name| seen.insert(name))
}

fn binary_score(input: &mut Input<impl BufRead>) -> Result<f64> {
    checked_score(Some(f64::from_le_bytes(input.array()?)))
}

fn text_score(input: &mut Input<impl BufRead>) -> Result<f64> {
    match input.byte()? {
        253 => bail!(BAD_SCORE),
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
    checked_score(score)
}

fn checked_score(score: Option<f64>) -> Result<f64> {
    score.filter(|score| !score.is_nan()).context(BAD_SCORE)
}
