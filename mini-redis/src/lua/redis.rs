//! The `redis` library.

use log::Level;
use mlua::{Lua, LuaString, Table, Value};

use super::native::{Arguments, Library, Outcome, Problem};
use super::raw::{self, with_host};
use super::reply::{before_nul, trim_line_breaks};
use super::sha1_hex;
use crate::resp::{Protocol, REDIS_VERSION};

const LOG_LEVELS: [(&str, Level); 4] = [
    ("LOG_DEBUG", Level::Trace),
    ("LOG_VERBOSE", Level::Debug),
    ("LOG_NOTICE", Level::Info),
    ("LOG_WARNING", Level::Warn),
];
const LONGEST_LOG_LINE: usize = 1024;

const REPLICATION_TARGETS: [(&str, i64); 5] = [
    ("REPL_NONE", 0),
    ("REPL_AOF", 1),
    ("REPL_REPLICA", 2),
    ("REPL_SLAVE", 2),
    ("REPL_ALL", 3),
];

pub fn library(lua: &Lua) -> mlua::Result<Table> {
    let library = logging_and_version(lua)?;
    library.add("error_reply", error_reply)?;
    library.add("status_reply", status_reply)?;
    library.add("sha1hex", sha1hex)?;
    library.add("setresp", setresp)?;
    library.add("set_repl", set_repl)?;
    library.add("acl_check_cmd", acl_check_cmd)?;
    // It asks for effects to be propagated in place of the script, as they always are.
    library.add("replicate_commands", |_| Ok(true))?;

    let table = library.table;
    table.set("call", raw::caller(lua, true)?)?;
    table.set("pcall", raw::caller(lua, false)?)?;
    for (name, bits) in REPLICATION_TARGETS {
        table.set(name, bits)?;
    }
    Ok(table)
}

/// The part that a function library has too, while it is being loaded.
pub fn logging_and_version(lua: &Lua) -> mlua::Result<Library<'_>> {
    let library = Library::new(lua)?;
    library.add("log", log)?;
    let table = &library.table;
    for (number, (name, _)) in LOG_LEVELS.into_iter().enumerate() {
        table.set(name, number)?;
    }
    let parts = REDIS_VERSION.split('.').flat_map(str::parse::<u32>);
    table.set(
        "REDIS_VERSION_NUM",
        parts.fold(0, |high, low| high << 8 | low),
    )?;
    table.set("REDIS_VERSION", REDIS_VERSION)?;
    Ok(library)
}

fn error_reply(args: &Arguments<'_>) -> Outcome<Table> {
    reply_table(args, "err", |text| {
        let text = before_nul(text.strip_prefix(b"-").unwrap_or(text));
        let (code, message) = match memchr::memchr(b' ', text) {
            Some(space) => text.split_at(space + 1),
            None => (&b"ERR "[..], text),
        };
        [code, trim_line_breaks(message)].concat()
    })
}

fn status_reply(args: &Arguments<'_>) -> Outcome<Table> {
    reply_table(args, "ok", <[u8]>::to_vec)
}

fn reply_table(args: &Arguments<'_>, field: &str, shape: fn(&[u8]) -> Vec<u8>) -> Outcome<Table> {
    let (field, text) = match args.get(1) {
        Some(Value::String(text)) if args.count() == 1 => (field, shape(&text.as_bytes())),
        _ => ("err", b"ERR wrong number or type of arguments".into()),
    };
    Ok((args.lua).create_table_from([(field, args.lua.create_string(text)?)])?)
}

fn sha1hex(args: &Arguments<'_>) -> Outcome<LuaString> {
    if args.count() != 1 {
        return Err(Problem::Reply("ERR wrong number of arguments"));
    }
    let digits = (args.string(1)).map_or_else(|_| sha1_hex(b""), |text| sha1_hex(&text.as_bytes()));
    Ok(args.lua.create_string(digits)?)
}

fn log(args: &Arguments<'_>) -> Outcome<()> {
    if args.count() < 2 {
        return Err(Problem::Reply(
            "ERR redis.log() requires two arguments or more.",
        ));
    }
    let number = (args.number(1))
        .map_err(|_| Problem::Reply("ERR First argument must be a number (log level)."))?;
    let (_, level) = (LOG_LEVELS.get(number as isize as usize))
        .ok_or(Problem::Reply("ERR Invalid log level."))?;
    let mut line = Vec::new();
    for word in (2..=args.count()).flat_map(|number| args.string(number)) {
        let room = LONGEST_LOG_LINE.saturating_sub(line.len());
        line.extend(b" ".iter().chain(word.as_bytes().iter()).take(room));
    }
    let line = String::from_utf8_lossy(&line).replace(char::is_control, " ");
    log::log!(*level, "Script:{line}");
    Ok(())
}

fn setresp(args: &Arguments<'_>) -> Outcome<()> {
    if args.count() != 1 {
        return Err(Problem::Reply("ERR redis.setresp() requires one argument."));
    }
    let protocol = match args.integer_or(1, 0) {
        Ok(2) => Protocol::Resp2,
        Ok(3) => Protocol::Resp3,
        _ => return Err(Problem::Reply("ERR RESP version must be 2 or 3.")),
    };
    with_host(|host| *host.protocol() = protocol);
    Ok(())
}

/// Every effect is propagated whatever the script chooses, so that no copy of the data can differ.
fn set_repl(args: &Arguments<'_>) -> Outcome<()> {
    match args.integer_or(1, 0) {
        _ if args.count() != 1 => Err(Problem::Reply(
            "ERR redis.set_repl() requires one argument.",
        )),
        Ok(0..=3) => Ok(()),
        _ => Err(Problem::Reply(
            "ERR Invalid replication flags. Use REPL_AOF, REPL_REPLICA, REPL_ALL or REPL_NONE.",
        )),
    }
}

fn acl_check_cmd(args: &Arguments<'_>) -> Outcome<Option<bool>> {
    let words = (1..=args.count()).map(|number| Ok(args.string(number)?.as_bytes()));
    let words = words.collect::<Outcome<Vec<_>>>().map_err(|_| {
        Problem::Reply("ERR Lua redis lib command arguments must be strings or integers")
    })?;
    let words: Vec<&[u8]> = words.iter().map(|word| &**word).collect();
    (with_host(|host| host.permits(&words)).transpose()).map_err(Problem::Reply)
}
