//! What a stream or a listener stands on, and the system calls that move bytes.

use std::fs::File;
use std::io::{self, ErrorKind, IoSlice, Read, Write};
use std::mem::MaybeUninit;
use std::net::Shutdown;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
use std::time::Duration;

use super::Address;
use super::buffer_pool::BUFFER_SIZE;
use crate::{Interest, sim};

/// A closed peer must be an error and not a SIGPIPE. On Apple's systems a socket option does that.
#[cfg(not(target_vendor = "apple"))]
const SEND_FLAGS: libc::c_int = libc::MSG_NOSIGNAL;
#[cfg(target_vendor = "apple")]
const SEND_FLAGS: libc::c_int = 0;

pub(super) enum Socket {
    Real(socket2::Socket),
    /// A pipe, a terminal, or anything else that takes `read` and `write` but no socket's calls.
    File(File),
    Simulated(Box<sim::Socket>),
}

impl Socket {
    /// Makes a connected socket fit to be served.
    pub fn adopt(socket: socket2::Socket) -> io::Result<Self> {
        socket.set_nonblocking(true)?;
        #[cfg(target_vendor = "apple")]
        socket.set_nosigpipe(true)?;
        Ok(Self::Real(socket))
    }

    /// Starts connecting. On a simulated host, TCP stays in the simulation.
    pub fn connect(address: &Address) -> io::Result<Self> {
        if let (Address::Tcp(address), Some(kernel)) = (address, sim::Kernel::current()) {
            return kernel.connect(*address).map(Self::from);
        }
        let (socket, address) = address.open_socket()?;
        match socket.connect(&address) {
            Err(error) if error.raw_os_error() != Some(libc::EINPROGRESS) => Err(error),
            _ => Ok(Self::Real(socket)),
        }
    }

    /// The outer error is the listener's, and the inner one the new connection's.
    pub fn accept(&self) -> io::Result<io::Result<Self>> {
        match self {
            Self::Real(listener) => Ok(Self::adopt(listener.accept()?.0)),
            Self::Simulated(listener) => Ok(Ok(listener.accept()?.into())),
            Self::File(_) => Err(not_a_socket()),
        }
    }

    /// For options, which mean nothing to the other kinds.
    pub fn real(&self) -> Option<&socket2::Socket> {
        match self {
            Self::Real(socket) => Some(socket),
            Self::File(_) | Self::Simulated(_) => None,
        }
    }

    /// Appends at most `most` bytes to `buffer`, within its capacity.
    #[allow(unsafe_code)]
    pub fn receive(&self, buffer: &mut Vec<u8>, most: usize) -> io::Result<usize> {
        let room = buffer.spare_capacity_mut();
        let most = most.min(room.len());
        let Self::Real(socket) = self else {
            return self.receive_by_copy(buffer, most);
        };
        let read = socket.recv(&mut room[..most])?;
        // SAFETY: `recv` has initialised the first `read` bytes of the spare capacity.
        unsafe { buffer.set_len(buffer.len() + read) };
        Ok(read)
    }

    /// Not inlined, to keep its array out of its callers' frames.
    #[inline(never)]
    fn receive_by_copy(mut self: &Self, buffer: &mut Vec<u8>, most: usize) -> io::Result<usize> {
        let bytes = &mut [0; BUFFER_SIZE][..most.min(BUFFER_SIZE)];
        let read = self.read(bytes)?;
        buffer.extend_from_slice(&bytes[..read]);
        Ok(read)
    }

    /// Reads once, and drops the bytes. Not inlined, to keep its array out of its callers' frames.
    #[inline(never)]
    pub fn discard(mut self: &Self) -> io::Result<usize> {
        match self {
            Self::Real(socket) => socket.recv(&mut [MaybeUninit::uninit(); BUFFER_SIZE]),
            _ => self.read(&mut [0; BUFFER_SIZE]),
        }
    }

    /// Says what a read would, and takes nothing: zero is the end of the stream.
    pub fn peek(&self) -> io::Result<usize> {
        match self {
            Self::Real(socket) => socket.peek(&mut [MaybeUninit::uninit()]),
            Self::Simulated(socket) => socket.peek(),
            // It cannot tell bytes from their end, which the read then will.
            Self::File(file) => match crate::wait(file, Interest::READABLE, Duration::ZERO)? {
                Interest::READABLE => Ok(1),
                _ => Err(ErrorKind::WouldBlock.into()),
            },
        }
    }

    /// `sendmsg` is `writev` with flags.
    pub fn send(&self, slices: &[IoSlice<'_>]) -> io::Result<usize> {
        match (self, slices) {
            (Self::Real(socket), [one]) => socket.send_with_flags(one, SEND_FLAGS),
            (Self::Real(socket), _) => socket.send_vectored_with_flags(slices, SEND_FLAGS),
            (Self::File(file), _) => (&*file).write_vectored(slices),
            (Self::Simulated(socket), _) => socket.write(slices),
        }
    }

    /// Sends the end of the stream.
    pub fn shut_down(&self) -> io::Result<()> {
        match self {
            Self::Real(socket) => socket.shutdown(Shutdown::Write),
            Self::Simulated(socket) => socket.shut_down(),
            Self::File(_) => Err(not_a_socket()),
        }
    }

    pub fn reset_on_close(&self) -> io::Result<()> {
        match self {
            Self::Real(socket) => socket.set_linger(Some(Duration::ZERO)),
            Self::Simulated(socket) => socket.reset_on_close(),
            Self::File(_) => Err(not_a_socket()),
        }
    }

    pub fn take_error(&self) -> io::Result<Option<io::Error>> {
        match self {
            Self::Real(socket) => socket.take_error(),
            Self::Simulated(socket) => socket.take_error(),
            Self::File(_) => Ok(None),
        }
    }

    pub fn local_addr(&self) -> io::Result<Address> {
        match self {
            Self::Real(socket) => Ok(Address::from_kernel(&socket.local_addr()?)),
            Self::Simulated(socket) => socket.local_addr().map(Address::Tcp),
            Self::File(_) => Err(not_a_socket()),
        }
    }

    pub fn peer_addr(&self) -> io::Result<Address> {
        match self {
            Self::Real(socket) => Ok(Address::from_kernel(&socket.peer_addr()?)),
            Self::Simulated(socket) => socket.peer_addr().map(Address::Tcp),
            Self::File(_) => Err(not_a_socket()),
        }
    }
}

impl From<sim::Socket> for Socket {
    fn from(socket: sim::Socket) -> Self {
        Self::Simulated(Box::new(socket))
    }
}

impl Read for &Socket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            Socket::Real(socket) => (&*socket).read(buffer),
            Socket::File(file) => (&*file).read(buffer),
            Socket::Simulated(socket) => socket.read(buffer),
        }
    }
}

impl Write for &Socket {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.send(&[IoSlice::new(bytes)])
    }

    fn write_vectored(&mut self, slices: &[IoSlice<'_>]) -> io::Result<usize> {
        self.send(slices)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl AsFd for Socket {
    #[inline]
    fn as_fd(&self) -> BorrowedFd<'_> {
        match self {
            Self::Real(socket) => socket.as_fd(),
            Self::File(file) => file.as_fd(),
            Self::Simulated(socket) => socket.as_fd(),
        }
    }
}

impl AsRawFd for Socket {
    #[inline]
    fn as_raw_fd(&self) -> RawFd {
        self.as_fd().as_raw_fd()
    }
}

fn not_a_socket() -> io::Error {
    io::Error::from_raw_os_error(libc::ENOTSOCK)
}

/// Whether the call is worth repeating when the fd is next ready.
pub(super) fn is_transient(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted)
}
