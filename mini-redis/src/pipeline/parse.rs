//! Cutting bytes into requests, in one of two ways.
//!
//! A request that is all there is sliced where it lies, with no copy and no state, so a whole batch
//! can be parsed before any of it runs. Any other goes to the incremental parser, which keeps its
//! place between reads: one that is inline, large, malformed or not yet complete.

use std::ops::Range;

use ae::net::Input;
use arrayvec::ArrayVec;

use crate::commands::Session;
use crate::commands::table::{self, Command};
use crate::hooks::{self, Step};
use crate::resp::{self, Limits, OwnedArgs, Parser, ProtocolError, Source, Words};
use crate::store::Key;

/// The most requests that are parsed ahead of the one that runs.
pub const BATCH: usize = 32;

/// A request whose words are slices of the input.
pub struct Sliced {
    /// Which of the batch's words are its own.
    pub words: Range<usize>,
    /// Where it ends in the input.
    pub end: usize,
    pub command: Option<&'static Command>,
    /// The hash of its first argument, if that is a key.
    pub first_hash: Option<u64>,
}

/// Whoever takes the requests: a client's `Executor`, an I/O thread, or the link to a master.
pub trait Consumer {
    /// The most input that one batch may span.
    const LONGEST_BATCH: usize = usize::MAX;

    /// Whether to go on, with `unparsed` bytes left.
    fn wants_more(&self, unparsed: usize) -> bool;

    /// Where a request that has partly arrived is kept, and how large one may be.
    fn parser(&mut self) -> (&mut Option<Box<Parser>>, Limits);

    /// Takes the first requests of a batch, or all, and returns where they end in `input`.
    fn take_batch(&mut self, input: &[u8], words: &[&[u8]], batch: &[Sliced]) -> usize;

    /// Takes a request from the incremental parser. A blank line is one with no words.
    fn take_one(&mut self, request: OwnedArgs, unparsed: usize);
}

/// Hands requests to `consumer` until the input has no whole one left, or it wants no more.
#[inline]
pub fn requests<C: Consumer>(
    input: &mut impl Source,
    consumer: &mut C,
) -> Result<(), ProtocolError> {
    while !input.bytes().is_empty() && consumer.wants_more(input.bytes().len()) {
        let (partial, limits) = consumer.parser();
        // An unauthenticated client's requests go one at a time: AUTH lifts the limits for the next.
        let may_slice = partial.is_none() && limits.authenticated;
        if may_slice && let Some(consumed) = next_batch(input.bytes(), consumer) {
            input.consume(consumed);
            continue;
        }
        match Parser::resume(consumer.parser().0, input, limits)? {
            Some(request) => consumer.take_one(request, input.bytes().len()),
            None => break,
        }
    }
    Ok(())
}

/// Returns how many bytes the consumer took, or `None` if not even one request can be sliced.
#[inline]
fn next_batch<C: Consumer>(input: &[u8], consumer: &mut C) -> Option<usize> {
    let (mut words, mut batch) = (Words::new(), ArrayVec::new());
    slice_whole(
        &input[..input.len().min(C::LONGEST_BATCH)],
        &mut words,
        &mut batch,
    );
    (!batch.is_empty()).then(|| consumer.take_batch(input, &words, &batch))
}

/// Slices the whole requests at the start of `input`, finds their commands and hashes their keys.
fn slice_whole<'a>(input: &'a [u8], words: &mut Words<'a>, batch: &mut ArrayVec<Sliced, BATCH>) {
    let mut rest = input;
    // A pipeline mostly repeats a few commands, and comparing names is quicker than looking one up.
    let mut seen = ArrayVec::<(&[u8], &'static Command), 4>::new();
    while !batch.is_full() {
        let start = words.len();
        let Some(after) = resp::parse_whole(rest, words) else {
            return;
        };
        rest = after;
        let args = &words[start..];
        let known = seen
            .iter()
            .find(|(name, _)| name.len() == args[0].len() && name.iter().eq(args[0]));
        let command = known.map(|&(_, command)| command).or_else(|| {
            let command = table::lookup(args)?;
            if command.is_found_by_name_alone() {
                let _ = seen.try_push((args[0], command));
            }
            Some(command)
        });
        let keyed = command.filter(|command| command.starts_with_key);
        let first_hash = keyed.and(args.get(1)).map(|key| Key::new(key).hash);
        batch.push(Sliced {
            words: start..start + args.len(),
            end: input.len() - rest.len(),
            command,
            first_hash,
        });
    }
}

/// For `--explain`. A batch is parsed at once, but each request's line waits for its turn to run.
#[inline]
pub fn explain(session: &mut Session<'_>, command: Option<&'static Command>) {
    hooks::explain(session.server, || {
        Step::Parse(session.id, &session.args, command)
    });
}

impl Source for Input {
    fn bytes(&self) -> &[u8] {
        self
    }

    fn consume(&mut self, count: usize) {
        self.consume(count);
    }

    fn take(&mut self, count: usize) -> Vec<u8> {
        self.take(count)
    }

    fn need(&mut self, count: usize) {
        self.need(count);
    }
}
