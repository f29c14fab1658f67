//! One socket type over every transport.

use std::io::{self, ErrorKind, IoSlice};
use std::net::TcpStream;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::time::Duration;

use socket2::{Socket, TcpKeepalive};

use super::Address;

/// A closed peer must be an error and not a SIGPIPE. On Apple's systems a socket option does that.
#[cfg(not(target_vendor = "apple"))]
const SEND_FLAGS: libc::c_int = libc::MSG_NOSIGNAL;
#[cfg(target_vendor = "apple")]
const SEND_FLAGS: libc::c_int = 0;

/// A non-blocking TCP or Unix socket, ready to be [added](super::Connections::add) to a table.
///
/// It comes from a [`Listener`](super::Listener), from [`connect`](Self::connect), or from a
/// standard stream through `try_from`. It can be sent to another thread.
#[derive(Debug)]
pub struct Stream {
    /// Shared with the loop, which holds the fd open while it is registered.
    socket: Arc<Socket>,
    connecting: bool,
}

impl Stream {
    /// Starts connecting, and returns at once.
    ///
    /// Once the stream is in a table, the outcome is [`on_connect`](super::Handler::on_connect) or
    /// [`on_close`](super::Handler::on_close). Bytes that are written meanwhile wait.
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

    /// Sends what fits in the socket without waiting, and closes it. It is for turning a client
    /// away with a short message, at no cost in memory.
    pub fn refuse(mut self, message: &[u8]) {
        // The client is turned away whether or not it hears why.
        let _ = self.write(&[IoSlice::new(message)]);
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

    pub(super) fn is_connecting(&self) -> bool {
        self.connecting
    }

    /// Whether the connect has succeeded. Readiness can be spurious, so it may still be under way.
    pub(super) fn finish_connect(&mut self) -> io::Result<bool> {
        if let Some(error) = self.socket.take_error()? {
            return Err(error);
        }
        match self.socket.peer_addr() {
            Ok(_) => self.connecting = false,
            Err(error) if error.kind() == ErrorKind::NotConnected => {}
            Err(error) => return Err(error),
        }
        Ok(!self.connecting)
    }

    /// Appends at most `most` bytes to `buffer`, within its capacity.
    #[allow(unsafe_code)]
    pub(super) fn read(&mut self, buffer: &mut Vec<u8>, most: usize) -> io::Result<usize> {
        let room = buffer.spare_capacity_mut();
        let most = most.min(room.len());
        let read = self.socket.recv(&mut room[..most])?;
        // SAFETY: `recv` has initialised the first `read` bytes of the spare capacity.
        unsafe { buffer.set_len(buffer.len() + read) };
        Ok(read)
    }

    /// `sendmsg` is `writev` with flags.
    pub(super) fn write(&mut self, slices: &[IoSlice<'_>]) -> io::Result<usize> {
        match slices {
            [one] => self.socket.send_with_flags(one, SEND_FLAGS),
            _ => self.socket.send_vectored_with_flags(slices, SEND_FLAGS),
        }
    }
}

/// Whether the call is worth repeating when the fd is next ready.
pub(super) fn is_transient(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted)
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
