//! The system calls that move bytes.

use std::io::{self, ErrorKind, IoSlice};
use std::mem::MaybeUninit;

use socket2::Socket;

/// A closed peer must be an error and not a SIGPIPE. On Apple's systems a socket option does that.
#[cfg(not(target_vendor = "apple"))]
const SEND_FLAGS: libc::c_int = libc::MSG_NOSIGNAL;
#[cfg(target_vendor = "apple")]
const SEND_FLAGS: libc::c_int = 0;

/// Appends at most `most` bytes to `buffer`, within its capacity.
#[allow(unsafe_code)]
pub(super) fn receive(socket: &Socket, buffer: &mut Vec<u8>, most: usize) -> io::Result<usize> {
    let room = buffer.spare_capacity_mut();
    let most = most.min(room.len());
    let read = socket.recv(&mut room[..most])?;
    // SAFETY: `recv` has initialised the first `read` bytes of the spare capacity.
    unsafe { buffer.set_len(buffer.len() + read) };
    Ok(read)
}

/// Reads once, and drops the bytes. Not inlined, to keep its buffer out of its callers' frames.
#[inline(never)]
pub(super) fn discard(socket: &Socket) -> io::Result<usize> {
    socket.recv(&mut [MaybeUninit::uninit(); 16 * 1024])
}

/// `sendmsg` is `writev` with flags.
pub(super) fn send(socket: &Socket, slices: &[IoSlice<'_>]) -> io::Result<usize> {
    match slices {
        [one] => socket.send_with_flags(one, SEND_FLAGS),
        _ => socket.send_vectored_with_flags(slices, SEND_FLAGS),
    }
}

/// Whether the call is worth repeating when the fd is next ready.
pub(super) fn is_transient(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted)
}
