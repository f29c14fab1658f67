//! Accepting connections.

use std::cell::Cell;
use std::fmt;
use std::io::{self, ErrorKind};
use std::net::{SocketAddr, TcpListener};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
use std::os::unix::fs::FileTypeExt;
use std::os::unix::net::{UnixDatagram, UnixListener};
use std::path::Path;
use std::rc::{Rc, Weak};
use std::sync::Arc;
use std::time::Duration;

use super::socket::{Socket, is_transient};
use super::{Address, Stream};
use crate::{EventLoop, Interest, Next, sim};

const DEFAULT_BACKLOG: u32 = 1024;
const DEFAULT_ACCEPTS_PER_ITERATION: usize = 64;
const BACK_OFF: Duration = Duration::from_millis(100);

/// A listening TCP or Unix socket.
///
/// One that is inherited from a service manager, or that needs options of its own such as
/// `SO_REUSEPORT`, comes from a standard listener through `try_from`.
///
/// ```
/// use ae::net::Listener;
///
/// let inherited = std::net::TcpListener::bind("127.0.0.1:0")?;
/// let address = inherited.local_addr()?;
/// assert_eq!(Listener::try_from(inherited)?.local_addr()?, address.into());
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct Listener {
    /// Shared, so that it can be [taken](Listening::take) back while the loop's callback runs.
    socket: Arc<Socket>,
    accepts_per_iteration: usize,
}

/// A [`Listener`] that a loop is accepting on. Dropping this handle leaves it accepting.
#[derive(Clone, Debug)]
pub struct Listening(Weak<Acceptor>);

/// A listener on its loop.
struct Acceptor {
    listener: Listener,
    mode: Cell<Mode>,
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Accepting,
    Paused,
    /// Closed or taken. It lasts only until its running callback returns.
    Gone,
}

impl Listener {
    /// Listens on an IPv4 or IPv6 address. Port 0 picks a free port.
    ///
    /// An IPv6 listener takes IPv6 only, so that an IPv4 one can share its port. A port that was in
    /// use a moment ago can be taken again at once.
    ///
    /// # Errors
    /// The kernel's, such as [`AddrInUse`](ErrorKind::AddrInUse).
    pub fn tcp(address: impl Into<SocketAddr>) -> io::Result<Self> {
        let address = address.into();
        if let Some(kernel) = sim::Kernel::current() {
            return Ok(Self::new(kernel.listen(address)?.into()));
        }
        let (socket, address) = Address::Tcp(address).open_socket()?;
        socket.set_reuse_address(true)?;
        if address.is_ipv6() {
            socket.set_only_v6(true)?;
        }
        socket.bind(&address)?;
        Self::listen(socket)
    }

    /// Listens on a Unix socket.
    ///
    /// A socket file that no process has open is replaced. The file is not removed when the
    /// listener closes.
    ///
    /// # Errors
    /// [`AddrInUse`](ErrorKind::AddrInUse) if `path` is a live socket or any other kind of file;
    /// otherwise the kernel's error.
    pub fn unix(path: impl AsRef<Path>) -> io::Result<Self> {
        let path = path.as_ref();
        let (socket, address) = Address::Unix(path.to_owned()).open_socket()?;
        if is_dead_socket(path)? {
            std::fs::remove_file(path)?;
        }
        socket.bind(&address)?;
        Self::listen(socket)
    }

    fn listen(socket: socket2::Socket) -> io::Result<Self> {
        let listener = Self::adopt(socket)?;
        listener.set_backlog(DEFAULT_BACKLOG)?;
        Ok(listener)
    }

    fn adopt(socket: socket2::Socket) -> io::Result<Self> {
        socket.set_nonblocking(true)?;
        Ok(Self::new(Socket::Real(socket)))
    }

    fn new(socket: Socket) -> Self {
        Self {
            socket: Arc::new(socket),
            accepts_per_iteration: DEFAULT_ACCEPTS_PER_ITERATION,
        }
    }

