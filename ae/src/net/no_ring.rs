//! Takes the place of `ring` where there is no io_uring. It cannot be opened.

use std::io::{self, ErrorKind};

use super::batch::Outcomes;

pub(super) enum Ring {}

impl Ring {
    pub fn open() -> io::Result<Self> {
        let cause = if cfg!(target_os = "linux") {
            "batched I/O needs ae's feature \"io-uring\""
        } else {
            "batched I/O needs Linux's io_uring"
        };
        Err(io::Error::new(ErrorKind::Unsupported, cause))
    }

    pub fn send(self, _: impl Iterator, _: &mut Outcomes) -> Option<Self> {
        match self {}
    }

    pub fn receive(self, _: impl Iterator, _: &mut [Vec<u8>], _: &mut Outcomes) -> Option<Self> {
        match self {}
    }
}
