//! Starting a script, and interrupting it.

use std::ffi::c_int;

use mlua::{Function, Lua, RegistryKey, Table, Value, ffi, lua_State};

use super::host::{lend, with_host};
use super::push_string;
use crate::lua::Host;

const INSTRUCTIONS_PER_CHECK: c_int = 1000;

pub struct Entry<'a> {
    pub function: &'a RegistryKey,
    pub on_error: &'a Function,
    pub globals: &'a Table,
    /// Lists of strings to put in `globals`, with their names.
    pub lists: [(&'a str, &'a [&'a [u8]]); 2],
}

impl Entry<'_> {
    /// Returns `true` and the script's result, or `false` and its error.
    pub fn run(&self, lua: &Lua, host: &mut dyn Host) -> mlua::Result<(bool, Value)> {
        // SAFETY: mlua protects the closure, which owns nothing. It starts with the three arguments
        // and room for 20 values, and leaves the two results.
        lend(host, || unsafe {
            lua.exec_raw((self.globals, self.on_error, self.function), |state| {
                for (name, words) in &self.lists {
                    push_string(state, name.as_bytes());
                    ffi::lua_createtable(state, words.len() as c_int, 0);
                    for (index, word) in (1..).zip(*words) {
                        push_string(state, word);
                        ffi::lua_rawseti_(state, -2, index);
                    }
                    ffi::lua_rawset(state, 1);
                }
                // A coroutine inherits the hook.
                check_every(state, INSTRUCTIONS_PER_CHECK);
                let status = ffi::lua_pcall(state, 0, 1, 2);
                ffi::lua_sethook(state, None, 0, 0);
                ffi::lua_pushboolean(state, c_int::from(status == 0));
                ffi::lua_replace(state, 1);
                ffi::lua_remove(state, 2);
            })
        })
    }
}

pub(super) fn must_stop() -> bool {
    with_host(|host| host.must_stop()) == Some(true)
}

/// # Safety
/// As for [`stop`].
pub(super) unsafe fn stop_if_told(state: *mut lua_State) {
    if must_stop() {
        // SAFETY: the caller's promise.
        unsafe { stop(state) }
    }
}

/// Raises an error. From then on every instruction does, so `pcall` cannot help.
///
/// # Safety
/// The stack must have room for a value, and the caller must be ready for an error.
pub(super) unsafe fn stop(state: *mut lua_State) -> ! {
    // SAFETY: the caller's promise.
    unsafe {
        check_every(state, 1);
        ffi::lua_pushnil(state);
        ffi::lua_error(state)
    }
}

/// # Safety
/// `state` must be live.
unsafe fn check_every(state: *mut lua_State, instructions: c_int) {
    unsafe extern "C-unwind" fn hook(state: *mut lua_State, _: *mut ffi::lua_Debug) {
        // SAFETY: a hook has room for 20 values, and may raise an error.
        unsafe { stop_if_told(state) }
    }
    // SAFETY: the caller's promise.
    unsafe { ffi::lua_sethook(state, Some(hook), ffi::LUA_MASKCOUNT, instructions) };
}
