//! One socket type over every transport.

use std::io::{self, ErrorKind, IoSlice, Write};
use std::net::TcpStream;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, mem};

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use socket2::{SockRef, TcpKeepalive, Type};

use super::encryption::Encryption;
use super::socket::Socket;
use super::{Address, PeerCredentials};

/// A non-blocking TCP socket, Unix socket or pipe, ready to be [added](super::Connections::add) to
/// a table.
///
/// It comes from a [`Listener`](super::Listener), from [`connect`](Self::connect) or a
/// [`Connector`](super::Connector), from a standard stream through `try_from`, or
/// [from an fd](Self::from_fd). It can be sent to another thread.
pub struct Stream {
    /// Shared with the loop, which holds the fd open while it is registered.
    socket: Arc<Socket>,
    pub(super) encryption: Option<Box<dyn Encryption>>,
    connect: Connect,
    /// `on_connect` is due when the opening ends.
    pub(super) owes_connect_notice: bool,
    /// The kernel reports a reset once, and later reads find what looks like an orderly end.
    was_reset: bool,
    is_write_only: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Connect {
    Pending,
    /// It is still opening, until a table has seen this.
    Succeeded,
    Done,
}

impl Stream {
    /// Starts connecting, and returns at once.
    ///
    /// Once the stream is in a table, the outcome is [`on_connect`](super::Handler::on_connect) or
    /// [`on_close`](super::Handler::on_close). Bytes that are written meanwhile wait.
    ///
    /// ```
    /// use ae::EventLoop;
    /// use ae::net::{self, ConnectionId, Connections, Handler, Input, Stream};
    ///
    /// struct Client(Connections<()>, Vec<u8>);
    ///
    /// impl Handler for Client {
    ///     type Data = ();
    ///
    ///     fn connections(&mut self) -> &mut Connections<()> {
    ///         &mut self.0
    ///     }
    ///
    ///     fn on_data(&mut self, _: &mut EventLoop<Self>, _: ConnectionId, input: &mut Input) {
    ///         self.1.extend(input.take(input.len()));
    ///     }
    /// }
    ///
    /// # let server = std::net::TcpListener::bind("127.0.0.1:0")?;
    /// # let address = server.local_addr()?;
    /// # std::thread::spawn(move || {
    /// #     let (peer, _) = server.accept()?;
    /// #     std::io::copy(&mut std::io::Read::take(&peer, 4), &mut &peer)
    /// # });
    /// let (mut el, mut client) = (EventLoop::new()?, Client(Connections::new(), Vec::new()));
    /// let id = client.0.add(&mut el, Stream::connect(address)?, ())?;
    /// client.0.write(id, b"ping");
    /// el.set_before_sleep(net::flush);
    /// el.run(&mut client)?; // returns once the server has echoed and closed
    /// assert_eq!(client.1, b"ping");
    /// # Ok::<(), std::io::Error>(())
    /// ```
    ///
    /// # Errors
    /// Whatever the kernel knows straight away, such as a Unix socket that is missing or whose
    /// backlog is full.
    pub fn connect(address: impl Into<Address>) -> io::Result<Self> {
        Ok(Self {
            connect: Connect::Pending,
            owes_connect_notice: true,
            ..Self::connected(Socket::connect(&address.into())?)
        })
    }

    /// Takes a pipe, a terminal, a connected stream socket or the like, and makes it non-blocking.
    /// That also holds for any other process that shares the open file, as with standard input.
    ///
    /// A pipe has one direction. The writing end gets no input and no `on_eof`; close it to give the
    /// reader an end of file. Writing to a pipe that has no reader raises `SIGPIPE`, which Rust
    /// programs ignore unless they have chosen otherwise.
    ///
    /// A terminal or `/dev/null` is often open both ways, even as standard output. To only write to one,
    /// [pause](super::Connections::pause_reading) its reading. On Linux, a pseudo-terminal's master ends
    /// with the error `EIO`, and not with `on_eof`.
    ///
    /// ```
    /// use ae::net::Stream;
    /// use std::process::{Command, Stdio};
    ///
    /// let mut child = Command::new("echo").stdout(Stdio::piped()).spawn()?;
    /// let output = Stream::from_fd(child.stdout.take().expect("it is piped"))?;
    /// # child.wait()?;
    /// # Ok::<(), std::io::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`InvalidInput`](ErrorKind::InvalidInput) for a socket that carries datagrams; otherwise the
    /// kernel's.
    pub fn from_fd(fd: impl Into<OwnedFd>) -> io::Result<Self> {
        let fd = fd.into();
        match SockRef::from(&fd).r#type() {
            Ok(Type::STREAM) => Socket::adopt(fd.into()).map(Self::connected),
            Ok(_) => Err(io::Error::new(
                ErrorKind::InvalidInput,
                "not a stream socket",
            )),
            Err(error) if error.raw_os_error() == Some(libc::ENOTSOCK) => {
                let flags = OFlag::from_bits_retain(fcntl(&fd, FcntlArg::F_GETFL)?);
                fcntl(&fd, FcntlArg::F_SETFL(flags | OFlag::O_NONBLOCK))?;
                Ok(Self {
                    is_write_only: flags & OFlag::O_ACCMODE == OFlag::O_WRONLY,
                    ..Self::connected(Socket::File(fd.into()))
                })
            }
            Err(error) => Err(error),
        }
    }

