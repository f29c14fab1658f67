//! Checks in front of those of Lua's own functions that some arguments would crash, or let out of
//! the sandbox. A guard runs the function in its own frame, so errors read the same.

use std::ffi::{CStr, c_int};

use mlua::{Function, Lua, Table, Value, ffi, lua_CFunction, lua_State};

use super::entry::stop_if_told;
use super::{closure, string_at};

/// The matcher recurses on the C stack for each of `?*+-()` in a pattern.
const MOST_PATTERN_OPERATORS: usize = 5000;
/// `table.insert` moves every element from its position up, whether or not it exists.
const LOWEST_INSERT_POSITION: c_int = -1_000_000;

/// Each takes a function of Lua's that has no upvalues, and returns it guarded. `writer` and
/// `inserter` also take a table whose keys are the read-only tables.
pub fn guards(lua: &Lua) -> mlua::Result<Table> {
    let guards: [(&str, lua_CFunction); 6] = [
        ("writer", writer),
        ("inserter", inserter),
        ("matcher", matcher),
        ("finder", finder),
        ("unpack", unpack),
        ("interruptible", interruptible),
    ];
    let table = lua.create_table()?;
    for (name, guard) in guards {
        let wrap = move |lua: &Lua, upvalues: (Function, Value)| closure(lua, guard, upvalues);
        table.set(name, lua.create_function(wrap)?)?;
    }
    Ok(table)
}

unsafe extern "C-unwind" fn writer(state: *mut lua_State) -> c_int {
    // SAFETY: Lua calls it with room for 20 values, and the second upvalue is a table.
    unsafe {
        ffi::luaL_checktype(state, 1, ffi::LUA_TTABLE);
        ffi::lua_pushvalue(state, 1);
        let is_read_only = ffi::lua_rawget(state, ffi::lua_upvalueindex(2)) != ffi::LUA_TNIL;
        ffi::lua_pop(state, 1);
        proceed_unless(state, is_read_only, c"Attempt to modify a readonly table")
    }
}

unsafe extern "C-unwind" fn inserter(state: *mut lua_State) -> c_int {
    // SAFETY: as for `writer`.
    unsafe {
        if ffi::lua_gettop(state) == 3 && int_at(state, 2, 0) < LOWEST_INSERT_POSITION {
            return ffi::luaL_argerror(state, 2, c"position out of bounds".as_ptr());
        }
        writer(state)
    }
}

unsafe extern "C-unwind" fn matcher(state: *mut lua_State) -> c_int {
    // SAFETY: Lua calls it, and the pattern stays on the stack.
    unsafe {
        let pattern = string_at(state, 2).unwrap_or_default();
        let operators = pattern.iter().filter(|byte| b"?*+-()".contains(byte));
        let is_deep =
            pattern.len() > MOST_PATTERN_OPERATORS && operators.count() > MOST_PATTERN_OPERATORS;
        proceed_unless(state, is_deep, c"pattern too complex")
    }
}

/// With a fourth argument, `string.find` looks for plain text.
unsafe extern "C-unwind" fn finder(state: *mut lua_State) -> c_int {
    // SAFETY: Lua calls it.
    unsafe {
        match ffi::lua_toboolean(state, 4) {
            0 => matcher(state),
            _ => proceed(state),
        }
    }
}

/// Lua counts the results in an `int`, which may overflow.
unsafe extern "C-unwind" fn unpack(state: *mut lua_State) -> c_int {
    // SAFETY: Lua calls it.
    unsafe {
        ffi::luaL_checktype(state, 1, ffi::LUA_TTABLE);
        let last = int_at(state, 3, ffi::lua_objlen(state, 1) as c_int);
        let count = i64::from(last) - i64::from(int_at(state, 2, 1)) + 1;
        proceed_unless(state, count > 1 << 20, c"too many results to unpack")
    }
}

unsafe extern "C-unwind" fn interruptible(state: *mut lua_State) -> c_int {
    // SAFETY: Lua calls it with room for 20 values.
    unsafe {
        stop_if_told(state);
        proceed(state)
    }
}

/// An optional argument, cut down to an `int` as Lua's library does it.
///
/// # Safety
/// Only a guard may call it.
unsafe fn int_at(state: *mut lua_State, index: c_int, default: c_int) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { ffi::luaL_optinteger(state, index, default.into()) as c_int }
}

/// # Safety
/// Only a guard may call it.
unsafe fn proceed_unless(state: *mut lua_State, is_refused: bool, reason: &CStr) -> c_int {
    // SAFETY: the caller's promise. The format takes one string.
    unsafe {
        if is_refused {
            return ffi::luaL_error(state, c"%s".as_ptr(), reason.as_ptr());
        }
        proceed(state)
    }
}

/// # Safety
/// Only a guard may call it, with the stack as it found it.
unsafe fn proceed(state: *mut lua_State) -> c_int {
    // SAFETY: the guarded function uses no upvalues, so it cannot tell this frame from its own.
    unsafe { ffi::lua_tocfunction(state, ffi::lua_upvalueindex(1)).map_or(0, |body| body(state)) }
}
