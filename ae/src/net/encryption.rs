//! The seam between a stream and TLS, which keeps the feature's `cfg` out of every other file.

use std::io::{self, IoSlice};
use std::time::Duration;

use super::socket::Socket;

/// One connection's encryption. No call blocks: each does what the socket allows now.
pub(super) trait Encryption: Send + Sync {
    /// The time that the handshake is allowed.
    fn handshake_timeout(&self) -> Duration;

    fn is_handshaking(&self) -> bool;

    fn continue_handshake(&mut self, socket: &Socket) -> io::Result<()>;

    /// Like [`receive`](Socket::receive), in plaintext.
    fn read(&mut self, socket: &Socket, buffer: &mut Vec<u8>, most: usize) -> io::Result<usize>;

    /// Whether a read, or the handshake, could get further with no event on the socket.
    fn holds_input(&self) -> bool;

    /// Returns how much plaintext it took. Some of that may still be [held](Self::holds_output).
    fn write(&mut self, socket: &Socket, slices: &mut [IoSlice<'_>]) -> io::Result<usize>;

    /// Whether there is ciphertext that the socket has not taken.
    fn holds_output(&self) -> bool;

    fn send_held(&mut self, socket: &Socket) -> io::Result<()>;

    /// Adds the end of the stream to the held output, the first time that it is called.
    fn finish(&mut self);

    fn peer_certificate(&self) -> Option<&[u8]>;

    fn alpn_protocol(&self) -> Option<&[u8]>;

    fn server_name(&self) -> Option<&str>;
}
