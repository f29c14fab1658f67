//! What FUNCTION DUMP gives: a payload with libraries in place of the type and the value.

use std::{error, fmt};

use anyhow::{Context, Result, bail};

use super::input::Input;
use super::payload::{LEAST_ALLOWANCE, Payload, frame};
use super::save::write_libraries;
use super::{VERSION, opcode};

pub fn dump_libraries(sources: &[&[u8]], compresses: bool) -> Vec<u8> {
    frame(VERSION, compresses, |output| {
        write_libraries(output, sources)
    })
}

impl Payload<'_> {
    /// The source of each library. The errors are Redis's.
    pub fn to_libraries(&self) -> Result<Vec<Vec<u8>>> {
        let (mut input, mut sources) = (Input::new(self.body, LEAST_ALLOWANCE), Vec::new());
        while input.offset() < self.body.len() as u64 {
            match input.byte()? {
                opcode::FUNCTION => {
                    sources.push(input.string().context("Failed loading library payload")?)
                }
                opcode::EARLY_FUNCTION => bail!(EarlyFunction),
                _ => bail!("given type is not a function"),
            }
            // Many empty strings take more memory than their bytes.
            input.expand(4 * size_of::<Vec<u8>>() as u64)?;
        }
        Ok(sources)
    }
}

/// A payload has a function in the format of Redis 7.0's release candidates.
#[derive(Debug)]
pub struct EarlyFunction;

impl fmt::Display for EarlyFunction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Pre-GA function format not supported")
    }
}

impl error::Error for EarlyFunction {}
