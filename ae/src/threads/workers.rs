//! A pool's threads, and the way back for their results.

use std::any::Any;
use std::cell::RefCell;
use std::collections::VecDeque;
use std::panic::{self, AssertUnwindSafe};
use std::rc::Rc;
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};
use std::{io, mem, thread};

use slab::Slab;

use super::channel::{self, Receiver, Sender};
use super::doorbell::Doorbell;
use super::tether::Tether;
use crate::{EventLoop, Interest, Next};

/// How long a virtual clock waits for a job, in real time. The job may be waiting for the clock.
const PATIENCE: Duration = Duration::from_secs(5);
/// It waits this long at a time, so that the loop goes on serving its fds.
const NAP: Duration = Duration::from_millis(1);

type Output = Box<dyn Any + Send>;
type Finished = (usize, thread::Result<Output>);
type Callback<S> = Box<dyn FnOnce(&mut EventLoop<S>, &mut S, Output)>;

struct Job {
    callback_key: usize,
    work: Box<dyn FnOnce() -> Output + Send>,
    /// Dropped once the result has been sent.
    finish_line: Option<mpsc::Sender<()>>,
}

pub(super) struct Workers<S> {
    jobs: mpsc::Sender<Job>,
    bell: Arc<Doorbell>,
    finished: Receiver<S, Finished>,
    /// They stay on the loop's thread, so they need not be `Send`.
    callbacks: Rc<RefCell<Slab<Callback<S>>>>,
    tether: Tether,
    holding_the_clock: Rc<RefCell<VecDeque<Running>>>,
}

/// The other end of a job's finish line, and when the job was given.
type Running = (mpsc::Receiver<()>, Instant);

impl<S> Workers<S> {
    pub fn pending(&self) -> usize {
        self.callbacks.borrow().len()
    }
}

impl<S: 'static> Workers<S> {
    pub fn start(threads: usize) -> io::Result<Self> {
        let bell = Doorbell::new()?;
        let callbacks = Rc::<RefCell<Slab<Callback<S>>>>::default();
        let (waiting, watched) = (callbacks.clone(), bell.clone());
        let (results, finished) = channel::open(bell.clone(), None, move |el, state, done| {
            let (key, result): Finished = done;
            let callback = waiting.borrow_mut().remove(key);
            if waiting.borrow().is_empty() {
                el.delete_file_event(&watched, Interest::READABLE);
            }
            let output = result.unwrap_or_else(|panic| panic::resume_unwind(panic));
            callback(el, state, output);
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
            bell,
            finished,
            callbacks,
            tether: Tether::default(),
            holding_the_clock: Rc::default(),
        })
    }

    pub fn spawn<R: Send + 'static>(
        &self,
        el: &mut EventLoop<S>,
        job: impl FnOnce() -> R + Send + 'static,
        callback: impl FnOnce(&mut EventLoop<S>, &mut S, R) + 'static,
    ) -> io::Result<()> {
        if self.pending() == 0 {
            let callbacks = self.callbacks.clone();
            let guard = self.tether.share(move || drop(take_callbacks(&callbacks)));
            self.finished.watch(el, guard)?;
        }
        let callback: Callback<S> = Box::new(|el, state, output| {
            let output = output.downcast().expect("the output of this job");
            callback(el, state, *output);
        });
        let job = Job {
            callback_key: self.callbacks.borrow_mut().insert(callback),
            work: Box::new(|| Box::new(job())),
            finish_line: el.backend().is_simulated().then(|| self.hold_the_clock(el)),
        };
        let sent = self.jobs.send(job);
        sent.map_err(|_| io::Error::other("the pool's threads have ended"))
    }

    /// A virtual clock cannot jump past a timer that is due, and this one stays due while a job runs.
    fn hold_the_clock(&self, el: &mut EventLoop<S>) -> mpsc::Sender<()> {
        let (finish_line, finished) = mpsc::channel();
        let (running, bell) = (self.holding_the_clock.clone(), self.bell.clone());
        running.borrow_mut().push_back((finished, Instant::now()));
        if running.borrow().len() > 1 {
            return finish_line;
        }
        el.create_time_event(Duration::ZERO, move |el, _, _| {
            // A simulated backend may not look at the bell.
            el.mark_ready(&bell, Interest::READABLE);
            let mut running = running.borrow_mut();
            while let Some((finished, since)) = running.front() {
                if since.elapsed() < PATIENCE
                    && finished.recv_timeout(NAP) == Err(mpsc::RecvTimeoutError::Timeout)
                {
                    return Next::After(Duration::ZERO);
                }
                running.pop_front();
            }
            Next::Stop
        });
        finish_line
    }

    pub fn drain(&self, el: &mut EventLoop<S>, state: &mut S) -> usize {
        self.finished.drain(el, state)
    }
}

/// Their keys stay taken, since their jobs will still report.
fn take_callbacks<S>(callbacks: &RefCell<Slab<Callback<S>>>) -> Vec<Callback<S>> {
    let mut callbacks = callbacks.borrow_mut();
    let each = callbacks.iter_mut().map(|(_, callback)| callback);
    each.map(|callback| mem::replace(callback, Box::new(|_, _, _| {})))
        .collect()
}

fn work(queue: &Mutex<mpsc::Receiver<Job>>, results: &Sender<Finished>) {
    let next = || queue.lock().ok()?.recv().ok();
    while let Some(job) = next() {
        let result = panic::catch_unwind(AssertUnwindSafe(job.work));
        // If the loop is gone, the job was still worth doing.
        let _ = results.send((job.callback_key, result));
        drop(job.finish_line);
    }
}