    pub(super) fn connected(socket: Socket) -> Self {
        Self {
            socket: Arc::new(socket),
            encryption: None,
            connect: Connect::Done,
            owes_connect_notice: false,
            was_reset: false,
            is_write_only: false,
        }
    }

    /// The other end's address.
    ///
    /// # Errors
    /// The stream is not connected yet, or no longer, or is not a socket.
    pub fn peer_addr(&self) -> io::Result<Address> {
        self.socket.peer_addr()
    }

    /// This end's address.
    ///
    /// # Errors
    /// The kernel's.
    pub fn local_addr(&self) -> io::Result<Address> {
        self.socket.local_addr()
    }

    /// The user and the process at the other end of a Unix socket, as the kernel vouches for them.
    ///
    /// # Errors
    /// [`Unsupported`](ErrorKind::Unsupported) if it is not a Unix socket; otherwise the kernel's.
    pub fn peer_credentials(&self) -> io::Result<PeerCredentials> {
        match self.socket.real() {
            Some(socket) if socket.local_addr()?.is_unix() => PeerCredentials::of(socket),
            _ => {
                let cause = "only a Unix socket has peer credentials";
                Err(io::Error::new(ErrorKind::Unsupported, cause))
            }
        }
    }

    /// Turns Nagle's algorithm off (`true`) or on. Writes are already batched, so most servers
    /// want `true`. On a Unix socket or a pipe it does nothing.
    ///
    /// # Errors
    /// The kernel's.
    pub fn set_nodelay(&self, nodelay: bool) -> io::Result<()> {
        self.if_tcp(|socket| socket.set_tcp_nodelay(nodelay))
    }

    /// Has the kernel probe a peer that has been silent for `idle`, and drop it after about twice
    /// that. `None` turns probing off. On a Unix socket or a pipe it does nothing.
    ///
    /// `idle` counts in whole seconds, from 1 to 32,767; other values are clamped.
    ///
    /// # Errors
    /// The kernel's.
    pub fn set_keepalive(&self, idle: Option<Duration>) -> io::Result<()> {
        const PROBES: u32 = 3;
        let second = Duration::from_secs(1);
        self.if_tcp(
            |socket| match idle.map(|idle| idle.clamp(second, 32_767 * second)) {
                None => socket.set_keepalive(false),
                Some(idle) => socket.set_tcp_keepalive(
                    &TcpKeepalive::new()
                        .with_time(idle)
                        .with_interval(second.max(idle / PROBES))
                        .with_retries(PROBES),
                ),
            },
        )
    }

    /// Whether the stream is encrypted.
    pub fn is_tls(&self) -> bool {
        self.encryption.is_some()
    }

    /// The certificate, in DER, that the peer proved to be its own in the TLS handshake.
    pub fn peer_certificate(&self) -> Option<&[u8]> {
        self.encryption.as_ref()?.peer_certificate()
    }

    /// The application protocol that the TLS handshake agreed on by ALPN, such as `b"h2"`.
    pub fn alpn_protocol(&self) -> Option<&[u8]> {
        self.encryption.as_ref()?.alpn_protocol()
    }

    /// On the server's end of TLS, the name that the client asked for by SNI, in lower case.
    #[doc(alias = "sni")]
    pub fn server_name(&self) -> Option<&str> {
        self.encryption.as_ref()?.server_name()
    }

    /// Sends what fits in the socket without waiting, and closes it. It is for turning a client
    /// away with a short message, at no cost in memory.
    ///
    /// A TLS stream is closed with no message, since that would need a handshake. To be sure that
    /// a client hears, add its stream to a table, write, and [close](super::Connections::close).
    pub fn refuse(self, message: &[u8]) {
        // The client is turned away whether or not it hears why.
        if !self.is_tls() {
            let _ = (&*self.socket).write_all(message);
        }
        // A request that is left unread would turn the close into a reset.
        let _ = self.discard();
    }

    fn if_tcp(&self, set: impl FnOnce(&socket2::Socket) -> io::Result<()>) -> io::Result<()> {
        let Some(socket) = self.socket.real() else {
            return Ok(());
        };
        match set(socket) {
            Err(_) if socket.local_addr()?.is_unix() => Ok(()),
            result => result,
        }
    }
}

/// What a table needs of it.
impl Stream {
    pub(super) fn socket(&self) -> Arc<Socket> {
        Arc::clone(&self.socket)
    }

    pub(super) fn is_write_only(&self) -> bool {
        self.is_write_only
    }

    /// Whether a read or a write is one plain call on a socket.
    pub(super) fn is_batchable(&self) -> bool {
        !self.is_tls() && !self.is_connecting() && self.socket.real().is_some()
    }

