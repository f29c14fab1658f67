//! The `cmsgpack` library: MessagePack without its binary and extension types.

use mlua::{Lua, LuaString, MultiValue, Table, Value};
use rmp::encode::{self, ByteBuf};
use rmp::{Marker, decode};

use super::native::{
    Arguments, Budget, Library, Outcome, Problem, add_result, as_number, check_not_stopped,
};

/// A table below this many others is packed as nil, which also ends a cycle.
const DEEPEST_PACKED: usize = 16;
const DEEPEST_UNPACKED: usize = 1000;
const MISSING_BYTES: &str = "Missing bytes in input.";

pub fn library(lua: &Lua) -> mlua::Result<Table> {
    let library = Library::new(lua)?;
    library.add("pack", pack)?;
    library.add("unpack", |args| unpack(args, 0, 0))?;
    library.add("unpack_one", |args| unpack(args, 1, args.integer_or(2, 0)?))?;
    library.add("unpack_limit", |args| {
        unpack(args, args.number(2)? as i64, args.integer_or(3, 0)?)
    })?;
    Ok(library.table)
}

fn pack(args: &Arguments<'_>) -> Outcome<LuaString> {
    if args.count() == 0 {
        return Err(Problem::Argument(0, "MessagePack pack needs input.".into()));
    }
    let mut packer = Packer {
        output: ByteBuf::new(),
        budget: Budget::current(),
    };
    (args.values.iter()).try_for_each(|value| packer.value(value, 0))?;
    Ok(args.lua.create_string(packer.output.as_slice())?)
}

/// Writing to a `ByteBuf` cannot fail.
struct Packer {
    output: ByteBuf,
    budget: Budget,
}

impl Packer {
    fn value(&mut self, value: &Value, depth: usize) -> Outcome<()> {
        self.budget.spend_on(value)?;
        let output = &mut self.output;
        match (value, as_number(value)) {
            (_, Some(number))
                if number.fract() == 0.0
                    && (i64::MIN as f64..i64::MAX as f64).contains(&number) =>
            {
                _ = encode::write_sint(output, number as i64);
            }
            (_, Some(number)) if f64::from(number as f32) == number => {
                _ = encode::write_f32(output, number as f32);
            }
            (_, Some(number)) => _ = encode::write_f64(output, number),
            (Value::Boolean(truth), _) => _ = encode::write_bool(output, *truth),
            (Value::String(text), _) => {
                _ = encode::write_str_len(output, text.as_bytes().len() as u32);
                output.as_mut_vec().extend_from_slice(&text.as_bytes());
            }
            (Value::Table(table), _) if depth < DEEPEST_PACKED => self.table(table, depth + 1)?,
            _ => _ = encode::write_nil(output),
        }
        Ok(())
    }

    /// It is an array if its keys are just 1 to n.
    fn table(&mut self, table: &Table, depth: usize) -> Outcome<()> {
        check_not_stopped()?;
        let len = table.pairs::<Value, Value>().count();
        if table.sequence_values::<Value>().count() == len {
            _ = encode::write_array_len(&mut self.output, len as u32);
            return (table.sequence_values()).try_for_each(|item| self.value(&item?, depth));
        }
        _ = encode::write_map_len(&mut self.output, len as u32);
        table.pairs().try_for_each(|pair| {
            let (key, value) = pair?;
            self.value(&key, depth)?;
            self.value(&value, depth)
        })
    }
}

/// With a limit or an offset, the first result is the offset to go on from, or -1 at the end.
fn unpack(args: &Arguments<'_>, limit: i64, offset: i64) -> Outcome<MultiValue> {
    let input = args.string(1)?.as_bytes();
    let len = input.len();
    if limit < 0 || offset < 0 {
        let request = format!("offset of {offset} and limit of {limit}");
        return Err(format!("Invalid request to unpack with {request}.").into());
    }
    let mut rest = (input.get(offset as usize..))
        .ok_or_else(|| format!("Start offset {offset} greater than input length {len}."))?;
    let (mut results, wants_all) = (MultiValue::new(), limit == 0 && offset == 0);
    while !rest.is_empty() && (wants_all || results.len() < limit as usize) {
        add_result(&mut results, read(args.lua, &mut rest, 0)?)?;
    }
    if !wants_all {
        let next = if rest.is_empty() {
            -1
        } else {
            (len - rest.len()) as i64
        };
        results.push_front(Value::Integer(next));
    }
    Ok(results)
}

fn read(lua: &Lua, input: &mut &[u8], depth: usize) -> Outcome<Value> {
    use Marker::*;
    fn whole<T, E>(read: Result<T, E>) -> Outcome<T> {
        read.map_err(|_| MISSING_BYTES.into())
    }
    if depth > DEEPEST_UNPACKED {
        return Err("Too many nested data structures in input.".into());
    }
    Ok(
        match Marker::from_u8(*input.first().ok_or(MISSING_BYTES)?) {
            Null => whole(decode::read_nil(input)).map(|()| Value::Nil)?,
            True | False => Value::Boolean(whole(decode::read_bool(input))?),
            FixPos(_) | FixNeg(_) | U8 | U16 | U32 | U64 | I8 | I16 | I32 | I64 => {
                Value::Number(whole(decode::read_int::<i128, _>(input))? as f64)
            }
            F32 => Value::Number(whole(decode::read_f32(input))?.into()),
            F64 => Value::Number(whole(decode::read_f64(input))?),
            FixStr(_) | Str8 | Str16 | Str32 => {
                let len = whole(decode::read_str_len(input))? as usize;
                Value::String(lua.create_string(input.split_off(..len).ok_or(MISSING_BYTES)?)?)
            }
            FixArray(_) | Array16 | Array32 => {
                let table = lua.create_table()?;
                for index in 1..=whole(decode::read_array_len(input))? {
                    table.raw_set(index, read(lua, input, depth + 1)?)?;
                }
                Value::Table(table)
            }
            FixMap(_) | Map16 | Map32 => {
                let table = lua.create_table()?;
                for _ in 0..whole(decode::read_map_len(input))? {
                    table.raw_set(read(lua, input, depth + 1)?, read(lua, input, depth + 1)?)?;
                }
                Value::Table(table)
            }
            _ => return Err("Bad data format in input.".into()),
        },
    )
}
