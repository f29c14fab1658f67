//! Closing a socket without destroying what the kernel has yet to deliver.
//!
//! Input that a closed socket holds, or later receives, is answered with a reset, and the reset
//! throws away the output that is still on its way. So a socket is only shut down for writing, and
//! its input is dropped until the peer closes too.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};
use std::time::Duration;

use super::socket::{Socket, is_transient};
use crate::{EventLoop, Interest, Next, TimerId};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

/// These descriptors are outside any count of clients that the server keeps.
const MOST_SOCKETS: usize = 256;

pub(super) struct Lingering {
    pub timeout: Duration,
    /// Oldest first. The loop owns the sockets, so some of these may have gone.
    sockets: VecDeque<(Weak<Socket>, TimerId)>,
}

impl Lingering {
    pub fn new() -> Self {
        Self {
            timeout: DEFAULT_TIMEOUT,
            sockets: VecDeque::new(),
        }
    }

    pub fn add<S>(&mut self, el: &mut EventLoop<S>, socket: Arc<Socket>) {
        if self.timeout.is_zero() || socket.shut_down().is_err() {
            return;
        }
        self.trim(el, MOST_SOCKETS - 1);
        let weak = Arc::downgrade(&socket);
        let timer = el.create_time_event(self.timeout, {
            let weak = weak.clone();
            move |el, _, timer| {
                release(el, &weak, timer);
                Next::Stop
            }
        });
        let watched =
            el.create_file_event(
                socket,
                Interest::READABLE,
                move |el, _, socket, _| match socket.discard() {
                    Ok(1..) => {}
                    Err(error) if is_transient(&error) => {}
                    Ok(0) | Err(_) => release(el, &Arc::downgrade(socket), timer),
                },
            );
        if watched.is_ok() {
            self.sockets.push_back((weak, timer));
        } else {
            el.delete_time_event(timer);
        }
    }

    pub fn trim<S>(&mut self, el: &mut EventLoop<S>, most: usize) {
        if self.sockets.len() > most {
            self.sockets.retain(|(socket, _)| socket.strong_count() > 0);
        }
        while self.sockets.len() > most
            && let Some((oldest, timer)) = self.sockets.pop_front()
        {
            release(el, &oldest, timer);
        }
    }
}

fn release<S>(el: &mut EventLoop<S>, socket: &Weak<Socket>, timer: TimerId) {
    el.delete_time_event(timer);
    if let Some(socket) = socket.upgrade() {
        el.delete_file_event(&socket, Interest::READABLE);
    }
}
