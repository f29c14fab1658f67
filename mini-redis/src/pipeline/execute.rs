//! Running the requests that have arrived.

use std::ops::Range;

use ae::net::Input;

use super::look_ahead::{self, Batch};
use super::reply;
use crate::commands::table::{self, Command};
use crate::commands::{self, Origin, Pipeline, Session};
use crate::resp::{Args, Limits, OwnedArgs, Parser, ProtocolError, Reply, Source, Words};
use crate::state::connections::reports::{Request, Requests};
use crate::state::{Client, ClientId, Server};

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
        // A stranger's requests go one at a time: AUTH lifts the limits for the one behind it.
        let Client { parser, login, .. } = &runner.server.clients[client];
        let may_look_ahead = parser.is_none() && !login.is_stranger();
        if may_look_ahead && let consumed @ 1.. = runner.run_batch(input) {
            input.consume(consumed);
        } else if !runner.parse_and_run_one(input) {
            break;
        }
    }
}

/// Runs the requests in `turn`, which an I/O thread has parsed, until the client blocks or closes.
/// Returns those that are left.
pub fn parsed_requests(
    server: &mut Server,
    client: ClientId,
    requests: &Requests,
    mut turn: Range<usize>,
    reply: &mut Reply,
    pipeline: &mut dyn Pipeline,
) -> Range<usize> {
    server.start_timing();
    let db = server.clients[client].db;
    let mut may_go_on = server.clients[client].takes_requests();
    let mut runner = Runner {
        server,
        client,
        reply,
        pipeline,
    };
    while may_go_on && let Some(next) = turn.next() {
        let keys = runner.server.keyspace.databases()[db].table();
        look_ahead::fetch_parsed_keys(keys, &requests.list, next);
        may_go_on = match &requests.list[next] {
            Request::Ordinary {
                words,
                command,
                first_hash,
            } => requests.with_args(words, |args| {
                runner.run(args, command.map(table::get), *first_hash)
            }),
            Request::Owned(request) => runner.run_owned(request),
            Request::Malformed(error) => runner.reject(**error),
        };
    }
    turn
}

/// Runs a request that arrived earlier.
pub fn kept_request(
    server: &mut Server,
    client: ClientId,
    request: &OwnedArgs,
    reply: &mut Reply,
    pipeline: &mut dyn Pipeline,
) {
    server.start_timing();
    let mut runner = Runner {
        server,
        client,
        reply,
        pipeline,
    };
    runner.run_owned(request);
}

impl Runner<'_> {
    /// Runs the whole, ordinary requests at the start of `input`, and returns their length.
    fn run_batch(&mut self, input: &[u8]) -> usize {
        let (mut words, mut batch) = (Words::new(), Batch::new());
        let db = self.server.clients[self.client].db;
        look_ahead::parse_batch(input, &mut words, &mut batch);
        look_ahead::fetch_keys(self.server.keyspace.databases()[db].table(), &batch, &words);
        self.server.start_timing();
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
            authenticated: !self.server.clients[self.client].login.is_stranger(),
        };
        let kept = &mut self.server.clients[self.client].parser;
        let parsed = Parser::resume(kept, input, limits);
        self.server.start_timing();
        match parsed {
            Ok(Some(request)) if request.is_empty() => true,
            Ok(Some(request)) => self.run_owned(&request),
            Ok(None) => false,
            Err(error) => self.reject(error),
        }
    }

    fn run_owned(&mut self, request: &OwnedArgs) -> bool {
        request.with(|args| self.run(args, table::lookup(&args), None))
    }

    /// Nothing can follow a request that is malformed.
    fn reject(&mut self, error: ProtocolError) -> bool {
        self.reply.error(&error.message());
        self.server.close_client(self.client);
        false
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
