//! An I/O thread's parsing: a client's bytes become requests that can cross to the main thread.

use ae::net::Input;

use crate::pipeline::look_ahead::{self, Batch};
use crate::resp::{Limits, Parser, Words};
use crate::state::connections::reports::{Request, Requests};

/// About how many bytes of requests a client gets to run before the others have their turn.
pub const TURN_BYTES: usize = 32 * 1024;

/// Moves one turn's whole requests from `input` to `requests`. `kept` holds one that is not whole.
///
/// Returns whether there is a turn. Blank lines make an empty one: they show that a replica is alive.
pub fn turn(
    input: &mut Input,
    kept: &mut Option<Box<Parser>>,
    limits: Limits,
    requests: &mut Requests,
) -> bool {
    let (at_start, first) = (input.len(), requests.list.len());
    let mut has_blank_line = false;
    while !input.is_empty() {
        // A stranger's requests go one at a time: AUTH lifts the limits for the one behind it.
        let has_enough = !limits.authenticated || at_start - input.len() >= TURN_BYTES;
        if has_enough && requests.list.len() > first {
            break;
        }
        let window = &input[..input.len().min(TURN_BYTES)];
        if kept.is_none()
            && limits.authenticated
            && let consumed @ 1.. = ordinary(window, requests)
        {
            input.consume(consumed);
            continue;
        }
        match Parser::resume(kept, input, limits) {
            Ok(Some(args)) if args.is_empty() => has_blank_line = true,
            Ok(Some(args)) => requests.list.push(Request::Owned(Box::new(args))),
            Ok(None) => break,
            Err(error) => {
                requests.list.push(Request::Malformed(Box::new(error)));
                break;
            }
        }
    }
    has_blank_line || requests.list.len() > first
}

/// Adds the whole, ordinary requests at the start of `input`, and returns their length.
fn ordinary(input: &[u8], requests: &mut Requests) -> usize {
    let (mut words, mut batch) = (Words::new(), Batch::new());
    look_ahead::parse_batch(input, &mut words, &mut batch);
    let consumed = batch.last().map_or(0, |last| last.end);
    let first = requests.add_words(&input[..consumed], &words);
    (requests.list).extend(batch.iter().map(|request| Request::Ordinary {
        words: first + request.words.start as u32..first + request.words.end as u32,
        command: request.command.map(|command| command.id),
        first_hash: request.first_hash,
    }));
    consumed
}
