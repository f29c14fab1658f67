//! The id of a stream's entry.

use std::fmt;

use arrayvec::ArrayString;

/// A time in milliseconds, and a sequence number within it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Id {
    pub ms: u64,
    pub seq: u64,
}

/// Two numbers of 20 digits, and a dash.
pub type IdText = ArrayString<41>;

impl Id {
    /// Below every entry's id. It stands for "none" in a stream's counters.
    pub const ZERO: Self = Self::new(0, 0);
    pub const MAX: Self = Self::new(u64::MAX, u64::MAX);

    pub const fn new(ms: u64, seq: u64) -> Self {
        Self { ms, seq }
    }

    pub fn next(self) -> Option<Self> {
        self.to_number().checked_add(1).map(Self::from_number)
    }

    pub fn previous(self) -> Option<Self> {
        self.to_number().checked_sub(1).map(Self::from_number)
    }

    /// `ms-seq`.
    #[inline]
    pub fn text(self) -> IdText {
        let mut text = IdText::new();
        text.push_str(itoa::Buffer::new().format(self.ms));
        text.push('-');
        text.push_str(itoa::Buffer::new().format(self.seq));
        text
    }

    fn to_number(self) -> u128 {
        u128::from(self.ms) << 64 | u128::from(self.seq)
    }

    fn from_number(number: u128) -> Self {
        Self::new((number >> 64) as u64, number as u64)
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text())
    }
}
