//! One connection's buffers and state.

use std::io::ErrorKind;
use std::{fmt, io, mem};

use super::buffer_pool::BufferPool;
use super::socket::is_transient;
use super::write_buffer::WriteBuffer;
use super::{CloseReason, Input, Stream, Traffic};
use crate::{EventLoop, Interest};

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
    /// A write has failed, and what the peer sent before that is still being delivered: it may say
    /// why. Nothing more is sent.
    Broken(Box<Breakage>),
    /// Sending what is queued. Input is read and dropped, or a peer that writes before it reads
    /// would wait for us while we wait for it.
    Closing,
    /// Waiting for a flush to remove it.
    Ended(CloseReason),
}

pub(super) struct Breakage {
    error: io::Error,
    /// The input that was left when a pause was last lifted, if nothing has been read since.
    pub unconsumed_at_resume: Option<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum HalfClose {
    No,
    /// The end of the stream follows the queued output.
    Queued,
    Sent,
}

pub(super) struct Connection {
    pub stream: Stream,
    pub phase: Phase,
    pub half_close: HalfClose,
    /// `None` while the handler has it.
    pub input: Option<Input>,
    pub output: WriteBuffer,
    /// How much of `output` a flush has seen.
    released: usize,
    /// How much of `output` was queued before TLS was started. The handshake waits for it to leave.
    pub unencrypted: usize,
    pub output_limit: usize,
    pub barrier: bool,
    pub is_uncapped: bool,
    /// Flushes release nothing.
    pub is_held: bool,
    pub paused: bool,
    pub at_eof: bool,
    pub wants_redelivery: bool,
    pub wants_drain_notice: bool,
    pub resets_on_close: bool,
    /// It ended by a failed write, after the peer had ended its own stream in good order.
    pub owes_eof_notice: bool,
    /// A write left released bytes behind.
    fell_short: bool,
    /// It is in its table's list for the next flush.
    pub is_pending: bool,
    pub traffic: Traffic,
    pub peak_unsent: usize,
}

/// Its state.
impl Connection {
    pub fn new(stream: Stream, output_limit: usize) -> Self {
        Self {
            at_eof: stream.is_write_only(),
            stream,
            phase: Phase::Open,
            half_close: HalfClose::No,
            input: Some(Input::default()),
            output: WriteBuffer::default(),
            released: 0,
            unencrypted: 0,
            output_limit,
            barrier: false,
            is_uncapped: false,
            is_held: false,
            paused: false,
            wants_redelivery: false,
            wants_drain_notice: false,
            resets_on_close: false,
            owes_eof_notice: false,
            fell_short: false,
            is_pending: false,
            traffic: Traffic::default(),
            peak_unsent: 0,
        }
    }

    pub fn is_open(&self) -> bool {
        matches!(self.phase, Phase::Open | Phase::Broken(_))
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.phase, Phase::Ended(_))
    }

    pub fn close(&mut self) {
        match self.phase {
            Phase::Open => self.phase = Phase::Closing,
            Phase::Broken(_) => self.end(CloseReason::Closed),
            Phase::Closing | Phase::Ended(_) => {}
        }
    }

    /// Drops the output at once. The first reason stands, and a failed write is one.
    pub fn end(&mut self, reason: CloseReason) {
        self.phase = Phase::Ended(match mem::replace(&mut self.phase, Phase::Closing) {
            Phase::Ended(first) => first,
            Phase::Broken(breakage) => CloseReason::Error(breakage.error),
            Phase::Open | Phase::Closing => reason,
        });
        self.drop_output();
    }

    fn drop_output(&mut self) {
        self.output = WriteBuffer::default();
        (self.released, self.unencrypted) = (0, 0);
    }

    pub fn unconsumed(&self) -> usize {
        self.input.as_ref().map_or(0, |input| input.len())
    }

    /// Whether it is in a handshake, or broken with input that a pause holds up.
    pub fn needs_time_limit(&self) -> bool {
        self.stream.is_handshaking() || (self.paused && matches!(self.phase, Phase::Broken(_)))
    }

    /// A broken connection keeps the error of its write.
    pub fn time_out(&mut self) {
        let error = io::Error::new(ErrorKind::TimedOut, "TLS handshake timed out");
        self.end(CloseReason::Error(error));
    }

    pub fn discard_input(&mut self) {
        if self.at_eof {
            return;
        }
        match self.stream.discard() {
            Ok(read) => self.at_eof = read == 0,
            Err(error) if is_transient(&error) => {}
            Err(error) => self.end(CloseReason::Error(error)),
        }
    }

    /// What the connection waits for.
    pub fn interest(&self) -> Interest {
        let takes_input = !self.paused && (self.wants_redelivery || !self.at_eof);
        let (reads, writes) = match self.phase {
            Phase::Ended(_) => (false, false),
            _ if self.stream.is_connecting() => (false, true),
            _ if self.unencrypted > 0 => (false, self.fell_short),
            _ if self.stream.is_opening() => (true, self.stream.holds_output()),
            Phase::Open => (takes_input, self.awaits_writable()),
            Phase::Broken(_) => (takes_input, false),
            Phase::Closing => (!self.at_eof, self.awaits_writable()),
        };
        let when = |wanted, interest| if wanted { interest } else { Interest::empty() };
        when(reads, Interest::READABLE)
            | when(writes, Interest::WRITABLE)
            | when(writes && self.barrier, Interest::BARRIER)
    }

