//! A module's own memory, which counts as the server's.

use std::alloc::{Layout, handle_alloc_error};
use std::ptr;

use crate::allocator::untyped;

/// Null, or a live block from here.
#[repr(transparent)]
pub struct Block(*mut u8);

impl Block {
    pub const NULL: Self = Self(ptr::null_mut());

    /// Null if there is no memory.
    pub fn new(len: usize, is_zeroed: bool) -> Self {
        Self(untyped::allocate(len, is_zeroed))
    }

    /// With a zero after them.
    pub fn copy_of(bytes: &[u8]) -> Self {
        let block = Self::new(bytes.len() + 1, false).or_abort();
        // SAFETY: the block is new, and has room for the bytes and the zero.
        unsafe {
            ptr::copy_nonoverlapping(bytes.as_ptr(), block.0, bytes.len());
            block.0.add(bytes.len()).write(0);
        }
        block
    }

    pub fn or_abort(self) -> Self {
        if self.0.is_null() {
            handle_alloc_error(Layout::new::<u8>());
        }
        self
    }

    /// Null if there is no memory, and then the old block stays.
    pub fn resize(self, len: usize) -> Self {
        // SAFETY: it is null or live, and the contract has the module give it up.
        Self(unsafe { untyped::resize(self.0, len) })
    }

    pub fn free(self) {
        // SAFETY: the same.
        unsafe { untyped::free(self.0) }
    }

    pub fn size(&self) -> usize {
        // SAFETY: it is null or live.
        unsafe { untyped::size(self.0) }
    }

    pub fn as_ptr(&self) -> *mut u8 {
        self.0
    }
}
