//! From Lua values to JSON.

use super::Settings;
use crate::lua::native::{Budget, Outcome, Problem, check_not_stopped};
use crate::lua::raw::trees::{Fields, Seen, format_number};

struct Encoder {
    settings: Settings,
    budget: Budget,
    output: Vec<u8>,
}

pub fn encode(value: Seen<'_>, settings: Settings) -> Outcome<Vec<u8>> {
    let mut encoder = Encoder {
        settings,
        budget: Budget::current(),
        output: Vec::with_capacity(512),
    };
    encoder.value(value, 1)?;
    Ok(encoder.output)
}

fn cannot_serialise(kind: &str, reason: &str) -> Problem {
    format!("Cannot serialise {kind}: {reason}").into()
}

impl Encoder {
    fn value(&mut self, value: Seen<'_>, depth: i64) -> Outcome<()> {
        self.budget.spend(if let Seen::Text(text) = value {
            text.len()
        } else {
            0
        })?;
        match value {
            Seen::Null => self.output.extend(b"null"),
            Seen::Boolean(true) => self.output.extend(b"true"),
            Seen::Boolean(false) => self.output.extend(b"false"),
            Seen::Number(number) => self.number(number)?,
            Seen::Text(text) => self.string(text)?,
            Seen::Table(_) if depth > self.settings.encode_depth => {
                return Err(format!("Cannot serialise, excessive nesting ({depth})").into());
            }
            Seen::Table(table) => match self.array_len(table)? {
                Some(len) => self.array(table, len, depth + 1)?,
                None => self.object(table, depth + 1)?,
            },
            Seen::Other(kind) => return Err(cannot_serialise(kind, "type not supported")),
        }
        Ok(())
    }

    fn number(&mut self, number: f64) -> Outcome<()> {
        let precision = self.settings.precision;
        if !number.is_finite() && !self.settings.encodes_invalid_numbers {
            return Err(cannot_serialise("number", "must not be NaN or Inf"));
        } else if number.is_nan() {
            self.output.extend(b"nan");
        } else if f64::from(number as i32).to_bits() == number.to_bits() && precision >= 10 {
            (self.output).extend(itoa::Buffer::new().format(number as i64).as_bytes());
        } else {
            self.output.extend(format_number(number, precision as u8));
        }
        Ok(())
    }

    fn string(&mut self, text: &[u8]) -> Outcome<()> {
        self.output.push(b'"');
        let is_special = |&byte: &u8| matches!(byte, b'"' | b'\\' | b'/') | byte.is_ascii_control();
        let (plain, text) = text.split_at(text.iter().position(is_special).unwrap_or(text.len()));
        self.output.extend_from_slice(plain);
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
    fn array_len(&self, table: Fields<'_>) -> Outcome<Option<i64>> {
        check_not_stopped()?;
        if let Some(len) = table.marked_len()? {
            return Ok(Some(len as i64));
        }
        let (mut count, mut last) = (0, 0);
        let other_key = table.find_map(|key, _| match key {
            Seen::Number(index @ 1.0..2_147_483_648.0) if index as i64 as f64 == index => {
                (count, last) = (count + 1, last.max(index as i64));
                None
            }
            _ => Some(()),
        })?;
        if other_key.is_some() {
            return Ok(None);
        }
        let (ratio, safe) = (self.settings.sparse_ratio, self.settings.sparse_safe);
        let is_sparse = ratio > 0 && last > count * ratio && last > safe;
        if is_sparse && !self.settings.converts_sparse {
            return Err(cannot_serialise("table", "excessively sparse array"));
        }
        Ok((count > 0 && !is_sparse).then_some(last))
    }

    fn array(&mut self, table: Fields<'_>, len: i64, depth: i64) -> Outcome<()> {
        self.output.push(b'[');
        for index in 1..=len {
            self.output.extend((index > 1).then_some(b','));
            table.with_item(index, |item| self.value(item, depth))??;
        }
        self.output.push(b']');
        Ok(())
    }

    fn object(&mut self, table: Fields<'_>, depth: i64) -> Outcome<()> {
        self.output.push(b'{');
        let start = self.output.len();
        let problem = table.find_map(|key, value| {
            self.output
                .extend((self.output.len() > start).then_some(b','));
            self.field(key, value, depth).err()
        })?;
        self.output.push(b'}');
        problem.map_or(Ok(()), Err)
    }

    fn field(&mut self, key: Seen<'_>, value: Seen<'_>, depth: i64) -> Outcome<()> {
        let bad_key = |kind| {
            Err(cannot_serialise(
                kind,
                "table key must be a number or string",
            ))
        };
        let quote = match key {
            Seen::Text(_) => None,
            Seen::Number(_) => Some(b'"'),
            Seen::Null => return bad_key("userdata"),
            Seen::Boolean(_) => return bad_key("boolean"),
            Seen::Table(_) => return bad_key("table"),
            Seen::Other(kind) => return bad_key(kind),
        };
        self.output.extend(quote);
        self.value(key, depth)?;
        self.output.extend(quote);
        self.output.push(b':');
        self.value(value, depth)
    }
}
