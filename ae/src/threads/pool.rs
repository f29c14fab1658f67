//! Threads for jobs that block.

use std::rc::Rc;
use std::{fmt, io};

use super::simulated_workers::SimulatedWorkers;
use super::workers::Workers;
use crate::{EventLoop, sim};

/// A few threads for calls that would block the loop, such as `fsync` or a name look-up. Each job's
/// result comes back as a callback.
///
/// Jobs start in the order given, so a pool of one thread also finishes them in order. A pool
/// serves one loop, and clones share it. [`run`](EventLoop::run) does not return by itself while a
/// job is [pending](Self::pending); an idle pool does not hold it up.
///
/// Dropping the pool does not wait. Its threads finish the queued jobs and end, and the callbacks
/// still run if the loop does.
///
/// A [simulated clock](crate::backend::Simulated) stands still until a job has finished, for 5 s of
/// real time at most. A pool that is made on a [simulated host](crate::sim) has no threads: its jobs
/// run on the loop, in order, after a seeded delay.
///
/// ```
/// let mut el = ae::EventLoop::new()?;
/// let pool = ae::Pool::new(2)?;
/// pool.spawn(&mut el, || std::fs::exists("/"), |_, found: &mut bool, result| {
///     *found = result.is_ok_and(|exists| exists);
/// })?;
///
/// let mut found = false;
/// el.run(&mut found)?;
/// assert!(found);
/// # Ok::<(), std::io::Error>(())
/// ```
#[must_use = "its threads end when the last clone is dropped"]
pub struct Pool<S>(Rc<Kind<S>>);

enum Kind<S> {
    Threads(Workers<S>),
    Simulated(SimulatedWorkers<S>),
}

impl<S: 'static> Pool<S> {
    /// Starts `threads` threads.
    ///
    /// # Errors
    /// [`InvalidInput`](io::ErrorKind::InvalidInput) if `threads` is zero; otherwise the system's
    /// error from starting a thread or opening an fd.
    pub fn new(threads: usize) -> io::Result<Self> {
        if threads == 0 {
            let reason = "a pool needs a thread";
            return Err(io::Error::new(io::ErrorKind::InvalidInput, reason));
        }
        Ok(Self(Rc::new(match sim::Kernel::current() {
            None => Kind::Threads(Workers::start(threads)?),
            Some(kernel) => Kind::Simulated(SimulatedWorkers::new(kernel)),
        })))
    }

    /// Runs `job` on one of the threads, and then has `el` call `callback` with its result.
    ///
    /// The queue has no limit: check [`pending`](Self::pending) if jobs can come faster than they
    /// finish. If `job` panics, the panic carries on in the loop's thread in place of `callback`.
    ///
    /// # Errors
    /// The loop could not watch the pool's fd. The job is then not run.
    pub fn spawn<R: Send + 'static>(
        &self,
        el: &mut EventLoop<S>,
        job: impl FnOnce() -> R + Send + 'static,
        callback: impl FnOnce(&mut EventLoop<S>, &mut S, R) + 'static,
    ) -> io::Result<()> {
        match &*self.0 {
            Kind::Threads(workers) => workers.spawn(el, job, callback)?,
            Kind::Simulated(workers) => workers.spawn(el, |el, state| callback(el, state, job())),
        }
        Ok(())
    }

    /// The number of jobs whose callbacks have not yet been called.
    pub fn pending(&self) -> usize {
        self.0.pending()
    }

    /// Calls the callbacks of finished jobs now, as [`Receiver::drain`](crate::Receiver::drain)
    /// does, and returns how many.
    pub fn drain(&self, el: &mut EventLoop<S>, state: &mut S) -> usize {
        match &*self.0 {
            Kind::Threads(workers) => workers.drain(el, state),
            Kind::Simulated(workers) => workers.drain(el, state),
        }
    }
}

impl<S> Kind<S> {
    fn pending(&self) -> usize {
        match self {
            Self::Threads(workers) => workers.pending(),
            Self::Simulated(workers) => workers.pending(),
        }
    }
}

impl<S> Clone for Pool<S> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<S> fmt::Debug for Pool<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pool")
            .field("pending", &self.0.pending())
            .finish_non_exhaustive()
    }
}
