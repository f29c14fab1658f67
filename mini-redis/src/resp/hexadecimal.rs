//! Floats in hexadecimal, such as `0x1.8p3`. Redis takes them, because C's `strtod` does.

#![allow(unsafe_code)]

use std::ffi::CString;
use std::ptr;

pub fn has_prefix(bytes: &[u8]) -> bool {
    matches!(
        bytes,
        [b'0', b'x' | b'X', ..] | [b'+' | b'-', b'0', b'x' | b'X', ..]
    )
}

#[cold]
pub fn parse(bytes: &[u8]) -> Option<f64> {
    if !has_prefix(bytes) {
        return None;
    }
    let (text, mut end) = (CString::new(bytes).ok()?, ptr::null_mut());
    // SAFETY: `text` ends with a NUL, and `end` can be written.
    let value = unsafe { libc::strtod(text.as_ptr(), &raw mut end) };
    (end.addr() - text.as_ptr().addr() == bytes.len()).then_some(value)
}
