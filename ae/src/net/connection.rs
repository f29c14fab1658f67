//! One connection's buffers and state.

use std::{fmt, io};

use super::buffer_pool::BufferPool;
use super::socket::is_transient;
use super::write_buffer::WriteBuffer;
use super::{CloseReason, Input, Stream};
use crate::{EventLoop, Interest};

/// Names a connection of one table. It is never reused, so it is safe to keep after the connection
/// has gone: the table ignores it from then on. In another table it may name another connection.
///
/// Of two ids from one table, the connection that was added first has the lesser.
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
    released: usize,
    pub output_limit: usize,
    pub barrier: bool,
    pub is_uncapped: bool,
    /// Flushes release nothing.
    pub is_held: bool,
    pub paused: bool,
    pub at_eof: bool,
    pub wants_redelivery: bool,
    pub wants_drain_notice: bool,
    /// A write left released bytes behind.
    fell_short: bool,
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
            is_uncapped: false,
            is_held: false,
            paused: false,
            at_eof: false,
            wants_redelivery: false,
            wants_drain_notice: false,
            fell_short: false,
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
        self.output.len() == 0 && !self.stream.is_opening() && !self.stream.holds_output()
    }

    fn awaits_writable(&self) -> bool {
        self.fell_short || self.stream.holds_output()
    }

    /// A flush's part: lets all the output go, and sends it unless the socket is known to be full.
    pub fn release(&mut self, cap: usize, pool: &mut BufferPool) -> usize {
        if !self.is_held {
            self.released = self.output.len();
        }
        if self.stream.is_opening() {
            if matches!(self.phase, Phase::Closing) && self.output.len() == 0 {
                self.end(CloseReason::Closed);
            }
            0
        } else if self.awaits_writable() {
            0
        } else {
            self.send(cap, pool)
        }
    }

    /// Sends up to `cap` bytes of what may leave, and returns how many went.
    pub fn send(&mut self, cap: usize, pool: &mut BufferPool) -> usize {
        if self.has_ended() {
            return 0;
        }
        self.try_send(cap, pool).unwrap_or_else(|error| {
            self.end(CloseReason::Error(error));
            0
        })
    }

    fn try_send(&mut self, cap: usize, pool: &mut BufferPool) -> io::Result<usize> {
        if !self.barrier && !self.is_held {
            self.released = self.output.len();
        }
        let most = self.capped(self.released, cap);
        let stream = &mut self.stream;
        stream.send_held()?;
        let sent = self.output.send(most, pool, |bytes| stream.write(bytes))?;
        self.released -= sent;
        self.fell_short = self.released > 0;
        if matches!(self.phase, Phase::Closing) && self.output.len() == 0 {
            self.stream.finish()?;
            if !self.stream.holds_output() {
                self.end(CloseReason::Closed);
            }
        }
        Ok(sent)
    }

    fn capped(&self, count: usize, cap: usize) -> usize {
        if self.is_uncapped {
            count
        } else {
            count.min(cap)
        }
    }

    /// What [`release`](Self::release) would send, if that is one plain write of one slice.
    pub fn batchable_output(&self, cap: usize) -> Option<&[u8]> {
        if self.is_held || self.fell_short || self.stream.is_tls() || self.stream.is_connecting() {
            return None;
        }
        let bytes = self.output.as_slice().filter(|bytes| !bytes.is_empty())?;
        Some(&bytes[..self.capped(bytes.len(), cap)])
    }

    /// Takes in how the write of the [batchable output](Self::batchable_output) went, and returns
    /// how many bytes left.
    pub fn note_sent(&mut self, outcome: io::Result<usize>, pool: &mut BufferPool) -> usize {
        let sent = outcome.unwrap_or_else(|error| {
            if !is_transient(&error) {
                self.end(CloseReason::Error(error));
            }
            0
        });
        self.output.advance(sent, pool);
        self.released = self.output.len();
        self.fell_short = self.released > 0;
        sent
    }

    pub fn discard_input(&mut self) {
        match self.stream.discard() {
            Ok(read) => self.at_eof = read == 0,
            Err(error) if is_transient(&error) => {}
            Err(error) => self.end(CloseReason::Error(error)),
        }
    }

    /// What the connection waits for.
    pub fn interest(&self) -> Interest {
        let (reads, writes) = match self.phase {
            Phase::Ended(_) => (false, false),
            _ if self.stream.is_connecting() => (false, true),
            _ if self.stream.is_opening() => (true, self.stream.holds_output()),
            Phase::Open => {
                let reads = !self.paused && (self.wants_redelivery || !self.at_eof);
                (reads, self.awaits_writable())
            }
            Phase::Closing => (!self.at_eof, self.awaits_writable()),
        };
        let when = |wanted, interest| if wanted { interest } else { Interest::empty() };
        when(reads, Interest::READABLE)
            | when(writes, Interest::WRITABLE)
            | when(writes && self.barrier, Interest::BARRIER)
    }

    /// Tells the loop what the connection waits for. Mostly that is unchanged, and costs nothing.
    pub fn update_interest<S>(&mut self, el: &mut EventLoop<S>) {
        let interest = self.interest();
        if interest != el.interest(&self.stream)
            && let Err(error) = el.set_interest(&self.stream, interest)
        {
            self.end(CloseReason::Error(error));
        }
        // The kernel knows nothing of input that we hold.
        if (self.wants_redelivery || self.stream.holds_input())
            && interest.is_readable()
            && self.is_open()
            && !self.stream.is_opening()
        {
            el.mark_ready(&self.stream, Interest::READABLE);
        }
    }
}
