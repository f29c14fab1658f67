//! Contexts for a module's own threads, and the lock that they must hold to reach the server.

use std::cell::Cell;
use std::ffi::c_int;

use super::super::context::{Context, Purpose, status};
use super::super::ffi::{self, Handle};
use super::super::lock;
use super::super::module::Module;
use super::{Blocked, functions};
use crate::hooks;

functions! {
    GetThreadSafeContext = create,
    GetDetachedThreadSafeContext = create_detached,
    FreeThreadSafeContext = free,
    ThreadSafeContextLock = lock,
    ThreadSafeContextTryLock = try_lock,
    ThreadSafeContextUnlock = unlock,
}

thread_local! {
    /// How often this thread has locked while it had the server already, as the main thread has.
    static NEEDLESS_LOCKS: Cell<usize> = const { Cell::new(0) };
}

extern "C" fn create(blocked: Option<Handle<Blocked>>) -> Box<Context> {
    static NAMELESS: Module = Module::new();
    let module = blocked.map_or(&NAMELESS, |blocked| blocked.module);
    let context = Context::new(module, Purpose::Thread(blocked.map(Handle::hold)));
    Box::new(context.in_database(blocked.map_or(0, |blocked| blocked.access.db)))
}

extern "C" fn create_detached(context: &Context) -> Box<Context> {
    Box::new(Context::new(context.module, Purpose::Thread(None)))
}

extern "C" fn free(_: Box<Context>) {}

fn acquire(waits: bool) -> bool {
    if ffi::with_server(|_, _| ()).is_some() {
        NEEDLESS_LOCKS.set(NEEDLESS_LOCKS.get() + 1);
        return true;
    }
    let has_it = ffi::lock_server(waits);
    ffi::with_server(|server, _| {
        server.update_clock();
        // All that it writes while it has the lock makes one unit.
        server.journal.enter();
    });
    has_it
}

extern "C" fn lock() {
    acquire(true);
}

extern "C" fn try_lock() -> c_int {
    let has_it = acquire(false);
    ffi::set_errno(if has_it { 0 } else { libc::EBUSY });
    status(has_it)
}

extern "C" fn unlock() {
    if let Some(fewer) = NEEDLESS_LOCKS.get().checked_sub(1) {
        return NEEDLESS_LOCKS.set(fewer);
    }
    ffi::with_server(|server, _| {
        hooks::announce_changes(server);
        server.journal.leave();
    });
    ffi::unlock_server();
    // What it has left for the AOF, for replicas and for clients goes out when the loop next turns.
    lock::wake_loop();
}
