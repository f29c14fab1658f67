//! `--explain yes`: narrating each request as it happens, a line for each stage.

use std::collections::BTreeSet;
use std::panic::Location;
use std::{fmt, mem};

use super::observe;
use crate::client::{self, ClientId};
use crate::commands::table::{self, Command};
use crate::commands::{Error, Outcome};
use crate::hooks::{Admission, Ended};
use crate::resp::Args;
use crate::server::Server;

/// The most words, and bytes of each, that are shown.
const SHOWN: (usize, usize) = (8, 40);

/// What a stage of the pipeline has just done, or is about to.
pub enum Step<'a> {
    Accept(ClientId),
    /// With the number of bytes.
    Read(ClientId, usize),
    /// With the number of requests, which an I/O thread has read and parsed.
    ReadByThread(ClientId, usize),
    Parse(ClientId, &'a [&'a [u8]], Option<&'static Command>),
    Gate(ClientId, Result<Admission, &'a Error>),
    Call(ClientId, Ended, &'a Outcome),
    /// With the number of bytes.
    Reply(ClientId, usize),
    Flush,
    Sleep,
}

#[derive(Default)]
pub struct Narration {
    iteration: u64,
    /// The clients whose replies wait for the next flush.
    answered: BTreeSet<ClientId>,
    /// A sleep is mentioned only after something else, or cron would fill the log.
    has_spoken: bool,
}

impl Narration {
    pub fn next_iteration(&mut self) {
        self.iteration += 1;
    }
}

/// Each line names the file that this is called from. `step` is a closure so that it costs nothing
/// while there is no narration.
#[inline]
#[track_caller]
pub fn explain<'a>(server: &mut Server, step: impl FnOnce() -> Step<'a>) {
    if server.config.explain {
        narrate(server, step(), Location::caller());
    }
}

#[cold]
fn narrate(server: &mut Server, step: Step<'_>, at: &Location<'_>) {
    let (stage, client, text) = match step {
        Step::Accept(client) => {
            let address = client::address_of(server, client);
            ("accept", Some(client), format!("connected from {address}"))
        }
        Step::Read(client, bytes) => ("read", Some(client), format!("{bytes} bytes")),
        Step::ReadByThread(client, count) => (
            "read",
            Some(client),
            format!("{count} parsed by an I/O thread"),
        ),
        Step::Parse(client, words, command) => {
            // A renamed command's passwords must be found too, and its new name may be a secret.
            let mut words = words.to_vec();
            if let Some(command) = command.filter(|_| table::has_renames()) {
                words[0] = command.first_word().as_bytes();
            }
            ("parse", Some(client), request(&words, command))
        }
        Step::Gate(client, verdict) => ("gate", Some(client), admission(verdict)),
        Step::Call(client, ended, outcome) => ("call", Some(client), call(&ended, outcome)),
        Step::Reply(_, 0) => return,
        Step::Reply(client, bytes) => {
            server.diagnostics.narration.answered.insert(client);
            ("reply", Some(client), format!("{bytes} bytes queued"))
        }
        Step::Flush => return narrate_flush(server, at),
        Step::Sleep if !server.diagnostics.narration.has_spoken => return,
        Step::Sleep => ("sleep", None, "until the next event".into()),
    };
    say(server, stage, client, text, at);
    server.diagnostics.narration.has_spoken = stage != "sleep";
    // Narrating is no part of the next command's time.
    server.diagnostics.restart_stopwatch();
}

fn narrate_flush(server: &mut Server, at: &Location<'_>) {
    if let bytes @ 1.. = server.journal.units().len() {
        let readers = match (server.journal.feeds_aof, server.journal.feeds_replicas) {
            (true, true) => "the AOF and replicas",
            (true, false) => "the AOF",
            (false, _) => "replicas",
        };
        say(
            server,
            "flush",
            None,
            format!("{bytes} bytes to {readers}"),
            at,
        );
    }
    for id in mem::take(&mut server.diagnostics.narration.answered) {
        if let Some(connection) = server.clients.get(id).and_then(|it| it.connection) {
            let bytes = server.connections.unsent(connection);
            say(
                server,
                "flush",
                Some(id),
                format!("{bytes} bytes to the socket"),
                at,
            );
        }
    }
}

/// A misspelt command may be followed by a password, so nothing of it is shown.
fn request(words: &[&[u8]], command: Option<&Command>) -> String {
    if command.is_none() {
        return format!("an unknown command of {} words", words.len());
    }
    let quoted =
        observe::shown(Args::new(words), SHOWN).map(|word| format!("\"{}\"", word.escape_ascii()));
    Vec::from_iter(quoted).join(" ")
}

fn admission(verdict: Result<Admission, &Error>) -> String {
    match verdict {
        Ok(Admission::Call(_)) => "admitted".into(),
        Ok(Admission::Queued) => "queued for EXEC".into(),
        Ok(Admission::Postponed) => "postponed by a pause".into(),
        Err(error) => format!("refused with {}", code(error)),
    }
}

fn call(ended: &Ended, outcome: &Outcome) -> String {
    let name = ended.command.name;
    match outcome {
        Err(error) => format!("{name} failed with {}", code(error)),
        Ok(()) if ended.must_wait => format!("{name} waits for a key"),
        Ok(()) if ended.has_written => format!("{name} changed the data"),
        Ok(()) => format!("{name} changed no data"),
    }
}

/// An error's first word. The rest may quote a secret.
fn code(error: &Error) -> impl fmt::Display {
    let word = error
        .text()
        .split(|&byte| byte == b' ')
        .next()
        .unwrap_or_default();
    word[..word.len().min(SHOWN.1)].escape_ascii()
}

fn say(server: &Server, stage: &str, client: Option<ClientId>, text: String, at: &Location<'_>) {
    let iteration = server.diagnostics.narration.iteration;
    let client = client.map_or(String::new(), |it| format!("client {}", it.number));
    let file = at.file().rsplit("src/").next().unwrap_or_default();
    let line = format_args!("iteration {iteration:<4} {stage:<6} {client:<9} {text:<32} {file}");
    // Past `loglevel`, since it was asked for by name.
    log::logger().log(
        &log::Record::builder()
            .level(log::Level::Info)
            .args(line)
            .build(),
    );
}
