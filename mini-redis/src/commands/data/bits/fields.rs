//! BITFIELD: integers of any width, at any offset in a string.

use std::ops::Range;

use super::{SETBIT, bytes_of, edit, parse_offset};
use crate::commands::keys::{ACCESS, KeyFlags, RO, RW, UPDATE};
use crate::commands::{Context, Error, Outcome, parse};
use crate::resp::Reply;
use crate::resp::number::parse_integer;
use crate::store::Kind;

/// What to do with a result that a field cannot hold.
#[derive(Clone, Copy)]
enum Overflow {
    Wrap,
    Saturate,
    Fail,
}

#[derive(Clone, Copy)]
enum Action {
    Get,
    Set(i64, Overflow),
    Add(i64, Overflow),
}

/// Its values are `i128`, which holds any field's value plus any amount.
#[derive(Clone, Copy)]
struct Field {
    is_signed: bool,
    width: u64,
    offset: u64,
}

impl Field {
    fn parse(ctx: &Context<'_>, encoding: &[u8], offset: &[u8]) -> Outcome<Self> {
        let width = encoding.get(1..).and_then(parse_integer);
        let (is_signed, width) = match (encoding.first(), width) {
            (Some(b'i'), Some(width @ 1..=64)) => (true, width as u64),
            (Some(b'u'), Some(width @ 1..=63)) => (false, width as u64),
            _ => {
                return Err(Error::new(
                    "ERR Invalid bitfield type. Use something like i16 u8. \
                     Note that u64 is not supported but i64 is.",
                ));
            }
        };
        let offset = match offset {
            [b'#', index @ ..] => parse_offset(ctx, index, width)?,
            _ => parse_offset(ctx, offset, 1)?,
        };
        Ok(Self {
            is_signed,
            width,
            offset,
        })
    }

    /// The bytes that it touches, nine at most.
    fn span(self) -> Range<usize> {
        (self.offset / 8) as usize..(self.offset + self.width).div_ceil(8) as usize
    }

    /// How many bits follow it in its last byte.
    fn shift(self) -> u64 {
        (self.offset + self.width).wrapping_neg() % 8
    }

    fn mask(self) -> i128 {
        (1 << self.width) - 1
    }

    fn least(self) -> i128 {
        -(i128::from(self.is_signed) << (self.width - 1))
    }

    fn wrap(self, value: i128) -> i128 {
        ((value - self.least()) & self.mask()) + self.least()
    }

    fn fit(self, value: i128, overflow: Overflow) -> Option<i128> {
        let clamped = value.clamp(self.least(), self.least() + self.mask());
        match overflow {
            Overflow::Wrap => Some(self.wrap(value)),
            Overflow::Saturate => Some(clamped),
            Overflow::Fail => (clamped == value).then_some(value),
        }
    }

    /// Bytes past the end are zeros.
    fn read(self, bytes: &[u8]) -> i128 {
        let byte_at = |index| bytes.get(index).map_or(0, |&byte: &u8| i128::from(byte));
        let window = (self.span()).fold(0, |window, index| window << 8 | byte_at(index));
        self.wrap(window >> self.shift())
    }

    /// Flips the field's bits that are set in `difference`.
    fn flip(self, bytes: &mut [u8], difference: i128) {
        let flips = ((difference & self.mask()) << self.shift()).to_le_bytes();
        (bytes[self.span()].iter_mut().rev().zip(flips)).for_each(|(byte, flip)| *byte ^= flip);
    }

    /// Acts and replies. Returns whether the field is different now, if it was written.
    fn apply(self, action: Action, bytes: &mut [u8], reply: &mut Reply) -> Option<bool> {
        let old = self.read(bytes);
        let new = match action {
            Action::Get => Some(old),
            Action::Set(value, overflow) if self.is_signed => self.fit(value.into(), overflow),
            // To an unsigned field, a negative value is a very large one.
            Action::Set(value, overflow) => self.fit(value.cast_unsigned().into(), overflow),
            Action::Add(amount, overflow) => self.fit(old + i128::from(amount), overflow),
        };
        match (new, action) {
            (None, _) => reply.null(),
            (Some(new), Action::Add(..)) => reply.integer(new as i64),
            (Some(_), _) => reply.integer(old as i64),
        }
        let new = new.filter(|_| !matches!(action, Action::Get))?;
        self.flip(bytes, old ^ new);
        Some(new != old)
    }
}

fn parse_steps(ctx: &Context<'_>) -> Outcome<Vec<(Field, Action)>> {
    let (mut steps, mut overflow, mut words) = (Vec::new(), Overflow::Wrap, ctx.args.from(2));
    while let [name, rest @ ..] = words {
        words = match (&*parse::keyword(name), rest) {
            (b"OVERFLOW", [policy, rest @ ..]) => {
                overflow = match &*parse::keyword(policy) {
                    b"WRAP" => Overflow::Wrap,
                    b"SAT" => Overflow::Saturate,
                    b"FAIL" => Overflow::Fail,
                    _ => return Err(Error::new("ERR Invalid OVERFLOW type specified")),
                };
                rest
            }
            (b"GET", [encoding, offset, rest @ ..]) => {
                steps.push((Field::parse(ctx, encoding, offset)?, Action::Get));
                rest
            }
            (name @ (b"SET" | b"INCRBY"), [encoding, offset, value, rest @ ..]) => {
                let field = Field::parse(ctx, encoding, offset)?;
                let action = match name {
                    b"SET" => Action::Set,
                    _ => Action::Add,
                };
                steps.push((field, action(parse::integer(value)?, overflow)));
                rest
            }
            _ => return Err(Error::SYNTAX),
        };
    }
    Ok(steps)
}

pub fn bitfield(ctx: &mut Context<'_>, may_write: bool) -> Outcome {
    let steps = parse_steps(ctx)?;
    ctx.reply.array(steps.len());
    let writes = (steps.iter()).filter(|(_, action)| !matches!(action, Action::Get));
    let Some(least_len) = writes.map(|(field, _)| field.span().end).max() else {
        let bytes = bytes_of(ctx.db.read(ctx.key(1), Kind::String)?);
        for (field, _) in steps {
            ctx.reply.integer(field.read(bytes) as i64);
        }
        return Ok(());
    };
    if !may_write {
        let text = "ERR BITFIELD_RO only supports the GET subcommand";
        return Err(Error::new(text));
    }
    edit(ctx, least_len, |bytes, reply, grows| {
        let mut event = None;
        for (field, action) in steps {
            if (field.apply(action, bytes, reply)).is_some_and(|differs| differs || grows) {
                event = Some(SETBIT);
            }
        }
        event
    })
}

/// A request only reads if it is nothing but whole GETs and OVERFLOWs.
pub fn key_flags(args: &[&[u8]]) -> KeyFlags {
    let mut words = &args[2..];
    loop {
        words = match words {
            [] => return RO | ACCESS,
            [word, _, _, rest @ ..] if word.eq_ignore_ascii_case(b"GET") => rest,
            [word, _, rest @ ..] if word.eq_ignore_ascii_case(b"OVERFLOW") => rest,
            _ => return RW | ACCESS | UPDATE,
        };
    }
}
