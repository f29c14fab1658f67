//! Where a socket listens or connects.

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::{fmt, io};

use socket2::{SockAddr, Socket, Type};

/// One end of a connection. For a host's name, use a [`Connector`](super::Connector).
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Address {
    /// An IPv4 or IPv6 address and port.
    Tcp(SocketAddr),
    /// The path of a Unix socket. It is empty for an unnamed one, as most clients' are.
    Unix(PathBuf),
}

impl Address {
    /// A non-blocking socket of the right family, and this address in the kernel's form.
    pub(super) fn open_socket(&self) -> io::Result<(Socket, SockAddr)> {
        let address = match self {
            Self::Tcp(address) => SockAddr::from(*address),
            Self::Unix(path) => SockAddr::unix(path)?,
        };
        let socket = Socket::new(address.domain(), Type::STREAM, None)?;
        socket.set_nonblocking(true)?;
        Ok((socket, address))
    }

    pub(super) fn from_kernel(address: &SockAddr) -> Self {
        let path = || address.as_pathname().map(PathBuf::from).unwrap_or_default();
        (address.as_socket()).map_or_else(|| Self::Unix(path()), Self::Tcp)
    }
}

impl From<SocketAddr> for Address {
    fn from(address: SocketAddr) -> Self {
        Self::Tcp(address)
    }
}

/// An IP address and a port, such as `([127, 0, 0, 1], 7000)`.
impl<I: Into<IpAddr>> From<(I, u16)> for Address {
    fn from(address: (I, u16)) -> Self {
        Self::Tcp(address.into())
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tcp(address) => address.fmt(f),
            Self::Unix(path) => path.display().fmt(f),
        }
    }
}
