//! A connection's life before it carries data: the connect, and the TLS handshake.

use std::io::{self, ErrorKind};

use super::{CloseReason, ConnectionId, Connections, Handler, Stream};
use crate::{EventLoop, Next, TimerId};

/// Starts the timer that ends a handshake that takes too long, if `stream` has one to make.
pub(super) fn limit_handshake<S: Handler>(
    el: &mut EventLoop<S>,
    id: ConnectionId,
    stream: &Stream,
) -> Option<TimerId> {
    let timeout = stream.handshake_timeout()?;
    Some(el.create_time_event(timeout, move |_, state, _| {
        let error = io::Error::new(ErrorKind::TimedOut, "TLS handshake timed out");
        (state.connections()).change(id, |connection| connection.end(CloseReason::Error(error)));
        Next::Stop
    }))
}

impl<T> Connections<T> {
    pub(super) fn is_opening(&self, id: ConnectionId) -> bool {
        self.stream(id).is_some_and(Stream::is_opening)
    }

    /// Returns whether [`on_connect`](Handler::on_connect) is due.
    pub(super) fn continue_opening<S>(&mut self, el: &mut EventLoop<S>, id: ConnectionId) -> bool {
        let Some(slot) = self.slots.get_mut(id) else {
            return false;
        };
        // The flush sends what was queued meanwhile.
        slot.enqueue(id, &mut self.pending);
        let connection = &mut slot.connection;
        if !connection.has_ended()
            && let Err(error) = connection.stream.continue_opening()
        {
            connection.end(CloseReason::Error(error));
        }
        if connection.stream.is_opening() {
            return false;
        }
        if let Some(timer) = slot.handshake_timer.take() {
            el.delete_time_event(timer);
        }
        connection.is_open() && connection.stream.is_outbound()
    }
}
