//! Listing keys, and what SCAN shares with HSCAN, SSCAN and ZSCAN.

use crate::commands::description::Categories;
use crate::commands::row::{READONLY, Row, data, family};
use crate::commands::tips::{
    ALL_SHARDS, NONDETERMINISTIC, SPECIAL_REQUEST, SPECIAL_RESPONSE, UNORDERED,
};
use crate::commands::{Context, Error, Outcome, parse};
use crate::glob::Glob;
use crate::resp::{Args, Reply};
use crate::store::{Entry, Item, MOST_PREFETCHED, Table};

#[rustfmt::skip]
pub fn rows() -> Vec<Row> {
    family("generic", Categories::KEYSPACE, [
        data("keys", 2, READONLY, keys).category(Categories::DANGEROUS).tips(&[ALL_SHARDS, UNORDERED])
            .syntax("pattern").doc("Returns all the keys that match a pattern."),
        data("scan", -2, READONLY, scan).tips(&[NONDETERMINISTIC, SPECIAL_REQUEST, SPECIAL_RESPONSE])
            .syntax("cursor:int [MATCH pattern] [COUNT count:int] [TYPE type]").doc("Returns the keys a few at a time."),
    ])
}

pub fn parse_cursor(word: &[u8]) -> Outcome<u64> {
    let cursor = str::from_utf8(word).ok().and_then(|text| text.parse().ok());
    cursor.ok_or(Error::new("ERR invalid cursor"))
}

/// The options of a scan over `len` items of one key. Redis does not read those of a missing key.
pub fn option_words(args: Args<'_>, len: usize) -> &[&[u8]] {
    if len == 0 { &[] } else { args.from(3) }
}

pub struct ScanOptions<'a> {
    pattern: Glob<'a>,
    count: usize,
}

impl<'a> ScanOptions<'a> {
    /// Reads MATCH and COUNT. Any other keyword goes to `other`, with the words after it.
    pub fn parse(
        words: &'a [&'a [u8]],
        mut other: impl FnMut(&[u8], &mut std::slice::Iter<'a, &'a [u8]>) -> Outcome,
    ) -> Outcome<Self> {
        let (mut pattern, mut count, mut words) = (&b"*"[..], 10, words.iter());
        while let Some(word) = words.next() {
            match &*parse::keyword(word) {
                b"MATCH" => pattern = parse::pattern(parse::value(&mut words)?)?,
                b"COUNT" => match parse::integer(parse::value(&mut words)?)? {
                    ..1 => return Err(Error::SYNTAX),
                    given => count = given as usize,
                },
                keyword => other(keyword, &mut words)?,
            }
        }
        let pattern = Glob::new(pattern);
        Ok(Self { pattern, count })
    }

    pub fn matches(&self, name: &[u8]) -> bool {
        self.pattern.matches(name)
    }

    /// Looks at about COUNT items, and returns the next cursor and those that match.
    pub fn scan<'t, T: Item>(&self, table: &'t Table<T>, mut cursor: u64) -> (u64, Vec<&'t T>) {
        let (mut items, mut waiting, mut seen) = (Vec::new(), Vec::new(), 0);
        for _ in 0..self.count.saturating_mul(10) {
            cursor = table.scan(cursor, |item| waiting.push(item));
            if cursor == 0 || seen + waiting.len() >= self.count {
                break;
            } else if waiting.len() >= MOST_PREFETCHED {
                seen += waiting.len();
                self.move_matches(&mut waiting, &mut items);
            }
        }
        self.move_matches(&mut waiting, &mut items);
        (cursor, items)
    }

    /// All are loaded first, so that the waits for memory overlap.
    fn move_matches<'t, T: Item>(&self, from: &mut Vec<&'t T>, to: &mut Vec<&'t T>) {
        from.iter().for_each(|item| item.prefetch());
        to.extend(from.drain(..).filter(|item| self.matches(item.key())));
    }
}

/// Refuses an option that a scan does not have.
pub fn no_other_option(keyword: &[u8]) -> Outcome {
    Err(match keyword {
        b"NOVALUES" => Error::new("ERR NOVALUES option can only be used in HSCAN"),
        _ => Error::SYNTAX,
    })
}

/// Starts a scan's reply. An array of what it found must follow.
pub fn reply_with_cursor(reply: &mut Reply, cursor: u64) {
    reply.array(2);
    reply.bulk_integer(cursor);
}

fn scan(ctx: &mut Context<'_>) -> Outcome {
    let (cursor, mut type_name) = (parse_cursor(ctx.args[1])?, None);
    let options = ScanOptions::parse(ctx.args.from(2), |keyword, rest| match keyword {
        b"TYPE" => parse::value(rest).map(|name| type_name = Some(name)),
        _ => no_other_option(keyword),
    })?;
    let (cursor, mut entries) = options.scan(ctx.db.database().table(), cursor);
    entries.retain(|entry| {
        let actual = entry.type_name().as_bytes();
        !ctx.db.has_expired(entry) && type_name.is_none_or(|name| name.eq_ignore_ascii_case(actual))
    });
    reply_with_cursor(ctx.reply, cursor);
    ctx.reply.bulks(entries.into_iter().map(Entry::key));
    Ok(())
}

fn keys(ctx: &mut Context<'_>) -> Outcome {
    let pattern = Glob::new(parse::pattern(ctx.args[1])?);
    let (start, mut found) = (ctx.reply.mark(), 0);
    for entry in ctx.db.database().table().iter() {
        if pattern.matches(entry.key()) && !ctx.db.has_expired(entry) {
            ctx.reply.bulk(entry.key());
            found += 1;
        }
    }
    ctx.reply.insert_at(start, |reply| reply.array(found));
    Ok(())
}
