//! Threads for jobs that block.

use std::any::Any;
use std::cell::RefCell;
use std::panic::{self, AssertUnwindSafe};
use std::rc::Rc;
use std::sync::{Arc, Mutex, mpsc};
use std::{fmt, io, thread};

use slab::Slab;

use super::channel::{self, Receiver, Sender};
use super::doorbell::Doorbell;
use crate::{EventLoop, Interest};

type Output = Box<dyn Any + Send>;
/// The number is the key of the job's callback.
type Job = (usize, Box<dyn FnOnce() -> Output + Send>);
type Finished = (usize, thread::Result<Output>);
type Callback<S> = Box<dyn FnOnce(&mut EventLoop<S>, &mut S, Output)>;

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
pub struct Pool<S> {
    jobs: mpsc::Sender<Job>,
    finished: Receiver<S, Finished>,
    /// They stay on the loop's thread, so they need not be `Send`.
    callbacks: Rc<RefCell<Slab<Callback<S>>>>,
}

impl<S: 'static> Pool<S> {
    /// Starts `threads` threads.
    ///
    /// # Errors
    /// [`InvalidInput`](io::ErrorKind::InvalidInput) if `threads` is zero; otherwise the system's
    /// error from starting a thread or opening a pipe.
    pub fn new(threads: usize) -> io::Result<Self> {
        if threads == 0 {
            let reason = "a pool needs a thread";
            return Err(io::Error::new(io::ErrorKind::InvalidInput, reason));
        }
        let (bell, callbacks) = (
            Doorbell::new()?,
            Rc::<RefCell<Slab<Callback<S>>>>::default(),
        );
        let waiting = callbacks.clone();
        let (results, finished) = channel::open(bell.clone(), None, move |el, state, done| {
            let (key, result): Finished = done;
            let callback = waiting.borrow_mut().remove(key);
            if waiting.borrow().is_empty() {
                el.delete_file_event(&bell, Interest::READABLE);
            }
            callback(
                el,
                state,
                result.unwrap_or_else(|panic| panic::resume_unwind(panic)),
            );
        });
        let (jobs, queue) = mpsc::channel();
        let queue = Arc::new(Mutex::new(queue));
        for _ in 0..threads {
            let (queue, results) = (queue.clone(), results.clone());
            let builder = thread::Builder::new().name("ae-pool".into());
            builder.spawn(move || work(&queue, &results))?;
        }
        Ok(Self {
            jobs,
            finished,
            callbacks,
        })
    }

    /// Runs `job` on one of the threads, and then has `el` call `callback` with its result.
    ///
    /// The queue has no limit: check [`pending`](Self::pending) if jobs can come faster than they
    /// finish. If `job` panics, the panic carries on in the loop's thread in place of `callback`.
    ///
    /// # Errors
    /// The loop could not watch the pool's pipe. The job is then not run.
    #[expect(clippy::missing_panics_doc, reason = "an output has its job's type")]
    pub fn spawn<R: Send + 'static>(
        &self,
        el: &mut EventLoop<S>,
        job: impl FnOnce() -> R + Send + 'static,
        callback: impl FnOnce(&mut EventLoop<S>, &mut S, R) + 'static,
    ) -> io::Result<()> {
        if self.pending() == 0 {
            self.finished.watch(el)?;
        }
        let callback: Callback<S> = Box::new(|el, state, output| {
            callback(
                el,
                state,
                *output.downcast().expect("the output of this job"),
            );
        });
        let key = self.callbacks.borrow_mut().insert(callback);
        let sent = self.jobs.send((key, Box::new(|| Box::new(job()))));
        sent.map_err(|_| io::Error::other("the pool's threads have ended"))
    }

    /// The number of jobs whose callbacks have not yet been called.
    pub fn pending(&self) -> usize {
        self.callbacks.borrow().len()
    }

    /// Calls the callbacks of finished jobs now, as [`Receiver::drain`] does, and returns how many.
    pub fn drain(&self, el: &mut EventLoop<S>, state: &mut S) -> usize {
        self.finished.drain(el, state)
    }
}

fn work(queue: &Mutex<mpsc::Receiver<Job>>, results: &Sender<Finished>) {
    let next = || queue.lock().ok()?.recv().ok();
    while let Some((key, job)) = next() {
        // If the loop is gone, the job was still worth doing.
        let _ = results.send((key, panic::catch_unwind(AssertUnwindSafe(job))));
    }
}

impl<S> Clone for Pool<S> {
    fn clone(&self) -> Self {
        Self {
            jobs: self.jobs.clone(),
            finished: self.finished.clone(),
            callbacks: self.callbacks.clone(),
        }
    }
}

impl<S> fmt::Debug for Pool<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pending = self.callbacks.borrow().len();
        f.debug_struct("Pool")
            .field("pending", &pending)
            .finish_non_exhaustive()
    }
}
