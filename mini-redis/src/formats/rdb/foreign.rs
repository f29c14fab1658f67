//! Reading past what we cannot hold, so that a check can go on and find the rest.

use std::io::BufRead;

use anyhow::{Error, Result, bail};

use super::Unsupported;
use super::input::Input;

/// A count, a cursor if it has one, and each element's index, tag and value. Returns the error that
/// names it.
pub fn skip_array(input: &mut Input<impl BufRead>) -> Result<Error> {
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
