//! One value, as DUMP gives it and RESTORE takes it: `type | value | version (2) | CRC-64`.

use std::io;

use anyhow::{Context, Result, ensure};

use super::input::Input;
use super::output::Output;
use super::read_value::Values;
use super::{CRC, Dialect, NEWEST_REDIS_VERSION, VALKEY_VERSION, write_value};
use crate::config::Config;
use crate::store::{Entry, hash};

/// A payload may unpack to this many times `proto-max-bulk-len`, or to 1 GiB if that is more.
const MOST_EXPANSION: u64 = 4;
pub const LEAST_ALLOWANCE: u64 = 1 << 30;

pub fn dump(entry: &Entry, compresses: bool) -> Vec<u8> {
    let dialect = Dialect::Redis;
    let version = dialect.version(hash::due_at(entry).is_some());
    frame(version, compresses, |output| {
        output.raw(&[write_value::code_of(entry, dialect, compresses)])?;
        write_value::write(output, entry, dialect)
    })
}

pub fn frame(
    version: u16,
    compresses: bool,
    write_body: impl FnOnce(&mut Output<Vec<u8>>) -> io::Result<()>,
) -> Vec<u8> {
    let mut output = Output::new(Vec::new(), compresses);
    write_body(&mut output)
        .and_then(|()| output.raw(&version.to_le_bytes()))
        .and_then(|()| output.finish())
        .expect("a vector takes any bytes")
}

pub struct Payload<'a> {
    pub(super) body: &'a [u8],
    dialect: Dialect,
}

impl<'a> Payload<'a> {
    /// `None` if the version is unknown or the checksum is wrong.
    pub fn check(bytes: &'a [u8]) -> Option<Self> {
        let (summed, &checksum) = bytes.split_last_chunk()?;
        let (body, &version) = summed.split_last_chunk()?;
        let version = u16::from_le_bytes(version);
        let is_known = matches!(version, 0..=NEWEST_REDIS_VERSION | VALKEY_VERSION);
        let is_whole = u64::from_le_bytes(checksum) == crc_fast::checksum(CRC, summed);
        let dialect = Dialect::of_version(version);
        (is_known && is_whole).then_some(Self { body, dialect })
    }

    /// `longest` is the limit on strings.
    pub fn to_entry(&self, key: &[u8], longest: usize, config: &Config) -> Result<Entry> {
        let allowance = LEAST_ALLOWANCE.max(MOST_EXPANSION * longest as u64);
        let mut values = Values::new(Input::new(self.body, allowance), config);
        values.dialect = self.dialect;
        let code = values.input.byte()?;
        let entry = values.read(code, key)?.context("the value is empty")?;
        ensure!(
            values.input.offset() == self.body.len() as u64,
            "bytes follow the value"
        );
        Ok(entry)
    }
}