    /// Ends the connection if both its directions are done, and tells the loop what it waits for.
    /// Mostly that is unchanged, and costs nothing.
    pub fn settle<S>(&mut self, el: &mut EventLoop<S>) {
        let both_have_ended = self.at_eof && self.half_close == HalfClose::Sent;
        match self.phase {
            Phase::Broken(_) => self.settle_broken(),
            Phase::Open if both_have_ended && !self.owes_input() => self.end(CloseReason::Closed),
            _ => {}
        }
        let interest = self.interest();
        if interest != el.interest(&self.stream)
            && let Err(error) = el.set_interest(&self.stream, interest)
        {
            self.end(CloseReason::Error(error));
        }
        // The kernel knows nothing of input that we hold.
        let redelivers = self.wants_redelivery && !self.stream.is_opening();
        if (redelivers || self.stream.holds_input())
            && interest.is_readable()
            && (self.is_open() || self.stream.is_opening())
        {
            el.mark_ready(&self.stream, Interest::READABLE);
        }
    }

    /// Whether the handler has the input, or will be given it again.
    fn owes_input(&self) -> bool {
        let Some(input) = &self.input else {
            return true;
        };
        !input.is_empty() && (self.wants_redelivery || self.paused)
    }

    #[cold]
    fn settle_broken(&mut self) {
        // The handler may be waiting for this output to leave, before it takes more input.
        self.drop_output();
        self.lift_pause_for_drain();
        if self.owes_input() {
            return;
        }
        if !self.at_eof {
            match self.stream.peek() {
                _ if self.stream.holds_input() => return,
                Ok(1..) => return,
                // TLS has an end of its own, which is something to read.
                Ok(0) => self.owes_eof_notice = !self.stream.is_tls(),
                Err(_) => {}
            }
        }
        self.end(CloseReason::Closed);
    }

    /// No drain will come, so a pause that waits for one ends here. That goes on only for as long as it
    /// moves the input on, or a handler that keeps pausing would spin.
    fn lift_pause_for_drain(&mut self) {
        let unconsumed = self.unconsumed();
        if let Phase::Broken(breakage) = &mut self.phase
            && self.paused
            && self.wants_drain_notice
            && self.input.is_some()
            && breakage
                .unconsumed_at_resume
                .is_none_or(|before| unconsumed < before)
        {
            breakage.unconsumed_at_resume = Some(unconsumed);
            (self.paused, self.wants_drain_notice) = (false, false);
            self.wants_redelivery = unconsumed > 0;
        }
    }
}

/// Sending.
impl Connection {
    pub fn owes_drain_notice(&self) -> bool {
        let has_sent_all =
            self.output.len() == 0 && !self.stream.is_opening() && !self.stream.holds_output();
        self.wants_drain_notice && matches!(self.phase, Phase::Open) && has_sent_all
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
            let sends = self.unencrypted > 0 && !self.stream.is_connecting();
            let sent = if sends { self.send(cap, pool) } else { 0 };
            if matches!(self.phase, Phase::Closing) && self.output.len() == 0 {
                self.end(CloseReason::Closed);
            }
            sent
        } else if self.awaits_writable() {
            0
        } else {
            self.send(cap, pool)
        }
    }

    /// Sends up to `cap` bytes of what may leave, and returns how many went.
    pub fn send(&mut self, cap: usize, pool: &mut BufferPool) -> usize {
        if !matches!(self.phase, Phase::Open | Phase::Closing) {
            return 0;
        }
        if !self.barrier && !self.is_held {
            self.released = self.output.len();
        }
        let queued = self.output.len();
        let outcome = match self.unencrypted {
            0 => self.send_output(cap, pool),
            _ => self.send_unencrypted(cap, pool),
        };
        let sent = queued - self.output.len();
        self.count_sent(sent);
        if let Err(error) = outcome {
            self.fail_to_send(error);
        }
        sent
    }

    fn send_output(&mut self, cap: usize, pool: &mut BufferPool) -> io::Result<()> {
        let most = self.capped(self.released, cap);
        let stream = &mut self.stream;
        stream.send_held()?;
        self.released -= self.output.send(most, pool, |bytes| stream.write(bytes))?;
        self.fell_short = self.released > 0;

        let is_closing = matches!(self.phase, Phase::Closing);
        if self.output.len() > 0 || !(is_closing || self.half_close == HalfClose::Queued) {
            return Ok(());
        }
        self.stream.finish()?;
        if self.stream.holds_output() {
            // This is called again when there is room for the rest of TLS's last record.
        } else if is_closing {
            self.end(CloseReason::Closed);
        } else {
            // It fails on a pipe, and on a socket whose own error a read will report.
            let _ = self.stream.socket().shut_down();
            self.half_close = HalfClose::Sent;
        }
        Ok(())
    }

    fn send_unencrypted(&mut self, cap: usize, pool: &mut BufferPool) -> io::Result<()> {
        let (socket, due) = (self.stream.socket(), self.released.min(self.unencrypted));
        let most = self.capped(due, cap);
        let sent = self.output.send(most, pool, |bytes| socket.send(bytes))?;
        self.released -= sent;
        self.unencrypted -= sent;
        self.fell_short = sent < due;
        Ok(())
    }

    fn fail_to_send(&mut self, error: io::Error) {
        if matches!(self.phase, Phase::Open) && !self.stream.is_opening() {
            self.stream.note_failed_write(&error);
            self.phase = Phase::Broken(Box::new(Breakage {
                error,
                unconsumed_at_resume: None,
            }));
        } else {
            self.end(CloseReason::Error(error));
        }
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
        let is_broken = matches!(self.phase, Phase::Broken(_));
        if self.is_held || self.fell_short || is_broken || !self.stream.is_batchable() {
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
                self.fail_to_send(error);
            }
            0
        });
        self.output.advance(sent, pool);
        self.count_sent(sent);
        self.released = self.output.len();
        self.fell_short = self.released > 0;
        sent
    }
}
