//! A bridge to futures. It is built on a channel and timers.

mod sleep;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{self, Context, Poll, Wake};
use std::time::Duration;
use std::{fmt, io};

use sleep::Alarms;
pub use sleep::sleep;

use crate::threads::channel;
use crate::threads::doorbell::Doorbell;
use crate::threads::tether::Tether;
use crate::{EventLoop, Interest, Next, Receiver, Sender};

/// Runs futures on the loop's thread, and hands each one's output to a callback.
///
/// A future need not be `Send`, and its waker works from any thread. It has no access to the loop
/// or the state; its callback has both. [`run`](EventLoop::run) does not return by itself while a
/// task is [pending](Self::pending). A `Tasks` serves one loop, and clones share it. Dropping the
/// loop drops the tasks.
///
/// This is not an async runtime. Its only I/O is [`sleep`].
///
/// | a library that | runs here | for example |
/// |---|---|---|
/// | needs only a waker | yes | `futures`' combinators and channels, `async-channel`, `tokio::sync` |
/// | brings its own thread to wait on | yes | `async-io`, `blocking` |
/// | needs tokio's sockets, timers or `spawn` | no, it panics | `reqwest`, `tonic`, `tokio-postgres` |
///
/// For the last kind, start a tokio runtime on other threads, spawn the future there, and give its
/// `JoinHandle` to [`spawn`](Self::spawn).
///
/// ```
/// use std::time::Duration;
///
/// let (mut el, tasks) = (ae::EventLoop::new()?, ae::Tasks::new()?);
/// let future = async {
///     ae::sleep(Duration::from_millis(1)).await;
///     42
/// };
/// tasks.spawn(&mut el, future, |_, answer: &mut u32, output| *answer = output)?;
///
/// let mut answer = 0;
/// el.run(&mut answer)?;
/// assert_eq!(answer, 42);
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct Tasks<S> {
    executor: Rc<Executor<S>>,
    woken: Receiver<S, TaskId>,
    wake: Sender<TaskId>,
}

/// Names a task of one [`Tasks`]. It is never reused, so it is safe to keep after the task has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TaskId(u64);

struct Executor<S> {
    tasks: RefCell<BTreeMap<TaskId, Task<S>>>,
    spawned: Cell<u64>,
    alarms: Alarms,
    tether: Tether,
    /// The loop watches it while there is a task.
    bell: Arc<Doorbell>,
}

/// A callback, with the output that it will be given.
type Finish<S> = Box<dyn FnOnce(&mut EventLoop<S>, &mut S)>;

struct Task<S> {
    future: Pin<Box<dyn Future<Output = Finish<S>>>>,
    waker: Arc<TaskWaker>,
}

struct TaskWaker {
    id: TaskId,
    /// However often a task is woken, it is in the channel once.
    is_queued: AtomicBool,
    /// Since its last poll began.
    was_woken: AtomicBool,
    queue: Sender<TaskId>,
}

impl Wake for TaskWaker {
    fn wake(self: Arc<Self>) {
        self.was_woken.store(true, Ordering::SeqCst);
        if !self.is_queued.swap(true, Ordering::SeqCst) {
            // If the loop is gone, so is the task.
            let _ = self.queue.send(self.id);
        }
    }
}

