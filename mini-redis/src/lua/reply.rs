//! From what a script returns to the client's reply. Metatables play no part.

use mlua::{Lua, LuaString, Table, Value};

use super::native::{Budget, as_number};
use super::{Failure, Host, raw};
use crate::resp::{Protocol, Reply};

const DEEPEST: usize = 1000;

/// The fields that make a table something other than an array.
pub struct Fields {
    err: LuaString,
    ok: LuaString,
    double: LuaString,
    big_number: LuaString,
    verbatim_string: LuaString,
    map: LuaString,
    set: LuaString,
}

struct Writer<'a> {
    fields: &'a Fields,
    host: &'a mut dyn Host,
    budget: Budget,
    reply: &'a mut Reply,
}

type Outcome<T = ()> = Result<T, Failure>;

impl Fields {
    pub fn new(lua: &Lua) -> mlua::Result<Self> {
        Ok(Self {
            err: lua.create_string("err")?,
            ok: lua.create_string("ok")?,
            double: lua.create_string("double")?,
            big_number: lua.create_string("big_number")?,
            verbatim_string: lua.create_string("verbatim_string")?,
            map: lua.create_string("map")?,
            set: lua.create_string("set")?,
        })
    }

    pub fn is_from_command(&self, error: &Table) -> mlua::Result<bool> {
        error.raw_get(raw::FROM_COMMAND)
    }

    pub fn write_result(&self, value: &Value, host: &mut dyn Host, reply: &mut Reply) -> Outcome {
        if let Value::Table(table) = value
            && let Value::String(text) = table.raw_get(&self.err)?
        {
            return Err(Failure {
                is_from_command: self.is_from_command(table)?,
                ..Failure::new(error_text(&text))
            });
        }
        let mut writer = Writer {
            fields: self,
            host,
            budget: Budget::current(),
            reply,
        };
        writer.value(value, 0)
    }
}

impl Writer<'_> {
    fn value(&mut self, value: &Value, depth: usize) -> Outcome {
        self.pay_for(value)?;
        match value {
            Value::String(text) => self.reply.bulk(text.as_bytes()),
            Value::Integer(whole) => self.reply.integer(*whole),
            Value::Number(number) => self.reply.integer(*number as i64),
            // The script's own protocol decides what booleans mean.
            Value::Boolean(truth) if *self.host.protocol() == Protocol::Resp3 => {
                self.reply.boolean(*truth)
            }
            Value::Boolean(true) => self.reply.integer(1),
            Value::Table(_) if depth == DEEPEST => {
                return Err(Failure::new("ERR reached lua stack limit"));
            }
            Value::Table(table) if self.scalar(table)? => {}
            Value::Table(table) => self.aggregate(table, depth + 1)?,
            _ => self.reply.null(),
        }
        Ok(())
    }

    /// Returns whether the table stood for a single value.
    fn scalar(&mut self, table: &Table) -> Outcome<bool> {
        let fields = self.fields;
        if let Some(text) = self.text(table, &fields.err)? {
            self.reply.error(&error_text(&text));
        } else if let Some(text) = self.text(table, &fields.ok)? {
            self.reply.simple(before_nul(&text.as_bytes()));
        } else if let Some(number) = as_number(&table.raw_get(&fields.double)?) {
            self.reply.double(number);
        } else if let Some(digits) = self.text(table, &fields.big_number)? {
            self.reply.big_number(&digits.as_bytes());
        } else if let Value::Table(verbatim) = table.raw_get(&fields.verbatim_string)?
            && let Some(format) = self.text(&verbatim, "format")?
            && let Some(text) = self.text(&verbatim, "string")?
        {
            self.reply.verbatim_as(&format.as_bytes(), &text.as_bytes());
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn aggregate(&mut self, table: &Table, depth: usize) -> Outcome {
        if let Value::Table(map) = table.raw_get(&self.fields.map)? {
            let len = self.count(&map)?;
            self.reply.map(len);
            for pair in map.pairs() {
                let (key, value) = pair?;
                self.value(&key, depth)?;
                self.value(&value, depth)?;
            }
        } else if let Value::Table(set) = table.raw_get(&self.fields.set)? {
            let len = self.count(&set)?;
            self.reply.set(len);
            for pair in set.pairs::<Value, Value>() {
                self.value(&pair?.0, depth)?;
            }
        } else {
            // It ends at the first nil.
            let (start, mut len) = (self.reply.mark(), 0);
            for item in table.sequence_values() {
                self.value(&item?, depth)?;
                len += 1;
            }
            self.reply.insert_at(start, |reply| reply.array(len));
        }
        Ok(())
    }

    /// A table that has been emptied costs no budget, but may have millions of places to walk.
    fn count(&mut self, table: &Table) -> Outcome<usize> {
        if self.host.must_stop() {
            return Err(Failure::new("ERR the script has been stopped"));
        }
        Ok(table.pairs::<Value, Value>().count())
    }

    fn text(&mut self, table: &Table, field: impl mlua::IntoLua) -> Outcome<Option<LuaString>> {
        let value = table.raw_get(field)?;
        if !matches!(value, Value::String(_)) {
            return Ok(None);
        }
        self.pay_for(&value)?;
        Ok(value.as_string().cloned())
    }

    fn pay_for(&mut self, value: &Value) -> Outcome {
        let too_large = |_| Failure::new("ERR the script's reply exceeds script-memory-limit");
        self.budget.spend_on(value).map_err(too_large)
    }
}

fn error_text(text: &LuaString) -> Vec<u8> {
    trim_line_breaks(before_nul(&text.as_bytes())).to_vec()
}

pub fn before_nul(text: &[u8]) -> &[u8] {
    &text[..memchr::memchr(0, text).unwrap_or(text.len())]
}

pub fn trim_line_breaks(mut text: &[u8]) -> &[u8] {
    while let [b'\r' | b'\n', rest @ ..] | [rest @ .., b'\r' | b'\n'] = text {
        text = rest;
    }
    text
}
