//! Batched I/O: an iteration's reads in one system call, and its writes in another.
//!
//! A batch only does early what the plain calls would do next. They take over for whatever it
//! leaves out, so nothing depends on there being a ring.

use std::io;
use std::iter::Zip;
use std::os::fd::{AsFd, BorrowedFd};
use std::vec::Drain;

use super::Connections;
use super::buffer_pool::BufferPool;
use super::ring::Ring;

/// The most operations in one system call.
pub(super) const BATCH: usize = 256;

/// A lone operation is faster as a plain call.
const LEAST: usize = 2;

pub(super) type Outcomes = Vec<io::Result<usize>>;
type Received<'a> = Zip<Drain<'a, Vec<u8>>, Drain<'a, io::Result<usize>>>;

/// The lists are empty between batches, and kept for their capacity.
#[derive(Default)]
pub(super) struct Batch {
    ring: Option<Ring>,
    senders: Vec<u32>,
    buffers: Vec<Vec<u8>>,
    outcomes: Outcomes,
}

impl Batch {
    /// Reads from the first so many of `sockets`, which may be none, each into a buffer of its own.
    pub fn receive<'a>(
        &mut self,
        sockets: impl Iterator<Item = BorrowedFd<'a>> + Clone,
        pool: &mut BufferPool,
    ) -> Received<'_> {
        if self.ring.is_some()
            && let count @ LEAST.. = sockets.clone().take(BATCH).count()
            && let Some(ring) = self.ring.take()
        {
            self.buffers.resize_with(count, || pool.take());
            self.ring = ring.receive(sockets, &mut self.buffers, &mut self.outcomes);
        }
        self.buffers.drain(..).zip(self.outcomes.drain(..))
    }
}

impl<T> Connections<T> {
    /// Turns batched I/O on or off. It is off at first.
    ///
    /// With it on, [`read_ahead`](Self::read_ahead) and [`flush`](super::flush()) each make one
    /// system call for up to 256 connections, through io_uring, in place of one for each. Handlers
    /// see no difference, and the loop may have any backend. The table holds one more descriptor.
    ///
    /// TLS, pipes, and output of more than 16 KiB, keep to plain calls.
    ///
    /// # Errors
    /// [`Unsupported`](io::ErrorKind::Unsupported), with the cause, without Linux 6.1 and the feature
    /// `io-uring`, or where io_uring is forbidden, as it is in many containers. Otherwise the
    /// kernel's. The table goes on with plain calls.
    pub fn set_batching(&mut self, batching: bool) -> io::Result<()> {
        if batching != self.is_batching() {
            self.batch.ring = batching.then(Ring::open).transpose()?;
        }
        Ok(())
    }

    /// Whether [batched I/O](Self::set_batching) is on. It turns itself off, and loses nothing, if
    /// the kernel turns a batch away or the table is used in a forked child.
    pub fn is_batching(&self) -> bool {
        self.batch.ring.is_some()
    }

    /// Sends ahead of the flush's own round, which finds those bytes gone.
    pub(super) fn send_batches(&mut self) {
        if self.pending.len() < LEAST {
            return;
        }
        let (batch, slots, cap) = (&mut self.batch, &mut self.slots, self.write_cap);
        for ids in self.pending.chunks(BATCH) {
            let Some(ring) = batch.ring.take() else {
                return;
            };
            batch.senders.clear();
            let sends = ids.iter().filter_map(|&id| {
                let connection = &slots.get(id)?.connection;
                let bytes = connection.batchable_output(cap)?;
                batch.senders.push(id.slot);
                Some((connection.stream.as_fd(), bytes))
            });
            batch.ring = ring.send(sends, &mut batch.outcomes);
            for (&slot, outcome) in batch.senders.iter().zip(batch.outcomes.drain(..)) {
                let connection = &mut slots[slot].connection;
                self.traffic
                    .note_sent(connection.note_sent(outcome, &mut self.pool));
            }
        }
    }
}
