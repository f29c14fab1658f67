//! A full sync through no file. The child writes into a pipe, and the server relays that to the
//! replicas, at the pace of the slowest. Its length is not known ahead, so a random *mark* ends it.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::rc::Rc;
use std::sync::Arc;

use ae::Interest;

use super::replicas::Stage;
use super::snapshots::{PIECE, fail_sync, note_sent, replicas_at};
use crate::server::{Loop, Server, random_id};

pub struct Pipe {
    /// A pair of sockets holds more than a pipe proper.
    reader: Rc<UnixStream>,
    mark: String,
    /// The loop wakes when there is more to read.
    is_watched: bool,
    /// Only the child's exit status tells a whole snapshot from one that is cut short.
    is_child_done: bool,
}

/// Starts the transfer to the replicas that await a snapshot, and returns the child's end.
pub fn open(server: &mut Server) -> io::Result<File> {
    let ((reader, writer), mark) = (UnixStream::pair()?, random_id());
    reader.set_nonblocking(true)?;
    let header = format!("$EOF:{mark}\r\n");
    for index in replicas_at(server, |stage| matches!(stage, Stage::AwaitingSnapshot)) {
        let (replica, moved_at) = (&mut server.replication.replicas[index], server.keyspace.now);
        server
            .connections
            .write(replica.connection, header.as_bytes());
        replica.stage = Stage::Relayed { moved_at };
    }
    server.replication.pipe = Some(Pipe {
        reader: Rc::new(reader),
        mark,
        is_watched: false,
        is_child_done: false,
    });
    Ok(OwnedFd::from(writer).into())
}

pub fn note_child_done(server: &mut Server) {
    if let Some(pipe) = &mut server.replication.pipe {
        pipe.is_child_done = true;
    }
}

/// A child that is still writing fails at that.
pub fn close(server: &mut Server) {
    if let Some(pipe) = server.replication.pipe.take() {
        server.defer(move |el, _| el.delete_file_event(&pipe.reader, Interest::READABLE));
    }
}

/// Passes the next piece on, if every replica has taken the last.
#[cold]
pub fn relay(server: &mut Server) {
    let receivers = replicas_at(server, |stage| matches!(stage, Stage::Relayed { .. }));
    if receivers.is_empty() {
        return close(server);
    }
    if are_ready(server, &receivers)
        && let Err(error) = relay_piece(server, &receivers)
    {
        fail_sync(server, &error);
    }
}

fn are_ready(server: &mut Server, receivers: &[usize]) -> bool {
    let mut are_ready = true;
    for &index in receivers {
        let replica = &mut server.replication.replicas[index];
        if server.connections.unsent(replica.connection) > 0 {
            server.connections.notify_when_drained(replica.connection);
            are_ready = false;
        } else {
            let moved_at = server.keyspace.now;
            replica.stage = Stage::Relayed { moved_at };
        }
    }
    are_ready
}

fn relay_piece(server: &mut Server, receivers: &[usize]) -> io::Result<()> {
    let Some(pipe) = &mut server.replication.pipe else {
        return Ok(());
    };
    let mut piece = Vec::with_capacity(PIECE as usize);
    let is_at_end = match (&*pipe.reader).take(PIECE).read_to_end(&mut piece) {
        Err(error) if error.kind() == ErrorKind::WouldBlock => false,
        read => read? < PIECE as usize,
    };
    let is_whole = is_at_end && pipe.is_child_done;
    if is_whole {
        piece.extend(pipe.mark.bytes());
        close(server);
    } else if !is_at_end && !pipe.is_watched {
        pipe.is_watched = true;
        server.defer(watch);
    }
    let piece = Arc::new(piece);
    for &index in receivers.iter().filter(|_| !piece.is_empty()) {
        let replica = &mut server.replication.replicas[index];
        server.stats.bytes_to_replicas += piece.len() as u64;
        server
            .connections
            .write_shared(replica.connection, Arc::clone(&piece));
        if is_whole {
            replica.stage = Stage::AwaitingAck;
            note_sent(server, index);
        }
    }
    Ok(())
}

/// Wakes the loop once. The flush of that iteration reads the pipe.
fn watch(el: &mut Loop, server: &mut Server) {
    let Some(pipe) = &server.replication.pipe else {
        return;
    };
    let reader = Rc::clone(&pipe.reader);
    let watching = el.create_file_event(reader, Interest::READABLE, |el, server, reader, _| {
        el.delete_file_event(reader, Interest::READABLE);
        if let Some(pipe) = &mut server.replication.pipe {
            pipe.is_watched = false;
        }
    });
    if let Err(error) = watching {
        fail_sync(server, &error);
    }
}
