//! What a consumer's read or claim does to its group.
//!
//! A command first decides and replies, and then applies the effects here. They are propagated as
//! commands that depend on no clock, and that Redis can replay too.

use smallvec::SmallVec;

use super::find;
use super::groups::CONSUMER_CREATED;
use super::ids::Ids;
use crate::commands::{Context, Outcome};
use crate::journal::Journal;
use crate::store::Key;
use crate::store::stream::{Delivery, Id, IdText, Progress};

const MOST_IDS_IN_RECORD: usize = 100_000;

#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub key: Key<'a>,
    pub group: &'a [u8],
    pub consumer: &'a [u8],
}

#[derive(Default)]
pub struct Effects {
    /// Entries that are the consumer's now, all as of one time.
    pub delivered: SmallVec<[(Id, Delivery); 4]>,
    /// If their counts differ, whether each stayed as it was. Otherwise each rose by one.
    pub keeps_counts: bool,
    /// Pending entries that turned out to have left the stream.
    pub dropped: Ids,
    /// Where the group is now, if it has moved.
    pub progress: Option<Progress>,
    /// Whether the consumer got something that it did not have.
    pub is_active: bool,
}

impl Effects {
    /// Creates the consumer too, if it is new.
    pub fn apply(&self, ctx: &mut Context<'_>, reader: Reader<'_>) -> Outcome {
        let now = ctx.db.now;
        let (group, _) = find::group_mut(ctx.db, reader.key, reader.group)?;
        let is_new = group.add_consumer(reader.consumer, now, None).is_ok();
        if let Some(consumer) = group.consumer_mut(reader.consumer) {
            consumer.seen_at = now;
            consumer.active_at = self.is_active.then_some(now).or(consumer.active_at);
        }
        for &(id, delivery) in &self.delivered {
            (group.assign(id, reader.consumer, delivery)).expect("the consumer exists by now");
        }
        for &id in &self.dropped {
            group.acknowledge(id);
        }
        group.progress = self.progress.unwrap_or(group.progress);

        if is_new {
            ctx.db.changed(reader.key, CONSUMER_CREATED);
        }
        if !self.delivered.is_empty() || !self.dropped.is_empty() || self.progress.is_some() {
            ctx.db.count_write();
        }
        if ctx.journal.is_enabled() {
            self.record(ctx.journal, reader, is_new);
        }
        Ok(())
    }

    fn record(&self, journal: &mut Journal, reader: Reader<'_>, is_new: bool) {
        let (key, group, consumer) = (reader.key.bytes, reader.group, reader.consumer);
        if is_new {
            journal.record([b"XGROUP", &b"CREATECONSUMER"[..], key, group, consumer]);
        }
        if let Some(&(_, first)) = self.delivered.first() {
            let (at, count) = (first.at.to_string(), first.count.to_string());
            // Counts that differ are left to the replay: a record for each would repeat the names.
            let options: &[&str] = if self.delivered.iter().all(|(_, it)| it.count == first.count) {
                &["TIME", &at, "RETRYCOUNT", &count, "FORCE", "JUSTID"]
            } else if self.keeps_counts {
                &["TIME", &at, "FORCE", "JUSTID"]
            } else {
                &["TIME", &at, "FORCE"]
            };
            let options: SmallVec<[_; 6]> = options.iter().map(|word| word.as_bytes()).collect();
            let ids: Ids = self.delivered.iter().map(|&(id, _)| id).collect();
            let start = [b"XCLAIM", key, group, consumer, b"0"];
            record_ids(journal, &start, &ids, &options);
        }
        record_ids(journal, &[b"XACK", key, group], &self.dropped, &[]);
        if let Some(progress) = self.progress {
            let id = progress.last_delivered.text();
            let read = (progress.entries_read).map_or("-1".into(), |read| read.to_string());
            let (id, read) = (id.as_bytes(), read.as_bytes());
            journal.record([
                b"XGROUP",
                &b"SETID"[..],
                key,
                group,
                id,
                b"ENTRIESREAD",
                read,
            ]);
        }
    }
}

fn record_ids(journal: &mut Journal, before: &[&[u8]], ids: &[Id], after: &[&[u8]]) {
    // Each record repeats the names, which must not outweigh the ids.
    let names_len = before.iter().map(|word| word.len()).sum();
    for ids in ids.chunks(MOST_IDS_IN_RECORD.max(names_len)) {
        let texts: Vec<IdText> = ids.iter().map(|id| id.text()).collect();
        let ids = texts.iter().map(|text| text.as_bytes());
        journal.record((before.iter().copied().chain(ids)).chain(after.iter().copied()));
    }
}
