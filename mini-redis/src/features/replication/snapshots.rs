//! A full sync. Unless it is `diskless`, a child writes a snapshot to a file, and each replica is sent
//! that at its own pace. Then a slow replica holds up neither the others nor the child.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::rc::Rc;

use super::diskless;
use super::replicas::{self, Stage};
use crate::client;
use crate::features::persistence;
use crate::formats::rdb::STREAM_DB;
use crate::hooks;
use crate::server::Server;

/// How much of a snapshot is read at a time.
pub const PIECE: u64 = 256 << 10;
/// How many files may be on their way at once, each taking its room on the disk.
const MOST_FILES: usize = 4;

/// Starts one child for the first replica that waits, and for all others that can take the same
/// snapshot, if a fork is possible.
pub fn start_sync(server: &mut Server) {
    let mut waiting = replicas_at(server, |stage| matches!(stage, Stage::AwaitingFork));
    if waiting.is_empty()
        || !persistence::may_fork(server)
        || server.replication.pipe.is_some()
        || files_being_sent(server) >= MOST_FILES
    {
        return;
    }
    let replicas = &server.replication.replicas;
    let needs = |index: usize| {
        let is_diskless = server.config.repl_diskless_sync && replicas[index].knows_marks;
        (replicas[index].contents, is_diskless)
    };
    let (contents, is_diskless) = needs(waiting[0]);
    waiting.retain(|&index| needs(index) == (contents, is_diskless));
    // The snapshot has these commands, and the stream must make sense from here on.
    hooks::propagate(server);
    server.journal.forget_database();
    let state = &mut server.replication;
    let answer = format!("+FULLRESYNC {} {}\r\n", state.id, state.offset);
    for index in waiting {
        let replica = &mut state.replicas[index];
        replica.stage = Stage::AwaitingSnapshot;
        replica.next = (!replica.wants_snapshot_only).then_some(state.offset);
        if replica.knows_offsets {
            server
                .connections
                .write(replica.connection, answer.as_bytes());
        }
    }
    let fields = vec![(STREAM_DB, state.stream_db.to_string())];
    let output = match is_diskless {
        true => diskless::open(server),
        false => open_file(server),
    };
    persistence::start_export(server, contents, fields, output, finish_sync);
}

/// The file has no name, and goes when the last replica has had it.
fn open_file(server: &mut Server) -> io::Result<File> {
    let file = tempfile::tempfile_in(".")?;
    server.replication.file.insert(file).try_clone()
}

fn finish_sync(server: &mut Server, result: io::Result<()>) {
    let file = server.replication.file.take();
    match (result, file) {
        (Ok(()), None) => diskless::note_child_done(server),
        (Ok(()), Some(file)) => start_downloads(server, file),
        (Err(error), _) => fail_sync(server, &error),
    }
}

pub fn fail_sync(server: &mut Server, error: &io::Error) {
    diskless::close(server);
    let is_in_it = |stage: &Stage| matches!(stage, Stage::AwaitingSnapshot | Stage::Relayed { .. });
    for index in replicas_at(server, is_in_it) {
        let why = format_args!("cannot write a snapshot: {error}");
        replicas::drop_replica(server, index, why);
    }
}

fn start_downloads(server: &mut Server, file: File) {
    let (len, file) = match file.metadata() {
        Ok(metadata) => (metadata.len(), Rc::new(file)),
        Err(error) => return fail_sync(server, &error),
    };
    for index in replicas_at(server, |stage| matches!(stage, Stage::AwaitingSnapshot)) {
        let replica = &mut server.replication.replicas[index];
        let header = format!("${len}\r\n");
        server
            .connections
            .write(replica.connection, header.as_bytes());
        replica.stage = Stage::Downloading {
            file: Rc::clone(&file),
            sent: 0,
            len,
            moved_at: server.keyspace.now,
        };
    }
}

/// Queues the next piece for a replica that is downloading, if it has taken the last.
pub fn send_snapshot(server: &mut Server, index: usize) -> io::Result<()> {
    let replica = &mut server.replication.replicas[index];
    let (client, connection) = (replica.client, replica.connection);
    let Stage::Downloading {
        file,
        sent,
        len,
        moved_at,
    } = &mut replica.stage
    else {
        return Ok(());
    };
    if server.connections.unsent(connection) == 0 {
        let mut piece = vec![0; PIECE.min(*len - *sent) as usize];
        file.read_exact_at(&mut piece, *sent)?;
        *sent += piece.len() as u64;
        server.stats.bytes_to_replicas += piece.len() as u64;
        server.connections.write_owned(connection, piece);
        *moved_at = server.keyspace.now;
        server.clients[client].active_at = server.keyspace.now;
    }
    if sent < len {
        server.connections.notify_when_drained(connection);
        return Ok(());
    }
    // Closing it frees its space, which may be slow.
    if let Stage::Downloading { file, .. } = std::mem::replace(&mut replica.stage, Stage::Online)
        && let Some(file) = Rc::into_inner(file)
    {
        server.keyspace.garbage.push(file);
    }
    note_sent(server, index);
    Ok(())
}

pub fn note_sent(server: &mut Server, index: usize) {
    let replica = &mut server.replication.replicas[index];
    let client = replica.client;
    replica.acknowledged_at = server.keyspace.now;
    server.clients[client].active_at = server.keyspace.now;
    log::info!("Sent the snapshot to the replica {replica}");
    if replica.wants_snapshot_only {
        client::close(server, client);
    }
}

fn files_being_sent(server: &Server) -> usize {
    let files = server
        .replication
        .replicas
        .iter()
        .filter_map(|it| match &it.stage {
            Stage::Downloading { file, .. } => Some(Rc::as_ptr(file)),
            _ => None,
        });
    BTreeSet::from_iter(files).len()
}

/// The indexes of those that are still connected.
pub fn replicas_at(server: &Server, is_wanted: impl Fn(&Stage) -> bool) -> Vec<usize> {
    let replicas = server.replication.replicas.iter().enumerate();
    replicas
        .filter(|(_, it)| is_wanted(&it.stage) && !server.clients[it.client].is_closing)
        .map(|(index, _)| index)
        .collect()
}
