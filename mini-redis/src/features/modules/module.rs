//! One module, and what it has registered.

use std::ffi::c_int;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI32};

use super::api::{DataType, Draft, InfoCallback, Setting};
use super::ffi::{Held, Library};

/// The part that any thread may read. It is never freed, since a context may outlast an unload.
pub struct Module {
    /// Its name and its version, which it tells first thing.
    pub identity: OnceLock<(String, c_int)>,
    pub options: AtomicI32,
    pub is_unloaded: AtomicBool,
}

impl Module {
    pub const HANDLES_IO_ERRORS: c_int = 1;
    pub const SIGNALS_CHANGES_ITSELF: c_int = 1 << 1;
    pub const HEARS_OWN_EVENTS: c_int = 1 << 3;

    pub const fn new() -> Self {
        Self {
            identity: OnceLock::new(),
            options: AtomicI32::new(0),
            is_unloaded: AtomicBool::new(false),
        }
    }

    pub fn name(&self) -> &str {
        self.identity.get().map_or("module", |(name, _)| name)
    }

    pub fn version(&self) -> c_int {
        self.identity.get().map_or(0, |&(_, version)| version)
    }

    pub fn has_option(&self, option: c_int) -> bool {
        self.options.load(Relaxed) & option != 0
    }

    pub fn is(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

/// The main thread's part.
pub struct Loaded {
    pub module: &'static Module,
    pub library: Library,
    /// Its path and its arguments, as on a `loadmodule` line.
    pub line: Vec<String>,
    /// Its OnLoad is running, which is the only time that it may register most things.
    pub is_loading: bool,
    pub commands: Vec<Held<Draft>>,
    pub types: Vec<&'static DataType>,
    pub settings: Vec<Setting>,
    pub info: Option<InfoCallback>,
    /// The modules whose exported functions it has asked for.
    pub uses: Vec<&'static Module>,
}
