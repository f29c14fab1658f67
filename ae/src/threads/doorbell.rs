//! An fd that any thread can make readable.

use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use nix::unistd;

/// Both ends live as long as anybody can ring, so a ring never meets a stale fd or a broken pipe.
#[derive(Debug)]
pub(crate) struct Doorbell {
    reader: OwnedFd,
    /// `None` if the reader is an eventfd, which is both ends.
    writer: Option<OwnedFd>,
    rung: AtomicBool,
}

/// A write to an empty pipe allocates a page, and an eventfd only counts.
#[cfg(target_os = "linux")]
fn open() -> io::Result<(OwnedFd, Option<OwnedFd>)> {
    use nix::sys::eventfd::{EfdFlags, EventFd};

    Ok((
        EventFd::from_flags(EfdFlags::EFD_CLOEXEC | EfdFlags::EFD_NONBLOCK)?.into(),
        None,
    ))
}

#[cfg(not(target_os = "linux"))]
fn open() -> io::Result<(OwnedFd, Option<OwnedFd>)> {
    use nix::fcntl::{FcntlArg, OFlag, fcntl};

    let (reader, writer) = io::pipe()?;
    for end in [reader.as_fd(), writer.as_fd()] {
        fcntl(end, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
    }
    Ok((reader.into(), Some(writer.into())))
}

impl Doorbell {
    pub fn new() -> io::Result<Arc<Self>> {
        let ((reader, writer), rung) = (open()?, AtomicBool::new(false));
        Ok(Arc::new(Self {
            reader,
            writer,
            rung,
        }))
    }

    /// Only the first ring since the last `clear` costs a system call.
    pub fn ring(&self) {
        if !self.rung.swap(true, Ordering::AcqRel) {
            // It can fail only if the fd is full, and so readable already.
            let _ = unistd::write(
                self.writer.as_ref().unwrap_or(&self.reader),
                &1_u64.to_ne_bytes(),
            );
        }
    }

    /// Look for work after this, not before: a ring that came meanwhile is swallowed, but what its
    /// thread did before ringing is visible.
    pub fn clear(&self) {
        // It can fail only if the fd is empty.
        let _ = unistd::read(&self.reader, &mut [0; 64]);
        self.rung.swap(false, Ordering::AcqRel);
    }
}

impl AsFd for Doorbell {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.reader.as_fd()
    }
}

impl AsRawFd for Doorbell {
    fn as_raw_fd(&self) -> RawFd {
        self.reader.as_raw_fd()
    }
}
