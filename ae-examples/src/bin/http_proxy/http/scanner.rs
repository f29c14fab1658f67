//! Finding where a head or a line ends, in input that comes in pieces.

use super::{Failure, MAX_HEAD_BYTES, Status};

/// It remembers how far it has searched. Parsing from the start each time more came would let a
/// peer that sends a byte at a time cause quadratic work.
#[derive(Default)]
pub struct Scanner {
    searched: usize,
}

impl Scanner {
    /// The start of `input`, up to and with its first empty line.
    pub fn head<'a>(&mut self, input: &'a [u8]) -> Result<Option<&'a [u8]>, Failure> {
        self.find(input, |it| it.ends_with(b"\n\r\n") || it.ends_with(b"\n\n"))
    }

    /// The first line of `input`, with its ending.
    pub fn line<'a>(&mut self, input: &'a [u8]) -> Result<Option<&'a [u8]>, Failure> {
        let line = self.find(input, |_| true);
        line.map_err(|failure| Failure::malformed(failure.cause))
    }

    fn find<'a>(
        &mut self,
        input: &'a [u8],
        is_whole: impl Fn(&[u8]) -> bool,
    ) -> Result<Option<&'a [u8]>, Failure> {
        for at in self.searched..input.len().min(MAX_HEAD_BYTES) {
            if input[at] == b'\n' && is_whole(&input[..=at]) {
                self.searched = 0;
                return Ok(Some(&input[..=at]));
            }
        }
        self.searched = input.len();
        if input.len() >= MAX_HEAD_BYTES {
            let cause = format!("no end within {MAX_HEAD_BYTES} bytes");
            return Err(Failure::new(Status::HeadTooLarge, cause));
        }
        Ok(None)
    }
}
