//! BITOP: combining strings bit by bit. A shorter one is taken to go on in zeros.

use ahash::AHashMap;

use crate::commands::data::strings::bytes_of;
use crate::commands::{Context, Error, Outcome, parse};
use crate::store::{Entry, Event, Key, Kind, string};

#[derive(Clone, Copy)]
enum Operator {
    And,
    Or,
    Xor,
    Not,
}

pub fn bitop(ctx: &mut Context<'_>) -> Outcome {
    let (destination, names) = (ctx.key(2), ctx.args.from(3));
    let operator = match &*parse::keyword(ctx.args[1]) {
        b"AND" => Operator::And,
        b"OR" => Operator::Or,
        b"XOR" => Operator::Xor,
        b"NOT" if names.len() == 1 => Operator::Not,
        b"NOT" => {
            let text = "ERR BITOP NOT must be called with a single source key.";
            return Err(Error::new(text));
        }
        _ => return Err(Error::SYNTAX),
    };
    // Naming a large string many times must not multiply the work.
    let mut mentions = AHashMap::<&[u8], usize>::new();
    let (mut shortest, mut longest) = (usize::MAX, 0);
    for name in names {
        let len = bytes_of(ctx.db.read(Key::new(name), Kind::String)?).len();
        (shortest, longest) = (shortest.min(len), longest.max(len));
        *mentions.entry(name).or_default() += 1;
    }
    ctx.reply.count(longest);
    if longest == 0 {
        ctx.db.delete(destination);
        return Ok(());
    }
    let mut entry = Entry::new(destination.bytes, Kind::String, &[]);
    let result = string::edit(&mut entry, longest);
    if let Operator::And = operator {
        result[..shortest].fill(!0);
    }
    for (name, count) in mentions {
        let source = bytes_of(ctx.db.peek(Key::new(name)));
        let pairs = result.iter_mut().zip(source);
        match operator {
            Operator::And => pairs.for_each(|(byte, other)| *byte &= other),
            Operator::Or => pairs.for_each(|(byte, other)| *byte |= other),
            Operator::Xor if count.is_multiple_of(2) => {}
            Operator::Xor => pairs.for_each(|(byte, other)| *byte ^= other),
            Operator::Not => pairs.for_each(|(byte, other)| *byte = !other),
        }
    }
    ctx.db.insert(destination, entry);
    ctx.db.changed(destination, Event::string("set"));
    Ok(())
}
