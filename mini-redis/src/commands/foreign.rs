//! Commands that Redis puts in an AOF or sends to replicas, and that mean nothing here.

use crate::resp::Args;

/// Redis 6 and earlier pass SCRIPT on. It changes no data, so nothing is lost where it cannot run. Nor
/// do the marks that the peers put in the stream while they move slots their own ways.
#[inline]
pub fn is_ignored(args: Args<'_>) -> bool {
    let is = |index, word: &[u8]| {
        args.get(index)
            .is_some_and(|it: &&[u8]| it.eq_ignore_ascii_case(word))
    };
    is(0, b"script") || (is(0, b"cluster") && is(1, b"syncslots"))
}
