//! Signals as callbacks.

use std::ops::ControlFlow;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Weak};
use std::{fmt, io};

use signal_hook::consts::FORBIDDEN;
use signal_hook::iterator::backend::SignalDelivery;
use signal_hook::iterator::exfiltrator::SignalOnly;

use crate::{EventLoop, Interest};

/// A Unix signal. It displays as its name, such as `SIGINT`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Signal(i32);

impl Signal {
    /// `SIGINT`: Ctrl-C.
    pub const INT: Self = Self(libc::SIGINT);
    /// `SIGTERM`: a request to shut down.
    pub const TERM: Self = Self(libc::SIGTERM);
    /// `SIGHUP`: the terminal has closed or, by custom, a request to reload.
    pub const HUP: Self = Self(libc::SIGHUP);
    /// `SIGQUIT`: Ctrl-\\.
    pub const QUIT: Self = Self(libc::SIGQUIT);
    /// `SIGCHLD`: one or more child processes have ended or stopped.
    pub const CHLD: Self = Self(libc::SIGCHLD);
    /// `SIGUSR1`: yours to define.
    pub const USR1: Self = Self(libc::SIGUSR1);
    /// `SIGUSR2`: yours to define.
    pub const USR2: Self = Self(libc::SIGUSR2);
    /// `SIGWINCH`: the terminal has changed its size.
    pub const WINCH: Self = Self(libc::SIGWINCH);
    /// `SIGXFSZ`: a write went past the limit on file sizes. While it is watched, the write fails
    /// and the process lives.
    pub const XFSZ: Self = Self(libc::SIGXFSZ);

    /// The signal with this number, for those that have no constant here.
    pub const fn from_number(number: i32) -> Self {
        Self(number)
    }

    /// The signal's number on this system.
    pub const fn number(self) -> i32 {
        self.0
    }

    /// signal-hook panics on the others but `SIGBUS`, whose fault would be repeated for ever.
    fn can_be_watched(self) -> bool {
        (1..128).contains(&self.0) && !FORBIDDEN.contains(&self.0) && self.0 != libc::SIGBUS
    }
}

impl fmt::Display for Signal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match signal_hook::low_level::signal_name(self.0) {
            Some(name) => f.pad(name),
            None => write!(f, "signal {}", self.0),
        }
    }
}

/// A watch on some signals. It lasts until [`cancel`](Self::cancel) or the end of the loop, whether
/// or not this handle is kept. Unless it is in the [background](Self::set_background),
/// [`run`](EventLoop::run) does not return by itself meanwhile.
///
/// ```
/// use ae::{EventLoop, Signal, Signals};
///
/// let mut el = EventLoop::new()?;
/// Signals::watch(&mut el, &[Signal::INT, Signal::TERM], |el, _: &mut (), signal| {
///     println!("stopping on {signal}");
///     el.stop();
/// })?;
/// # signal_hook::low_level::raise(Signal::TERM.number())?;
/// el.run(&mut ())?;
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Signals(Weak<UnixStream>);

impl Signals {
    /// Has `el` call `callback` after one of `signals` has reached the process, on any thread.
    ///
    /// It is an ordinary callback, free of a signal handler's restrictions. Repeats of a signal
    /// that come before it runs are merged. Several watches, on one loop or many, each get a call.
    ///
    /// The signals lose their default action for good: once no watch is left, they do nothing.
    ///
    /// # Errors
    /// [`InvalidInput`](io::ErrorKind::InvalidInput) for a signal that does not exist or cannot be
    /// put off (`SIGKILL`, `SIGSTOP`, `SIGSEGV`, `SIGBUS`, `SIGILL`, `SIGFPE`); otherwise the
    /// system's error.
    pub fn watch<S>(
        el: &mut EventLoop<S>,
        signals: &[Signal],
        mut callback: impl FnMut(&mut EventLoop<S>, &mut S, Signal) + 'static,
    ) -> io::Result<Self> {
        Self::watch_until(el, signals, move |el, state, signal| {
            callback(el, state, signal);
            ControlFlow::Continue(())
        })
    }

    /// Like [`watch`](Self::watch), and the watch ends when `callback` returns `Break`.
    ///
    /// ```
    /// use ae::{EventLoop, Signal, Signals};
    /// use std::ops::ControlFlow;
    ///
    /// let mut el = EventLoop::new()?;
    /// Signals::watch_until(&mut el, &[Signal::TERM], |_, is_draining: &mut bool, _| {
    ///     *is_draining = true;
    ///     ControlFlow::Break(())
    /// })?;
    /// # signal_hook::low_level::raise(Signal::TERM.number())?;
    /// el.run(&mut false)?; // returns after the signal, once all other work is done
    /// # Ok::<(), std::io::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of `watch`.
    pub fn watch_until<S>(
        el: &mut EventLoop<S>,
        signals: &[Signal],
        mut callback: impl FnMut(&mut EventLoop<S>, &mut S, Signal) -> ControlFlow<()> + 'static,
    ) -> io::Result<Self> {
        if let Some(signal) = signals.iter().find(|signal| !signal.can_be_watched()) {
            let reason = format!("{signal} cannot be watched");
            return Err(io::Error::new(io::ErrorKind::InvalidInput, reason));
        }
        let (reader, writer) = UnixStream::pair()?;
        let reader = Arc::new(reader);
        let numbers = signals.iter().map(|signal| signal.0);
        let mut delivery = SignalDelivery::with_pipe(reader.clone(), writer, SignalOnly, numbers)?;
        let watch = Self(Arc::downgrade(&reader));
        el.create_file_event(reader, Interest::READABLE, move |el, state, reader, _| {
            for number in delivery.pending() {
                // The socket is drained by now, so a panic would strand the other signals.
                el.mark_ready(reader, Interest::READABLE);
                if callback(el, state, Signal(number)).is_break() {
                    el.delete_file_event(reader, Interest::READABLE);
                }
                if el.interest(reader).is_empty() {
                    break;
                }
            }
        })?;
        Ok(watch)
    }

    /// Puts the watch in the background, where it does not keep the loop
    /// [alive](EventLoop::is_alive), or takes it out. `el` must be the loop that it was made on.
    #[doc(alias = "unref")]
    pub fn set_background<S>(&self, el: &mut EventLoop<S>, background: bool) {
        if let Some(reader) = self.0.upgrade() {
            el.set_file_event_background(&reader, background);
        }
    }

    /// Ends the watch, if it has not ended. `el` must be the loop that it was made on.
    pub fn cancel<S>(&self, el: &mut EventLoop<S>) {
        if let Some(reader) = self.0.upgrade() {
            el.delete_file_event(&reader, Interest::READABLE);
        }
    }
}
