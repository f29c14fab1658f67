//! The value of `notify-keyspace-events`.

use super::value::Syntax;

/// The classes that `A` stands for, then the rest, in the order in which Redis prints them.
const LETTERS: &str = "g$lshzxetdanocKEmSTIV";
const IN_ALL: usize = 11;

/// A set of letters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Notifications(u32);

impl Notifications {
    #[inline]
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn has(self, letter: u8) -> bool {
        (LETTERS.find(char::from(letter))).is_some_and(|bit| self.0 & 1 << bit != 0)
    }
}

pub(super) struct Letters;

impl Syntax<Notifications> for Letters {
    fn parse(&self, text: &str) -> Result<Notifications, String> {
        let letters = text.replace('A', &LETTERS[..IN_ALL]);
        let bits =
            (letters.chars()).try_fold(0, |bits, letter| Some(bits | 1 << LETTERS.find(letter)?));
        let reason = "Invalid event class character. Use 'Ag$lshzxeKEtmdnocaSTIV'.";
        bits.map(Notifications).ok_or_else(|| reason.into())
    }

    fn format(&self, value: &Notifications) -> String {
        let letters: String = LETTERS.chars().filter(|&c| value.has(c as u8)).collect();
        letters.replace(&LETTERS[..IN_ALL], "A")
    }
}
