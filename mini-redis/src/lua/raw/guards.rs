//! Checks in front of those of Lua's own functions that some arguments would crash, hang, or let
//! out of the sandbox. A guard runs the function in its own frame, so errors read the same.

use std::ffi::{CStr, c_int};

use mlua::{FromLua, Function, IntoLua, Lua, Table, Value, ffi, lua_CFunction, lua_State};

use super::entry::{keep_pace_with_heap, stop_if_told};
use super::{closure, string_at};

/// `table.insert` and `table.remove` move every element above their position, whether or not it
/// exists. A position may be negative, and a table with 30 elements may have a length of 2^29.
const MOST_MOVES_OF_NOTHING: i64 = 1_000_000;
/// No element is smaller.
const ELEMENT_SIZE: i64 = 16;

const CANNOT_GUARD: &str = "only a C function without upvalues can be guarded";

/// Each takes a C function that has no upvalues, and returns it guarded. `writer` and `inserter`
/// also take a table whose keys are the read-only tables, and `calling_back` takes `true` if the
/// callback may be left out. They raise an error if given anything else.
pub fn guards(lua: &Lua) -> mlua::Result<Table> {
    // SAFETY: `writer` and `inserter` get a table. The others accept any second upvalue.
    unsafe {
        lua.create_table_from([
            ("writer", wrapper::<Table>(lua, writer)?),
            ("inserter", wrapper::<Table>(lua, inserter)?),
            ("remover", wrapper::<Value>(lua, remover)?),
            ("repeater", wrapper::<Value>(lua, repeater)?),
            ("calling_back", wrapper::<bool>(lua, calling_back)?),
            ("unpack", wrapper::<Value>(lua, unpack)?),
            ("interruptible", wrapper::<Value>(lua, interruptible)?),
        ])
    }
}

/// Makes a Lua function that takes a C function and a `Setting`, and returns `guard` with those two
/// as its upvalues.
///
/// The C function will run in the guard's frame, and must not be able to tell that from its own. It
/// would take the guard's upvalues for its own, so it may have none. The guard gets its environment.
///
/// # Safety
/// `guard` must be sound to call with any arguments, and any `Setting` as its second upvalue.
unsafe fn wrapper<Setting: FromLua + IntoLua>(
    lua: &Lua,
    guard: lua_CFunction,
) -> mlua::Result<Function> {
    lua.create_function(move |lua, (function, setting): (Function, Setting)| {
        let info = function.info();
        if info.what != "C" || info.num_upvalues != 0 {
            return Err(mlua::Error::runtime(CANNOT_GUARD));
        }
        // SAFETY: the first upvalue has just been checked, and the caller vouches for the second.
        let guarded = unsafe { closure(lua, guard, (&function, setting)) }?;
        // SAFETY: the stack holds the two functions, with room to spare, and is left with the first.
        unsafe {
            lua.exec_raw::<Function>((guarded, function), |state| {
                ffi::lua_getfenv(state, 2);
                ffi::lua_setfenv(state, 1);
                ffi::lua_settop(state, 1);
            })
        }
    })
}

unsafe extern "C-unwind" fn writer(state: *mut lua_State) -> c_int {
    // SAFETY: Lua calls it with room for 20 values, and `guards` made the second upvalue a table.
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
        if ffi::lua_gettop(state) == 3 {
            check_moves(state);
        }
        writer(state)
    }
}

unsafe extern "C-unwind" fn remover(state: *mut lua_State) -> c_int {
    // SAFETY: Lua calls it with room for 20 values.
    unsafe {
        // A position below 1 removes nothing.
        if int_at(state, 2, 0) > 0 {
            check_moves(state);
        }
        proceed(state)
    }
}

/// Refuses to move far more elements than Lua's heap can hold.
///
/// # Safety
/// Only a guard may call it.
unsafe fn check_moves(state: *mut lua_State) {
    // SAFETY: the caller's promise.
    unsafe {
        ffi::luaL_checktype(state, 1, ffi::LUA_TTABLE);
        let moves = ffi::lua_objlen(state, 1) as i64 - i64::from(int_at(state, 2, 0));
        let heap = i64::from(ffi::lua_gc(state, ffi::LUA_GCCOUNT, 0)) * 1024;
        if moves > MOST_MOVES_OF_NOTHING + heap / ELEMENT_SIZE {
            ffi::luaL_argerror(state, 2, c"position out of bounds".as_ptr());
        }
        if moves > 1000 {
            stop_if_told(state);
        }
    }
}

