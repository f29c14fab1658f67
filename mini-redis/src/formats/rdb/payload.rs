//! One value, as DUMP gives it and RESTORE takes it: `type | value | version (2) | CRC-64`.

use std::io;

use anyhow::{Context, Result, ensure};

use super::input::Input;
use super::output::Output;
use super::read_value::Values;
use super::{CRC, NEWEST_REDIS_VERSION, VALKEY_VERSION, VERSION, write_value};
use crate::config::Config;
use crate::store::Entry;

/// A payload may unpack to this many times `proto-max-bulk-len`, or to 1 GiB if that is more.
const MOST_EXPANSION: u64 = 4;
const LEAST_ALLOWANCE: u64 = 1 << 30;

pub fn dump(entry: &Entry, compresses: bool) -> Vec<u8> {
    let write = || -> io::Result<_> {
        let mut output = Output::new(Vec::new(), compresses);
        output.raw(&[write_value::code_of(entry)])?;
        write_value::write(&mut output, entry)?;
        output.raw(&VERSION.to_le_bytes())?;
        output.finish()
    };
    write().expect("a vector takes any bytes")
}

/// The type and the value.
pub struct Payload<'a>(&'a [u8]);

impl<'a> Payload<'a> {
    /// `None` if the version is unknown or the checksum is wrong.
    pub fn check(bytes: &'a [u8]) -> Option<Self> {
        let (summed, &checksum) = bytes.split_last_chunk()?;
        let (body, &version) = summed.split_last_chunk()?;
        let is_known = matches!(
            u16::from_le_bytes(version),
            0..=NEWEST_REDIS_VERSION | VALKEY_VERSION
        );
        let is_whole = u64::from_le_bytes(checksum) == crc_fast::checksum(CRC, summed);
        (is_known && is_whole).then_some(Self(body))
    }

    /// `longest` is the limit on strings.
    pub fn to_entry(&self, key: &[u8], longest: usize, config: &Config) -> Result<Entry> {
        let allowance = LEAST_ALLOWANCE.max(MOST_EXPANSION * longest as u64);
        let mut values = Values::new(Input::new(self.0, allowance), config);
        let code = values.input.byte()?;
        let entry = values.read(code, key)?.context("the value is empty")?;
        ensure!(
            values.input.offset() == self.0.len() as u64,
            "bytes follow the value"
        );
        Ok(entry)
    }
}
