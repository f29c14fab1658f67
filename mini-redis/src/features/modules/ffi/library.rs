//! What a module needs of the operating system.

use std::ffi::{CStr, c_int};
use std::os::fd::{AsFd, BorrowedFd, RawFd};
use std::path::Path;

use libloading::os::unix::{self, RTLD_LOCAL, RTLD_NOW};

use super::super::context::{CommandCallback, Context};

pub struct Library(unix::Library);

impl Library {
    pub fn open(path: &Path) -> Result<Self, libloading::Error> {
        // SAFETY: it runs the library's initialisers, which are trusted like the rest of it.
        unsafe { unix::Library::open(Some(path), RTLD_NOW | RTLD_LOCAL) }.map(Self)
    }

    /// It must not be called once the library is dropped.
    pub fn on_load(&self) -> Option<CommandCallback> {
        self.function([c"RedisModule_OnLoad", c"ValkeyModule_OnLoad"])
    }

    pub fn on_unload(&self) -> Option<extern "C" fn(&Context) -> c_int> {
        self.function([c"RedisModule_OnUnload", c"ValkeyModule_OnUnload"])
    }

    fn function<F: Copy>(&self, names: [&CStr; 2]) -> Option<F> {
        names.iter().find_map(|name| {
            // SAFETY: the two callers give the types that the API says these functions have.
            let symbol = unsafe { self.0.get::<F>(name.to_bytes_with_nul()) };
            symbol.ok().map(|it| *it)
        })
    }
}

/// A module's descriptor, which the contract has it keep open for as long as the loop watches it.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Descriptor(RawFd);

impl Descriptor {
    pub fn number(self) -> RawFd {
        self.0
    }
}

impl AsFd for Descriptor {
    fn as_fd(&self) -> BorrowedFd<'_> {
        assert!(self.0 >= 0);
        // SAFETY: the contract says that it is open, and it is not -1.
        unsafe { BorrowedFd::borrow_raw(self.0) }
    }
}

pub fn set_errno(number: c_int) {
    nix::errno::Errno::set_raw(number);
}
