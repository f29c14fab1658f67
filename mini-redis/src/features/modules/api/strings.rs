//! The API's strings: bytes with a count of references.

use std::ffi::c_int;
use std::mem;

use smallvec::SmallVec;

use super::super::context::{Context, Pool, status};
use super::super::ffi::{Array, Handle, Held, Out};
use super::{functions, put};
use crate::resp::number;

functions! {
    CreateString = create,
    CreateStringFromLongLong = from_integer,
    CreateStringFromULongLong = from_unsigned,
    CreateStringFromDouble = from_double,
    CreateStringFromString = from_string,
    FreeString = free,
    RetainString = retain,
    HoldString = hold,
    StringPtrLen = bytes,
    StringToLongLong = to_integer,
    StringToULongLong = to_unsigned,
    StringToDouble = to_double,
    StringCompare = compare,
    StringAppendBuffer = append,
    TrimStringAllocation = trim,
    MallocSizeString = size,
}

/// A zero follows the bytes, since modules use them as C strings.
pub struct Str(SmallVec<[u8; 32]>);

impl Str {
    #[inline]
    pub fn new(bytes: &[u8]) -> Held<Self> {
        let mut all = SmallVec::with_capacity(bytes.len() + 1);
        all.extend_from_slice(bytes);
        all.push(0);
        Held::new(Self(all))
    }

    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.0[..self.0.len() - 1]
    }

    pub fn as_ptr(&self) -> *const u8 {
        self.0.as_ptr()
    }
}

fn give(context: Option<&Context>, bytes: &[u8]) -> Handle<Str> {
    Pool::give(context.and_then(Context::pool), Str::new(bytes))
}

pub extern "C" fn create(context: Option<&Context>, bytes: Array<u8>, len: usize) -> Handle<Str> {
    give(context, bytes.first(len))
}

extern "C" fn from_integer(context: Option<&Context>, value: i64) -> Handle<Str> {
    give(context, itoa::Buffer::new().format(value).as_bytes())
}

extern "C" fn from_unsigned(context: Option<&Context>, value: u64) -> Handle<Str> {
    give(context, itoa::Buffer::new().format(value).as_bytes())
}

extern "C" fn from_double(context: Option<&Context>, value: f64) -> Handle<Str> {
    give(context, number::format_float(value).as_bytes())
}

extern "C" fn from_string(context: Option<&Context>, string: &Str) -> Handle<Str> {
    give(context, string.bytes())
}

extern "C" fn free(context: Option<&Context>, string: Option<Handle<Str>>) {
    string.inspect(|&string| Pool::free(context.and_then(Context::pool), string));
}

/// The reference that the context would have freed becomes the module's.
extern "C" fn retain(context: Option<&Context>, string: Handle<Str>) {
    mem::forget(string.hold());
    context
        .and_then(Context::pool)
        .map(|pool| pool.remove(string));
}

extern "C" fn hold(context: Option<&Context>, string: Handle<Str>) -> Handle<Str> {
    Pool::give(context.and_then(Context::pool), string.hold())
}

extern "C" fn bytes(string: Option<&Str>, len: Out<'_, usize>) -> *const u8 {
    const FOR_NULL: &std::ffi::CStr = c"(NULL string reply referenced in module)";
    put(
        len,
        string.map_or(FOR_NULL.count_bytes(), |it| it.bytes().len()),
    );
    string.map_or(FOR_NULL.as_ptr().cast(), Str::as_ptr)
}

fn convert<T>(value: Option<T>, out: Out<'_, T>) -> c_int {
    status(value.map(|value| put(out, value)).is_some())
}

extern "C" fn to_integer(string: &Str, out: Out<'_, i64>) -> c_int {
    convert(number::parse_integer(string.bytes()), out)
}

extern "C" fn to_unsigned(string: &Str, out: Out<'_, u64>) -> c_int {
    convert(
        str::from_utf8(string.bytes())
            .ok()
            .and_then(|text| text.parse().ok()),
        out,
    )
}

extern "C" fn to_double(string: &Str, out: Out<'_, f64>) -> c_int {
    convert(number::parse_float(string.bytes()), out)
}

extern "C" fn compare(first: &Str, second: &Str) -> c_int {
    first.bytes().cmp(second.bytes()) as c_int
}

extern "C" fn append(
    _: Option<&Context>,
    string: Handle<Str>,
    bytes: Array<u8>,
    len: usize,
) -> c_int {
    // They may be part of the string itself.
    let bytes = bytes.first(len).to_vec();
    status(string.change(|Str(all)| all.insert_from_slice(all.len() - 1, &bytes)))
}

extern "C" fn trim(string: Option<Handle<Str>>) {
    string.map(|string| string.change(|Str(all)| all.shrink_to_fit()));
}

extern "C" fn size(string: &Str) -> usize {
    size_of::<Str>()
        + if string.0.spilled() {
            string.0.capacity()
        } else {
            0
        }
}
