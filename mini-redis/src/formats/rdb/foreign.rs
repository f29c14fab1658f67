//! Reading past what we cannot hold, so that a check can go on and find the rest. Each function
//! returns the error that names it.

use std::io::BufRead;

use anyhow::{Error, Result, bail};

use super::input::Input;
use super::{Unsupported, kind};

pub fn skip_value(input: &mut Input<impl BufRead>, code: u8) -> Result<Error> {
    if code == kind::ARRAY {
        return skip_array(input);
    }
    let what = format!("a module's value ({})", module_type_name(input.number()?));
    // In the first encoding, only the module knows where its value ends.
    if code == kind::MODULE_1 {
        return Ok(Unsupported::error(what));
    }
    skip_module_fields(input)?;
    Ok(Unsupported::skipped(what))
}

/// What a module saves besides its keys.
pub fn skip_module_data(input: &mut Input<impl BufRead>) -> Result<Error> {
    let what = format!("a module's data ({})", module_type_name(input.number()?));
    skip_module_fields(input)?;
    Ok(Unsupported::skipped(what))
}

/// Each has a tag for its type, and the tag 0 ends them.
fn skip_module_fields(input: &mut Input<impl BufRead>) -> Result<()> {
    loop {
        match input.number()? {
            0 => return Ok(()),
            1 | 2 => _ = input.number()?,
            3 => _ = input.array::<4>()?,
            4 => _ = input.array::<8>()?,
            5 => _ = input.string()?,
            tag => bail!("a module's field has the unknown tag {tag}"),
        }
    }
}

/// A count, a cursor if it has one, and each element's index, tag and value.
fn skip_array(input: &mut Input<impl BufRead>) -> Result<Error> {
    let count = input.number()?;
    if input.number()? != 0 {
        input.number()?;
    }
    for _ in 0..count {
        match (input.number()?, input.number()?) {
            (_, 0 | 3) => _ = input.string()?,
            (_, 1 | 2) => _ = input.array::<8>()?,
            (_, tag) => bail!("an array's element has the unknown tag {tag}"),
        }
    }
    Ok(Unsupported::skipped("an array"))
}

/// The id holds nine letters of six bits each, above ten bits of version.
fn module_type_name(id: u64) -> String {
    const LETTERS: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
    let letter = |place: u32| char::from(LETTERS[(id >> (10 + 6 * place)) as usize % 64]);
    (0..9).rev().map(letter).collect()
}
