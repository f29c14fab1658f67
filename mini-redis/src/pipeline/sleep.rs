//! The hooks on either side of the loop's sleep in the poll.

use super::{flush, look_ahead};
use crate::hooks::{self, Step};
use crate::server::{Loop, Server};

/// Finishes the work of the iteration that has passed, once for all its clients.
pub fn before(el: &mut Loop, server: &mut Server) {
    hooks::before_sleep(el, server);
    flush::flush(el, server);
    server.run_deferred(el);
    let has_work_left = hooks::after_flush(el, server);
    el.set_dont_wait(has_work_left);
    hooks::explain(server, || Step::Sleep);
}

/// Gets ready for the events that the poll has found.
pub fn after(el: &mut Loop, server: &mut Server) {
    hooks::after_sleep(el, server);
    server.update_clock();
    look_ahead::across_clients(el, server);
}
