//! A backend for tests: a virtual clock and scripted readiness.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::os::fd::{AsRawFd, RawFd};
use std::rc::Rc;
use std::time::{Duration, Instant};
use std::{fmt, io, mem};

use super::{Backend, Events, Timeout};
use crate::Interest;

/// A backend whose clock jumps to the next timer instead of sleeping, and whose fds are ready when
/// you say so. An hour of timeouts takes a millisecond, and goes the same way in every run.
///
/// Clones share one clock and one script: give the loop one, and steer with another. What a loop
/// watches goes with that loop, and the next one can then have a new clone. Ready fds are reported
/// in the order of their numbers.
///
/// ```
/// use ae::backend::Simulated;
/// use ae::{EventLoop, Interest};
/// use std::time::Duration;
///
/// let simulated = Simulated::new();
/// let mut el = EventLoop::with_backend(Box::new(simulated.clone()));
///
/// let (reader, _writer) = std::io::pipe()?;
/// simulated.set_ready_after(&reader, Duration::from_secs(3600), Interest::READABLE);
/// el.create_file_event(reader, Interest::READABLE, |el, _, _, _| el.stop())?;
///
/// el.run(&mut ())?;
/// assert_eq!(simulated.elapsed(), Duration::from_secs(3600));
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct Simulated {
    world: Rc<RefCell<World>>,
    watched: BTreeMap<RawFd, Interest>,
}

struct World {
    origin: Instant,
    elapsed: Duration,
    ready: BTreeMap<RawFd, Interest>,
    /// Changes to `ready`, by when they happen and then in the order given.
    script: BTreeMap<Duration, Vec<(RawFd, Interest)>>,
    real: Option<Box<dyn Backend>>,
}

impl Simulated {
    /// A backend that never asks the kernel. Only the script makes an fd ready, so channels and
    /// wakers, a future's among them, need [`over`](Self::over).
    ///
    /// A poll that nothing could end fails with [`Deadlock`](io::ErrorKind::Deadlock), so a broken
    /// test does not hang.
    pub fn new() -> Self {
        let world = World {
            origin: Instant::now(),
            elapsed: Duration::ZERO,
            ready: BTreeMap::new(),
            script: BTreeMap::new(),
            real: None,
        };
        Self {
            world: Rc::new(RefCell::new(world)),
            watched: BTreeMap::new(),
        }
    }

    /// A virtual clock over real fds: what `real` reports is ready too, ahead of the script's fds.
    /// Use it to test connections over socket pairs.
    ///
    /// The clock jumps whenever nothing is ready at that moment. It waits for a
    /// [`Pool`](crate::Pool)'s jobs, and for no other thread. Only with no timer and no script left
    /// does a poll really sleep.
    pub fn over(real: Box<dyn Backend>) -> Self {
        let simulated = Self::new();
        simulated.world.borrow_mut().real = Some(real);
        simulated
    }

    /// Makes `source` ready for exactly `ready`, until it is set again. Empty makes it idle.
    ///
    /// Readiness belongs to the fd's number, so make an fd idle before it is closed.
    pub fn set_ready(&self, source: &impl AsRawFd, ready: Interest) {
        self.set_ready_after(source, Duration::ZERO, ready);
    }

    /// Does [`set_ready`](Self::set_ready) once `after` has passed on the virtual clock.
    pub fn set_ready_after(&self, source: &impl AsRawFd, after: Duration, ready: Interest) {
        let mut world = self.world.borrow_mut();
        let at = world.elapsed.saturating_add(after);
        let change = (source.as_raw_fd(), ready);
        world.script.entry(at).or_default().push(change);
    }

    /// Moves the clock on, as if a callback had taken that long. It stops after 584 years.
    pub fn advance(&self, by: Duration) {
        let mut world = self.world.borrow_mut();
        world.elapsed = world.elapsed.saturating_add(by).min(END_OF_TIME);
    }

    /// The virtual time since the backend was made.
    pub fn elapsed(&self) -> Duration {
        self.world.borrow().elapsed
    }
}

/// Just short of the deadline of a timer that should never fire.
const END_OF_TIME: Duration = Duration::from_nanos(u64::MAX - 1);

impl World {
    fn report_ready(
        &mut self,
        watched: &BTreeMap<RawFd, Interest>,
        events: &mut Events,
    ) -> io::Result<()> {
        while let Some(step) = self.script.first_entry()
            && *step.key() <= self.elapsed
        {
            self.ready.extend(step.remove());
        }
        if let Some(real) = &mut self.real {
            real.poll(events, Timeout::ZERO)?;
        }
        for (fd, &ready) in &self.ready {
            if watched
                .get(fd)
                .is_some_and(|watched| watched.intersects(ready))
            {
                events.push(*fd, ready);
            }
        }
        Ok(())
    }
}

impl Backend for Simulated {
    fn name(&self) -> &'static str {
        "simulated"
    }

    fn set_interest(&mut self, fd: RawFd, old: Interest, new: Interest) -> io::Result<()> {
        if let Some(real) = &mut self.world.borrow_mut().real {
            real.set_interest(fd, old, new)?;
        }
        if new.is_empty() {
            self.watched.remove(&fd);
        } else {
            self.watched.insert(fd, new);
        }
        Ok(())
    }

    fn poll(&mut self, events: &mut Events, timeout: Timeout) -> io::Result<()> {
        let world = &mut *self.world.borrow_mut();
        let end = timeout.duration().map(|limit| world.elapsed + limit);
        loop {
            world.report_ready(&self.watched, events)?;
            if !events.is_empty() || end == Some(world.elapsed) {
                return Ok(());
            }
            let next_step = world.script.keys().next().copied();
            let next = next_step.into_iter().chain(end).min();
            match (next.filter(|&next| next <= END_OF_TIME), &mut world.real) {
                (Some(next), _) => world.elapsed = next,
                (None, Some(real)) => return real.poll(events, Timeout::NEVER),
                (None, None) => {
                    let reason = "the simulated loop would sleep for ever";
                    return Err(io::Error::new(io::ErrorKind::Deadlock, reason));
                }
            }
        }
    }

    fn fd_limit(&self) -> usize {
        let world = self.world.borrow();
        world
            .real
            .as_ref()
            .map_or(usize::MAX, |real| real.fd_limit())
    }

    fn now(&self) -> Instant {
        let world = self.world.borrow();
        world.origin + world.elapsed
    }

    fn is_simulated(&self) -> bool {
        true
    }
}

impl Clone for Simulated {
    fn clone(&self) -> Self {
        Self {
            world: self.world.clone(),
            watched: BTreeMap::new(),
        }
    }
}

/// The real backend lives on in the clones, and the loop is about to close these fds.
impl Drop for Simulated {
    fn drop(&mut self) {
        for (fd, old) in mem::take(&mut self.watched) {
            let _ = self.set_interest(fd, old, Interest::empty());
        }
    }
}

impl Default for Simulated {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Simulated {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Simulated")
            .field("elapsed", &self.elapsed())
            .finish_non_exhaustive()
    }
}
