//! XGROUP: creating and removing groups and their consumers.

use super::{find, ids};
use crate::commands::{Context, Error, Outcome, parse};
use crate::resp::Args;
use crate::store::stream::{Entries, Group, Id, Progress, Stream};
use crate::store::{Event, Key, View};

pub const CONSUMER_CREATED: Event = Event::stream("xgroup-createconsumer");

const NO_KEY: Error = Error::new(
    "ERR The XGROUP subcommand requires the key to exist. Note that for CREATE you may want to use the MKSTREAM option to create an empty stream automatically.",
);

/// A consumer's name, which is compared once for each entry that it is given or gives up.
pub fn consumer_name<'a>(db: &View<'_>, word: &'a [u8]) -> Outcome<&'a [u8]> {
    const LONGEST: usize = 4096;
    (word.len() <= LONGEST || db.is_replaying)
        .then_some(word)
        .ok_or(Error::new("ERR consumer name is longer than 4096 bytes"))
}

#[derive(Default)]
struct Options {
    makes_stream: bool,
    entries_read: Option<u64>,
}

impl Options {
    fn parse(args: Args<'_>, is_create: bool) -> Outcome<Self> {
        let mut options = Self::default();
        let mut words = args.from(5).iter();
        while let Some(option) = words.next() {
            match &*parse::keyword(option) {
                b"MKSTREAM" if is_create => options.makes_stream = true,
                b"ENTRIESREAD" if words.len() > 0 => {
                    let read = parse::integer(parse::value(&mut words)?)?;
                    if read < -1 {
                        return Err(Error::new(
                            "ERR value for ENTRIESREAD must be positive or -1",
                        ));
                    }
                    options.entries_read = read.try_into().ok();
                }
                _ => return Err(Error::subcommand_syntax(&args)),
            }
        }
        Ok(options)
    }

    /// The progress of a group that is put at `word`, which is `$` or an id.
    fn progress(
        &self,
        entries: &Entries,
        word: &[u8],
        parse_id: fn(&[u8]) -> Outcome<Id>,
    ) -> Outcome<Progress> {
        let counters = entries.counters();
        Ok(Progress {
            last_delivered: match word {
                b"$" => counters.last_id,
                _ => parse_id(word)?,
            },
            entries_read: (self.entries_read).map(|read| read.min(counters.entries_added)),
        })
    }
}

pub fn create(ctx: &mut Context<'_>) -> Outcome {
    let (key, args) = (ctx.key(2), ctx.args);
    let options = Options::parse(args, true)?;
    let add_to = |stream: &mut Stream| {
        if args.len() > 8 {
            return Err(Error::subcommand_syntax(&args));
        }
        let progress = options.progress(&stream.entries, args[4], ids::exact)?;
        match stream.add_group(args[3], progress) {
            Ok(_) => Ok(()),
            Err(_) => Err(Error::new("BUSYGROUP Consumer Group name already exists")),
        }
    };
    match find::stream_mut(ctx.db, key)? {
        Some(stream) => add_to(stream)?,
        None if options.makes_stream => {
            let mut stream = Stream::default();
            add_to(&mut stream)?;
            ctx.db.insert(key, stream.into_entry(key.bytes));
            // A new group is no change to those who watch the key, but a new key is.
            ctx.db.changed(key, Event::WITHOUT_NOTIFICATION);
        }
        None => return Err(NO_KEY),
    }
    ctx.db.changed(key, Event::stream("xgroup-create"));
    ctx.reply.ok();
    Ok(())
}

pub fn setid(ctx: &mut Context<'_>) -> Outcome {
    let (key, args) = (ctx.key(2), ctx.args);
    let options = Options::parse(args, false)?;
    let (group, entries) = existing_group(ctx.db, key, args[3])?;
    if args.len() > 7 {
        return Err(Error::subcommand_syntax(&args));
    }
    group.progress = options.progress(entries, args[4], ids::exact_or_extreme)?;
    ctx.db.changed(key, Event::stream("xgroup-setid"));
    ctx.reply.ok();
    Ok(())
}

pub fn destroy(ctx: &mut Context<'_>) -> Outcome {
    let key = ctx.key(2);
    let stream = find::stream_mut(ctx.db, key)?.ok_or(NO_KEY)?;
    let existed = stream.groups.remove(ctx.args[3]).is_some();
    if existed {
        ctx.db.changed(key, Event::GROUP_DESTROYED);
    }
    ctx.reply.integer(existed.into());
    Ok(())
}

pub fn createconsumer(ctx: &mut Context<'_>) -> Outcome {
    let (key, now) = (ctx.key(2), ctx.db.now);
    let name = consumer_name(ctx.db, ctx.args[4])?;
    let (group, _) = existing_group(ctx.db, key, ctx.args[3])?;
    let is_new = group.add_consumer(name, now, None).is_ok();
    if is_new {
        ctx.db.changed(key, CONSUMER_CREATED);
    }
    ctx.reply.integer(is_new.into());
    Ok(())
}

pub fn delconsumer(ctx: &mut Context<'_>) -> Outcome {
    let key = ctx.key(2);
    let (group, _) = existing_group(ctx.db, key, ctx.args[3])?;
    let pending = group.remove_consumer(ctx.args[4]);
    if pending.is_some() {
        ctx.db.changed(key, Event::stream("xgroup-delconsumer"));
    }
    ctx.reply.count(pending.unwrap_or(0));
    Ok(())
}

fn existing_group<'a>(
    db: &'a mut View<'_>,
    key: Key<'_>,
    name: &[u8],
) -> Outcome<(&'a mut Group, &'a Entries)> {
    let stream = find::stream_mut(db, key)?.ok_or(NO_KEY)?;
    let group = (stream.groups.get_mut(name)).ok_or_else(|| find::no_group(key.bytes, name))?;
    Ok((group, &stream.entries))
}
