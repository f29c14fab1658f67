//! What the main thread tells an I/O thread.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use ae::net::Stream;

use super::reports::Gauges;
use crate::client::ClientId;

pub enum Message {
    /// All that one iteration has for the thread. It is sent after the AOF is written.
    Orders(Orders),
    /// Keep at most this many lingering sockets.
    TrimLingering(usize),
    TrimBuffers,
    Stop,
}

#[derive(Default)]
pub struct Orders {
    pub list: Vec<(ClientId, Order)>,
    /// The bytes of every [`Order::Write`], end to end.
    pub bytes: Vec<u8>,
}

pub enum Order {
    Open(Box<Stream>, Arc<Gauges>),
    /// This many of the next [`Orders::bytes`].
    Write(usize),
    WriteShared(Arc<Vec<u8>>),
    /// The last requests have run, so more may follow.
    Continue,
    /// The client is blocked or paused. Keep reading, to notice if it leaves.
    Wait,
    /// Stop reading until the next `Continue` or `Wait`.
    PauseReading,
    SetHeld(bool),
    NotifyWhenDrained,
    ExemptFromWriteCap,
    Close,
    Abort,
}

/// The limits that all I/O threads work under. They are shared and not sent, so that a change holds
/// on every thread by the time that CONFIG SET's reply leaves on one.
#[derive(Default)]
pub struct Settings {
    longest_argument: AtomicUsize,
    input_limit: AtomicUsize,
    /// Zero is none.
    write_cap: AtomicUsize,
}

impl Settings {
    pub fn set_input_limits(&self, longest_argument: usize, input_limit: usize) {
        self.longest_argument.store(longest_argument, Relaxed);
        self.input_limit.store(input_limit, Relaxed);
    }

    pub fn set_write_cap(&self, bytes: Option<usize>) {
        // It is set in each iteration, and a store would take the cache line from every reader.
        if bytes != self.write_cap() {
            self.write_cap.store(bytes.unwrap_or(0), Relaxed);
        }
    }

    pub fn longest_argument(&self) -> usize {
        self.longest_argument.load(Relaxed)
    }

    pub fn input_limit(&self) -> usize {
        self.input_limit.load(Relaxed)
    }

    pub fn write_cap(&self) -> Option<usize> {
        Some(self.write_cap.load(Relaxed)).filter(|&bytes| bytes > 0)
    }
}
