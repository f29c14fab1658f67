//! A host's process: its loop and its state, run an iteration at a time.

use std::cell::{Ref, RefCell};
use std::rc::Rc;
use std::time::Duration;
use std::{fmt, io, mem};

use super::backend::HostBackend;
use super::socket::Kernel;
use super::world::{HostIndex, SharedWorld};
use crate::{EventLoop, Flags};

/// The poll and the after-sleep hooks.
const WAKE_UP: Flags = Flags::CALL_AFTER_SLEEP.union(Flags::DONT_WAIT);

type Boot<S> = Box<dyn FnMut(&mut EventLoop<S>) -> io::Result<S>>;

/// A test's way into one host of a [`Simulation`](super::Simulation). Clones share the host, and
/// follow it through restarts.
pub struct Host<S>(pub(super) Rc<RefCell<Program<S>>>);

impl<S> Host<S> {
    /// The host's state. After a crash or an exit it stays as it was left, until a restart. Drop it
    /// before the simulation goes on, which otherwise panics.
    ///
    /// # Panics
    /// If the host's last restart failed, or if this is called from the host's own code.
    pub fn state(&self) -> Ref<'_, S> {
        Ref::map(self.0.borrow(), |program| {
            &program.life.as_ref().expect("the host did not boot").state
        })
    }

    /// Whether the host has booted, and has neither crashed nor exited since.
    ///
    /// # Panics
    /// If this is called from the host's own code.
    pub fn is_running(&self) -> bool {
        self.0.borrow().is_running()
    }

    /// Calls `callback` on the host, as its loop would call a timer's that was due now. Returns
    /// `None` if the host is not running.
    ///
    /// # Panics
    /// If this is called from the host's own code, or while its [state](Self::state) is borrowed.
    pub fn call<R>(&self, callback: impl FnOnce(&mut EventLoop<S>, &mut S) -> R) -> Option<R> {
        let mut program = self.0.borrow_mut();
        let life = program.life.as_mut().filter(|life| life.is_running())?;
        life.wake(Duration::ZERO);
        let Life {
            el,
            state,
            kernel,
            is_awake,
        } = life;
        Some(kernel.enter(|| {
            if !mem::replace(is_awake, true)
                && let Err(error) = el.process_events(state, WAKE_UP)
            {
                el.stop_with_error(error);
            }
            callback(el, state)
        }))
    }
}

pub(super) struct Program<S> {
    boot: Boot<S>,
    life: Option<Life<S>>,
}

/// One run of a program.
struct Life<S> {
    el: EventLoop<S>,
    state: S,
    kernel: Kernel,
    /// It has booted or been called, and its before-sleep hooks have yet to run.
    is_awake: bool,
}

/// A `Program` of any state.
pub(super) trait Process {
    fn start(&mut self, world: SharedWorld, host: HostIndex) -> io::Result<()>;

    fn is_running(&self) -> bool;

    /// Does what `run` does from one sleep to the next. Returns what `run` would, if it would.
    fn turn(&mut self) -> Option<io::Result<()>>;

    /// Gives the host a turn if one of its fds is ready.
    fn wake_if_ready(&self);
}

impl<S> Program<S> {
    pub fn new(boot: Boot<S>) -> Self {
        Self { boot, life: None }
    }
}

impl<S> Process for Program<S> {
    fn start(&mut self, world: SharedWorld, host: HostIndex) -> io::Result<()> {
        // First, since it may hold something real that the next life needs, such as a file's lock.
        if let Some(life) = self.life.take() {
            // Its destructors must not reach the real network.
            life.kernel.clone().enter(|| drop(life));
        }
        let kernel = Kernel::new(world, host);
        let mut el = EventLoop::with_backend(Box::new(HostBackend::new(kernel.clone())?));
        let state = kernel.enter(|| (self.boot)(&mut el))?;
        kernel.world.lock().wake(host, Duration::ZERO);
        self.life = Some(Life {
            el,
            state,
            kernel,
            is_awake: true,
        });
        Ok(())
    }

    fn is_running(&self) -> bool {
        self.life.as_ref().is_some_and(Life::is_running)
    }

    fn turn(&mut self) -> Option<io::Result<()>> {
        let life = self.life.as_mut().filter(|life| life.is_running())?;
        match life.kernel.clone().enter(|| life.iterate()) {
            Ok(true) => None,
            outcome => Some(outcome.map(drop)),
        }
    }

    fn wake_if_ready(&self) {
        if let Some(life) = self.life.as_ref().filter(|life| life.is_running())
            && life.el.backend().has_ready()
        {
            life.wake(Duration::ZERO);
        }
    }
}

impl<S> Life<S> {
    fn is_running(&self) -> bool {
        self.kernel.lock().is_ok()
    }

    fn wake(&self, after: Duration) {
        self.kernel.world.lock().wake(self.kernel.host, after);
    }

    /// Drives the loop as an [embedding](EventLoop::pollable_fd) one would. Returns whether it goes on.
    fn iterate(&mut self) -> io::Result<bool> {
        if mem::take(&mut self.is_awake) && !self.go_to_sleep()? {
            return Ok(false);
        }
        self.el
            .process_events(&mut self.state, WAKE_UP | Flags::ALL_EVENTS)?;
        self.go_to_sleep()
    }

    fn go_to_sleep(&mut self) -> io::Result<bool> {
        if !self.el.is_stopping() {
            self.el
                .process_events(&mut self.state, Flags::CALL_BEFORE_SLEEP)?;
        }
        if self.el.is_stopping() {
            // It returns at once, with the error that the loop was stopped with.
            return self.el.run(&mut self.state).map(|()| false);
        }
        if let Some(timeout) = self.el.next_timeout() {
            self.wake(timeout);
        }
        Ok(self.el.is_alive())
    }
}

impl<S> Clone for Host<S> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<S> fmt::Debug for Host<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Host").finish_non_exhaustive()
    }
}
