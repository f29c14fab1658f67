//! `loadmodule`, and the values of the directives that modules declare.

use super::access::Users;
use super::value::{Integer, Memory, Syntax, YesNo};

/// A line whose directive is not ours, and may be a module's.
#[derive(Clone, Debug)]
pub struct ModuleSetting {
    pub value: String,
    /// What to say if no module has it.
    pub error: String,
}

/// Each line is a path and arguments.
pub(super) struct ModuleLines;

impl Syntax<Vec<Vec<String>>> for ModuleLines {
    fn parse(&self, text: &str) -> Result<Vec<Vec<String>>, String> {
        Ok(text
            .lines()
            .map(|line| line.split(' ').map(String::from).collect())
            .collect())
    }

    fn format(&self, lines: &Vec<Vec<String>>) -> String {
        Users.format(lines)
    }

    fn update(&self, lines: &mut Vec<Vec<String>>, words: &[&str], _: bool) -> Result<(), String> {
        lines.extend((words != [""]).then(|| words.iter().map(|&word| word.into()).collect()));
        Ok(())
    }

    fn lines(&self, lines: &Vec<Vec<String>>) -> Vec<Vec<String>> {
        lines.clone()
    }
}

pub fn parse_yes_or_no(text: &str) -> Result<bool, String> {
    YesNo.parse(text)
}

pub fn parse_number(
    text: &str,
    [least, greatest]: [i64; 2],
    has_units: bool,
) -> Result<i64, String> {
    match has_units {
        true => Memory(least, greatest)
            .parse(text)
            .map(|bytes| bytes as i64),
        false => Integer(least, greatest).parse(text),
    }
}
