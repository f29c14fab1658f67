//! Lending the host to Lua's callbacks, which were made long before it.

use std::cell::Cell;
use std::ptr::NonNull;

use crate::lua::Host;

/// It points to a reference on the stack of [`lend`]. The lifetimes are not its real ones.
type Loan = Option<NonNull<&'static mut dyn Host>>;

thread_local! {
    static HOST: Cell<Loan> = const { Cell::new(None) };
}

/// Puts back what was there, also after a panic.
struct Restore(Loan);

impl Drop for Restore {
    fn drop(&mut self) {
        HOST.set(self.0);
    }
}

/// Lets [`with_host`] reach `host` while `work` runs.
///
/// # Safety
/// No finalizer that Lua runs during `work` may use the host. `redis.call` reads a reply out of the
/// host's buffer while it allocates in Lua, and any allocation may run finalizers. For the same reason,
/// the host's `must_stop` must leave that reply as it is.
pub unsafe fn lend<R>(mut host: &mut dyn Host, work: impl FnOnce() -> R) -> R {
    let _restore = Restore(HOST.replace(Some(NonNull::from(&mut host).cast())));
    work()
}

/// `None` if no script is running.
pub fn with_host<R>(work: impl FnOnce(&mut dyn Host) -> R) -> Option<R> {
    let taken = Restore(HOST.take());
    // SAFETY: the pointer is only set while `lend` holds the exclusive borrow. It has been taken
    // out, so nobody else can use it meanwhile, and `work` cannot keep the reference.
    taken.0.map(|mut host| work(unsafe { *host.as_mut() }))
}
