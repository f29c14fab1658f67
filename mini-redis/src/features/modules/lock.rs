//! The lock that lets a module's thread use the server, and the way to wake the loop.
//!
//! The main thread holds the lock at all times, but for its sleep in the poll. A before-sleep hook
//! releases it, and an after-sleep hook takes it back. So commands need no locking of their own.

use std::mem;
use std::sync::{Condvar, Mutex, MutexGuard, OnceLock, PoisonError};

use ae::Waker;

use super::ffi;
use crate::commands::{Rejection, Services};
use crate::config::Config;
use crate::features::diagnostics;
use crate::server::{Loop, Server};

pub static LOCK: TicketLock = TicketLock {
    tickets: Mutex::new(Tickets {
        next: 1,
        serving: 0,
    }),
    turned: Condvar::new(),
};

type Errand = Box<dyn FnOnce(&mut Loop, &mut Server) + Send>;

/// What threads have left for the main thread to do.
static ERRANDS: Mutex<Vec<Errand>> = Mutex::new(Vec::new());
static WAKER: OnceLock<Waker> = OnceLock::new();

/// First come, first served. With a plain mutex, a loop that is too busy to sleep would always win.
pub struct TicketLock {
    tickets: Mutex<Tickets>,
    turned: Condvar,
}

struct Tickets {
    next: u64,
    serving: u64,
}

impl TicketLock {
    pub fn acquire(&self) {
        let mut tickets = locked(&self.tickets);
        let mine = tickets.next;
        tickets.next += 1;
        drop(
            self.turned
                .wait_while(tickets, |tickets| tickets.serving != mine),
        );
    }

    pub fn try_acquire(&self) -> bool {
        let mut tickets = locked(&self.tickets);
        let is_free = tickets.next == tickets.serving;
        tickets.next += u64::from(is_free);
        is_free
    }

    pub fn release(&self) {
        let mut tickets = locked(&self.tickets);
        tickets.serving += 1;
        if tickets.serving != tickets.next {
            self.turned.notify_all();
        }
    }
}

pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Gives the loop its two hooks, the first time that there is a module.
///
/// They are hooks of their own, nearest to the poll, so that no code that uses the server can be moved
/// between them. The loop's observer uses it too, and so is taken away for that long.
pub fn attach(el: &mut Loop) -> std::io::Result<()> {
    if WAKER.get().is_some() {
        return Ok(());
    }
    let _ = WAKER.set(Waker::new(el, |_, _| {})?);
    el.add_before_sleep(|el, server: &mut Server| {
        el.clear_observer();
        ffi::lend_server(server);
    });
    // The hook that is set runs before those that are added, as the pipeline's is.
    el.set_after_sleep(|el, _| {
        ffi::recall_server();
        el.set_observer(diagnostics::observe_phase);
    });
    // New hooks wait for the next iteration, and threads should not.
    wake_loop();
    Ok(())
}

pub fn wake_loop() {
    if let Some(waker) = WAKER.get() {
        waker.wake();
    }
}

/// Has the main thread do something before it next sleeps. Any thread may ask.
pub fn send(errand: impl FnOnce(&mut Loop, &mut Server) + Send + 'static) {
    locked(&ERRANDS).push(Box::new(errand));
    wake_loop();
}

pub fn has_errands() -> bool {
    !locked(&ERRANDS).is_empty()
}

pub fn run_errands(el: &mut Loop, server: &mut Server) {
    let errands = mem::take(&mut *locked(&ERRANDS));
    errands.into_iter().for_each(|errand| errand(el, server));
}

/// Stands in for the loop where that is out of reach, as it is for a module's thread.
pub struct NoLoop;

impl Services for NoLoop {
    fn event_loop(&mut self) -> Option<&mut Loop> {
        None
    }

    fn turn_loop(&mut self, _: &mut Server) {}

    fn run_deferred(&mut self, _: &mut Server) {}

    fn reconfigure(
        &mut self,
        _: &mut Server,
        _: Config,
        named: &[&'static str],
    ) -> Result<(), Rejection> {
        Err(Rejection {
            directive: named.first().copied().unwrap_or_default(),
            reason: "only the main thread can change it".into(),
        })
    }
}
