//! Lua: the scripts and functions that the server knows, running one, and answering others while it
//! is slow.

mod busy;
mod cache;
mod commands;
mod declared;
mod functions;
mod gate;
mod run;
mod shebang;

use crate::allocator::Exemption;
use crate::commands::description::Flags;
use crate::commands::table::Command;
use crate::commands::{Outcome, Session};
use crate::resp::Reply;

pub use commands::rows;
pub use declared::{is_write, may_write};
pub use functions::Functions;

#[derive(Default)]
pub struct Scripting {
    /// Set while a script that has run too long turns the loop. Nothing else may touch the data
    /// then: the clock stands still, no key is evicted, and blocked clients wait on.
    busy: Option<busy::Busy>,
    is_running: bool,
    cache: cache::Cache,
    functions: Functions,
    /// Evicting keys would not shrink Lua's heaps, which have a limit of their own.
    exemption: Option<Exemption>,
    /// Lent to each script in turn, for the replies to its calls.
    spare_reply: Reply,
}

impl Scripting {
    #[inline]
    pub fn is_busy(&self) -> bool {
        self.busy.is_some()
    }

    /// Whether a script is what has called the command that is running.
    #[cfg(feature = "modules")]
    pub fn is_running(&self) -> bool {
        self.is_running
    }

    #[inline]
    pub fn check_not_busy(&self) -> Outcome {
        self.busy.as_ref().map_or(Ok(()), |busy| Err(busy.error()))
    }

    /// They are part of the data: they are saved, loaded and replicated with the keys.
    pub fn functions(&self) -> &Functions {
        &self.functions
    }

    /// Returns the old ones.
    pub fn replace_functions(&mut self, functions: Functions) -> Functions {
        let old = std::mem::replace(&mut self.functions, functions);
        self.note_memory();
        old
    }

    /// The heap of EVAL's interpreter.
    pub fn used_memory(&self) -> usize {
        self.cache.used_memory()
    }

    pub fn cached_count(&self) -> usize {
        self.cache.count()
    }

    pub fn evicted_count(&self) -> u64 {
        self.cache.evicted
    }

    /// Call it when Lua has run.
    fn note_memory(&mut self) {
        let bytes = self.cache.used_memory() + self.functions.used_memory();
        self.exemption = Some(Exemption::new(bytes));
    }
}

/// The gate's check.
#[inline]
pub fn check(session: &Session<'_>, command: &Command) -> Outcome {
    if session.server.scripting.is_busy() && !command.is(Flags::ALLOW_BUSY) {
        return session.server.scripting.check_not_busy();
    }
    Ok(())
}