impl<S: 'static> Tasks<S> {
    /// No tasks yet. It holds one or two fds, however many it is given.
    ///
    /// # Errors
    /// The system's, from opening the fd that wakes the loop.
    pub fn new() -> io::Result<Self> {
        let bell = Doorbell::new()?;
        let executor = Rc::new(Executor {
            tasks: RefCell::default(),
            spawned: Cell::new(0),
            alarms: Alarms::new(bell.clone()),
            tether: Tether::default(),
            bell: bell.clone(),
        });
        let polling = executor.clone();
        let (wake, woken) =
            channel::open(bell, None, move |el, state, id| polling.poll(el, state, id));
        Ok(Self {
            executor,
            woken,
            wake,
        })
    }

    /// Has `el` poll `future`, once this callback has returned, and then call `callback` with the output.
    ///
    /// An iteration makes at most 256 polls, and a future that wakes itself waits for the next.
    /// A future that panics is dropped with its callback, and the panic
    /// unwinds to whoever runs the loop.
    ///
    /// # Errors
    /// The loop could not watch that fd. The future is then dropped.
    pub fn spawn<R: 'static>(
        &self,
        el: &mut EventLoop<S>,
        future: impl Future<Output = R> + 'static,
        callback: impl FnOnce(&mut EventLoop<S>, &mut S, R) + 'static,
    ) -> io::Result<TaskId> {
        if self.pending() == 0 {
            let executor = self.executor.clone();
            let guard = self
                .executor
                .tether
                .share(move || drop(executor.tasks.take()));
            self.woken.watch(el, guard)?;
        }
        self.executor.spawned.update(|count| count + 1);
        let id = TaskId(self.executor.spawned.get());
        let waker = Arc::new(TaskWaker {
            id,
            is_queued: AtomicBool::new(false),
            was_woken: AtomicBool::new(false),
            queue: self.wake.clone(),
        });
        waker.wake_by_ref();
        // A simulated backend may not look at the bell.
        el.mark_ready(&self.executor.bell, Interest::READABLE);
        let future = Box::pin(async move {
            let output = future.await;
            Box::new(move |el: &mut _, state: &mut _| callback(el, state, output)) as Finish<S>
        });
        self.executor
            .tasks
            .borrow_mut()
            .insert(id, Task { future, waker });
        Ok(id)
    }

    /// Drops a task's future, and its callback uncalled. Returns `false` if it had already ended.
    pub fn cancel(&self, el: &mut EventLoop<S>, id: TaskId) -> bool {
        let task = self.executor.tasks.borrow_mut().remove(&id);
        let existed = task.is_some();
        drop(task);
        self.executor.settle(el);
        existed
    }

    /// The number of tasks that have not ended.
    pub fn pending(&self) -> usize {
        self.executor.tasks.borrow().len()
    }
}

impl<S> Executor<S> {
    fn poll(&self, el: &mut EventLoop<S>, state: &mut S, id: TaskId) {
        // The guard settles after a panic too, by when the task has been dropped.
        let mut settling = scopeguard::guard(&mut *el, |el| self.settle(el));
        let finish = self.poll_future(&mut settling, id);
        drop(settling);
        if let Some(finish) = finish {
            finish(el, state);
        }
    }

    fn poll_future(&self, el: &mut EventLoop<S>, id: TaskId) -> Option<Finish<S>> {
        let mut task = self.tasks.borrow_mut().remove(&id)?;
        // First, so that a wake-up during the poll is not lost.
        task.waker.was_woken.swap(false, Ordering::SeqCst);
        let waker = task::Waker::from(task.waker.clone());
        let poll = || task.future.as_mut().poll(&mut Context::from_waker(&waker));
        match self.alarms.enter(poll) {
            Poll::Ready(finish) => Some(finish),
            Poll::Pending => {
                task.waker.is_queued.store(false, Ordering::SeqCst);
                // One that yields goes back in the channel only after this iteration's other events.
                if task.waker.was_woken.load(Ordering::SeqCst) {
                    let (waker, bell) = (task.waker.clone(), self.bell.clone());
                    el.create_time_event(Duration::ZERO, move |el, _, _| {
                        waker.wake_by_ref();
                        el.mark_ready(&bell, Interest::READABLE);
                        Next::Stop
                    });
                }
                self.tasks.borrow_mut().insert(id, task);
                None
            }
        }
    }

    /// Does what futures cannot, for want of the loop.
    fn settle(&self, el: &mut EventLoop<S>) {
        self.alarms.update_timers(el);
        if self.tasks.borrow().is_empty() {
            el.delete_file_event(&self.bell, Interest::READABLE);
        }
    }
}

impl<S> Clone for Tasks<S> {
    fn clone(&self) -> Self {
        Self {
            executor: self.executor.clone(),
            woken: self.woken.clone(),
            wake: self.wake.clone(),
        }
    }
}

impl<S> fmt::Debug for Tasks<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tasks")
            .field("pending", &self.executor.tasks.borrow().len())
            .finish_non_exhaustive()
    }
}
