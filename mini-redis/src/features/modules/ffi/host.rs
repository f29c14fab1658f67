//! How the API's functions reach the server, since most are not handed it.
//!
//! Whoever calls into a module leaves its `&mut Server` here for that long. A module's own thread gets
//! it with the lock, which is free only while the loop sleeps. A function takes it away while it uses
//! it, so a callback from within, such as the freeing of a value, finds none.

use std::cell::Cell;
use std::mem;
use std::ptr::{self, NonNull};
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;

use super::super::lock::{LOCK, NoLoop};
use crate::commands::Services;
use crate::server::Server;

type Access = (NonNull<Server>, NonNull<dyn Services>);

thread_local! {
    static ACCESS: Cell<Option<Access>> = const { Cell::new(None) };
}

/// The server, while the loop sleeps. The lock orders all uses of it.
static SLEEPER: AtomicPtr<Server> = AtomicPtr::new(ptr::null_mut());

/// Calls into a module.
pub fn enter<R>(server: &mut Server, services: &mut dyn Services, call: impl FnOnce() -> R) -> R {
    // SAFETY: only the lifetime changes, and the pointer is gone again before the borrow ends.
    let services = unsafe {
        mem::transmute::<NonNull<dyn Services + '_>, NonNull<dyn Services>>(services.into())
    };
    server.modules.running_callbacks += 1;
    let outer = ACCESS.replace(Some((NonNull::from(&mut *server), services)));
    let result = call();
    ACCESS.set(outer);
    server.modules.running_callbacks -= 1;
    result
}

/// `None` if this thread has no business with the server now.
#[inline]
pub fn with_server<R>(use_it: impl FnOnce(&mut Server, &mut dyn Services) -> R) -> Option<R> {
    let (mut server, mut services) = ACCESS.take()?;
    // SAFETY: their owner waits for the module to return, or for the lock. And they have been taken, so
    // nothing else can borrow them meanwhile.
    let result = unsafe { use_it(server.as_mut(), services.as_mut()) };
    ACCESS.set(Some((server, services)));
    Some(result)
}

/// Releases the lock. It must be the last that the main thread does with the server before it sleeps,
/// and [`recall_server`] the first when it wakes.
pub fn lend_server(server: &mut Server) {
    SLEEPER.store(server, Relaxed);
    LOCK.release();
}

/// Does nothing unless the server is lent.
pub fn recall_server() {
    if !SLEEPER.load(Relaxed).is_null() {
        LOCK.acquire();
        SLEEPER.store(ptr::null_mut(), Relaxed);
    }
}

/// For a module's thread. Returns whether it has the server, which without `waits` it may not.
pub fn lock_server(waits: bool) -> bool {
    if waits {
        LOCK.acquire();
    } else if !LOCK.try_acquire() {
        return false;
    }
    let server = NonNull::new(SLEEPER.load(Relaxed))
        .expect("the lock is free only while the server is lent");
    ACCESS.set(Some((server, NonNull::<NoLoop>::dangling())));
    true
}

pub fn unlock_server() {
    if ACCESS.take().is_some() {
        LOCK.release();
    }
}
