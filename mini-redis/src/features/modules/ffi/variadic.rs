//! The Rust ends of the functions in `variadic.c`.

use std::ffi::{c_int, c_longlong, c_void};
use std::mem::{self, MaybeUninit};

use super::super::api::{CallReply, Io, OpenKey, Str, calls, hashes, replies, server, strings};
use super::super::context::Context;
use super::{Array, CText, Handle};

unsafe extern "C" {
    fn mini_redis_next_pointer(list: *mut c_void) -> *mut c_void;
    fn mini_redis_next_integer(list: *mut c_void) -> c_longlong;

    // We only take the addresses of these.
    fn mini_redis_call();
    fn mini_redis_replicate();
    fn mini_redis_hash_get();
    fn mini_redis_hash_set();
    fn mini_redis_create_string_printf();
    fn mini_redis_reply_with_error_format();
    fn mini_redis_log();
    fn mini_redis_log_io_error();
}

pub const VARIADIC: &[(&str, *const ())] = &[
    ("Call", mini_redis_call as _),
    ("CreateStringPrintf", mini_redis_create_string_printf as _),
    ("HashGet", mini_redis_hash_get as _),
    ("HashSet", mini_redis_hash_set as _),
    ("Log", mini_redis_log as _),
    ("LogIOError", mini_redis_log_io_error as _),
    ("Replicate", mini_redis_replicate as _),
    (
        "ReplyWithErrorFormat",
        mini_redis_reply_with_error_format as _,
    ),
];

/// What is left of a call's `...`. Each must be taken as the type that its format or flags give it.
#[repr(transparent)]
pub struct Arguments(*mut c_void);

impl Arguments {
    pub fn integer(&mut self) -> i64 {
        // SAFETY: the contract says that one comes next.
        unsafe { mini_redis_next_integer(self.0) }
    }

    pub fn text(&mut self) -> CText {
        self.pointer()
    }

    pub fn array<T>(&mut self) -> Array<T> {
        self.pointer()
    }

    pub fn string(&mut self) -> Option<Handle<Str>> {
        self.pointer()
    }

    pub fn out<T>(&mut self) -> Option<&mut MaybeUninit<T>> {
        self.pointer()
    }

    fn pointer<P>(&mut self) -> P {
        const { assert!(size_of::<P>() == size_of::<*mut c_void>()) };
        // SAFETY: the contract says that one comes next, and each caller's type is a pointer that may be null.
        unsafe { mem::transmute_copy(&mini_redis_next_pointer(self.0)) }
    }
}

/// Each is `name(parameters) -> result = what it does`. The prefix keeps the names apart from all others.
macro_rules! for_c {
    ($($name:ident($($parameter:ident: $type:ty),*) $(-> $result:ty)? = $function:path;)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name($($parameter: $type),*) $(-> $result)? {
            $function($($parameter),*)
        }
    )*};
}

for_c! {
    mini_redis_take_call(context: &Context, name: CText, format: CText, arguments: Arguments) -> Option<Handle<CallReply>> = calls::call;
    mini_redis_take_replicate(context: &Context, name: CText, format: CText, arguments: Arguments) -> c_int = calls::replicate;
    mini_redis_take_hash_get(key: Option<Handle<OpenKey>>, flags: c_int, arguments: Arguments) -> c_int = hashes::get;
    mini_redis_take_hash_set(key: Option<Handle<OpenKey>>, flags: c_int, arguments: Arguments) -> c_int = hashes::set;
    mini_redis_take_string(context: Option<&Context>, text: Array<u8>, len: usize) -> Handle<Str> = strings::create;
    mini_redis_take_error(context: &Context, text: CText) -> c_int = replies::formatted_error;
    mini_redis_take_log(context: Option<&Context>, level: CText, text: CText) = server::log;
    mini_redis_take_io_log(io: &Io<'_>, level: CText, text: CText) = server::log_io_error;
}
