//! Redis's glob patterns, over bytes: `*`, `?`, `[a-z]`, `[^a]` and `\` to escape.

use std::cell::{Cell, OnceCell};

/// The steps of backtracking that a byte of text is worth, and that a byte of pattern takes to compile.
const STEPS_PER_TEXT_BYTE: usize = 16;
const STEPS_TO_COMPILE: usize = 256;

/// For one text. A [`Glob`] is better for many.
pub fn matches(pattern: &[u8], text: &[u8]) -> bool {
    Glob::new(pattern).matches(text)
}

/// It backtracks, which is quickest for real patterns but may take the product of the two lengths.
/// So once that has cost as much as compiling would, it compiles.
pub struct Glob<'a> {
    pattern: &'a [u8],
    steps_left: Cell<usize>,
    automaton: OnceCell<Automaton>,
}

impl<'a> Glob<'a> {
    pub fn new(pattern: &'a [u8]) -> Self {
        Self {
            pattern,
            steps_left: Cell::new(STEPS_TO_COMPILE * pattern.len()),
            automaton: OnceCell::new(),
        }
    }

    pub fn matches(&self, text: &[u8]) -> bool {
        if self.automaton.get().is_none() {
            let earned = text.len().saturating_mul(STEPS_PER_TEXT_BYTE);
            let mut steps = self.steps_left.get().saturating_add(earned);
            if let Some(is_match) = backtrack(self.pattern, text, &mut steps) {
                self.steps_left.set(steps);
                return is_match;
            }
        }
        (self.automaton.get_or_init(|| Automaton::new(self.pattern))).matches(text)
    }
}

/// Takes a step for each byte of pattern that it reads, and gives up when there are none left.
fn backtrack(mut pattern: &[u8], mut text: &[u8], steps: &mut usize) -> Option<bool> {
    // Only the last star ever needs to take more: it can absorb whatever an earlier one might have.
    let mut last_star: Option<(&[u8], &[u8])> = None;
    loop {
        match (pattern, text) {
            ([b'*'], _) | ([], []) => return Some(true),
            ([b'*', rest @ ..], _) => {
                *steps = steps.checked_sub(1)?;
                text = skip_to_start(rest, text);
                (pattern, last_star) = (rest, Some((rest, text)));
            }
            (_, []) => return Some(false),
            (_, [byte, rest_of_text @ ..]) => {
                let (is_match, rest) = match_one(pattern, *byte);
                *steps = steps.checked_sub(pattern.len() - rest.len())?;
                (pattern, text) = match &mut last_star {
                    _ if is_match => (rest, rest_of_text),
                    Some((after_star, untaken)) => {
                        *untaken = skip_to_start(after_star, &untaken[1..]);
                        (*after_star, *untaken)
                    }
                    None => return Some(false),
                };
            }
        }
    }
}

/// The text from the first place where the pattern could match, going by its first byte.
#[inline]
fn skip_to_start<'a>(pattern: &[u8], text: &'a [u8]) -> &'a [u8] {
    match pattern {
        [] | [b'*' | b'?' | b'[' | b'\\', ..] => text,
        [literal, ..] => {
            &text[text
                .iter()
                .position(|byte| byte == literal)
                .unwrap_or(text.len())..]
        }
    }
}

/// Follows every way to match at once, 64 in a step. Bit `n` is the place after `n` elements.
struct Automaton {
    /// For each byte, the places that it leads to from the one before.
    entered_by: [Vec<u64>; 256],
    /// The places that have a star, where any byte may stay.
    stars: Vec<u64>,
    end: usize,
}

impl Automaton {
    #[cold]
    fn new(mut pattern: &[u8]) -> Self {
        let mut stars = vec![0; pattern.len() / 64 + 1];
        let (mut entered_by, mut end) = (std::array::from_fn(|_| stars.clone()), 0);
        while let [first, rest @ ..] = pattern {
            if *first == b'*' {
                stars[end / 64] |= 1 << (end % 64);
                pattern = rest;
                continue;
            }
            end += 1;
            for (byte, places) in (0..=u8::MAX).zip(&mut entered_by) {
                places[end / 64] |= u64::from(match_one(pattern, byte).0) << (end % 64);
            }
            pattern = match_one(pattern, 0).1;
        }
        Self {
            entered_by,
            stars,
            end,
        }
    }

