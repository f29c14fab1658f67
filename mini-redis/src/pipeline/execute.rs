//! Running the requests that have arrived.
//!
//! With many keys, a command spends most of its time waiting for memory: once for the bucket, and
//! once for the entry. So requests are taken a batch at a time, and all their waits overlap.

use ae::net::Input;
use arrayvec::ArrayVec;

use super::reply;
use crate::commands::table::{self, Command};
use crate::commands::{self, Origin, Pipeline, Session};
use crate::resp::{self, Args, Limits, Reply, Source, Words};
use crate::state::{ClientId, Server};
use crate::store::{Entry, Key, Table};

/// About as many loads as a core can have in flight.
const LOOK_AHEAD: usize = 16;

/// A request that has been parsed ahead. It holds no pointer into the keyspace, which the requests
/// before it may change.
struct Upcoming {
    words: std::ops::Range<usize>,
    /// Where it ends in the input.
    end: usize,
    command: Option<&'static Command>,
    first_hash: Option<u64>,
}

struct Runner<'a> {
    server: &'a mut Server,
    client: ClientId,
    reply: &'a mut Reply,
    pipeline: &'a mut dyn Pipeline,
}

/// Runs requests until the input has no whole one left, or the client blocks or closes.
pub fn requests(
    server: &mut Server,
    client: ClientId,
    input: &mut Input,
    reply: &mut Reply,
    pipeline: &mut dyn Pipeline,
) {
    let mut runner = Runner {
        server,
        client,
        reply,
        pipeline,
    };
    while !input.is_empty() && runner.server.clients[client].takes_requests() {
        // Once a batch and not once a command, which would cost as much as a GET.
        runner.server.update_clock();
        let is_between_requests = runner.server.clients[client].parser.is_none();
        if is_between_requests && let consumed @ 1.. = runner.run_batch(input) {
            input.consume(consumed);
        } else if !runner.parse_and_run_one(input) {
            break;
        }
    }
}

impl Runner<'_> {
    /// Runs the whole, ordinary requests at the start of `input`, and returns their length.
    fn run_batch(&mut self, input: &[u8]) -> usize {
        let (mut words, mut batch) = (Words::new(), ArrayVec::new());
        parse_ahead(input, &mut words, &mut batch);
        if batch.len() > 1 {
            let db = self.server.clients[self.client].db;
            prefetch(self.server.keyspace.databases()[db].table(), &batch);
        }
        self.server.diagnostics.stopwatch.restart();
        let mut consumed = 0;
        for request in &batch {
            let args = Args::new(&words[request.words.clone()]);
            consumed = request.end;
            if !self.run(args, request.command, request.first_hash) {
                break;
            }
        }
        consumed
    }

    /// For a request that is inline, large, malformed or not all there. Returns whether it ran one.
    fn parse_and_run_one(&mut self, input: &mut Input) -> bool {
        let limits = Limits {
            longest_argument: self.server.config.proto_max_bulk_len,
            authenticated: true,
        };
        let kept = &mut self.server.clients[self.client].parser;
        let mut parser = kept.take().unwrap_or_default();
        let parsed = parser.next(input, limits);
        *kept = (!parser.is_idle()).then_some(parser);
        self.server.diagnostics.stopwatch.restart();
        match parsed {
            Ok(Some(request)) if request.is_empty() => true,
            Ok(Some(request)) => request.with(|args| self.run(args, table::lookup(&args), None)),
            Ok(None) => false,
            Err(error) => {
                self.reply.error(&error.message());
                self.server.close_client(self.client);
                false
            }
        }
    }

    /// Returns whether the client's next request may follow.
    #[inline]
    fn run(
        &mut self,
        args: Args<'_>,
        command: Option<&'static Command>,
        first_hash: Option<u64>,
    ) -> bool {
        let mut session = Session {
            server: self.server,
            id: self.client,
            args,
            reply: self.reply,
            origin: Origin::Client,
            pipeline: self.pipeline,
        };
        commands::execute(&mut session, command, first_hash);
        reply::after_command(self.server, self.client, self.reply);
        self.server.clients[self.client].takes_requests()
    }
}

fn parse_ahead<'a>(
    input: &'a [u8],
    words: &mut Words<'a>,
    batch: &mut ArrayVec<Upcoming, LOOK_AHEAD>,
) {
    let mut rest = input;
    let mut previous: Option<(&[u8], &'static Command)> = None;
    while !batch.is_full() {
        let start = words.len();
        let Some(after) = resp::parse_whole(rest, words) else {
            return;
        };
        rest = after;
        let args = &words[start..];
        // A pipeline mostly repeats one command.
        let command = match previous {
            Some((name, command)) if name == args[0] => Some(command),
            _ => table::lookup(args),
        };
        let keyed = command.filter(|command| command.starts_with_key);
        previous = keyed.map(|command| (args[0], command));
        batch.push(Upcoming {
            words: start..start + args.len(),
            end: input.len() - rest.len(),
            command,
            first_hash: keyed.and(args.get(1)).map(|key| Key::new(key).hash),
        });
    }
}

/// Starts loading every bucket, then every entry that they point to.
fn prefetch(table: &Table<Entry>, batch: &[Upcoming]) {
    let mut hashes: ArrayVec<u64, LOOK_AHEAD> = batch
        .iter()
        .filter_map(|request| request.first_hash)
        .collect();
    hashes.iter().for_each(|&hash| table.prefetch_bucket(hash));
    for depth in 0..2 {
        hashes.retain(|hash| table.prefetch_item(*hash, depth));
    }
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
