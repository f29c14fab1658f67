//! One socket type over every transport.

use std::fmt;
use std::io::{self, ErrorKind, IoSlice};
use std::net::TcpStream;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::time::Duration;

use socket2::{Socket, TcpKeepalive};

use super::encryption::Encryption;
use super::{Address, socket};

/// A non-blocking TCP or Unix socket, ready to be [added](super::Connections::add) to a table.
///
/// It comes from a [`Listener`](super::Listener), from [`connect`](Self::connect), or from a
/// standard stream through `try_from`. It can be sent to another thread.
pub struct Stream {
    /// Shared with the loop, which holds the fd open while it is registered.
    socket: Arc<Socket>,
    pub(super) encryption: Option<Box<dyn Encryption>>,
    outbound: bool,
    connecting: bool,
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
        let (socket, address) = address.into().open_socket()?;
        match socket.connect(&address) {
            Err(error) if error.raw_os_error() != Some(libc::EINPROGRESS) => Err(error),
            _ => Ok(Self {
                socket: Arc::new(socket),
                encryption: None,
                outbound: true,
                connecting: true,
            }),
        }
    }

    pub(super) fn connected(socket: Socket) -> io::Result<Self> {
        socket.set_nonblocking(true)?;
        #[cfg(target_vendor = "apple")]
        socket.set_nosigpipe(true)?;
        Ok(Self {
            socket: Arc::new(socket),
            encryption: None,
            outbound: false,
            connecting: false,
        })
    }

    /// The other end's address.
    ///
    /// # Errors
    /// The stream is not connected yet, or no longer.
    pub fn peer_addr(&self) -> io::Result<Address> {
        Ok(Address::from_kernel(&self.socket.peer_addr()?))
    }

    /// This end's address.
    ///
    /// # Errors
    /// The kernel's.
    pub fn local_addr(&self) -> io::Result<Address> {
        Ok(Address::from_kernel(&self.socket.local_addr()?))
    }

    /// Turns Nagle's algorithm off (`true`) or on. Writes are already batched, so most servers
    /// want `true`. On a Unix socket it does nothing.
    ///
    /// # Errors
    /// The kernel's.
    pub fn set_nodelay(&self, nodelay: bool) -> io::Result<()> {
        self.if_tcp(|socket| socket.set_tcp_nodelay(nodelay))
    }

    /// Has the kernel probe a peer that has been silent for `idle`, and drop it after about twice
    /// that. `None` turns probing off. On a Unix socket it does nothing.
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

    /// Sends what fits in the socket without waiting, and closes it. It is for turning a client
    /// away with a short message, at no cost in memory.
    ///
    /// A TLS stream is closed with no message, since that would need a handshake. To be sure that
    /// a client hears, add its stream to a table, write, and [close](super::Connections::close).
    pub fn refuse(self, message: &[u8]) {
        // The client is turned away whether or not it hears why.
        if !self.is_tls() {
            let _ = socket::send(&self.socket, &[IoSlice::new(message)]);
        }
        // A request that is left unread would turn the close into a reset.
        let _ = self.discard();
    }

    fn if_tcp(&self, set: impl FnOnce(&Socket) -> io::Result<()>) -> io::Result<()> {
        match set(&self.socket) {
            Err(_) if self.socket.local_addr()?.is_unix() => Ok(()),
            result => result,
        }
    }

    pub(super) fn socket(&self) -> Arc<Socket> {
        Arc::clone(&self.socket)
    }

    pub(super) fn is_outbound(&self) -> bool {
        self.outbound
    }

    pub(super) fn is_connecting(&self) -> bool {
        self.connecting
    }

    /// Whether a connect or a handshake is under way.
    pub(super) fn is_opening(&self) -> bool {
        self.connecting || (self.encryption.as_ref()).is_some_and(|tls| tls.is_handshaking())
    }

    /// `None` unless there is a handshake to finish.
    pub(super) fn handshake_timeout(&self) -> Option<Duration> {
        let tls = self.encryption.as_ref()?;
        tls.is_handshaking().then(|| tls.handshake_timeout())
    }

    pub(super) fn continue_opening(&mut self) -> io::Result<()> {
        if self.connecting {
            if let Some(error) = self.socket.take_error()? {
                return Err(error);
            }
            match self.socket.peer_addr() {
                Ok(_) => self.connecting = false,
                // Readiness can be spurious.
                Err(error) if error.kind() == ErrorKind::NotConnected => return Ok(()),
                Err(error) => return Err(error),
            }
        }
        (self.encryption.as_mut()).map_or(Ok(()), |tls| tls.continue_handshake(&self.socket))
    }

    /// Appends at most `most` bytes to `buffer`, within its capacity.
    pub(super) fn read(&mut self, buffer: &mut Vec<u8>, most: usize) -> io::Result<usize> {
        match &mut self.encryption {
            None => socket::receive(&self.socket, buffer, most),
            Some(tls) => tls.read(&self.socket, buffer, most),
        }
    }

    /// Reads once and drops the bytes, without decrypting them.
    pub(super) fn discard(&self) -> io::Result<usize> {
        socket::discard(&self.socket)
    }

    pub(super) fn write(&mut self, slices: &mut [IoSlice<'_>]) -> io::Result<usize> {
        match &mut self.encryption {
            None => socket::send(&self.socket, slices),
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
        Self::connected(stream.into())
    }
}

/// Makes the stream non-blocking.
impl TryFrom<UnixStream> for Stream {
    type Error = io::Error;

    fn try_from(stream: UnixStream) -> io::Result<Self> {
        Self::connected(stream.into())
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
