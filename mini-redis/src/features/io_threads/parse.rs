//! An I/O thread's parsing: a client's bytes become requests that can cross to the main thread.

use ae::net::Input;

use super::reports::{Request, Requests};
use crate::pipeline::parse::{self, Consumer, Sliced};
use crate::resp::{Limits, OwnedArgs, Parser};

/// About how many bytes of requests a client gets to run before the others have their turn.
pub const TURN_BYTES: usize = 32 * 1024;

/// Moves one turn's whole requests from `input` to `requests`. `partial` keeps one that is not whole.
///
/// Returns whether there is a turn. Blank lines make an empty one: they show that a replica is alive.
pub fn turn(
    input: &mut Input,
    partial: &mut Option<Box<Parser>>,
    limits: Limits,
    requests: &mut Requests,
) -> bool {
    let mut turn = Turn {
        input_at_start: input.len(),
        first: requests.list.len(),
        has_blank_line: false,
        partial,
        limits,
        requests,
    };
    if let Err(error) = parse::requests(input, &mut turn) {
        turn.requests.list.push(Request::Malformed(Box::new(error)));
    }
    turn.has_blank_line || turn.has_requests()
}

struct Turn<'a> {
    input_at_start: usize,
    /// Where this client's requests begin in the list, which has other clients' too.
    first: usize,
    has_blank_line: bool,
    partial: &'a mut Option<Box<Parser>>,
    limits: Limits,
    requests: &'a mut Requests,
}

impl Turn<'_> {
    fn has_requests(&self) -> bool {
        self.requests.list.len() > self.first
    }
}

impl Consumer for Turn<'_> {
    const LONGEST_BATCH: usize = TURN_BYTES;

    /// An unauthenticated client's turn is one request, which may be the AUTH that lifts its limits.
    fn wants_more(&self, unparsed: usize) -> bool {
        let has_room = self.limits.authenticated && self.input_at_start - unparsed < TURN_BYTES;
        has_room || !self.has_requests()
    }

    fn parser(&mut self) -> (&mut Option<Box<Parser>>, Limits) {
        (self.partial, self.limits)
    }

    fn take_batch(&mut self, input: &[u8], words: &[&[u8]], batch: &[Sliced]) -> usize {
        let consumed = batch.last().map_or(0, |last| last.end);
        let first = self.requests.add_words(&input[..consumed], words);
        let copied = batch.iter().map(|request| Request::Ordinary {
            words: first + request.words.start as u32..first + request.words.end as u32,
            command: request.command.map(|command| command.id),
            first_hash: request.first_hash,
        });
        self.requests.list.extend(copied);
        consumed
    }

    fn take_one(&mut self, request: OwnedArgs, _: usize) {
        if request.is_empty() {
            self.has_blank_line = true;
        } else {
            self.requests.list.push(Request::Owned(Box::new(request)));
        }
    }
}
