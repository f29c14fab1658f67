//! `redis.call` and `redis.pcall`: the arguments are read where they lie on Lua's stack, and the
//! reply goes from RESP straight to Lua values.

use std::ffi::{CStr, c_int};
use std::ptr;

use mlua::{Function, Lua, ffi, lua_State};
use smallvec::SmallVec;

use super::entry::{keep_pace_with_heap, stop_if_told};
use super::{closure, push_string, string_at, with_host};
use crate::lua::native::Budget;
use crate::resp::Token;
use crate::resp::number::format_float;

/// The field that marks an error as a command's, which has been counted.
pub const FROM_COMMAND: &CStr = c"ignore_error_stats_update";

/// While a long reply is converted, other clients can be told `-BUSY` this often.
const BYTES_PER_CHECK: usize = 64 << 10;

const BAD_ARGUMENT: &[u8] = b"-ERR Lua redis lib command arguments must be strings or integers\r\n";
const TOO_LARGE: &[u8] = b"-ERR Lua redis lib command arguments exceed script-memory-limit\r\n";

/// With `raises`, an error reply is raised. Without, it is returned.
pub fn caller(lua: &Lua, raises: bool) -> mlua::Result<Function> {
    // SAFETY: `call` checks its arguments, and only tests its upvalue for truth.
    unsafe { closure(lua, call, raises) }
}

unsafe extern "C-unwind" fn call(state: *mut lua_State) -> c_int {
    // SAFETY: Lua calls it with room for 20 values. The reply is valid until the host next runs a command.
    // Pushing values runs none: it only asks whether to stop, and runs finalizers, and by `lend`'s contract those leave the host alone.
    unsafe {
        stop_if_told(state);
        for index in 1..=ffi::lua_gettop(state) {
            if ffi::lua_type(state, index) == ffi::LUA_TNUMBER {
                // Lua's own conversion keeps only 14 digits. Adding zero drops the sign of -0.
                let text = format_float(ffi::lua_tonumber(state, index) + 0.0);
                push_string(state, text.as_bytes());
                ffi::lua_replace(state, index);
            }
        }
        let mut reply = &*run_command(state);
        let is_refusal = reply == BAD_ARGUMENT || reply == TOO_LARGE;
        let is_error = reply.starts_with(b"-");
        ffi::lua_settop(state, 0);
        let mut checked_at = reply.len();
        push_value(state, &mut reply, &mut checked_at);
        if is_refusal {
            // No command has run, so the error has not been counted.
            ffi::lua_pushnil(state);
            ffi::lua_setfield(state, -2, FROM_COMMAND.as_ptr());
        }
        keep_pace_with_heap(state);
        if is_error && ffi::lua_toboolean(state, ffi::lua_upvalueindex(1)) != 0 {
            ffi::lua_error(state);
        }
        1
    }
}

/// # Safety
/// `state` must be that of a running C function.
unsafe fn run_command(state: *mut lua_State) -> *const [u8] {
    let mut words = SmallVec::<[&[u8]; 16]>::new();
    // The same long string may be given thousands of times.
    let mut budget = Budget::current();
    // SAFETY: the caller's promise.
    for index in 1..=unsafe { ffi::lua_gettop(state) } {
        // SAFETY: the arguments stay on the stack until the command has run.
        match unsafe { string_at(state, index) } {
            Some(word) if budget.spend(word.len()).is_ok() => words.push(word),
            Some(_) => return TOO_LARGE,
            None => return BAD_ARGUMENT,
        }
    }
    with_host(|host| ptr::from_ref(host.call(&words))).unwrap_or(&[])
}

/// Pushes the first value of `reply`. No command nests its reply more than a few levels. `checked_at`
/// is how much of it was left when the host was last asked whether to stop.
///
/// # Safety
/// `state` must be that of a running C function, which is ready for an error.
unsafe fn push_value(state: *mut lua_State, reply: &mut &[u8], checked_at: &mut usize) {
    // SAFETY: it makes room for what it pushes, and sets fields only of tables that it has made.
    unsafe {
        let wrap_in = |field: &CStr| {
            ffi::lua_createtable(state, 0, 1);
            ffi::lua_insert(state, -2);
            ffi::lua_setfield(state, -2, field.as_ptr());
        };
        ffi::luaL_checkstack_(state, 4, c"reply".as_ptr());
        if *checked_at - reply.len() >= BYTES_PER_CHECK {
            *checked_at = reply.len();
            stop_if_told(state);
        }
        match Token::take(reply) {
            None | Some(Token::Null) => ffi::lua_pushnil(state),
            Some(Token::Resp2Null) => ffi::lua_pushboolean(state, 0),
            Some(Token::Integer(value)) => ffi::lua_pushnumber(state, value as f64),
            Some(Token::Bulk(bytes)) => push_string(state, bytes),
            Some(Token::Simple(text)) => {
                push_string(state, text);
                wrap_in(c"ok");
            }
            Some(Token::Error(text)) => {
                push_string(state, text);
                wrap_in(c"err");
                ffi::lua_pushboolean(state, 1);
                ffi::lua_setfield(state, -2, FROM_COMMAND.as_ptr());
            }
            Some(Token::Double(value)) => {
                ffi::lua_pushnumber(state, value);
                wrap_in(c"double");
            }
            Some(Token::Verbatim { format, text }) => {
                push_string(state, text);
                wrap_in(c"string");
                push_string(state, format);
                ffi::lua_setfield(state, -2, c"format".as_ptr());
                wrap_in(c"verbatim_string");
            }
            Some(Token::Array(len)) => {
                ffi::lua_createtable(state, len as c_int, 0);
                for index in 1..=len as c_int {
                    push_value(state, reply, checked_at);
                    ffi::lua_rawseti_(state, -2, index);
                }
            }
            Some(Token::Map(pairs)) => {
                ffi::lua_createtable(state, 0, 0);
                for _ in 0..pairs {
                    push_value(state, reply, checked_at);
                    push_value(state, reply, checked_at);
                    ffi::lua_rawset(state, -3);
                }
                wrap_in(c"map");
            }
            Some(Token::Set(len)) => {
                ffi::lua_createtable(state, 0, 0);
                for _ in 0..len {
                    push_value(state, reply, checked_at);
                    ffi::lua_pushboolean(state, 1);
                    ffi::lua_rawset(state, -3);
                }
                wrap_in(c"set");
            }
        }
    }
}