    /// The address that it listens on.
    ///
    /// # Errors
    /// The kernel's.
    pub fn local_addr(&self) -> io::Result<Address> {
        self.socket.local_addr()
    }

    /// Sets how many connections the kernel keeps waiting to be accepted: 1,024 at first. The
    /// kernel may use a lower limit of its own.
    ///
    /// # Errors
    /// The kernel's.
    pub fn set_backlog(&self, backlog: u32) -> io::Result<()> {
        let backlog = backlog.try_into().unwrap_or(i32::MAX);
        self.socket
            .real()
            .map_or(Ok(()), |socket| socket.listen(backlog))
    }

    /// Sets how many connections one iteration accepts, so that a storm of them cannot starve the
    /// clients that are already there: 64 at first, and at least 1.
    pub fn set_accepts_per_iteration(&mut self, count: usize) {
        self.accepts_per_iteration = count.max(1);
    }

    /// Gives the listener to the loop, which calls `on_accept` with each new stream.
    ///
    /// When accepting fails for want of descriptors or memory, `on_accept` is given the error, and
    /// accepting pauses for 100 ms: the waiting connection would keep the loop spinning otherwise.
    /// A connection that died while it waited is passed over.
    ///
    /// # Errors
    /// Those of [`EventLoop::create_file_event`]. The listener is then closed.
    pub fn accept_on<S>(
        self,
        el: &mut EventLoop<S>,
        mut on_accept: impl FnMut(&mut EventLoop<S>, &mut S, io::Result<Stream>) + 'static,
    ) -> io::Result<Listening> {
        let socket = self.socket.clone();
        let acceptor = Rc::new(Acceptor {
            listener: self,
            mode: Cell::new(Mode::Accepting),
        });
        let listening = Listening(Rc::downgrade(&acceptor));
        el.create_file_event(socket, Interest::READABLE, move |el, state, socket, _| {
            for _ in 0..acceptor.listener.accepts_per_iteration {
                match socket.accept() {
                    Ok(accepted) => on_accept(el, state, accepted.map(Stream::connected)),
                    Err(error) if is_transient(&error) => return,
                    Err(error) if died_waiting(&error) => {}
                    Err(error) => {
                        back_off(el, &acceptor);
                        return on_accept(el, state, Err(error));
                    }
                }
                if acceptor.mode.get() != Mode::Accepting || el.interest(socket).is_empty() {
                    return;
                }
            }
        })?;
        Ok(listening)
    }
}

/// In each of these, `el` must be the loop that it accepts on. They do nothing once the listener has
/// been closed or taken.
impl Listening {
    /// Stops accepting, and closes the socket.
    pub fn close<S>(&self, el: &mut EventLoop<S>) {
        self.take(el);
    }

    /// Stops accepting, and gives back the listener, whose socket stays open. New clients wait in
    /// its backlog for whoever accepts on it next: another loop, or the process that replaces this one.
    ///
    /// Keep it until the successor has said that it is up. If that fails, accept on it again. The port
    /// stays open while any process has a copy of the fd, the successor's standard input included.
    ///
    /// ```no_run
    /// use ae::net::Listener;
    /// use std::os::fd::AsFd;
    /// use std::{io, net, process};
    ///
    /// /// On Linux, `current_exe` no longer names a program that an upgrade has replaced.
    /// fn hand_over(listener: &Listener, program: &str) -> io::Result<process::Child> {
    ///     let socket = listener.as_fd().try_clone_to_owned()?;
    ///     process::Command::new(program).stdin(socket).spawn()
    /// }
    ///
    /// fn inherit() -> io::Result<Listener> {
    ///     let socket = io::stdin().as_fd().try_clone_to_owned()?;
    ///     nix::unistd::dup2_stdin(std::fs::File::open("/dev/null")?)?;
    ///     net::TcpListener::from(socket).try_into()
    /// }
    /// ```
    pub fn take<S>(&self, el: &mut EventLoop<S>) -> Option<Listener> {
        let acceptor = self.acceptor()?;
        acceptor.mode.set(Mode::Gone);
        el.delete_file_event(&acceptor.listener, Interest::READABLE);
        Some(Listener {
            socket: acceptor.listener.socket.clone(),
            ..acceptor.listener
        })
    }

