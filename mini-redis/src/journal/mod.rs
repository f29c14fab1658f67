//! Turning what commands did into commands that do the same anywhere, at any later time.
//!
//! A command that changes the keyspace and records nothing here is appended as it was sent. One that
//! records anything is appended as just that: SPOP as SREM, a relative TTL as an absolute one. All
//! that one client's command did makes one *unit*, wrapped in MULTI and EXEC if it has several
//! parts. Units collect in the *feed*, as RESP, until `hooks::propagate` hands them to the
//! append-only file (AOF) and to replicas.

use std::ops::Range;

use smallvec::SmallVec;

use crate::allocator::Exemption;
use crate::store::{Change, Changes};

const MULTI: &[u8] = b"*1\r\n$5\r\nMULTI\r\n";
const EXEC: &[u8] = b"*1\r\n$4\r\nEXEC\r\n";
/// The room that a buffer keeps after a burst.
const KEPT: usize = 1 << 20;

#[derive(Default)]
pub struct Journal {
    /// Who reads it. With neither, nothing is recorded.
    pub feeds_aof: bool,
    pub feeds_replicas: bool,
    /// A module is calling a command whose writes it will tell of itself. Expiry is still recorded.
    pub is_muted: bool,
    /// What the running command has recorded. It waits, because keys that it found expired go first.
    recorded: Vec<u8>,
    recorded_count: usize,
    feed: Vec<u8>,
    /// The parts of it that are for replicas alone.
    messages: Vec<Range<usize>>,
    /// Evicting keys adds to the feed, so it must not count against `maxmemory`.
    exemption: Option<(usize, Exemption)>,
    /// The database that the feed's reader has selected.
    db: Option<usize>,
    /// How many commands are running that may run others.
    depth: usize,
    /// Where the unfinished unit's first command is in the feed, and how many it has.
    unit_start: usize,
    unit_count: usize,
}

impl Journal {
    #[inline]
    pub fn is_enabled(&self) -> bool {
        self.feeds_aof || self.feeds_replicas
    }

    /// Records one command. `words` is not even read while the journal has no reader.
    #[inline]
    pub fn record(&mut self, words: impl IntoIterator<Item: AsRef<[u8]>>) {
        if self.is_enabled() && !self.is_muted {
            let words: SmallVec<[_; 8]> = words.into_iter().collect();
            encode(&words, &mut self.recorded);
            self.recorded_count += 1;
        }
    }

    /// Appends a command that has ended in `db`: as what it recorded, or else as `sent`, if that is given.
    pub fn append_command(&mut self, db: usize, sent: Option<&[&[u8]]>) {
        if self.recorded_count > 0 {
            self.add_to_unit(db, self.recorded_count);
            self.feed.append(&mut self.recorded);
            self.recorded.shrink_to(KEPT);
            self.recorded_count = 0;
        } else if let Some(words) = sent.filter(|_| !self.is_muted) {
            self.add_to_unit(db, 1);
            encode(words, &mut self.feed);
        }
        self.update_exemption();
        self.finish_unit();
    }

    /// Adds a command that replicas must run, and that has no place in an AOF: it changes no data.
    pub fn append_message(&mut self, words: &[&[u8]]) {
        self.add_to_unit(self.db.unwrap_or(0), 1);
        let start = self.feed.len();
        encode(words, &mut self.feed);
        self.messages.push(start..self.feed.len());
    }

    /// Appends the keys and fields that have expired or were evicted, which no reader should decide
    /// for itself.
    pub fn append_removals(&mut self, changes: &Changes) {
        let mut fields = Vec::new();
        for change in changes.iter() {
            match change {
                Change::Key { db, key, event } if event.is_spontaneous() => {
                    self.append_removal(db, &[b"DEL", key]);
                }
                Change::ExpiredField { name } => fields.push(name),
                Change::Key { db, key, .. } if !fields.is_empty() => {
                    self.append_removal(db, &[&[b"HDEL", key], &fields[..]].concat());
                    fields.clear();
                }
                Change::Key { .. } | Change::Database { .. } => {}
            }
        }
    }

    fn append_removal(&mut self, db: usize, words: &[&[u8]]) {
        self.add_to_unit(db, 1);
        encode(words, &mut self.feed);
        self.update_exemption();
        self.finish_unit();
    }

    /// Until the matching [`Self::leave`], all that is appended belongs to one unit.
    #[inline]
    pub fn enter(&mut self) {
        self.depth += 1;
    }

    #[inline]
    pub fn leave(&mut self) {
        self.depth -= 1;
        self.finish_unit();
    }

    /// Whether the running command was run by another. A snapshot now might hold half a unit.
    pub fn is_nested(&self) -> bool {
        self.depth > 1
    }

    /// Whether a command that may run others, or turn the loop, is running.
    pub fn is_in_command(&self) -> bool {
        self.depth > 0
    }

    #[inline]
    pub fn feed_len(&self) -> usize {
        self.feed.len()
    }

    /// Whether there may be whole units to take.
    #[inline]
    pub fn has_units(&self) -> bool {
        !self.feed.is_empty()
    }

