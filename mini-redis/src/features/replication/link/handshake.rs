//! Introducing ourselves to the master, and asking for what we lack.

use ae::net::Input;
use anyhow::{Context, Result, bail, ensure};

use super::state::{self, Download, Handshake, Phase, Question};
use super::{go_up, send, take_line};
use crate::client::ClientId;
use crate::features::replication::{branch_history, failover};
use crate::server::Server;

const ID_LENGTH: usize = 40;

pub fn begin(server: &mut Server, master: ClientId) {
    let questions = questions(server);
    send(server, master, &questions[0].1);
    if let Some(link) = state::link_of(server, master) {
        link.phase = Phase::Handshake(questions);
    }
}

fn questions(server: &Server) -> Handshake {
    let (config, state) = (&server.config, &server.replication);
    let mut questions = Handshake::new();
    let mut ask = |question, words: &[&str]| {
        questions.push_back((question, words.iter().copied().map(String::from).collect()));
    };
    match (&*config.masteruser, &*config.masterauth) {
        (_, "") => {}
        ("", password) => ask(Question::Auth, &["AUTH", password]),
        (user, password) => ask(Question::Auth, &["AUTH", user, password]),
    }
    let port = match config.replica_announce_port {
        0 if config.tls_replication && config.tls_port != 0 => config.tls_port,
        0 => config.port,
        announced => announced,
    };
    let port = port.to_string();
    ask(Question::Replconf, &["REPLCONF", "listening-port", &port]);
    let host = &config.replica_announce_ip;
    if !host.is_empty() {
        ask(Question::Replconf, &["REPLCONF", "ip-address", host]);
    }
    // Valkey sends deadlines on fields only to a replica that claims to know its newer format.
    ask(Question::Replconf, &["REPLCONF", "version", "9.0.0"]);
    // The last one tells a mini-redis that we are no Valkey after all. Other masters ignore it.
    let capabilities = [
        "REPLCONF",
        "capa",
        "eof",
        "capa",
        "psync2",
        "capa",
        "mini-redis",
    ];
    ask(Question::Replconf, &capabilities);
    let next = (state.offset + 1).to_string();
    match (&state.backlog, &state.failover) {
        (_, Some(_)) => ask(Question::Psync, &["PSYNC", &state.id, &next, "FAILOVER"]),
        (Some(_), None) => ask(Question::Psync, &["PSYNC", &state.id, &next]),
        (None, None) => ask(Question::Psync, &["PSYNC", "?", "-1"]),
    }
    questions
}

pub fn take_answer(server: &mut Server, master: ClientId, input: &mut Input) -> Result<()> {
    let (Some(answer), Some(link)) = (take_line(input)?, state::link_of(server, master)) else {
        return Ok(());
    };
    let Phase::Handshake(questions) = &mut link.phase else {
        return Ok(());
    };
    let (answered, next) = (questions.pop_front(), questions.front().cloned());
    match answered {
        Some((Question::Auth, _)) => {
            // The rest of an error may repeat the password.
            let code = answer.split(' ').next().unwrap_or_default();
            if answer != "+OK" && server.replication.failover.is_some() {
                failover::abort(server, "the replica refuses our password");
                return Ok(());
            }
            ensure!(answer == "+OK", "it answers AUTH with {code}");
        }
        // A master may not know an option. If it wants a password, it says so again to PSYNC.
        Some((Question::Replconf, _)) => {}
        Some((Question::Psync, _)) | None => return start_sync(server, master, &answer),
    }
    if let Some((_, words)) = next {
        send(server, master, &words);
    }
    Ok(())
}

/// Whether it can name a history.
pub fn is_id(id: &str) -> bool {
    id.len() == ID_LENGTH && id.bytes().all(|it| it.is_ascii_alphanumeric())
}

fn start_sync(server: &mut Server, master: ClientId, answer: &str) -> Result<()> {
    if server.replication.failover.is_some() {
        if !answer.starts_with('+') {
            let why = format!("the replica answers {}", answer.escape_debug());
            failover::abort(server, &why);
            return Ok(());
        }
        failover::finish(server);
    }
    let has_asked_to_continue = server.replication.backlog.is_some();
    match Vec::from_iter(answer.split(' '))[..] {
        ["+FULLRESYNC", id, offset] if is_id(id) => {
            let offset = offset.parse::<i64>().ok().and_then(|it| it.try_into().ok());
            let download = Download {
                id: id.into(),
                offset: offset.with_context(|| format!("it answers PSYNC with {answer}"))?,
                file: tempfile::tempfile_in(".").context("cannot make a file for its snapshot")?,
                received: 0,
                ending: None,
            };
            if let Some(link) = state::link_of(server, master) {
                log::info!("Starting a full sync with the master {}", link.master);
                link.phase = Phase::Downloading(download);
                link.full_syncs += 1;
            }
            return Ok(());
        }
        ["+CONTINUE"] if has_asked_to_continue => {}
        ["+CONTINUE", id] if has_asked_to_continue && is_id(id) => {
            if id != server.replication.id {
                branch_history(server, id.into());
            }
        }
        _ => bail!("it answers PSYNC with {answer}"),
    }
    let offset = server.replication.offset;
    log::info!("The master continues from offset {offset}");
    if let Some(link) = state::link_of(server, master) {
        link.full_syncs = 0;
    }
    go_up(server, master);
    Ok(())
}
