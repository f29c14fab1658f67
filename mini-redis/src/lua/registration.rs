//! Loading a function library: its code runs once, and calls `redis.register_function`.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Instant;

use mlua::{Function, Lua, Table, Value};

use super::native::{Arguments, Budget, Outcome, Problem};
use super::{Compiled, Failure, Host, Interpreter, ScriptFlags, redis};
use crate::resp::Protocol;

pub const BAD_NAME: &str = "ERR Library names can only contain letters, numbers, or underscores(_) \
                            and must be at least one character long";

pub struct Registered {
    pub compiled: Compiled,
    pub flags: ScriptFlags,
    pub description: Option<Vec<u8>>,
}

/// It is `Some` while a library is being loaded.
pub type Registry = Rc<RefCell<Option<Loading>>>;

pub struct Loading {
    functions: BTreeMap<Vec<u8>, Registered>,
    /// Names and descriptions are copied out of Lua's heap.
    budget: Budget,
}

pub fn is_valid_name(name: &[u8]) -> bool {
    !name.is_empty()
        && name
            .iter()
            .all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

impl Interpreter {
    /// Runs a library's code until `give_up_at`, and returns its functions by their names.
    pub fn load_library(
        &self,
        code: &[u8],
        memory_limit: usize,
        give_up_at: Option<Instant>,
    ) -> Result<BTreeMap<Vec<u8>, Registered>, Failure> {
        let compiled = self.compile(code, memory_limit)?;
        let mut timer = Timer {
            give_up_at,
            has_run_out: false,
            protocol: Protocol::Resp2,
        };
        self.set_loading.call::<()>(true)?;
        let outcome = self.within(memory_limit, || {
            let (functions, budget) = (BTreeMap::new(), Budget::current());
            self.registry.replace(Some(Loading { functions, budget }));
            self.call(&compiled, [&[], &[]], &mut timer)
        });
        let loading = self.registry.take();
        self.set_loading.call::<()>(false)?;

        let reason = match outcome {
            Ok(_) => return Ok(loading.map(|it| it.functions).unwrap_or_default()),
            Err(_) if timer.has_run_out => b"ERR FUNCTION LOAD timeout".into(),
            Err(failure) => failure.text,
        };
        Err(Failure::new(
            [b"ERR Error registering functions: ", &*reason].concat(),
        ))
    }
}

/// The host of a library that is being loaded, which has no way to call a command.
struct Timer {
    give_up_at: Option<Instant>,
    has_run_out: bool,
    protocol: Protocol,
}

impl Host for Timer {
    fn call(&mut self, _: &[&[u8]]) -> &[u8] {
        b"-ERR no command can be called while a library is being loaded\r\n"
    }

    fn permits(&mut self, _: &[&[u8]]) -> Result<bool, &'static str> {
        Ok(false)
    }

    fn protocol(&mut self) -> &mut Protocol {
        &mut self.protocol
    }

    fn must_stop(&mut self) -> bool {
        self.has_run_out = self.give_up_at.is_some_and(|at| at <= Instant::now());
        self.has_run_out
    }
}

/// What `redis` is while a library is being loaded.
pub fn library(lua: &Lua, registry: &Registry) -> mlua::Result<Table> {
    let (library, registry) = (redis::logging_and_version(lua)?, Rc::clone(registry));
    library.add("register_function", move |args| {
        match &mut *registry.borrow_mut() {
            Some(loading) => register(args, loading),
            None => fail("ERR redis.register_function can only be called on FUNCTION LOAD command"),
        }
    })?;
    Ok(library.table)
}

fn fail<T>(text: &'static str) -> Outcome<T> {
    Err(Problem::Reply(text))
}

#[derive(Default)]
struct Declaration {
    name: Option<Vec<u8>>,
    callback: Option<Function>,
    flags: ScriptFlags,
    description: Option<Vec<u8>>,
}

fn register(args: &Arguments<'_>, loading: &mut Loading) -> Outcome<()> {
    let declaration = match (args.count(), args.get(1)) {
        (1, Some(Value::Table(table))) => named_arguments(args.lua, table)?,
        (1, _) => fail(
            "ERR calling redis.register_function with a single argument is only applicable to Lua \
             table (representing named arguments).",
        )?,
        (2, _) => positional_arguments(args)?,
        _ => fail("ERR wrong number of arguments to redis.register_function")?,
    };
    let Declaration {
        name,
        callback,
        flags,
        description,
    } = declaration;
    let Some(name) = name else {
        return fail("ERR redis.register_function must get a function name argument");
    };
    let Some(callback) = callback else {
        return fail("ERR redis.register_function must get a callback argument");
    };
    if !is_valid_name(&name) {
        return fail(BAD_NAME);
    }
    if loading.functions.contains_key(&name) {
        return fail("ERR Function already exists in the library");
    }
    loading
        .budget
        .spend(size_of::<Registered>() + name.len() + description.as_ref().map_or(0, Vec::len))?;
    let compiled = Compiled(args.lua.create_registry_value(callback)?);
    loading.functions.insert(
        name,
        Registered {
            compiled,
            flags,
            description,
        },
    );
    Ok(())
}

fn positional_arguments(args: &Arguments<'_>) -> Outcome<Declaration> {
    let first = args.get(1).cloned().unwrap_or_default();
    let name = text(
        args.lua,
        first,
        "ERR first argument to redis.register_function must be a string",
    )?;
    let Some(Value::Function(callback)) = args.get(2) else {
        return fail("ERR second argument to redis.register_function must be a function");
    };
    Ok(Declaration {
        name: Some(name),
        callback: Some(callback.clone()),
        ..Declaration::default()
    })
}

fn named_arguments(lua: &Lua, table: &Table) -> Outcome<Declaration> {
    let mut declaration = Declaration::default();
    for pair in table.pairs() {
        let (key, value) = pair?;
        let bad_key = "ERR named argument key given to redis.register_function is not a string";
        match (&*text(lua, key, bad_key)?.to_ascii_lowercase(), value) {
            (b"function_name", value) => {
                let error =
                    "ERR function_name argument given to redis.register_function must be a string";
                declaration.name = Some(text(lua, value, error)?);
            }
            (b"description", value) => {
                let error =
                    "ERR description argument given to redis.register_function must be a string";
                declaration.description = Some(text(lua, value, error)?);
            }
            (b"callback", Value::Function(callback)) => declaration.callback = Some(callback),
            (b"callback", _) => {
                fail("ERR callback argument given to redis.register_function must be a function")?
            }
            (b"flags", Value::Table(names)) => declaration.flags = flags(lua, &names)?,
            (b"flags", _) => fail(
                "ERR flags argument to redis.register_function must be a table representing \
                 function flags",
            )?,
            _ => fail("ERR unknown argument given to redis.register_function")?,
        }
    }
    Ok(declaration)
}

fn flags(lua: &Lua, names: &Table) -> Outcome<ScriptFlags> {
    const UNKNOWN: &str = "ERR unknown flag given";
    let mut flags = ScriptFlags::empty();
    for name in names.sequence_values() {
        let name = text(lua, name?, UNKNOWN)?.to_ascii_lowercase();
        flags |= ScriptFlags::named(&name).ok_or(Problem::Reply(UNKNOWN))?;
    }
    Ok(flags)
}

fn text(lua: &Lua, value: Value, error: &'static str) -> Outcome<Vec<u8>> {
    let text = lua.coerce_string(value)?.ok_or(Problem::Reply(error))?;
    Ok(text.as_bytes().to_vec())
}
