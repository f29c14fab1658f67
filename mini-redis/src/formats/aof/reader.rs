//! Reading a file of commands, and telling a torn end from damage.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Take};
use std::os::unix::fs::FileExt;

use anyhow::{Context, Result, bail, ensure};
use memchr::memmem;

use crate::resp::number::parse_integer;
use crate::resp::{OwnedArgs, Words, parse_whole};

const BUFFER: usize = 256 << 10;
/// A marker, a number and CRLF.
const LONGEST_HEADER: u64 = 32;
/// An argument that runs past the end, over this many whole commands, has a damaged length.
const LEAST_SWALLOWED: usize = 3;

pub enum Next {
    Unit,
    End,
    /// The rest is the start of a unit, or zeros, or both: a write that a crash cut short.
    Torn,
}

enum Piece {
    Command(OwnedArgs),
    End,
    Torn,
}

pub struct Reader<R> {
    source: R,
    offset: u64,
    /// Whether there are zeros after what `source` gives.
    is_padded: bool,
}

impl<'a> Reader<BufReader<Take<&'a File>>> {
    /// Reads from `offset` on.
    pub fn of_file(mut file: &'a File, offset: u64) -> io::Result<Self> {
        let len = file.metadata()?.len();
        let end = start_of_last_zeros(file, len)?.max(offset);
        file.seek(SeekFrom::Start(offset))?;
        Ok(Self {
            source: BufReader::with_capacity(BUFFER, file.take(end - offset)),
            offset,
            is_padded: end < len,
        })
    }
}

impl<R: BufRead> Reader<R> {
    /// Just after the last whole command.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// Reads one command, or those of a whole transaction, into `unit`, each with its offset.
    pub fn read_unit(&mut self, unit: &mut Vec<(u64, OwnedArgs)>) -> Result<Next> {
        let mut is_in_transaction = false;
        loop {
            let (offset, piece) = (self.offset, self.read_piece());
            let command = match piece.with_context(|| format!("at offset {}", self.offset))? {
                Piece::Command(command) => command,
                Piece::End if !is_in_transaction => return Ok(Next::End),
                Piece::End | Piece::Torn => return Ok(Next::Torn),
            };
            let is = |name: &[u8]| {
                command
                    .iter()
                    .next()
                    .is_some_and(|word| word.eq_ignore_ascii_case(name))
            };
            if is(b"multi") {
                ensure!(
                    !is_in_transaction,
                    "at offset {offset}: MULTI is inside a transaction"
                );
                is_in_transaction = true;
            } else if is(b"exec") {
                ensure!(is_in_transaction, "at offset {offset}: EXEC has no MULTI");
                is_in_transaction = false;
            } else {
                unit.push((offset, command));
            }
            if !is_in_transaction {
                return Ok(Next::Unit);
            }
        }
    }

    fn read_piece(&mut self) -> Result<Piece> {
        loop {
            let (buffer, mut words) = (self.source.fill_buf()?, Words::new());
            if let Some(rest) = parse_whole(buffer, &mut words) {
                let (command, len) = (words.into_iter().collect(), buffer.len() - rest.len());
                self.source.consume(len);
                self.offset += len as u64;
                return Ok(Piece::Command(command));
            }
            drop(words);
            match buffer.first() {
                None if self.is_padded => return Ok(Piece::Torn),
                None => return Ok(Piece::End),
                // An annotation, such as a timestamp.
                Some(b'#') => {
                    let mut line = Vec::new();
                    self.source.read_until(b'\n', &mut line)?;
                    if !line.ends_with(b"\n") {
                        return Ok(Piece::Torn);
                    }
                    self.offset += line.len() as u64;
                }
                Some(_) => return Ok(self.read_in_pieces()?.map_or(Piece::Torn, Piece::Command)),
            }
        }
    }

    /// `None` if the file ends first.
    fn read_in_pieces(&mut self) -> Result<Option<OwnedArgs>> {
        let (mut command, mut bytes, mut len) = (OwnedArgs::default(), Vec::new(), 0);
        let Some(count) = self.header(b'*', &mut len)? else {
            return Ok(None);
        };
        ensure!(count > 0, "a command has no words");
        for _ in 0..count {
            let Some(size) = self.header(b'$', &mut len)? else {
                return Ok(None);
            };
            bytes.clear();
            len += (&mut self.source)
                .take(size as u64 + 2)
                .read_to_end(&mut bytes)?;
            let ending = bytes.get(size..).unwrap_or_default();
            ensure!(
                b"\r\n".starts_with(ending),
                "an argument does not end where its length says"
            );
            if ending.len() < 2 {
                ensure!(
                    !ends_in_commands(&bytes),
                    "an argument's length runs over the commands after it"
                );
                return Ok(None);
            }
            command.push(&bytes[..size]);
        }
        self.offset += len as u64;
        Ok(Some(command))
    }

    /// The number on a line that starts with `marker`. The line's length is added to `len`.
    fn header(&mut self, marker: u8, len: &mut usize) -> Result<Option<usize>> {
        let mut line = Vec::new();
        *len += (&mut self.source)
            .take(LONGEST_HEADER)
            .read_until(b'\n', &mut line)?;
        let Some((&first, rest)) = line.split_first() else {
            return Ok(None);
        };
        let (digits, ending) =
            rest.split_at(rest.iter().take_while(|byte| byte.is_ascii_digit()).count());
        if first != marker || !b"\r\n".starts_with(ending) || line.len() as u64 == LONGEST_HEADER {
            bail!(
                "expected '{}' and a number, but found \"{}\"",
                char::from(marker),
                line.escape_ascii()
            );
        }
        if ending.len() < 2 {
            return Ok(None);
        }
        let number = parse_integer(digits).and_then(|number| i32::try_from(number).ok());
        Ok(Some(number.context("a length is out of range")? as usize))
    }
}

/// Whether the last lines are a run of whole commands.
fn ends_in_commands(mut bytes: &[u8]) -> bool {
    let mut words = Words::new();
    while let Some(found) = memmem::find(bytes, b"\r\n*") {
        let mut count = 0;
        bytes = &bytes[found + 2..];
        while let Some(rest) = parse_whole(bytes, &mut words) {
            (bytes, count) = (rest, count + 1);
            words.clear();
        }
        if bytes.is_empty() {
            return count >= LEAST_SWALLOWED;
        }
    }
    false
}

/// After a power loss, a file may have grown by blocks that were never written.
fn start_of_last_zeros(file: &File, mut end: u64) -> io::Result<u64> {
    let mut block = vec![0; BUFFER];
    while end > 0 {
        let start = end.saturating_sub(BUFFER as u64);
        let block = &mut block[..(end - start) as usize];
        file.read_exact_at(block, start)?;
        match block.iter().rposition(|&byte| byte != 0) {
            Some(last) => return Ok(start + last as u64 + 1),
            None => end = start,
        }
    }
    Ok(0)
}