    fn matches(&self, text: &[u8]) -> bool {
        if text.len() < self.end {
            return false;
        }
        let mut reached = vec![0_u64; self.end / 64 + 1];
        reached[0] = 1;
        for &byte in text {
            let (mut carry, entered) = (0, &self.entered_by[usize::from(byte)]);
            for ((word, entered), stars) in reached.iter_mut().zip(entered).zip(&self.stars) {
                (*word, carry) = ((*word << 1 | carry) & entered | *word & stars, *word >> 63);
            }
        }
        reached[self.end / 64] >> (self.end % 64) & 1 == 1
    }
}

/// Whether the pattern's first element, which is no star, matches `byte`; and the rest of it.
#[inline(always)]
fn match_one(pattern: &[u8], byte: u8) -> (bool, &[u8]) {
    match pattern {
        [] => (false, pattern),
        [b'?', rest @ ..] => (true, rest),
        [b'[', b'^', class @ ..] => {
            let (found, rest) = search_class(class, byte);
            (!found, rest)
        }
        [b'[', class @ ..] => search_class(class, byte),
        [b'\\', literal, rest @ ..] | [literal, rest @ ..] => (*literal == byte, rest),
    }
}

/// A class that is never closed runs to the end of the pattern.
fn search_class(mut class: &[u8], byte: u8) -> (bool, &[u8]) {
    let mut found = false;
    loop {
        let (from, to, rest) = match class {
            [] => return (found, class),
            [b']', rest @ ..] => return (found, rest),
            [b'\\', literal, rest @ ..] => (literal, literal, rest),
            [from, b'-', to, rest @ ..] => (from.min(to), from.max(to), rest),
            [literal, rest @ ..] => (literal, literal, rest),
        };
        found |= (*from..=*to).contains(&byte);
        class = rest;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_match_as_documented() {
        for (pattern, text, expected) in [
            ("", "", true),
            ("*", "", true),
            ("?", "", false),
            ("h?llo", "hallo", true),
            ("h*llo", "hllo", true),
            ("h*llo", "hellollo", true),
            ("h*llo", "hellol", false),
            ("*a*b", "xaxbxb", true),
            ("*ab", "aab", true),
            ("*b", "a", false),
            ("h[ae]llo", "hillo", false),
            ("h[^e]llo", "hallo", true),
            ("h[^e]llo", "hello", false),
            ("[z-a]", "m", true),
            (r"[\]]", "]", true),
            ("[ab", "b", true),
            (r"\*", "*", true),
            (r"\*", "a", false),
            (r"a\", r"a\", true),
        ] {
            let found = matches(pattern.as_bytes(), text.as_bytes());
            assert_eq!(found, expected, "{pattern} on {text}");
        }
    }

    #[test]
    fn both_ways_to_match_agree() {
        let (mut random, mut match_count) = (fastrand::Rng::with_seed(3), 0);
        let pieces = ["a", "b", "*", "*", "?", "[ab]", "[^a]", "[", "]", "-", "\\"];
        for _ in 0..500 {
            // It puts the rest across the boundary of two words.
            let start = "a".repeat(random.choice([0, 62]).unwrap());
            let mut draw = |pieces: &[&str]| {
                let drawn = (0..random.usize(..6)).map(|_| *random.choice(pieces).unwrap());
                (start.clone() + &String::from_iter(drawn)).into_bytes()
            };
            let pattern = draw(&pieces);
            let automaton = Automaton::new(&pattern);
            for _ in 0..50 {
                let text = draw(&["a", "a", "b", "b", "*", "]"]);
                let expected = backtrack(&pattern, &text, &mut { usize::MAX }).unwrap();
                assert_eq!(
                    automaton.matches(&text),
                    expected,
                    "{pattern:?} on {text:?}"
                );
                match_count += usize::from(expected);
            }
        }
        assert!(match_count > 1000);
    }

    #[test]
    fn only_a_costly_pattern_is_compiled() {
        let long = "a".repeat(4000);
        for (pattern, text, count, is_costly) in [
            ("*user:*:name".into(), "user:".repeat(10_000), 10, false),
            ("a*".repeat(60) + "b", "a".repeat(200), 1, false),
            (format!("*{long}b"), "a".repeat(10_000), 1, true),
            (format!("[{long}]b"), "ac".into(), 1000, true),
            ("*".repeat(4000) + "b", String::new(), 1000, true),
        ] {
            let glob = Glob::new(pattern.as_bytes());
            assert!((0..count).all(|_| !glob.matches(text.as_bytes())));
            assert_eq!(glob.automaton.get().is_some(), is_costly, "{pattern:.20}");
        }
    }
}
