//! The `bit` library: operations on 32 bits, with signed results.

use mlua::{Lua, Table};

use super::native::{Arguments, Library, Outcome};

pub fn library(lua: &Lua) -> mlua::Result<Table> {
    let library = Library::new(lua)?;
    let unary =
        |name, apply: fn(i32) -> i32| library.add(name, move |args| bits(args, 1).map(apply));
    unary("tobit", |value| value)?;
    unary("bnot", |value| !value)?;
    unary("bswap", i32::swap_bytes)?;

    let folding = |name, combine: fn(i32, i32) -> i32| {
        library.add(name, move |args| {
            (2..=args.count()).try_fold(bits(args, 1)?, |so_far, number| {
                Ok(combine(so_far, bits(args, number)?))
            })
        })
    };
    folding("band", |left, right| left & right)?;
    folding("bor", |left, right| left | right)?;
    folding("bxor", |left, right| left ^ right)?;

    let shifting = |name, shift: fn(i32, u32) -> i32| {
        library.add(name, move |args| {
            Ok(shift(bits(args, 1)?, bits(args, 2)? as u32 % 32))
        })
    };
    shifting("lshift", |value, by| value << by)?;
    shifting("rshift", |value, by| (value as u32 >> by) as i32)?;
    shifting("arshift", |value, by| value >> by)?;
    shifting("rol", i32::rotate_left)?;
    shifting("ror", i32::rotate_right)?;

    library.add("tohex", tohex)?;
    Ok(library.table)
}

/// Adding 2^52 + 2^51 rounds a number, and leaves it in the low bits of the mantissa.
fn bits(args: &Arguments<'_>, number: usize) -> Outcome<i32> {
    Ok((args.number(number)? + (3u64 << 51) as f64).to_bits() as i32)
}

/// A negative count of digits asks for upper case.
fn tohex(args: &Arguments<'_>) -> Outcome<String> {
    let digits = format!("{:08x}", bits(args, 1)?);
    let count = if args.count() > 1 { bits(args, 2)? } else { 8 };
    let digits = &digits[8 - count.unsigned_abs().min(8) as usize..];
    Ok(if count < 0 {
        digits.to_uppercase()
    } else {
        digits.into()
    })
}
