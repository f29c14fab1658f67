//! What a server implements.

use std::{fmt, io};

use super::{ConnectionId, Connections, Input};
use crate::EventLoop;

/// A protocol, implemented by the loop's state. It does not know which transport it runs over.
///
/// Methods that are added later will have defaults.
pub trait Handler: Sized {
    /// What you keep for each connection. Make it an enum if connections play different roles.
    type Data;

    /// The state's table. It must be the same one every time.
    fn connections(&mut self) -> &mut Connections<Self::Data>;

    /// Bytes have arrived. `input` holds them, behind whatever the last call left unconsumed, and
    /// is never empty.
    ///
    /// Handle every whole message: the next call comes only with more bytes, or after
    /// [`redeliver`](Connections::redeliver).
    fn on_data(&mut self, el: &mut EventLoop<Self>, id: ConnectionId, input: &mut Input);

    /// A [connect](super::Stream::connect) has succeeded, and so has its TLS handshake if it has one.
    /// An accepted connection gets no such call.
    fn on_connect(&mut self, el: &mut EventLoop<Self>, id: ConnectionId) {
        let _ = (el, id);
    }

    /// The peer will send no more, though it may still be reading.
    ///
    /// The default [closes](Connections::close) the connection, which sends what is queued first.
    /// Override it if replies are still to come, and close after the last of them.
    fn on_eof(&mut self, el: &mut EventLoop<Self>, id: ConnectionId) {
        let _ = el;
        self.connections().close(id);
    }

    /// All that was queued has been sent, as [asked for](Connections::notify_when_drained). It is
    /// called by [`flush`](super::flush()).
    fn on_drain(&mut self, el: &mut EventLoop<Self>, id: ConnectionId) {
        let _ = (el, id);
    }

    /// The connection has left the table, and here is its data.
    ///
    /// It is called once for every connection that is not detached, and only by
    /// [`flush`](super::flush()), so a connection never disappears in the middle of your own code.
    fn on_close(
        &mut self,
        el: &mut EventLoop<Self>,
        id: ConnectionId,
        data: Self::Data,
        reason: CloseReason,
    ) {
        let _ = (el, id, data, reason);
    }
}

/// Why a connection ended.
#[derive(Debug)]
#[non_exhaustive]
pub enum CloseReason {
    /// It was [closed](Connections::close), and the kernel has taken all of its output.
    Closed,
    /// It was [aborted](Connections::abort).
    Aborted,
    /// Its unconsumed input passed the [limit](Connections::set_input_limit).
    InputLimit,
    /// Its unsent output passed the [limit](Connections::set_output_limit).
    OutputLimit,
    /// Connecting, reading, writing or TLS failed, or the handshake timed out.
    Error(io::Error),
}

impl fmt::Display for CloseReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Closed => f.write_str("closed"),
            Self::Aborted => f.write_str("aborted"),
            Self::InputLimit => f.write_str("too much unconsumed input"),
            Self::OutputLimit => f.write_str("too much unsent output"),
            Self::Error(error) => error.fmt(f),
        }
    }
}
