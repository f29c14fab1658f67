//! Many sends or receives in one system call, through io_uring.
//!
//! No operation waits for its socket, so all have ended when the call returns. Buffers are
//! therefore only borrowed, and the ring has nothing to do with the loop's poll.
#![allow(unsafe_code)]

use std::io::{self, ErrorKind};
use std::os::fd::{AsRawFd, BorrowedFd};
use std::process;

use io_uring::types::Fd;
use io_uring::{IoUring, opcode, squeue};

use super::batch::{BATCH, Outcomes};
use crate::backend::io_uring::refusal;

/// Without `MSG_DONTWAIT` the ring would wait even for a non-blocking socket.
const RECEIVE_FLAGS: i32 = libc::MSG_DONTWAIT;
const SEND_FLAGS: i32 = libc::MSG_DONTWAIT | libc::MSG_NOSIGNAL;

/// Both of its queues are empty between calls. A call takes it by value and gives it back only if
/// that holds, so an entry that an error or a panic leaves behind is never submitted.
pub(super) struct Ring {
    queues: IoUring,
    /// A forked child shares the queues, and its entries would run on this process's memory.
    owner: u32,
}

impl Ring {
    pub fn open() -> io::Result<Self> {
        let queues = IoUring::builder()
            .setup_submit_all()
            // Together they spare the completion queue its lock.
            .setup_single_issuer()
            .setup_defer_taskrun()
            .build(BATCH as u32)
            .map_err(refusal)?;
        // A seccomp profile can allow the one call and forbid the other.
        queues.submit().map_err(refusal)?;
        let owner = process::id();
        Ok(Self { queues, owner })
    }

    /// Sends each slice once.
    pub fn send<'a>(
        self,
        sends: impl Iterator<Item = (BorrowedFd<'a>, &'a [u8])>,
        outcomes: &mut Outcomes,
    ) -> Option<Self> {
        let entries = sends.map(|(socket, bytes)| {
            opcode::Send::new(Fd(socket.as_raw_fd()), bytes.as_ptr(), length(bytes))
                .flags(SEND_FLAGS)
                .build()
        });
        // SAFETY: the sockets and the bytes are borrowed for `'a`, which outlasts this call.
        unsafe { self.run(entries, outcomes) }
    }

    /// Receives once from each socket, into the spare capacity of the buffer in the same place.
    pub fn receive<'a>(
        self,
        sockets: impl Iterator<Item = BorrowedFd<'a>>,
        buffers: &mut [Vec<u8>],
        outcomes: &mut Outcomes,
    ) -> Option<Self> {
        let entries = sockets.zip(&mut *buffers).map(|(socket, buffer)| {
            let room = buffer.spare_capacity_mut();
            let length = length(room);
            opcode::Recv::new(Fd(socket.as_raw_fd()), room.as_mut_ptr().cast(), length)
                .flags(RECEIVE_FLAGS)
                .build()
        });
        // SAFETY: the sockets are borrowed for longer than this call, and so are the buffers, which
        // nothing else touches meanwhile.
        let ring = unsafe { self.run(entries, outcomes) };
        for (buffer, outcome) in buffers.iter_mut().zip(outcomes) {
            if let Ok(read) = outcome {
                // SAFETY: the kernel has initialised the first `read` bytes of the spare capacity.
                unsafe { buffer.set_len(buffer.len() + *read) };
            }
        }
        ring
    }

    /// Runs the entries, and leaves `outcomes` with those of the first so many: of all, unless the
    /// kernel has turned us away. The rest have not run, and never will.
    ///
    /// # Safety
    /// What the entries point to must stay valid until this returns.
    unsafe fn run(
        mut self,
        entries: impl Iterator<Item = squeue::Entry>,
        outcomes: &mut Outcomes,
    ) -> Option<Self> {
        outcomes.clear();
        if self.owner != process::id() {
            return None;
        }
        let mut queue = self.queues.submission();
        for (index, entry) in entries.enumerate() {
            // SAFETY: the caller keeps the memory valid, and each entry has ended or been dropped
            // with the ring before this returns or unwinds.
            unsafe { queue.push(&entry.user_data(index as u64)) }.expect("a batch fits the ring");
        }
        let queued = queue.len();
        drop(queue);

        // Nothing may unwind from here until all that the kernel took has ended. It takes entries
        // in order, and its head of the queue says how many, whatever the call returns.
        if queued > 0 {
            let _ = self.queues.submit();
        }
        let taken = queued - self.queues.submission().len();
        self.wait_for(taken);

        outcomes.resize_with(taken, || Ok(0));
        for completion in self.queues.completion() {
            let result = completion.result();
            outcomes[completion.user_data() as usize] =
                usize::try_from(result).map_err(|_| io::Error::from_raw_os_error(-result));
        }
        (taken == queued).then_some(self)
    }

    /// Linux ends these operations as it takes them, but does not promise to.
    fn wait_for(&mut self, count: usize) {
        while self.queues.completion().len() < count {
            let (kernel, wait) = (self.queues.submitter(), io_uring::EnterFlags::GETEVENTS);
            // SAFETY: it submits nothing, and passes no argument.
            let waited = unsafe { kernel.enter::<()>(0, count as u32, wait.bits(), None) };
            if waited.is_err_and(|error| error.kind() != ErrorKind::Interrupted) {
                // The kernel may still write to the buffers, so their owners must not go on.
                process::abort();
            }
        }
    }
}

fn length<T>(slice: &[T]) -> u32 {
    slice.len().min(i32::MAX as usize) as u32
}
