//! What a server implements.

use std::ops::DerefMut;
use std::{fmt, io};

use super::{ConnectionId, Connections, Input, Protocol};
use crate::EventLoop;

/// A protocol, implemented by the loop's state. It does not know which transport it runs over.
///
/// A state has one handler. For each further protocol on the same loop, implement [`Protocol`].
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
    /// A stream that was connected already gets this call only as the client of a TLS handshake.
    fn on_connect(&mut self, el: &mut EventLoop<Self>, id: ConnectionId) {
        let _ = (el, id);
    }

    /// A TLS handshake has succeeded, on either end, and before any data of it is delivered. The
    /// [stream](Connections::stream) now knows the peer's certificate and what was negotiated.
    /// If [`on_connect`](Self::on_connect) is due, it comes next.
    fn on_handshake(&mut self, el: &mut EventLoop<Self>, id: ConnectionId) {
        let _ = (el, id);
    }

    /// The peer will send no more, though it may still be reading.
    ///
    /// The default [closes](Connections::close) the connection, which sends what is queued first.
    /// Override it if replies are still to come, and close after the last of them. From then on,
    /// that the peer has gone is noticed only by a write.
    ///
    /// [`take_unconsumed`](Connections::take_unconsumed) gives what the last `on_data` left.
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
    ///
    /// When a write fails, what the peer had already sent is delivered before this is called.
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

/// The protocol of a state that is its own [`Handler`].
#[derive(Clone)]
pub(super) struct StateHandles;

impl<S: Handler> Protocol<S> for StateHandles {
    type Data = S::Data;

    fn connections(&self, state: &mut S) -> impl DerefMut<Target = Connections<S::Data>> {
        state.connections()
    }

    fn on_data(&self, el: &mut EventLoop<S>, state: &mut S, id: ConnectionId, input: &mut Input) {
        state.on_data(el, id, input);
    }

    fn on_connect(&self, el: &mut EventLoop<S>, state: &mut S, id: ConnectionId) {
        state.on_connect(el, id);
    }

    fn on_handshake(&self, el: &mut EventLoop<S>, state: &mut S, id: ConnectionId) {
        state.on_handshake(el, id);
    }

    fn on_eof(&self, el: &mut EventLoop<S>, state: &mut S, id: ConnectionId) {
        state.on_eof(el, id);
    }

    fn on_drain(&self, el: &mut EventLoop<S>, state: &mut S, id: ConnectionId) {
        state.on_drain(el, id);
    }

    fn on_close(
        &self,
        el: &mut EventLoop<S>,
        state: &mut S,
        id: ConnectionId,
        data: S::Data,
        reason: CloseReason,
    ) {
        state.on_close(el, id, data, reason);
    }
}

/// Why a connection ended.
#[derive(Debug)]
#[non_exhaustive]
pub enum CloseReason {
    /// It was [closed](Connections::close), or [half-closed](Connections::half_close) from both
    /// ends, and the kernel has taken all of its output.
    Closed,
    /// It was [aborted](Connections::abort) or [reset](Connections::reset).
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
