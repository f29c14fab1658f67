//! The `struct` library: binary records, laid out by a format such as `>I2c0`.

use mlua::{Lua, LuaString, MultiValue, Table, Value};

use super::native::{Arguments, Budget, Library, Outcome, Problem, add_result, as_number};

const WIDEST_INTEGER: usize = 32;

pub fn library(lua: &Lua) -> mlua::Result<Table> {
    let library = Library::new(lua)?;
    library.add("pack", pack)?;
    library.add("unpack", unpack)?;
    library.add("size", size)?;
    Ok(library.table)
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Signed,
    Unsigned,
    Float,
    Padding,
    /// With size 0, a whole string when packed, and as long as the last number says when unpacked.
    Chars,
    /// It ends with a NUL.
    Text,
}

struct Format<'a> {
    rest: &'a [u8],
    is_big_endian: bool,
    alignment: usize,
}

impl<'a> Format<'a> {
    fn new(rest: &'a [u8]) -> Self {
        Self {
            rest,
            is_big_endian: cfg!(target_endian = "big"),
            alignment: 1,
        }
    }

    /// The next field's kind and size. Moves `position` up to where it starts.
    fn next_field(&mut self, position: &mut usize) -> Outcome<Option<(Kind, usize)>> {
        while let Some(&option) = self.rest.split_off_first() {
            let integer = if option.is_ascii_lowercase() {
                Kind::Signed
            } else {
                Kind::Unsigned
            };
            let (kind, size) = match option {
                b'b' | b'B' => (integer, 1),
                b'h' | b'H' => (integer, 2),
                b'l' | b'L' | b'T' => (integer, 8),
                b'i' | b'I' => match self.number_or(4)? {
                    size @ ..=WIDEST_INTEGER => (integer, size),
                    size => {
                        return Err(format!(
                            "integral size {size} is larger than limit of {WIDEST_INTEGER}"
                        )
                        .into());
                    }
                },
                b'f' => (Kind::Float, 4),
                b'd' => (Kind::Float, 8),
                b'x' => (Kind::Padding, 1),
                b'c' => return Ok(Some((Kind::Chars, self.number_or(1)?))),
                b's' => return Ok(Some((Kind::Text, 0))),
                _ => {
                    self.change_layout(option)?;
                    continue;
                }
            };
            *position = position.next_multiple_of(size.clamp(1, self.alignment));
            return Ok(Some((kind, size)));
        }
        Ok(None)
    }

    fn change_layout(&mut self, option: u8) -> Outcome<()> {
        match option {
            b' ' => {}
            b'>' | b'<' => self.is_big_endian = option == b'>',
            b'!' => match self.number_or(8)? {
                alignment if alignment.is_power_of_two() => self.alignment = alignment,
                other => return Err(format!("alignment {other} is not a power of 2").into()),
            },
            _ => {
                return Err(Problem::Argument(
                    1,
                    format!("invalid format option '{}'", option.escape_ascii()),
                ));
            }
        }
        Ok(())
    }

    fn number_or(&mut self, default: usize) -> Outcome<usize> {
        let len = self
            .rest
            .iter()
            .take_while(|byte| byte.is_ascii_digit())
            .count();
        match self.rest.split_off(..len) {
            None | Some([]) => Ok(default),
            Some(digits) => (String::from_utf8_lossy(digits).parse::<u32>())
                .map(|number| number as usize)
                .map_err(|_| "integral size overflow".into()),
        }
    }

    /// From little-endian to the format's order, or back.
    fn reorder(&self, bytes: &mut [u8]) {
        if self.is_big_endian {
            bytes.reverse();
        }
    }
}

fn pack(args: &Arguments<'_>) -> Outcome<LuaString> {
    let format = args.string(1)?.as_bytes();
    let (mut format, mut budget) = (Format::new(&format), Budget::current());
    let (mut output, mut start, mut argument) = (Vec::new(), 0, 1);
    while let Some((kind, size)) = format.next_field(&mut start)? {
        output.resize(start, 0);
        argument += usize::from(kind != Kind::Padding);
        match kind {
            Kind::Padding => output.push(0),
            Kind::Chars | Kind::Text => {
                let text = args.string(argument)?.as_bytes();
                let part = text.get(..if size == 0 { text.len() } else { size });
                output.extend(
                    part.ok_or(Problem::Argument(argument + 1, "string too short".into()))?,
                );
                output.extend((kind == Kind::Text).then_some(0));
            }
            Kind::Float | Kind::Signed | Kind::Unsigned => {
                let number = args.number(argument)?;
                let bits = match (kind, size) {
                    (Kind::Float, 4) => (number as f32).to_bits().into(),
                    (Kind::Float, _) => number.to_bits(),
                    _ => number as i128 as u64,
                };
                output.extend(bits.to_le_bytes());
                output.resize(start + size, 0);
                format.reorder(&mut output[start..]);
            }
        }
        budget.spend(output.len() - start)?;
        start = output.len();
    }
    Ok(args.lua.create_string(output)?)
}

/// The last result is the position to go on from.
fn unpack(args: &Arguments<'_>) -> Outcome<MultiValue> {
    let (format, input) = (args.string(1)?.as_bytes(), args.string(2)?.as_bytes());
    let mut start = usize::try_from(args.integer_or(3, 1)?.saturating_sub(1))
        .map_err(|_| Problem::Argument(3, "offset must be 1 or greater".into()))?;
    let (mut format, mut results) = (Format::new(&format), MultiValue::new());
    let too_short = || Problem::Argument(2, "data string too short".into());
    while let Some((kind, size)) = format.next_field(&mut start)? {
        let rest = input.get(start..).ok_or_else(too_short)?;
        let size = match (kind, size) {
            (Kind::Text, _) => memchr::memchr(0, rest).ok_or("unfinished string in data")?,
            (Kind::Chars, 0) => (results.pop_back().as_ref().and_then(as_number))
                .ok_or("format 'c0' needs a previous size")?
                as usize,
            _ => size,
        };
        let bytes = rest.get(..size).ok_or_else(too_short)?;
        start += size + usize::from(kind == Kind::Text);
        let value = match kind {
            Kind::Padding => continue,
            Kind::Chars | Kind::Text => Value::String(args.lua.create_string(bytes)?),
            _ => Value::Number(read_number(&format, kind, bytes)),
        };
        add_result(&mut results, value)?;
    }
    results.push_back(Value::Number(start as f64 + 1.0));
    Ok(results)
}

fn read_number(format: &Format<'_>, kind: Kind, bytes: &[u8]) -> f64 {
    let mut ordered = bytes.to_vec();
    format.reorder(&mut ordered);
    let bits = (ordered.iter().rev()).fold(0, |high: u64, &low| high << 8 | u64::from(low));
    let unused = 64 - 8 * bytes.len().clamp(1, 8);
    match (kind, bytes.len()) {
        (Kind::Float, 4) => f32::from_bits(bits as u32).into(),
        (Kind::Float, _) => f64::from_bits(bits),
        (Kind::Signed, _) => ((bits << unused) as i64 >> unused) as f64,
        _ => bits as f64,
    }
}

fn size(args: &Arguments<'_>) -> Outcome<usize> {
    let format = args.string(1)?.as_bytes();
    let (mut format, mut end) = (Format::new(&format), 0);
    let unsized_option = |name| Problem::Argument(1, format!("option '{name}' has no fixed size"));
    while let Some(field) = format.next_field(&mut end)? {
        end += match field {
            (Kind::Text, _) => return Err(unsized_option("s")),
            (Kind::Chars, 0) => return Err(unsized_option("c0")),
            (_, size) => size,
        };
    }
    Ok(end)
}
