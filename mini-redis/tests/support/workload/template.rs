//! The notation of the grammar. A line is a weight, then a command made of:
//!
//! | form | gives |
//! |---|---|
//! | `WORD` | itself |
//! | `$kind` | a random word of that kind |
//! | `#kind` | a count, and that many words |
//! | `+kind` | the same without the count |
//! | `=kind` | as many words as the last `#` or `+` gave |
//! | `(a \| b)` | one of them |
//! | `[a \| b]` | one of them, or nothing |
//! | `<a \| b>` | a few of them or none, in any order and with repeats |
//! | `{a}` | a few times |
//! | `{a ...}` | a few times, and now and then hundreds |

use std::rc::Rc;

use super::Command;
use super::words::Words;

#[derive(Clone)]
pub struct Template {
    pub name: String,
    pub may_block: bool,
    parts: Rc<[Part]>,
}

enum Part {
    Word(String),
    /// The opening bracket, and the alternatives.
    Group(char, Vec<Vec<Part>>),
}

impl Template {
    /// Each line's template, as often as its weight says.
    pub fn parse_all(text: &str) -> Vec<Self> {
        let lines = text.lines().filter_map(|line| line.trim().split_once(' '));
        lines
            .flat_map(|(weight, line)| vec![Self::parse(line); weight.parse().unwrap()])
            .collect()
    }

    fn parse(line: &str) -> Self {
        let pad = |line: String, mark| line.replace(mark, &format!(" {mark} "));
        let spaced = "()[]<>{}|".chars().fold(line.to_owned(), pad);
        let words: Vec<_> = spaced.split_whitespace().map(str::as_bytes).collect();
        let name = mini_redis::commands::table::lookup(&words).map(|command| command.name);
        Self {
            name: name.unwrap_or_default().to_owned(),
            may_block: line.contains("$timeout") || line.contains("$block"),
            parts: alternatives(&mut spaced.split_whitespace())
                .remove(0)
                .into(),
        }
    }

    pub fn expand(&self, words: &mut Words) -> Command {
        let mut expansion = Expansion {
            words,
            command: Vec::new(),
            last_count: 0,
        };
        expansion.add_all(&self.parts);
        expansion.command
    }
}

/// Reads up to the closing bracket.
fn alternatives<'a>(tokens: &mut impl Iterator<Item = &'a str>) -> Vec<Vec<Part>> {
    let (mut found, mut parts) = (Vec::new(), Vec::new());
    while let Some(token) = tokens.next() {
        match token {
            ")" | "]" | ">" | "}" => break,
            "|" => found.push(std::mem::take(&mut parts)),
            "(" | "[" | "<" | "{" => {
                parts.push(Part::Group(token.parse().unwrap(), alternatives(tokens)));
            }
            word => parts.push(Part::Word(word.to_owned())),
        }
    }
    found.push(parts);
    found
}

struct Expansion<'a> {
    words: &'a mut Words,
    command: Command,
    last_count: usize,
}

impl Expansion<'_> {
    fn add_all(&mut self, parts: &[Part]) {
        for part in parts {
            match part {
                Part::Word(word) => self.add_word(word),
                Part::Group(bracket, alternatives) => self.add_group(*bracket, alternatives),
            }
        }
    }

    fn add_word(&mut self, word: &str) {
        let (sigil, kind) = word.split_at(1);
        let count = match sigil {
            _ if word == "..." => 0,
            _ if kind.is_empty() => return self.command.push(word.into()),
            "$" => 1,
            "=" => self.last_count,
            "#" | "+" => {
                self.last_count = self.words.random.usize(1..=3);
                self.last_count
            }
            _ => return self.command.push(word.into()),
        };
        if sigil == "#" {
            self.command.push(self.words.key_count(count));
        }
        (self.command).extend((0..count).map(|_| self.words.draw(kind)));
    }

    fn add_group(&mut self, bracket: char, alternatives: &[Vec<Part>]) {
        let random = &mut self.words.random;
        let may_be_long = matches!(alternatives[0].last(), Some(Part::Word(word)) if word == "...");
        let is_long = may_be_long && random.u32(..30) == 0;
        let times = match bracket {
            '(' => 1,
            '[' => random.usize(..=1),
            '<' => random.usize(..=alternatives.len().clamp(2, 3)),
            _ if is_long => random.choice([12, 12, 12, 40, 40, 150, 700]).unwrap(),
            _ => random.usize(1..=3),
        };
        // One bad word among hundreds would nearly always spoil the command.
        self.words.is_in_bulk |= is_long;
        for _ in 0..times {
            let index = self.words.random.usize(..alternatives.len());
            self.add_all(&alternatives[index]);
        }
        self.words.is_in_bulk &= !is_long;
    }
}
