//! Who is at the other end of a Unix socket. Each system has its own call for it.

use std::io;

use socket2::Socket;

/// The process at the other end of a Unix socket, as it was when it connected or listened.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct PeerCredentials {
    /// Its effective user id.
    pub uid: u32,
    /// Its effective group id.
    pub gid: u32,
    /// Its process id, on Linux and illumos, unless it is in a namespace or zone that we cannot see.
    pub pid: Option<u32>,
}

impl PeerCredentials {
    #[cfg(any(target_os = "linux", target_os = "android"))]
    pub(super) fn of(socket: &Socket) -> io::Result<Self> {
        use nix::sys::socket::{getsockopt, sockopt};

        let peer = getsockopt(socket, sockopt::PeerCredentials)?;
        Ok(Self::new(peer.uid(), peer.gid(), peer.pid()))
    }

    #[cfg(any(target_os = "illumos", target_os = "solaris"))]
    #[allow(unsafe_code)]
    pub(super) fn of(socket: &Socket) -> io::Result<Self> {
        use std::os::fd::AsRawFd;

        let mut peer = std::ptr::null_mut();
        // SAFETY: given a pointer to null, the call allocates the credentials and stores their address.
        nix::errno::Errno::result(unsafe { libc::getpeerucred(socket.as_raw_fd(), &mut peer) })?;
        // SAFETY: `peer` comes from a call that succeeded, and is not used after it is freed.
        unsafe {
            let (uid, gid) = (libc::ucred_geteuid(peer), libc::ucred_getegid(peer));
            let credentials = Self::new(uid, gid, libc::ucred_getpid(peer));
            libc::ucred_free(peer);
            Ok(credentials)
        }
    }

    #[cfg(not(any(
        target_os = "linux",
        target_os = "android",
        target_os = "illumos",
        target_os = "solaris"
    )))]
    pub(super) fn of(socket: &Socket) -> io::Result<Self> {
        let (uid, gid) = nix::unistd::getpeereid(socket)?;
        Ok(Self::new(uid.as_raw(), gid.as_raw(), 0))
    }

    /// The systems give 0 or -1 for a process that they cannot name.
    fn new(uid: u32, gid: u32, pid: i32) -> Self {
        let pid = (pid > 0).then_some(pid.cast_unsigned());
        Self { uid, gid, pid }
    }
}
