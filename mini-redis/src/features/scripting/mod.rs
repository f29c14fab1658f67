//! EVAL: the scripts that the server knows, running one, and answering others while it is slow.

#[cfg(feature = "scripts")]
mod cache;
#[cfg(feature = "scripts")]
mod commands;
#[cfg(feature = "scripts")]
mod gate;
#[cfg(feature = "scripts")]
mod run;
#[cfg(feature = "scripts")]
mod shebang;

use crate::commands::description::Flags;
use crate::commands::table::Command;
use crate::commands::{Error, Outcome, Session};

#[cfg(feature = "scripts")]
pub use commands::rows;

#[derive(Default)]
pub struct Scripting {
    /// Set while a script that has run too long turns the loop. Nothing else may touch the data
    /// then: the clock stands still, no key is evicted, and blocked clients wait on.
    busy: Option<Busy>,
    #[cfg(feature = "scripts")]
    cache: cache::Cache,
}

#[derive(Default)]
struct Busy {
    /// Killing it would leave its work half done.
    #[cfg(feature = "scripts")]
    has_written: bool,
    #[cfg(feature = "scripts")]
    is_killed: bool,
}

impl Scripting {
    #[inline]
    pub fn is_busy(&self) -> bool {
        self.busy.is_some()
    }
}

/// The figures for INFO.
#[cfg(feature = "scripts")]
impl Scripting {
    pub fn used_memory(&self) -> usize {
        self.cache.used_memory()
    }

    pub fn cached_count(&self) -> usize {
        self.cache.count()
    }

    pub fn evicted_count(&self) -> u64 {
        self.cache.evicted
    }
}

/// The gate's check.
#[inline]
pub fn check(session: &Session<'_>, command: &Command) -> Outcome {
    if session.server.scripting.is_busy() && !command.is(Flags::ALLOW_BUSY) {
        return Err(Error::BUSY);
    }
    Ok(())
}
