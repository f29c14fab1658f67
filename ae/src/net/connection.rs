//! One connection's buffers and state.

use std::fmt;

use super::buffer_pool::BufferPool;
use super::write_buffer::WriteBuffer;
use super::{CloseReason, Input, Stream};
use crate::{EventLoop, Interest};

/// Names a connection of one table. It is never reused, so it is safe to keep after the connection
/// has gone: the table ignores it from then on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ConnectionId {
    pub(super) serial: u64,
    pub(super) slot: usize,
}

/// A connection that is in no table, with its unconsumed input, unsent output and settings. It can
/// be sent to another thread, and [attached](super::Connections::attach) there.
pub struct Detached(pub(super) Connection);

impl Detached {
    /// The connection's stream.
    pub fn stream(&self) -> &Stream {
        &self.0.stream
    }
}

impl fmt::Debug for Detached {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Detached").field(self.stream()).finish()
    }
}

pub(super) enum Phase {
    Open,
    /// Sending what is queued. Input is read and dropped, or a peer that writes before it reads
    /// would wait for us while we wait for it.
    Closing,
    /// Waiting for a flush to remove it.
    Ended(CloseReason),
}

pub(super) struct Connection {
    pub stream: Stream,
    pub phase: Phase,
    /// `None` while the handler has it.
    pub input: Option<Input>,
    pub output: WriteBuffer,
    /// How much of `output` a flush has seen.
    pub released: usize,
    pub output_limit: usize,
    pub barrier: bool,
    pub paused: bool,
    pub at_eof: bool,
    pub wants_redelivery: bool,
    pub wants_drain_notice: bool,
    /// A write fell short, so the rest goes when the socket is writable.
    pub awaits_writable: bool,
}

impl Connection {
    pub fn new(stream: Stream, output_limit: usize) -> Self {
        Self {
            stream,
            phase: Phase::Open,
            input: Some(Input::default()),
            output: WriteBuffer::default(),
            released: 0,
            output_limit,
            barrier: false,
            paused: false,
            at_eof: false,
            wants_redelivery: false,
            wants_drain_notice: false,
            awaits_writable: false,
        }
    }

    pub fn is_open(&self) -> bool {
        matches!(self.phase, Phase::Open)
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.phase, Phase::Ended(_))
    }

    /// Drops the output at once. The first reason stands.
    pub fn end(&mut self, reason: CloseReason) {
        if !self.has_ended() {
            self.phase = Phase::Ended(reason);
            self.output = WriteBuffer::default();
            self.released = 0;
        }
    }

    pub fn is_finished_sending(&self) -> bool {
        self.output.len() == 0 && !self.stream.is_connecting()
    }

    /// Sends up to `cap` bytes of what may leave, and returns how many went.
    pub fn send(&mut self, cap: usize, pool: &mut BufferPool) -> usize {
        if !self.barrier {
            self.released = self.output.len();
        }
        match (self.output).send(&mut self.stream, self.released.min(cap), pool) {
            Ok(sent) => {
                self.released -= sent;
                self.awaits_writable = self.released > 0;
                sent
            }
            Err(error) => {
                self.end(CloseReason::Error(error));
                0
            }
        }
    }

    /// Tells the loop what the connection waits for. Mostly that is unchanged, and costs nothing.
    pub fn update_interest<S>(&mut self, el: &mut EventLoop<S>) {
        let redelivers = self.wants_redelivery && self.is_open() && !self.paused;
        let mut interest = match self.phase {
            Phase::Ended(_) => Interest::empty(),
            _ if self.stream.is_connecting() => Interest::WRITABLE,
            Phase::Open => {
                let reads = redelivers || !(self.paused || self.at_eof);
                Interest::from_directions(reads, self.awaits_writable)
            }
            Phase::Closing => Interest::from_directions(!self.at_eof, self.awaits_writable),
        };
        if self.barrier && interest.is_writable() {
            interest |= Interest::BARRIER;
        }
        if interest != el.interest(&self.stream)
            && let Err(error) = el.set_interest(&self.stream, interest)
        {
            self.end(CloseReason::Error(error));
        }
        if redelivers {
            el.mark_ready(&self.stream, Interest::READABLE);
        }
    }
}