    /// Stops accepting until [`resume`](Self::resume). New clients wait in the backlog. A paused
    /// listener does not keep the loop [alive](EventLoop::is_alive).
    ///
    /// # Errors
    /// Those of [`EventLoop::set_interest`].
    pub fn pause<S>(&self, el: &mut EventLoop<S>) -> io::Result<()> {
        self.switch(el, Mode::Paused, Interest::empty())
    }

    /// Undoes [`pause`](Self::pause).
    ///
    /// # Errors
    /// Those of [`EventLoop::set_interest`].
    pub fn resume<S>(&self, el: &mut EventLoop<S>) -> io::Result<()> {
        self.switch(el, Mode::Accepting, Interest::READABLE)
    }

    fn switch<S>(&self, el: &mut EventLoop<S>, mode: Mode, interest: Interest) -> io::Result<()> {
        if let Some(acceptor) = self.acceptor().filter(|it| it.mode.get() != mode) {
            el.set_interest(&acceptor.listener, interest)?;
            acceptor.mode.set(mode);
        }
        Ok(())
    }

    fn acceptor(&self) -> Option<Rc<Acceptor>> {
        self.0.upgrade().filter(|it| it.mode.get() != Mode::Gone)
    }
}

/// It asks with a datagram socket, which a live listener turns away for its type and never hears
/// of. The BSDs refuse a stream in the same way whether the listener is dead or its backlog is full.
fn is_dead_socket(path: &Path) -> io::Result<bool> {
    if !(path.symlink_metadata()).is_ok_and(|file| file.file_type().is_socket()) {
        return Ok(false);
    }
    let refusal = UnixDatagram::unbound()?.connect(path).err();
    // The second is what illumos says.
    Ok(matches!(
        refusal.and_then(|error| error.raw_os_error()),
        Some(libc::ECONNREFUSED | libc::EDESTADDRREQ)
    ))
}

/// Linux reports a waiting connection's network error from `accept`.
fn died_waiting(error: &io::Error) -> bool {
    use ErrorKind::*;
    matches!(
        error.kind(),
        ConnectionAborted | ConnectionReset | NetworkDown | NetworkUnreachable | HostUnreachable
    ) || error.raw_os_error() == Some(libc::EPROTO)
}

fn back_off<S>(el: &mut EventLoop<S>, acceptor: &Rc<Acceptor>) {
    if el
        .set_interest(&acceptor.listener, Interest::empty())
        .is_err()
    {
        return;
    }
    let acceptor = Rc::downgrade(acceptor);
    el.create_time_event(BACK_OFF, move |el, _, _| {
        let accepting = acceptor
            .upgrade()
            .filter(|it| it.mode.get() == Mode::Accepting);
        match accepting.map(|it| el.set_interest(&it.listener, Interest::READABLE)) {
            Some(Err(_)) => Next::After(BACK_OFF),
            _ => Next::Stop,
        }
    });
}

impl fmt::Debug for Listener {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Listener")
            .field("fd", &self.as_raw_fd())
            .finish_non_exhaustive()
    }
}

/// Makes the listener non-blocking, and leaves its backlog and options as they are.
impl TryFrom<TcpListener> for Listener {
    type Error = io::Error;

    fn try_from(listener: TcpListener) -> io::Result<Self> {
        Self::adopt(listener.into())
    }
}

/// Makes the listener non-blocking, and leaves its backlog and options as they are.
impl TryFrom<UnixListener> for Listener {
    type Error = io::Error;

    fn try_from(listener: UnixListener) -> io::Result<Self> {
        Self::adopt(listener.into())
    }
}

impl AsFd for Listener {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

impl AsRawFd for Listener {
    fn as_raw_fd(&self) -> RawFd {
        self.socket.as_raw_fd()
    }
}
