//! Refusing a reply that would be too large, before it has taken the memory. It is for the commands
//! that can repeat one string without end.

use crate::commands::{Error, Outcome};
use crate::resp::{MOST_REPLY_BYTES, Reply};

/// Shorter replies are spared the second look at their items.
const LOOK_AT: usize = 4 << 20;

#[derive(Default)]
pub struct Foresight {
    has_looked: bool,
}

impl Foresight {
    /// Call it before each item. `rest` gives the bytes that this and each later one will copy, and
    /// is called once at most.
    #[inline]
    pub fn check<I: Iterator<Item = usize>>(
        &mut self,
        reply: &Reply,
        rest: impl FnOnce() -> I,
    ) -> Outcome {
        if reply.copied_len() < LOOK_AT || std::mem::replace(&mut self.has_looked, true) {
            return Ok(());
        }
        let room = MOST_REPLY_BYTES.saturating_sub(reply.copied_len());
        let room_left = rest().try_fold(room, usize::checked_sub);
        room_left.map(drop).ok_or(Error::REPLY_TOO_LARGE)
    }
}
