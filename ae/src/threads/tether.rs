//! Noticing that a loop has been dropped.
//!
//! A pool holds its jobs' callbacks, and a callback may hold the pool. Only the loop's going can
//! break that cycle, so the loop's own callbacks hold a guard that does.

use std::any::Any;
use std::cell::RefCell;
use std::rc::{Rc, Weak};

#[derive(Default)]
pub(crate) struct Tether(RefCell<Option<Weak<dyn Any>>>);

impl Tether {
    /// A share in the guard, which is made with `clean_up` if there is none. That is called when the
    /// last share is dropped: with the loop, or else when there is nothing left to clean up.
    pub fn share(&self, clean_up: impl FnOnce() + 'static) -> Rc<dyn Any> {
        let mut current = self.0.borrow_mut();
        let guard = current.as_ref().and_then(Weak::upgrade);
        let guard = guard.unwrap_or_else(|| Rc::new(scopeguard::guard((), |()| clean_up())));
        *current = Some(Rc::downgrade(&guard));
        guard
    }
}
