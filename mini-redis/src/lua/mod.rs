//! Lua 5.1 in a sandbox, with the libraries that Redis gives to scripts. It knows the server only as
//! a [`Host`].
//!
//! `sandbox.lua` says what a script can reach. `redis`, `cjson`, `cmsgpack`, `bit` and `structs` are
//! the libraries, written with `native`. `reply` turns a script's result into a reply. `pattern`
//! matches Lua's patterns. `registration` loads a function library. `raw` has all that uses Lua's C
//! interface.

mod bit;
mod cjson;
mod cmsgpack;
mod flags;
mod native;
mod pattern;
mod raw;
mod redis;
mod registration;
mod reply;
mod structs;

use std::cell::Cell;
use std::rc::Rc;

use mlua::{Function, Lua, LuaOptions, RegistryKey, StdLib, Table, Value};
use sha1::{Digest, Sha1};

use crate::resp::{Protocol, Reply};
pub use flags::ScriptFlags;
use native::Budget;
pub use registration::{BAD_NAME, is_valid_name};

/// A script that leaves this much more in use is followed by a full collection.
const GARBAGE_WORTH_COLLECTING: usize = 8 << 20;

/// The server, as a running script sees it.
pub trait Host {
    /// Runs a command, and returns its reply in RESP. Only the next call may change those bytes.
    fn call(&mut self, words: &[&[u8]]) -> &[u8];

    /// Whether the user may run a command. The error is a reply's text.
    fn permits(&mut self, words: &[&[u8]]) -> Result<bool, &'static str>;

    /// The protocol of the replies to [`Self::call`].
    fn protocol(&mut self) -> &mut Protocol;

    /// Asked often. This is where a slow script lets the server answer others.
    fn must_stop(&mut self) -> bool;
}

/// What an interpreter runs. The two never share one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// They find their keys and arguments in the globals `KEYS` and `ARGV`.
    Scripts,
    /// They are registered by a library, and are passed their keys and arguments.
    Functions,
}

impl Role {
    /// What errors call the code.
    pub fn chunk_name(self) -> &'static str {
        match self {
            Self::Scripts => "@user_script",
            Self::Functions => "@user_function",
        }
    }
}

pub struct Interpreter {
    pub role: Role,
    lua: Lua,
    /// The table behind the read-only globals.
    globals: Table,
    compile: Function,
    /// Switches to the globals of a library that is being loaded, and back.
    set_loading: Function,
    registry: registration::Registry,
    /// Notes in `failed_line` where an error was raised.
    on_error: Function,
    failed_line: Rc<Cell<Option<usize>>>,
    json_settings: Rc<Cell<cjson::Settings>>,
    fields: reply::Fields,
}

pub struct Compiled(RegistryKey);

/// An error that a script raised or returned.
pub struct Failure {
    /// It starts with its code.
    pub text: Vec<u8>,
    /// Where it was raised.
    pub line: Option<usize>,
    /// It is the reply of a command that the script called.
    pub is_from_command: bool,
}

/// Forty hexadecimal digits, in lower case.
pub fn sha1_hex(bytes: &[u8]) -> [u8; 40] {
    let mut digits = [0; 40];
    hex::encode_to_slice(Sha1::digest(bytes), &mut digits).expect("SHA-1 has 20 bytes");
    digits
}

impl Interpreter {
    pub fn new(role: Role) -> Result<Self, Failure> {
        let standard = StdLib::TABLE | StdLib::STRING | StdLib::MATH | StdLib::OS;
        let lua = Lua::new_with(standard, LuaOptions::new())?;
        let (failed_line, json_settings) = (Rc::default(), Rc::default());
        let registry = registration::Registry::default();
        let libraries = lua.create_table_from([
            ("redis", redis::library(&lua)?),
            ("cjson", cjson::library(&lua, &json_settings)?),
            ("cmsgpack", cmsgpack::library(&lua)?),
            ("bit", bit::library(&lua)?),
            ("struct", structs::library(&lua)?),
        ])?;
        let sandbox = lua.load(include_str!("sandbox.lua")).set_name("=sandbox");
        let (environment, globals, compile, set_loading) = sandbox.call((
            libraries,
            registration::library(&lua, &registry)?,
            raw::guards(&lua)?,
            raw::searches(&lua)?,
            role.chunk_name(),
            fastrand::i32(..),
        ))?;
        lua.set_globals(environment)?;
        Ok(Self {
            role,
            globals,
            compile,
            set_loading,
            registry,
            on_error: line_recorder(&lua, role, Rc::clone(&failed_line))?,
            failed_line,
            json_settings,
            fields: reply::Fields::new(&lua)?,
            lua,
        })
    }

    /// The bytes that Lua holds, compiled scripts and garbage included.
    pub fn used_memory(&self) -> usize {
        self.lua.used_memory()
    }