/// The memory limit does not end the repeating of an empty string.
unsafe extern "C-unwind" fn repeater(state: *mut lua_State) -> c_int {
    // SAFETY: Lua calls it with room for 20 values.
    unsafe {
        if string_at(state, 1).is_some_and(<[u8]>::is_empty) && int_at(state, 2, 0) > 0 {
            ffi::lua_settop(state, 1);
            return 1;
        }
        interruptible(state)
    }
}

/// For `table.sort` and `table.foreach`, whose second argument is called with two values. Only a
/// function written in Lua runs the hook, so any other, and the default order, is put behind a check.
unsafe extern "C-unwind" fn calling_back(state: *mut lua_State) -> c_int {
    unsafe extern "C-unwind" fn checked(state: *mut lua_State) -> c_int {
        // SAFETY: Lua calls it with room for 20 values, and it has one upvalue. `lua_settop` makes
        // sure of the two arguments.
        unsafe {
            stop_if_told(state);
            ffi::lua_settop(state, 2);
            if ffi::lua_isnil(state, ffi::lua_upvalueindex(1)) != 0 {
                ffi::lua_pushboolean(state, ffi::lua_lessthan(state, 1, 2));
            } else {
                ffi::lua_pushvalue(state, ffi::lua_upvalueindex(1));
                ffi::lua_insert(state, 1);
                ffi::lua_call(state, 2, 1);
            }
            1
        }
    }
    // SAFETY: Lua calls it with room for 20 values.
    unsafe {
        ffi::luaL_checktype(state, 1, ffi::LUA_TTABLE);
        ffi::lua_settop(state, 2);
        let has_default = ffi::lua_toboolean(state, ffi::lua_upvalueindex(2)) != 0;
        if ffi::lua_iscfunction(state, 2) != 0 || has_default && ffi::lua_isnil(state, 2) != 0 {
            ffi::lua_pushcclosure(state, checked, 1);
        }
        proceed(state)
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
        let results = proceed(state);
        keep_pace_with_heap(state);
        results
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
/// Only a guard may call it, with the function's arguments on the stack.
unsafe fn proceed(state: *mut lua_State) -> c_int {
    // SAFETY: `wrapper` saw to it that the function cannot tell this frame from its own.
    unsafe { ffi::lua_tocfunction(state, ffi::lua_upvalueindex(1)).map_or(0, |body| body(state)) }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Runs `source` with all of Lua's safe libraries, and the guards in `guards`.
    fn run(source: &str) -> mlua::Result<String> {
        let lua = Lua::new();
        lua.globals().set("guards", guards(&lua)?)?;
        let in_rust = lua.create_function(|_, ()| Ok(()))?;
        lua.globals().set("in_rust", in_rust)?;
        lua.load(source).eval()
    }

    fn error_of(source: &str) -> String {
        run(source).unwrap_err().to_string()
    }

    #[test]
    fn the_read_only_tables_must_come_in_a_table() {
        for guard in ["writer", "inserter"] {
            for wrong in ["nil", "true", "1", "'text'", "print"] {
                let error = error_of(&format!("guards.{guard}(rawset, {wrong})({{}}, 1, 1)"));
                assert!(error.contains("bad argument #2"), "{error}");
            }
        }
        let error = error_of("local t = {} guards.writer(rawset, { [t] = true })(t, 1, 1)");
        assert!(error.contains("readonly table"), "{error}");
        let written = run("guards.writer(rawset, {})({}, 1, 'written')[1]");
        assert_eq!(written.unwrap(), "written");
    }

    #[test]
    fn only_a_c_function_without_upvalues_can_be_guarded() {
        let with_upvalues = [
            "coroutine.wrap(function() end)",
            "('a'):gmatch('.')",
            "in_rust",
        ];
        for function in with_upvalues.into_iter().chain(["function() end"]) {
            let error = error_of(&format!("guards.interruptible({function})()"));
            assert!(error.contains(CANNOT_GUARD), "{error}");
        }
    }

    #[test]
    fn a_guarded_function_keeps_its_environment() {
        // The io library keeps the default output in its functions' environment.
        let kind = run("io.type(guards.interruptible(io.output)())");
        assert_eq!(kind.unwrap(), "file");
    }

    #[test]
    fn a_checked_callback_takes_any_number_of_arguments() {
        // `assert` returns its arguments, and so lets the checked callback out.
        let types = run("local _, checked = guards.calling_back(assert)({}, type)
            return table.concat({ checked(), checked(1), checked('', 2, 3) }, ' ')");
        assert_eq!(types.unwrap(), "nil number string");
    }
}
