//! BITOP: combining strings bit by bit. A shorter one is taken to go on in zeros.

use ahash::AHashMap;

use super::vector::{combine, combined};
use crate::commands::data::strings::bytes_of;
use crate::commands::{Context, Error, Outcome, parse};
use crate::store::{Event, Key, Kind, View, string};

#[derive(Clone, Copy)]
enum Operator {
    And,
    Or,
    Xor,
    Not,
    /// Bits that are set in exactly one source.
    One,
    /// These three combine the first source with the OR of the others.
    Diff,
    Diff1,
    AndOr,
}

impl Operator {
    fn parse(word: &[u8], sources: usize) -> Outcome<Self> {
        let keyword = parse::keyword(word);
        match (&*keyword, sources) {
            (b"AND", _) => Ok(Self::And),
            (b"OR", _) => Ok(Self::Or),
            (b"XOR", _) => Ok(Self::Xor),
            (b"ONE", _) => Ok(Self::One),
            (b"NOT", 1) => Ok(Self::Not),
            (b"DIFF", 2..) => Ok(Self::Diff),
            (b"DIFF1", 2..) => Ok(Self::Diff1),
            (b"ANDOR", 2..) => Ok(Self::AndOr),
            (b"NOT", _) => Err(Error::new(
                "ERR BITOP NOT must be called with a single source key.",
            )),
            (b"DIFF" | b"DIFF1" | b"ANDOR", _) => {
                let after = " must be called with at least two source keys.";
                Err(Error::quoting("ERR BITOP ", &keyword, after))
            }
            _ => Err(Error::SYNTAX),
        }
    }
}

pub fn bitop(ctx: &mut Context<'_>) -> Outcome {
    let (destination, names) = (ctx.key(2), ctx.args.from(3));
    let operator = Operator::parse(ctx.args[1], names.len())?;
    let (mut shortest, mut longest) = (usize::MAX, 0);
    for name in names {
        let len = bytes_of(ctx.db.read(Key::new(name), Kind::String)?).len();
        (shortest, longest) = (shortest.min(len), longest.max(len));
    }
    ctx.reply.count(longest);
    if longest == 0 {
        ctx.db.delete(destination);
        return Ok(());
    }
    let first = bytes_of(ctx.db.peek(Key::new(names[0])));
    // AND and OR start from their first two sources, which saves two passes over the result.
    let (two, others) = names.split_at(names.len().min(2));
    let second = bytes_of(ctx.db.peek(Key::new(two[two.len() - 1])));
    let mut bytes = match operator {
        Operator::And => combined(&first[..shortest], second, longest, |first, second| {
            first & second
        }),
        Operator::Or => {
            let mut bytes = combined(first, second, longest, |first, second| first | second);
            let longer = if first.len() > second.len() {
                first
            } else {
                second
            };
            bytes.extend_from_slice(&longer[bytes.len()..]);
            bytes
        }
        _ => Vec::new(),
    };
    bytes.resize(longest, 0);
    let result = &mut bytes[..];
    match operator {
        Operator::And => {
            for (source, _) in distinct(ctx.db, others) {
                combine(result, source, |so_far, byte| so_far & byte);
            }
        }
        Operator::Or => set_bits_of_any(result, ctx.db, others),
        Operator::Xor => {
            for (source, _) in distinct(ctx.db, names).filter(|(_, count)| count % 2 == 1) {
                combine(result, source, |so_far, byte| so_far ^ byte);
            }
        }
        Operator::Not => combine(result, first, |_, byte| !byte),
        Operator::One => set_bits_of_one(result, ctx.db, names),
        Operator::Diff => {
            set_bits_of_any(&mut result[..first.len()], ctx.db, &names[1..]);
            combine(result, first, |others, first| first & !others);
        }
        Operator::Diff1 => {
            set_bits_of_any(result, ctx.db, &names[1..]);
            combine(result, first, |others, first| others & !first);
        }
        Operator::AndOr => {
            set_bits_of_any(&mut result[..first.len()], ctx.db, &names[1..]);
            combine(result, first, |others, first| first & others);
        }
    }
    ctx.db
        .insert(destination, string::edited(destination.bytes, bytes));
    ctx.db.changed(destination, Event::string("set"));
    Ok(())
}

/// Each string once, with how often it is named. Repeats must not multiply the work.
fn distinct<'a>(db: &'a View<'_>, names: &[&'a [u8]]) -> impl Iterator<Item = (&'a [u8], usize)> {
    let mut mentions = AHashMap::<&[u8], usize>::new();
    for name in names {
        *mentions.entry(name).or_default() += 1;
    }
    let look_up = |(name, count)| (bytes_of(db.peek(Key::new(name))), count);
    mentions.into_iter().map(look_up)
}

fn set_bits_of_any(result: &mut [u8], db: &View<'_>, names: &[&[u8]]) {
    for (source, _) in distinct(db, names) {
        combine(result, source, |so_far, byte| so_far | byte);
    }
}

fn set_bits_of_one(result: &mut [u8], db: &View<'_>, names: &[&[u8]]) {
    let mut repeated = vec![0; result.len()];
    for (source, count) in distinct(db, names) {
        for ((seen, repeated), &byte) in result.iter_mut().zip(&mut repeated).zip(source) {
            *repeated |= if count > 1 { byte } else { *seen & byte };
            *seen |= byte;
        }
    }
    combine(result, &repeated, |seen, repeated| seen & !repeated);
}
