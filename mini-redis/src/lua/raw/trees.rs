//! Making and reading nested tables. Through mlua each string and each field is a protected call of its
//! own, which took most of cjson's time.

use std::borrow::Cow;
use std::ffi::{CStr, c_int};
use std::io::Write;
use std::marker::PhantomData;
use std::{ptr, slice};

use arrayvec::ArrayVec;
use mlua::{Lua, LuaString, Value, ffi, lua_State};

use super::{push_string, string_at};

/// A value in a list that has each table before its contents.
pub enum Node<'a> {
    Null,
    Boolean(bool),
    Number(f64),
    Text(Cow<'a, [u8]>),
    /// So many items follow.
    Array(u32),
    /// So many keys follow, each with its value.
    Object(u32),
}

/// Each array gets a metatable in which `mark` is true, if that is given.
pub fn build(lua: &Lua, nodes: &[Node<'_>], mark: Option<&CStr>) -> mlua::Result<Value> {
    // SAFETY: mlua protects the closure, which owns nothing.
    unsafe { lua.exec_raw((), |state| push(state, &mut nodes.iter(), mark)) }
}

/// # Safety
/// The caller must be ready for an error.
unsafe fn push(state: *mut lua_State, nodes: &mut slice::Iter<'_, Node<'_>>, mark: Option<&CStr>) {
    // SAFETY: it makes room for a table's key and value, and sets fields only of tables that it has made.
    unsafe {
        match nodes.next() {
            None | Some(Node::Null) => ffi::lua_pushlightuserdata(state, ptr::null_mut()),
            Some(&Node::Boolean(value)) => ffi::lua_pushboolean(state, value.into()),
            Some(&Node::Number(value)) => ffi::lua_pushnumber(state, value),
            Some(Node::Text(text)) => push_string(state, text),
            Some(&Node::Array(len)) => {
                ffi::luaL_checkstack_(state, 4, c"JSON".as_ptr());
                ffi::lua_createtable(state, len as c_int, 0);
                if let Some(mark) = mark {
                    ffi::lua_createtable(state, 0, 1);
                    ffi::lua_pushboolean(state, 1);
                    ffi::lua_setfield(state, -2, mark.as_ptr());
                    ffi::lua_setmetatable(state, -2);
                }
                for index in 1..=len as c_int {
                    push(state, nodes, mark);
                    ffi::lua_rawseti_(state, -2, index);
                }
            }
            Some(&Node::Object(len)) => {
                ffi::luaL_checkstack_(state, 4, c"JSON".as_ptr());
                // Made at its full size, it could list its keys in another order than in Redis.
                ffi::lua_createtable(state, 0, 0);
                for _ in 0..len {
                    push(state, nodes, mark);
                    push(state, nodes, mark);
                    ffi::lua_rawset(state, -3);
                }
            }
        }
    }
}

/// A value that is on Lua's stack for `'a`.
#[derive(Clone, Copy)]
pub enum Seen<'a> {
    /// Or nil.
    Null,
    Boolean(bool),
    Number(f64),
    Text(&'a [u8]),
    Table(Fields<'a>),
    /// With its type's name.
    Other(&'static str),
}

#[derive(Clone, Copy)]
pub struct Fields<'a> {
    state: *mut lua_State,
    index: c_int,
    is_on_stack: PhantomData<&'a ()>,
}

/// Shows `look` the value. Nothing that it can do with that raises an error, or runs Lua code. It must be
/// `Send` because no handle to Lua is, so it holds none with which to change a table meanwhile.
pub fn inspect<R>(
    lua: &Lua,
    value: &Value,
    mark: &LuaString,
    look: impl FnOnce(Seen<'_>) -> R + Send,
) -> mlua::Result<R> {
    let mut result = None;
    // SAFETY: the stack starts with the two arguments, and `look` cannot keep what it sees.
    unsafe { lua.exec_raw::<()>((mark, value), |state| result = Some(look(see(state, 2))))? };
    Ok(result.expect("it has run"))
}

/// # Safety
/// `index` must count from the bottom, and its value must stay there for `'a`.
unsafe fn see<'a>(state: *mut lua_State, index: c_int) -> Seen<'a> {
    // SAFETY: the caller's promise. Each value is read as the type that it has.
    unsafe {
        match ffi::lua_type(state, index) {
            ffi::LUA_TNIL => Seen::Null,
            ffi::LUA_TLIGHTUSERDATA if ffi::lua_touserdata(state, index).is_null() => Seen::Null,
            ffi::LUA_TBOOLEAN => Seen::Boolean(ffi::lua_toboolean(state, index) != 0),
            ffi::LUA_TNUMBER => Seen::Number(ffi::lua_tonumber(state, index)),
            ffi::LUA_TSTRING => Seen::Text(string_at(state, index).unwrap_or_default()),
            ffi::LUA_TTABLE => Seen::Table(Fields {
                state,
                index,
                is_on_stack: PhantomData,
            }),
            ffi::LUA_TFUNCTION => Seen::Other("function"),
            ffi::LUA_TTHREAD => Seen::Other("thread"),
            _ => Seen::Other("userdata"),
        }
    }
}

impl Fields<'_> {
    /// Its length, if its metatable has the mark that [`inspect`] was given.
    pub fn marked_len(self) -> Result<Option<usize>, &'static str> {
        // SAFETY: there is room, the mark is at the bottom, and a metatable is a table.
        self.with_room(|state, _| unsafe {
            (ffi::lua_getmetatable(state, self.index) != 0).then_some(())?;
            ffi::lua_pushvalue(state, 1);
            ffi::lua_rawget_(state, -2);
            (ffi::lua_toboolean(state, -1) != 0).then(|| ffi::lua_objlen(state, self.index))
        })
    }

    pub fn with_item<R>(
        self,
        number: i64,
        look: impl FnOnce(Seen<'_>) -> R,
    ) -> Result<R, &'static str> {
        // SAFETY: there is room, and the item stays until `look` returns.
        self.with_room(|state, top| unsafe {
            ffi::lua_pushnumber(state, number as f64);
            ffi::lua_rawget_(state, self.index);
            look(see(state, top + 1))
        })
    }

    /// Visits each key with its value, until `visit` returns something.
    pub fn find_map<R>(
        self,
        mut visit: impl FnMut(Seen<'_>, Seen<'_>) -> Option<R>,
    ) -> Result<Option<R>, &'static str> {
        // SAFETY: there is room. Nothing changes the table meanwhile, so `lua_next` finds its last key.
        self.with_room(|state, top| unsafe {
            ffi::lua_pushnil(state);
            while ffi::lua_next(state, self.index) != 0 {
                if let Some(found) = visit(see(state, top + 1), see(state, top + 2)) {
                    return Some(found);
                }
                ffi::lua_settop(state, top + 1);
            }
            None
        })
    }

    /// `work` may push two values above the top that it is told, which are popped afterwards.
    #[inline]
    fn with_room<R>(
        self,
        work: impl FnOnce(*mut lua_State, c_int) -> R,
    ) -> Result<R, &'static str> {
        // SAFETY: a C function starts with room for 20 values. The Lua that lua-src has enlarges its stack under
        // protection, so asking for more raises no error.
        unsafe {
            let top = ffi::lua_gettop(self.state);
            let has_room = top + 4 <= ffi::LUA_MINSTACK || ffi::lua_checkstack(self.state, 4) != 0;
            let result = has_room.then(|| work(self.state, top));
            ffi::lua_settop(self.state, top);
            result.ok_or("not enough memory")
        }
    }
}

/// C's `%.*g`, which is how Lua writes numbers. `digits` must be 15 at most.
pub fn format_number(number: f64, digits: u8) -> ArrayVec<u8, 32> {
    // Digits that read back as the number are what C would print, if they are few. Rust finds them faster.
    let mut shortest = ArrayVec::new();
    if number.abs() >= 1e-4
        && write!(shortest, "{number}").is_ok()
        && shortest.len() <= digits.into()
    {
        return shortest;
    }
    let mut text = ArrayVec::from([0; 32]);
    // SAFETY: the format takes an int and a double, and no more than the buffer's length is written.
    let len = unsafe {
        libc::snprintf(
            text.as_mut_ptr().cast(),
            text.len(),
            c"%.*g".as_ptr(),
            c_int::from(digits),
            number,
        )
    };
    text.truncate(len as usize);
    text
}
