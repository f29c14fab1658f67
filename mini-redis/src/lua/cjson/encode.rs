//! From Lua values to JSON.

use mlua::{Function, LuaString, Table, Value};

use super::{ARRAY_MARK, Settings};
use crate::lua::native::{Budget, Outcome, Problem, as_number, type_name};

struct Encoder<'a> {
    settings: Settings,
    /// Lua's `string.format`.
    format: &'a Function,
    budget: Budget,
    output: Vec<u8>,
}

pub fn encode(value: &Value, settings: Settings, format: &Function) -> Outcome<Vec<u8>> {
    let mut encoder = Encoder {
        settings,
        format,
        budget: Budget::current(),
        output: Vec::new(),
    };
    encoder.value(value, 1)?;
    Ok(encoder.output)
}

fn cannot_serialise(kind: &str, reason: &str) -> Problem {
    format!("Cannot serialise {kind}: {reason}").into()
}

impl Encoder<'_> {
    fn value(&mut self, value: &Value, depth: i64) -> Outcome<()> {
        self.budget.spend_on(value)?;
        match (value, as_number(value)) {
            (_, Some(number)) => self.number(number)?,
            (Value::String(text), _) => self.string(&text.as_bytes())?,
            (Value::Boolean(true), _) => self.output.extend(b"true"),
            (Value::Boolean(false), _) => self.output.extend(b"false"),
            (Value::Table(_), _) if depth > self.settings.encode_depth => {
                return Err(format!("Cannot serialise, excessive nesting ({depth})").into());
            }
            (Value::Table(table), _) => match self.array_len(table)? {
                Some(len) => self.array(table, len, depth + 1)?,
                None => self.object(table, depth + 1)?,
            },
            _ if value.is_nil() || value.is_null() => self.output.extend(b"null"),
            _ => return Err(cannot_serialise(type_name(value), "type not supported")),
        }
        Ok(())
    }

    fn number(&mut self, number: f64) -> Outcome<()> {
        let precision = self.settings.precision;
        if !number.is_finite() && !self.settings.encodes_invalid_numbers {
            return Err(cannot_serialise("number", "must not be NaN or Inf"));
        } else if number.is_nan() {
            self.output.extend(b"nan");
        } else if number.fract() == 0.0 && number.abs() < 10f64.powi(precision as i32) {
            (self.output).extend(itoa::Buffer::new().format(number as i64).as_bytes());
        } else {
            let text: LuaString = self.format.call((format!("%.{precision}g"), number))?;
            self.output.extend_from_slice(&text.as_bytes());
        }
        Ok(())
    }

    fn string(&mut self, text: &[u8]) -> Outcome<()> {
        self.output.push(b'"');
        for &byte in text {
            let letter = match byte {
                b'"' | b'\\' | b'/' => byte,
                0x08 => b'b',
                0x0c => b'f',
                b'\n' => b'n',
                b'\r' => b'r',
                b'\t' => b't',
                _ if byte.is_ascii_control() => b'u',
                _ => {
                    self.output.push(byte);
                    continue;
                }
            };
            self.output.extend([b'\\', letter]);
            if letter == b'u' {
                self.budget.spend(0)?;
                self.output.extend(hex::encode([0, byte]).as_bytes());
            }
        }
        self.output.push(b'"');
        Ok(())
    }

    /// `None` for a table that is to be an object, as an empty one is.
    fn array_len(&self, table: &Table) -> Outcome<Option<i64>> {
        if let Some(metatable) = table.metatable()
            && metatable.raw_get(ARRAY_MARK)?
        {
            return Ok(Some(table.raw_len() as i64));
        }
        let (mut count, mut last) = (0, 0);
        for pair in table.pairs::<Value, Value>() {
            let Value::Integer(index @ 1..) = pair?.0 else {
                return Ok(None);
            };
            (count, last) = (count + 1, last.max(index));
        }
        let (ratio, safe) = (self.settings.sparse_ratio, self.settings.sparse_safe);
        let is_sparse = ratio > 0 && last > count * ratio && last > safe;
        if is_sparse && !self.settings.converts_sparse {
            return Err(cannot_serialise("table", "excessively sparse array"));
        }
        Ok((count > 0 && !is_sparse).then_some(last))
    }

    fn array(&mut self, table: &Table, len: i64, depth: i64) -> Outcome<()> {
        self.output.push(b'[');
        for index in 1..=len {
            self.output.extend((index > 1).then_some(b','));
            self.value(&table.raw_get(index)?, depth)?;
        }
        self.output.push(b']');
        Ok(())
    }

    fn object(&mut self, table: &Table, depth: i64) -> Outcome<()> {
        self.output.push(b'{');
        for (index, pair) in table.pairs::<Value, Value>().enumerate() {
            let (key, value) = pair?;
            self.output.extend((index > 0).then_some(b','));
            let quote = match key {
                Value::String(_) => None,
                Value::Integer(_) | Value::Number(_) => Some(b'"'),
                _ => {
                    return Err(cannot_serialise(
                        type_name(&key),
                        "table key must be a number or string",
                    ));
                }
            };
            self.output.extend(quote);
            self.value(&key, depth)?;
            self.output.extend(quote);
            self.output.push(b':');
            self.value(&value, depth)?;
        }
        self.output.push(b'}');
        Ok(())
    }
}
