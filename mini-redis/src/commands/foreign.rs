//! Commands that Redis puts in an AOF or sends to replicas, and that mean nothing here.

use crate::resp::Args;

/// Redis 6 and earlier pass SCRIPT on. It changes no data, so nothing is lost where it cannot run.
#[inline]
pub fn is_ignored(args: Args<'_>) -> bool {
    args[0].eq_ignore_ascii_case(b"script")
}