    /// The whole units, as replicas get them.
    pub fn units(&self) -> &[u8] {
        match self.unit_count {
            0 => &self.feed,
            _ => &self.feed[..self.unit_start],
        }
    }

    /// Hands over the whole units without their messages, and forgets them.
    pub fn take_units<R>(&mut self, take: impl FnOnce(&[u8]) -> R) -> R {
        let whole = self.units().len();
        let mut kept = self
            .messages
            .first()
            .map_or(whole, |first| first.start.min(whole));
        let taken = self
            .messages
            .partition_point(|message| message.start < whole);
        let mut taken = self.messages.drain(..taken).peekable();
        while let Some(message) = taken.next() {
            let following = message.end..taken.peek().map_or(whole, |next| next.start);
            self.feed.copy_within(following.clone(), kept);
            kept += following.len();
        }
        drop(taken);
        for message in &mut self.messages {
            *message = message.start - whole..message.end - whole;
        }
        let result = take(&self.feed[..kept]);
        self.feed.drain(..whole);
        self.feed.shrink_to(KEPT);
        self.update_exemption();
        self.unit_start = 0;
        result
    }

    /// Gives back the room that is kept for the next burst.
    pub fn shrink(&mut self) {
        self.recorded.shrink_to_fit();
        self.feed.shrink_to_fit();
        self.update_exemption();
    }

    /// Whether there are writes that cannot be taken yet.
    pub fn has_unfinished_unit(&self) -> bool {
        self.unit_count > 0
    }

    /// The bytes of those writes.
    #[cfg(feature = "scripts")]
    pub fn unfinished_len(&self) -> usize {
        self.feed.len() - self.units().len()
    }

    /// Makes the next unit select its database, for a reader that starts there.
    pub fn forget_database(&mut self) {
        self.db = None;
    }

    fn add_to_unit(&mut self, db: usize, count: usize) {
        if self.db.replace(db) != Some(db) {
            let mut digits = itoa::Buffer::new();
            encode(&["SELECT", digits.format(db)], &mut self.feed);
        }
        if self.unit_count == 0 {
            self.unit_start = self.feed.len();
        }
        self.unit_count += count;
    }

    #[inline]
    fn finish_unit(&mut self) {
        if self.depth > 0 {
            return;
        }
        if self.unit_count > 1 {
            self.feed
                .splice(self.unit_start..self.unit_start, MULTI.iter().copied());
            self.feed.extend_from_slice(EXEC);
            let messages = self.messages.iter_mut().rev();
            for moved in messages.take_while(|message| message.start >= self.unit_start) {
                *moved = moved.start + MULTI.len()..moved.end + MULTI.len();
            }
        }
        self.unit_count = 0;
    }

    fn update_exemption(&mut self) {
        let bytes = self.feed.capacity();
        if self
            .exemption
            .as_ref()
            .is_none_or(|(exempt, _)| *exempt != bytes)
        {
            self.exemption = Some((bytes, Exemption::new(bytes)));
        }
    }
}

/// A command as RESP.
pub fn encode(words: &[impl AsRef<[u8]>], bytes: &mut Vec<u8>) {
    encode_header(b'*', words.len(), bytes);
    for word in words {
        encode_header(b'$', word.as_ref().len(), bytes);
        bytes.extend_from_slice(word.as_ref());
        bytes.extend_from_slice(b"\r\n");
    }
}

#[inline]
fn encode_header(marker: u8, number: usize, bytes: &mut Vec<u8>) {
    bytes.push(marker);
    bytes.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
    bytes.extend_from_slice(b"\r\n");
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Without the headers.
    fn take(journal: &mut Journal) -> String {
        let text = journal.take_units(|units| String::from_utf8(units.to_vec()).unwrap());
        let words: Vec<_> = text
            .lines()
            .filter(|line| !line.starts_with(['*', '$']))
            .collect();
        words.join(" ")
    }

    #[test]
    fn an_unfinished_unit_stays_behind() {
        let mut journal = Journal {
            feeds_aof: true,
            ..Journal::default()
        };
        journal.append_command(0, Some(&[b"INCR", b"a"]));
        journal.enter();
        journal.append_command(0, Some(&[b"INCR", b"b"]));
        assert_eq!(take(&mut journal), "SELECT 0 INCR a");
        journal.record(["SREM", "s", "x"]);
        journal.append_command(3, Some(&[b"SPOP", b"s"]));
        assert_eq!(take(&mut journal), "");
        journal.leave();
        assert_eq!(take(&mut journal), "MULTI INCR b SELECT 3 SREM s x EXEC");
    }

    #[test]
    fn messages_stay_out_of_the_aof() {
        let mut journal = Journal::default();
        for key in [b"a", b"b"] {
            journal.enter();
            journal.append_message(&[b"PUBLISH", b"c", b"before"]);
            journal.append_command(0, Some(&[b"INCR", key]));
            if key == b"b" {
                assert_eq!(take(&mut journal), "SELECT 0 MULTI INCR a EXEC");
            }
            journal.append_message(&[b"PUBLISH", b"c", b"after"]);
            journal.leave();
        }
        assert!(journal.units().ends_with(&[b"after\r\n", EXEC].concat()));
        assert_eq!(take(&mut journal), "MULTI INCR b EXEC");
    }
}