    pub fn compile(&self, source: &[u8], memory_limit: usize) -> Result<Compiled, Failure> {
        // Lets go of the scripts that have been dropped.
        self.lua.expire_registry_values();
        self.within(memory_limit, || {
            let (function, problem): (Option<Function>, mlua::BString) =
                self.compile.call(self.lua.create_string(source)?)?;
            let prefix: &[u8] = match self.role {
                Role::Scripts => b"ERR Error compiling script (new function): ",
                Role::Functions => b"ERR Error compiling function: ",
            };
            let function = function.ok_or_else(|| Failure::new([prefix, &problem[..]].concat()))?;
            Ok(Compiled(self.lua.create_registry_value(function)?))
        })
    }

    /// Runs a script, and writes what it returns. After a failure, `reply` may hold part of that.
    pub fn run(
        &self,
        script: &Compiled,
        keys_and_arguments: [&[&[u8]]; 2],
        host: &mut dyn Host,
        reply: &mut Reply,
        memory_limit: usize,
    ) -> Result<(), Failure> {
        self.json_settings.take();
        self.within(memory_limit, || {
            let value = self.call(script, keys_and_arguments, host)?;
            self.fields.write_result(&value, host, reply)
        })
    }

    fn call(
        &self,
        script: &Compiled,
        [keys, arguments]: [&[&[u8]]; 2],
        host: &mut dyn Host,
    ) -> Result<Value, Failure> {
        self.failed_line.take();
        let global = |name| (self.role == Role::Scripts).then_some(name);
        let entry = raw::Entry {
            function: &script.0,
            on_error: &self.on_error,
            globals: &self.globals,
            lists: [(global("KEYS"), keys), (global("ARGV"), arguments)],
        };
        #[allow(unsafe_code)]
        // SAFETY: in Lua 5.1 only userdata have finalizers. The sandbox leaves out `newproxy`,
        // so a script can make none, and those of mlua's own userdata never use the host. The one host has a
        // writer of its own for its calls' replies, which only a call touches.
        let outcome = unsafe { entry.run(&self.lua, host) }?;
        match outcome {
            (true, value) => Ok(value),
            (false, error) => Err(self.describe(error)?),
        }
    }

    /// Lua 5.1 does not collect when an allocation fails, nor while no script runs.
    fn within<T>(
        &self,
        memory_limit: usize,
        work: impl FnOnce() -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        self.lua.set_memory_limit(memory_limit)?;
        Budget::set_limit(memory_limit);
        let before = self.used_memory();
        let outcome = work();
        self.lua.set_memory_limit(0)?;
        let after = self.used_memory();
        let is_short = outcome.is_err() && after > memory_limit / 2;
        if is_short || after.abs_diff(before) > GARBAGE_WORTH_COLLECTING.min(memory_limit / 8) {
            for name in ["KEYS", "ARGV"] {
                self.globals.raw_set(name, Value::Nil)?;
            }
            self.lua.gc_collect()?;
        }
        outcome
    }

    /// Runs none of the script's code, such as a `__tostring`.
    fn describe(&self, error: Value) -> mlua::Result<Failure> {
        let text_of = |value| -> mlua::Result<_> {
            let text = self.lua.coerce_string(value)?;
            Ok(text.map(|text| text.as_bytes().to_vec()))
        };
        let mut failure = match error {
            Value::Table(table) => Failure {
                is_from_command: self.fields.is_from_command(&table)?,
                ..Failure::new(
                    text_of(table.raw_get("err")?)?.unwrap_or(b"ERR unknown error".into()),
                )
            },
            Value::Error(error) => Failure::from(*error),
            Value::Boolean(value) => Failure::new(format!("ERR {value}")),
            other => {
                let name = other.type_name();
                Failure::new([b"ERR ", &*text_of(other)?.unwrap_or(name.into())].concat())
            }
        };
        failure.line = self.failed_line.take();
        Ok(failure)
    }
}

/// An error handler, which Lua calls before it unwinds the stack.
fn line_recorder(lua: &Lua, role: Role, line: Rc<Cell<Option<usize>>>) -> mlua::Result<Function> {
    const MOST_FRAMES: usize = 16;
    lua.create_function(move |lua, error: Value| {
        line.set((1..MOST_FRAMES).find_map(|level| {
            lua.inspect_stack(level, |frame| {
                let is_script = frame.source().source.as_deref() == Some(role.chunk_name());
                frame.current_line().filter(|_| is_script)
            })?
        }));
        Ok(error)
    })
}

impl Failure {
    pub fn new(text: impl Into<Vec<u8>>) -> Self {
        Self {
            text: text.into(),
            line: None,
            is_from_command: false,
        }
    }
}

impl From<mlua::Error> for Failure {
    fn from(error: mlua::Error) -> Self {
        Self::new(format!("ERR {}", native::reason(&error)))
    }
}
