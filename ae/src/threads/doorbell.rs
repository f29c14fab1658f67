//! An fd that any thread can make readable.

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use nix::fcntl::{FcntlArg, OFlag, fcntl};

/// Both ends live as long as anybody can ring, so a ring never meets a stale fd or a broken pipe.
#[derive(Debug)]
pub(crate) struct Doorbell {
    reader: PipeReader,
    writer: PipeWriter,
    rung: AtomicBool,
}

impl Doorbell {
    pub fn new() -> io::Result<Arc<Self>> {
        let (reader, writer) = io::pipe()?;
        for end in [reader.as_fd(), writer.as_fd()] {
            fcntl(end, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        }
        let rung = AtomicBool::new(false);
        Ok(Arc::new(Self {
            reader,
            writer,
            rung,
        }))
    }

    /// Only the first ring since the last `clear` costs a system call.
    pub fn ring(&self) {
        if !self.rung.swap(true, Ordering::AcqRel) {
            // It can fail only on a full pipe, which is readable already.
            let _ = (&self.writer).write(&[0]);
        }
    }

    /// Look for work after this, not before: a ring that came meanwhile is swallowed, but what its
    /// thread did before ringing is visible.
    pub fn clear(&self) {
        // It can fail only on an empty pipe.
        let _ = (&self.reader).read(&mut [0; 16]);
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