    pub(super) fn is_connecting(&self) -> bool {
        self.connect != Connect::Done
    }

    pub(super) fn is_handshaking(&self) -> bool {
        self.encryption
            .as_ref()
            .is_some_and(|tls| tls.is_handshaking())
    }

    pub(super) fn is_opening(&self) -> bool {
        self.is_connecting() || self.is_handshaking()
    }

    /// `None` unless there is a handshake to finish.
    pub(super) fn handshake_timeout(&self) -> Option<Duration> {
        let tls = self.encryption.as_ref()?;
        tls.is_handshaking().then(|| tls.handshake_timeout())
    }

    /// Returns whether the connect has succeeded.
    pub(super) fn check_connect(&mut self) -> io::Result<bool> {
        if self.connect != Connect::Pending {
            return Ok(true);
        }
        match self.socket.take_error()? {
            // The peer accepted and has already left. It may have said why, and that can be read.
            Some(error) if error.kind() == ErrorKind::ConnectionReset => self.was_reset = true,
            Some(error) if error.kind() == ErrorKind::BrokenPipe => {}
            Some(error) => return Err(error),
            None => match self.socket.peer_addr() {
                Ok(_) => {}
                // Readiness can be spurious.
                Err(error) if error.kind() == ErrorKind::NotConnected => return Ok(false),
                Err(error) => return Err(error),
            },
        }
        self.connect = Connect::Succeeded;
        Ok(true)
    }

    pub(super) fn continue_connecting(&mut self) -> io::Result<()> {
        if self.check_connect()? {
            self.connect = Connect::Done;
        }
        Ok(())
    }

    pub(super) fn continue_handshake(&mut self) -> io::Result<()> {
        match &mut self.encryption {
            Some(tls) => tls.continue_handshake(&self.socket),
            None => Ok(()),
        }
    }

    pub(super) fn take_connect_notice(&mut self) -> bool {
        mem::take(&mut self.owes_connect_notice)
    }

    /// A broken pipe comes after the peer's orderly end of the stream. Any other error cut it short.
    pub(super) fn note_failed_write(&mut self, error: &io::Error) {
        self.was_reset |= error.kind() != ErrorKind::BrokenPipe;
    }

    /// Appends at most `most` bytes to `buffer`, within its capacity.
    pub(super) fn read(&mut self, buffer: &mut Vec<u8>, most: usize) -> io::Result<usize> {
        match &mut self.encryption {
            None => match self.socket.receive(buffer, most) {
                Ok(0) if self.was_reset => Err(io::Error::from_raw_os_error(libc::ECONNRESET)),
                outcome => outcome,
            },
            Some(tls) => tls.read(&self.socket, buffer, most),
        }
    }

    /// Says what a read of the socket would, and takes nothing.
    pub(super) fn peek(&self) -> io::Result<usize> {
        match self.socket.peek() {
            Ok(0) if self.was_reset => Err(ErrorKind::ConnectionReset.into()),
            outcome => outcome,
        }
    }

    /// Reads once and drops the bytes, without decrypting them.
    pub(super) fn discard(&self) -> io::Result<usize> {
        self.socket.discard()
    }

    pub(super) fn write(&mut self, slices: &mut [IoSlice<'_>]) -> io::Result<usize> {
        match &mut self.encryption {
            None => self.socket.send(slices),
            Some(tls) => tls.write(&self.socket, slices),
        }
    }

    pub(super) fn holds_input(&self) -> bool {
        (self.encryption.as_ref()).is_some_and(|tls| tls.holds_input())
    }

    pub(super) fn holds_output(&self) -> bool {
        (self.encryption.as_ref()).is_some_and(|tls| tls.holds_output())
    }

    pub(super) fn send_held(&mut self) -> io::Result<()> {
        (self.encryption.as_mut()).map_or(Ok(()), |tls| tls.send_held(&self.socket))
    }

    /// Sends TLS's end of the stream. What the socket has no room for is held.
    pub(super) fn finish(&mut self) -> io::Result<()> {
        if let Some(tls) = &mut self.encryption {
            tls.finish();
        }
        self.send_held()
    }
}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Stream")
            .field("fd", &self.as_raw_fd())
            .field("tls", &self.is_tls())
            .finish_non_exhaustive()
    }
}

/// Makes the stream non-blocking.
impl TryFrom<TcpStream> for Stream {
    type Error = io::Error;

    fn try_from(stream: TcpStream) -> io::Result<Self> {
        Socket::adopt(stream.into()).map(Self::connected)
    }
}

/// Makes the stream non-blocking.
impl TryFrom<UnixStream> for Stream {
    type Error = io::Error;

    fn try_from(stream: UnixStream) -> io::Result<Self> {
        Socket::adopt(stream.into()).map(Self::connected)
    }
}

impl AsFd for Stream {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

impl AsRawFd for Stream {
    fn as_raw_fd(&self) -> RawFd {
        self.socket.as_raw_fd()
    }
}
