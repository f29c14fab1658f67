//! The pointers that cross to and from a module.

use std::ffi::{CStr, c_char, c_void};
use std::mem::{ManuallyDrop, MaybeUninit};
use std::ops::Deref;
use std::ptr::{self, NonNull};
use std::slice;
use std::sync::Arc;

/// Where a function is to put a result, if the module wants it.
pub type Out<'a, T> = Option<&'a mut MaybeUninit<T>>;

/// A module's own data, which we only hand back to it.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Opaque(*mut c_void);

// SAFETY: we never read through it, and which threads may is the module's business.
unsafe impl Send for Opaque {}
// SAFETY: the same.
unsafe impl Sync for Opaque {}

impl Opaque {
    pub const NULL: Self = Self(ptr::null_mut());
}

/// A C string, or null, which reads as empty.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct CText(*const c_char);

impl CText {
    pub fn is_null(&self) -> bool {
        self.0.is_null()
    }

    pub fn bytes(&self) -> &[u8] {
        if self.is_null() {
            return b"";
        }
        // SAFETY: the contract says that it ends in a zero, and lasts for the call.
        unsafe { CStr::from_ptr(self.0) }.to_bytes()
    }

    /// For a union of this and an `int`.
    pub fn as_integer(self) -> i32 {
        let [a, b, c, d, ..] = self.0.addr().to_ne_bytes();
        i32::from_ne_bytes([a, b, c, d])
    }

    pub fn to_text(self) -> String {
        String::from_utf8_lossy(self.bytes()).into()
    }
}

/// The start of an array, whose length the module gives beside it.
#[repr(transparent)]
pub struct Array<T>(*const T);

impl<T> Array<T> {
    /// `len` must be the module's own word for it.
    pub fn first(&self, len: usize) -> &[T] {
        if self.0.is_null() {
            return &[];
        }
        // SAFETY: the contract says that it has so many items, and lasts for the call.
        unsafe { slice::from_raw_parts(self.0, len) }
    }

    /// Copies of the items before the one that `is_end`. Each takes `stride` bytes, of which those
    /// that a `T` has no room for are from a later version.
    pub fn until(&self, stride: usize, is_end: impl Fn(&T) -> bool) -> Vec<T> {
        let places = (0..).map(|index| self.0.wrapping_byte_add(index * stride));
        let places = places.take_while(|_| !self.0.is_null() && stride >= size_of::<T>());
        // SAFETY: the contract says that the array has such an end, and each item holds a `T`.
        places
            .map(|place| unsafe { place.read() })
            .take_while(|item| !is_end(item))
            .collect()
    }
}

/// A struct that starts with its version, and has grown with each.
#[repr(transparent)]
pub struct Versioned<T>(NonNull<T>);

impl<T: Default> Versioned<T> {
    /// A copy in which the later fields have their defaults. `len` gives the bytes of a version.
    pub fn read(&self, len: impl FnOnce(u64) -> usize) -> T {
        let mut copy = T::default();
        // SAFETY: the contract says that it is a `T` as far as its version goes.
        unsafe {
            let len = len(self.0.cast::<u64>().read()).min(size_of::<T>());
            ptr::copy_nonoverlapping(self.0.as_ptr().cast::<u8>(), (&raw mut copy).cast(), len);
        }
        copy
    }
}

/// A counted reference to something that a module may hold too, such as a string.
pub type Held<T> = Arc<T>;

/// The module's form of such a reference.
#[repr(transparent)]
pub struct Handle<T>(NonNull<T>);

impl<T> Handle<T> {
    /// The module owns this count now, until it is [reclaimed](Self::reclaim).
    pub fn give(held: Held<T>) -> Self {
        Self::lend(&ManuallyDrop::new(held))
    }

    /// The module may use it for as long as `held` lives.
    pub fn lend(held: &Held<T>) -> Self {
        Self(NonNull::new(Arc::as_ptr(held).cast_mut()).expect("it is allocated"))
    }

    /// Takes back the count that the module gives up, as by freeing a string.
    pub fn reclaim(self) -> Held<T> {
        // SAFETY: every handle comes from an `Arc`, and the contract lets a module free only what it owns.
        unsafe { Arc::from_raw(self.0.as_ptr()) }
    }

    /// Takes a count of our own.
    pub fn hold(self) -> Held<T> {
        Held::clone(&ManuallyDrop::new(self.reclaim()))
    }

    /// Changes it, unless somebody else has a count too.
    pub fn change(self, change: impl FnOnce(&mut T)) -> bool {
        Arc::get_mut(&mut ManuallyDrop::new(self.reclaim()))
            .map(change)
            .is_some()
    }

    pub fn address(self) -> usize {
        self.0.addr().get()
    }
}

impl<T> Deref for Handle<T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: the contract lets a module pass only what it has not freed.
        unsafe { self.0.as_ref() }
    }
}

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Handle<T> {}
