//! The scripts that the server knows, and the one that is keeping it busy.

#[cfg(feature = "scripts")]
pub mod cache;
#[cfg(feature = "scripts")]
pub mod shebang;

#[derive(Default)]
pub struct Scripts {
    /// Set while a script that has run too long turns the loop. Nothing else may touch the data
    /// then: the clock stands still, no key is evicted, and blocked clients wait on.
    pub busy: Option<Busy>,
    #[cfg(feature = "scripts")]
    pub cache: cache::Cache,
}

#[derive(Default)]
pub struct Busy {
    /// Killing it would leave its work half done.
    pub has_written: bool,
    pub is_killed: bool,
}

impl Scripts {
    #[inline]
    pub fn is_busy(&self) -> bool {
        self.busy.is_some()
    }
}
