//! Creating, changing and dispatching file events.

use std::io;
use std::os::fd::{AsFd, AsRawFd};
use std::panic::{self, AssertUnwindSafe};

use super::EventLoop;
use crate::backend::Events;
use crate::{Interest, Phase};

impl<S> EventLoop<S> {
    /// Calls `callback` in every iteration in which `source` is ready for `interest`.
    ///
    /// The callback is given the source and the directions that are ready. Errors and hang-ups
    /// count as readiness, and a regular file is always ready. Readiness can be spurious, so the
    /// source should be non-blocking.
    ///
    /// Interests merge per fd, and a new callback replaces the old one for its own directions only.
    /// A callback that is registered for both directions in one call runs once, with both bits.
    ///
    /// The loop holds `source` for as long as the callback lives, and drops it after the kernel has
    /// forgotten the fd. To keep using it elsewhere, or to give it two callbacks, pass an `Rc`.
    ///
    /// ```
    /// use ae::{EventLoop, Interest};
    /// use std::io::{Read, Write};
    /// use std::os::unix::net::UnixStream;
    ///
    /// let (mut ours, theirs) = UnixStream::pair()?;
    /// theirs.set_nonblocking(true)?;
    /// let mut el = EventLoop::new()?;
    /// el.create_file_event(theirs, Interest::READABLE, |el, total: &mut usize, mut stream, _| {
    ///     match stream.read(&mut [0; 64]) {
    ///         Ok(read @ 1..) => *total += read,
    ///         Err(error) if error.kind() == std::io::ErrorKind::WouldBlock => {}
    ///         _ => el.delete_file_event(stream, Interest::READABLE), // closes it
    ///     }
    /// })?;
    /// ours.write_all(b"hello")?;
    /// drop(ours);
    ///
    /// let mut total = 0;
    /// el.run(&mut total)?;
    /// assert_eq!(total, 5);
    /// # Ok::<(), std::io::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`InvalidInput`](io::ErrorKind::InvalidInput) if `interest` names no direction or the fd is
    /// not below the [set size](Self::set_size); otherwise the backend's error. The source is then
    /// dropped, and the fd's earlier events are unchanged.
    #[doc(alias = "aeCreateFileEvent")]
    pub fn create_file_event<T: AsFd + 'static>(
        &mut self,
        source: T,
        interest: Interest,
        mut callback: impl FnMut(&mut Self, &mut S, &T, Interest) + 'static,
    ) -> io::Result<()> {
        let fd = source.as_fd().as_raw_fd();
        let callback =
            move |el: &mut Self, state: &mut S, ready| callback(el, state, &source, ready);
        self.files
            .create(&mut *self.backend, fd, interest, Box::new(callback))
    }

    /// Changes what `source` is watched for, and keeps its callbacks.
    ///
    /// An empty interest pauses the fd. A direction with no callback of its own uses the other's.
    ///
    /// ```
    /// use ae::{EventLoop, Interest};
    ///
    /// let (socket, _peer) = std::os::unix::net::UnixStream::pair()?;
    /// let mut el = EventLoop::new()?;
    /// el.create_file_event(socket, Interest::WRITABLE, |el, calls: &mut u32, socket, _| {
    ///     *calls += 1;
    ///     // With nothing more to send, a writable socket would wake every iteration.
    ///     el.set_interest(socket, Interest::empty()).expect("it is registered");
    /// })?;
    /// let mut calls = 0;
    /// el.run(&mut calls)?;
    /// assert_eq!(calls, 1);
    /// # Ok::<(), std::io::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`NotFound`](io::ErrorKind::NotFound) if the fd has no file event; otherwise the backend's
    /// error. The interest is then unchanged.
    pub fn set_interest(&mut self, source: &impl AsRawFd, interest: Interest) -> io::Result<()> {
        self.files
            .set_interest(&mut *self.backend, source.as_raw_fd(), interest)
    }

    /// Stops watching `source` for `interest`. Deleting `WRITABLE` also clears `BARRIER`.
    ///
    /// A callback that is left with no direction is dropped with its source: at once, or when it
    /// returns if it is running. A callback for a [paused](Self::set_interest) direction stays until
    /// that direction is deleted, so name both directions to be rid of an fd whatever its state.
    /// Deleting what is not there does nothing.
    #[doc(alias = "aeDeleteFileEvent")]
    pub fn delete_file_event(&mut self, source: &impl AsRawFd, interest: Interest) {
        self.files
            .delete(&mut *self.backend, source.as_raw_fd(), interest);
    }

    /// Puts an fd in the background, or takes it out. Returns `false` if it has no file event.
    ///
    /// An fd in the background is served like any other, but does not keep the loop
    /// [alive](Self::is_alive). That holds for both its directions, until its last callback is deleted.
    #[doc(alias = "unref")]
    pub fn set_file_event_background(&mut self, source: &impl AsRawFd, background: bool) -> bool {
        self.files.set_background(source.as_raw_fd(), background)
    }

    /// What `source` is watched for: empty if it is paused or unknown.
    #[doc(alias = "aeGetFileEvents")]
    pub fn interest(&self, source: &impl AsRawFd) -> Interest {
        self.files.interest(source.as_raw_fd())
    }

    /// Has the next iteration treat `source` as ready, whatever the kernel says.
    ///
    /// It is for data that waits in a buffer of your own, such as decrypted text. The mark lasts
    /// until the direction's callback is next called or is deleted. While the direction is not
    /// watched the mark waits, and the loop sleeps. An fd with no file event is ignored.
    pub fn mark_ready(&mut self, source: &impl AsRawFd, ready: Interest) {
        self.files.mark(source.as_raw_fd(), ready);
    }

    /// One more than the highest fd that can be registered.
    ///
    /// It starts at 1,048,576, or at the backend's [limit](crate::Backend::fd_limit) if that is
    /// lower. It costs nothing: the table grows only as far as the highest fd in use.
    #[doc(alias = "aeGetSetSize")]
    pub fn set_size(&self) -> usize {
        self.files.set_size()
    }

    /// Changes the [set size](Self::set_size).
    ///
    /// # Errors
    /// [`InvalidInput`](io::ErrorKind::InvalidInput) if a registered fd would no longer fit, or if
    /// `size` is past the backend's [limit](crate::Backend::fd_limit).
    #[doc(alias = "aeResizeSetSize")]
    pub fn resize_set(&mut self, size: usize) -> io::Result<()> {
        self.files.resize(&*self.backend, size)
    }

    /// Calls the callbacks of the batch's fds, at most two for each, and returns how many it called.
    ///
    /// It is not inlined, so that its loop does not compete with the rest of `iterate` for registers.
    #[inline(never)]
    pub(super) fn dispatch_files(&mut self, state: &mut S, batch: &Events) -> usize {
        let mut called = 0;
        for (fd, _) in batch.iter() {
            while let Some((mut taken, ready)) = self.files.take_callback(fd) {
                let call = |el: &mut Self, state: &mut S| (taken.callback)(el, state, ready);
                let timed = || self.timed(state, |_| Phase::File { fd, ready }, call);
                // The callback must go back after a panic too. A drop guard could do that, but it
                // would force `taken` out of registers and onto the stack.
                let outcome = panic::catch_unwind(AssertUnwindSafe(timed));
                let is_last = taken.is_last;
                if let Err(error) = self.files.put_back(&mut *self.backend, taken) {
                    self.stop_with_error(error);
                }
                outcome.unwrap_or_else(|panic| panic::resume_unwind(panic));
                called += 1;
                if is_last {
                    break;
                }
            }
        }
        called
    }
}
