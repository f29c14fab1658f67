//! A full sync: a child writes a snapshot to a file, and each replica is sent that at its own pace.
//!
//! So a slow replica holds up neither the others nor the child, whose copied pages cost memory.

use std::collections::BTreeSet;
use std::io;
use std::os::unix::fs::FileExt;
use std::rc::Rc;

use super::Stage;
use crate::persist::Draft;
use crate::state::Server;
use crate::state::persistence::Purpose;

/// How much of the file is read at a time.
const PIECE: u64 = 256 << 10;
/// How many files may be on their way at once, each taking its room on the disk.
const MOST_FILES: usize = 4;

impl Server {
    /// Starts one child for all the replicas that wait, if any do. It [must be possible](Self::may_fork).
    pub(in crate::state) fn start_sync(&mut self) {
        let waiting = self.replicas_at(|stage| matches!(stage, Stage::AwaitingFork));
        if waiting.is_empty() || self.files_being_sent() >= MOST_FILES {
            return;
        }
        // The snapshot has these commands, and the stream must make sense from here on.
        self.write_log();
        self.journal.forget_database();
        let state = &mut self.replication;
        let answer = format!("+FULLRESYNC {} {}\r\n", state.id, state.offset);
        for index in waiting {
            let replica = &mut state.replicas[index];
            replica.stage = Stage::AwaitingSnapshot;
            replica.next = (!replica.wants_snapshot_only).then_some(state.offset);
            if replica.knows_offsets {
                self.connections
                    .write(replica.connection, answer.as_bytes());
            }
        }
        let started = Draft::for_snapshot().and_then(|draft| self.start_job(Purpose::Sync, draft));
        if let Err(error) = started {
            self.finish_sync(Err(error));
        }
    }

    /// The file has no name from here on, and goes when the last replica has had it.
    pub(in crate::state) fn finish_sync(&mut self, written: io::Result<Draft>) {
        let opened = written.and_then(Draft::into_reader);
        let opened = opened.and_then(|file| Ok((file.metadata()?.len(), Rc::new(file))));
        for index in self.replicas_at(|stage| matches!(stage, Stage::AwaitingSnapshot)) {
            match &opened {
                Ok((len, file)) => {
                    let replica = &mut self.replication.replicas[index];
                    (self.connections).write(replica.connection, format!("${len}\r\n").as_bytes());
                    replica.stage = Stage::Downloading {
                        file: Rc::clone(file),
                        sent: 0,
                        len: *len,
                        moved_at: self.keyspace.now,
                    };
                }
                Err(error) => {
                    self.drop_replica(index, format_args!("cannot write a snapshot: {error}"));
                }
            }
        }
    }

    /// Queues the next piece for a replica that is downloading, if it has taken the last.
    pub(super) fn send_snapshot(&mut self, index: usize) -> io::Result<()> {
        let replica = &mut self.replication.replicas[index];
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
        if self.connections.unsent(connection) == 0 {
            let mut piece = vec![0; PIECE.min(*len - *sent) as usize];
            file.read_exact_at(&mut piece, *sent)?;
            *sent += piece.len() as u64;
            self.connections.write_owned(connection, piece);
            *moved_at = self.keyspace.now;
            self.clients[client].active_at = self.keyspace.now;
        }
        if sent < len {
            self.connections.notify_when_drained(connection);
            return Ok(());
        }
        // Closing it frees its space, which may be slow.
        if let Stage::Downloading { file, .. } =
            std::mem::replace(&mut replica.stage, Stage::Online)
            && let Some(file) = Rc::into_inner(file)
        {
            self.keyspace.garbage.push(Box::new(file));
        }
        replica.acknowledged_at = self.keyspace.now;
        log::info!("Sent the snapshot to the replica {replica}");
        if replica.wants_snapshot_only {
            self.close_client(client);
        }
        Ok(())
    }

    fn files_being_sent(&self) -> usize {
        let files = self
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
    fn replicas_at(&self, is_wanted: impl Fn(&Stage) -> bool) -> Vec<usize> {
        let replicas = self.replication.replicas.iter().enumerate();
        replicas
            .filter(|(_, it)| is_wanted(&it.stage) && !self.clients[it.client].is_closing)
            .map(|(index, _)| index)
            .collect()
    }
}
