//! `string.find`, `match`, `gmatch` and `gsub`, on a matcher that can be interrupted. They use the
//! C interface so that errors, also those of `gsub`'s callback, pass as they do through Lua's own.

use std::ffi::c_int;
use std::mem::{MaybeUninit, needs_drop};
use std::slice;

use memchr::memmem;
use mlua::{Lua, Table, ffi, lua_CFunction, lua_State};

use super::entry::{must_stop, stop, stop_if_told};
use super::{closure, push_string, string_at};
use crate::lua::pattern::{BAD_CAPTURE_INDEX, Capture, Halt, Matcher, is_plain};

const _: () = assert!(!needs_drop::<(Matcher<'_>, Halt)>());

pub fn searches(lua: &Lua) -> mlua::Result<Table> {
    let functions: [(&str, lua_CFunction); 4] = [
        ("find", find),
        ("match", first_match),
        ("gmatch", gmatch),
        ("gsub", gsub),
    ];
    let table = lua.create_table()?;
    for (name, body) in functions {
        // SAFETY: each of them checks its arguments, and uses no upvalue.
        table.set(name, unsafe { closure(lua, body, ()) }?)?;
    }
    Ok(table)
}

unsafe extern "C-unwind" fn find(state: *mut lua_State) -> c_int {
    // SAFETY: Lua calls it with room for 20 values, and the arguments stay on the stack.
    unsafe {
        let (subject, pattern) = (text_argument(state, 1), text_argument(state, 2));
        let from = start_argument(state, subject.len());
        let mut matcher = Matcher::new(subject, pattern, must_stop);
        let found = if ffi::lua_toboolean(state, 4) != 0 || is_plain(pattern) {
            or_raise(state, matcher.spend(subject.len() - from));
            let offset = memmem::find(&subject[from..], pattern);
            offset.map(|offset| (from + offset, from + offset + pattern.len()))
        } else {
            let is_anchored = matcher.take_anchor();
            or_raise(state, matcher.find(from, is_anchored))
        };
        let Some((start, end)) = found else {
            ffi::lua_pushnil(state);
            return 1;
        };
        ffi::lua_pushnumber(state, (start + 1) as f64);
        ffi::lua_pushnumber(state, end as f64);
        match matcher.captures() {
            [] => 2,
            _ => 2 + push_captures(state, &matcher, (start, end)),
        }
    }
}

unsafe extern "C-unwind" fn first_match(state: *mut lua_State) -> c_int {
    // SAFETY: as for `find`.
    unsafe {
        let (subject, pattern) = (text_argument(state, 1), text_argument(state, 2));
        let from = start_argument(state, subject.len());
        let mut matcher = Matcher::new(subject, pattern, must_stop);
        let is_anchored = matcher.take_anchor();
        let Some(whole) = or_raise(state, matcher.find(from, is_anchored)) else {
            ffi::lua_pushnil(state);
            return 1;
        };
        push_captures(state, &matcher, whole)
    }
}

unsafe extern "C-unwind" fn gmatch(state: *mut lua_State) -> c_int {
    /// Its upvalues are the subject, the pattern, and where to go on.
    unsafe extern "C-unwind" fn next(state: *mut lua_State) -> c_int {
        // SAFETY: Lua calls it with room for 20 values, and the two strings are never replaced.
        unsafe {
            let text = |number| string_at(state, ffi::lua_upvalueindex(number)).unwrap_or_default();
            let mut matcher = Matcher::new(text(1), text(2), must_stop);
            let from = ffi::lua_tonumber(state, ffi::lua_upvalueindex(3)) as usize;
            let Some((start, end)) = or_raise(state, matcher.find(from, false)) else {
                return 0;
            };
            ffi::lua_pushnumber(state, end.max(start + 1) as f64);
            ffi::lua_replace(state, ffi::lua_upvalueindex(3));
            push_captures(state, &matcher, (start, end))
        }
    }
    // SAFETY: Lua calls it with room for 20 values.
    unsafe {
        text_argument(state, 1);
        text_argument(state, 2);
        ffi::lua_settop(state, 2);
        ffi::lua_pushnumber(state, 0.0);
        ffi::lua_pushcclosure(state, next, 3);
        1
    }
}

unsafe extern "C-unwind" fn gsub(state: *mut lua_State) -> c_int {
    // SAFETY: as for `find`. The buffer does not move, and between its uses the stack is level.
    unsafe {
        let (subject, pattern) = (text_argument(state, 1), text_argument(state, 2));
        let most = ffi::luaL_optinteger(state, 4, c_int::MAX.into()) as c_int;
        let template = match ffi::lua_type(state, 3) {
            ffi::LUA_TSTRING | ffi::LUA_TNUMBER => Some(text_argument(state, 3)),
            ffi::LUA_TFUNCTION | ffi::LUA_TTABLE => None,
            _ => return ffi::luaL_argerror(state, 3, c"string/function/table expected".as_ptr()),
        };
        let mut matcher = Matcher::new(subject, pattern, must_stop);
        let is_anchored = matcher.take_anchor();
        let most = if is_anchored { most.min(1) } else { most };
        let mut buffer = MaybeUninit::<ffi::luaL_Buffer>::uninit();
        let output = buffer.as_mut_ptr();
        ffi::luaL_buffinit(state, output);
        let (mut count, mut copied, mut from) = (0, 0, 0);
        while count < most
            && let Some((start, end)) = or_raise(state, matcher.find(from, is_anchored))
        {
            append(output, &subject[copied..start]);
            if let Some(template) = template {
                or_raise(state, matcher.spend(template.len()));
                expand(state, output, template, &matcher, (start, end));
            } else {
                push_replacement(state, &matcher, (start, end));
                ffi::luaL_addvalue(output);
            }
            (count, copied, from) = (count + 1, end, end.max(start + 1));
        }
        append(output, &subject[copied..]);
        ffi::luaL_pushresult(output);
        ffi::lua_pushnumber(state, count.into());
        2
    }
}

/// Appends `template`, with the match for `%0` and its captures for `%1` to `%9`.
///
/// # Safety
/// Only `gsub` may call it, with its buffer.
unsafe fn expand(
    state: *mut lua_State,
    output: *mut ffi::luaL_Buffer,
    mut template: &[u8],
    matcher: &Matcher<'_>,
    whole: (usize, usize),
) {
    // SAFETY: the caller's promise. The buffer takes the value that is pushed.
    unsafe {
        while let Some(sign) = memchr::memchr(b'%', template) {
            append(output, &template[..sign]);
            // In Lua 5.1, a `%` at the end gives a NUL.
            match template.get(sign + 1).copied().unwrap_or(0) {
                b'0' => append(output, &matcher.subject[whole.0..whole.1]),
                digit @ b'1'..=b'9' => {
                    push_capture(state, matcher, usize::from(digit - b'1'), whole);
                    ffi::luaL_addvalue(output);
                }
                other => append(output, &[other]),
            }
            template = template.get(sign + 2..).unwrap_or_default();
        }
        append(output, template);
    }
}

/// Pushes the string or number that `gsub`'s function or table gives for a match.
///
/// # Safety
/// Only `gsub` may call it.
unsafe fn push_replacement(state: *mut lua_State, matcher: &Matcher<'_>, whole: (usize, usize)) {
    // SAFETY: the caller's promise. The buffer keeps at most 10 of its 20 slots.
    unsafe {
        // A function of Lua's library runs no hook.
        stop_if_told(state);
        if ffi::lua_type(state, 3) == ffi::LUA_TFUNCTION {
            ffi::lua_pushvalue(state, 3);
            ffi::lua_call(state, push_captures(state, matcher, whole), 1);
        } else {
            push_capture(state, matcher, 0, whole);
            ffi::lua_gettable(state, 3);
        }
        if ffi::lua_toboolean(state, -1) == 0 {
            ffi::lua_pop(state, 1);
            push_string(state, &matcher.subject[whole.0..whole.1]);
        } else if ffi::lua_isstring(state, -1) == 0 {
            let kind = ffi::luaL_typename(state, -1);
            ffi::luaL_error(state, c"invalid replacement value (a %s)".as_ptr(), kind);
        }
    }
}

/// Returns how many it pushed.
///
/// # Safety
/// `state` must be that of a running C function, which is ready for an error.
unsafe fn push_captures(
    state: *mut lua_State,
    matcher: &Matcher<'_>,
    whole: (usize, usize),
) -> c_int {
    let count = matcher.captures().len().max(1);
    // SAFETY: it makes room for the captures, and for an error's text.
    unsafe {
        ffi::luaL_checkstack_(state, count as c_int + 3, c"too many captures".as_ptr());
        for index in 0..count {
            push_capture(state, matcher, index, whole);
        }
    }
    count as c_int
}

/// A pattern without captures has the whole match for its first.
///
/// # Safety
/// The stack must have room for three values, and the caller must be ready for an error.
unsafe fn push_capture(
    state: *mut lua_State,
    matcher: &Matcher<'_>,
    index: usize,
    whole: (usize, usize),
) {
    // SAFETY: the caller's promise.
    unsafe {
        let (start, end) = match matcher.captures().get(index) {
            Some(&Capture::Position(at)) => return ffi::lua_pushnumber(state, (at + 1) as f64),
            Some(&Capture::Text { start, end }) => (start, end),
            Some(Capture::Open { .. }) => raise(state, Halt::Invalid("unfinished capture")),
            None if index == 0 => whole,
            None => raise(state, BAD_CAPTURE_INDEX),
        };
        push_string(state, &matcher.subject[start..end]);
    }
}

/// # Safety
/// The buffer's pieces must be on top of the stack, and the caller must be ready for an error.
unsafe fn append(output: *mut ffi::luaL_Buffer, bytes: &[u8]) {
    // SAFETY: the caller's promise. Lua copies the bytes.
    unsafe { ffi::luaL_addlstring(output, bytes.as_ptr().cast(), bytes.len()) }
}

/// A number becomes a string where it lies.
///
/// # Safety
/// The caller must be ready for an error, and leave the argument there while it uses the bytes.
unsafe fn text_argument<'a>(state: *mut lua_State, number: c_int) -> &'a [u8] {
    let mut len = 0;
    // SAFETY: the caller's promise. Lua returns a string or raises an error.
    unsafe {
        let start = ffi::luaL_checklstring(state, number, &mut len);
        slice::from_raw_parts(start.cast(), len)
    }
}

/// The third argument, which counts from 1 or back from the end, as an offset of at most `len`.
///
/// # Safety
/// The caller must be ready for an error.
unsafe fn start_argument(state: *mut lua_State, len: usize) -> usize {
    // SAFETY: the caller's promise.
    match unsafe { ffi::luaL_optinteger(state, 3, 1) } {
        back @ ..0 => len.saturating_sub(back.unsigned_abs() as usize),
        position => (position as usize).saturating_sub(1).min(len),
    }
}

/// # Safety
/// As for [`raise`].
unsafe fn or_raise<T>(state: *mut lua_State, outcome: Result<T, Halt>) -> T {
    // SAFETY: the caller's promise.
    outcome.unwrap_or_else(|halt| unsafe { raise(state, halt) })
}

/// # Safety
/// The stack must have room for two values, and the caller must be ready for an error.
unsafe fn raise(state: *mut lua_State, halt: Halt) -> ! {
    // SAFETY: the caller's promise.
    unsafe {
        let Halt::Invalid(reason) = halt else {
            stop(state)
        };
        ffi::luaL_where(state, 1);
        push_string(state, reason.as_bytes());
        ffi::lua_concat(state, 2);
        ffi::lua_error(state)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn they_answer_as_luas_own_do() {
        let lua = mlua::Lua::new();
        let mut rng = fastrand::Rng::with_seed(7);
        let random = lua.create_function_mut(move |_, most: usize| Ok(rng.usize(1..=most)));
        let comparison = lua.load(include_str!("search_test.lua"));
        let (matched, failed): (u32, u32) = comparison
            .call((super::searches(&lua).unwrap(), random.unwrap()))
            .unwrap();
        assert!(matched > 2000 && failed > 2000, "{matched}, {failed}");
    }
}
