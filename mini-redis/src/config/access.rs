//! The values of `user`, `rename-command` and `client-output-buffer-limit`, whose lines add up.

use super::value::{Memory, Syntax};

/// For each `user` line, the name and the rules. The server checks them as it makes the users.
pub type UserLines = Vec<Vec<String>>;

pub(super) struct Users;

impl Syntax<UserLines> for Users {
    fn parse(&self, text: &str) -> Result<UserLines, String> {
        let words = |line: &str| line.split(' ').map(String::from).collect();
        Ok(text.lines().map(words).collect())
    }

    fn format(&self, users: &UserLines) -> String {
        Vec::from_iter(users.iter().map(|words| words.join(" "))).join("\n")
    }

    fn update(&self, users: &mut UserLines, words: &[&str], _: bool) -> Result<(), String> {
        users.push(words.iter().copied().map(String::from).collect());
        Ok(())
    }

    fn lines(&self, users: &UserLines) -> Vec<Vec<String>> {
        users.clone()
    }
}

/// Bounds on a client's unsent output, in bytes. 0 is none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct OutputLimit {
    pub hard: usize,
    /// It may be passed for `soft_seconds` on end.
    pub soft: usize,
    pub soft_seconds: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct OutputLimits {
    pub normal: OutputLimit,
    pub replica: OutputLimit,
    pub pubsub: OutputLimit,
}

/// Groups of a class, a hard limit, a soft limit and seconds.
pub(super) struct PerClass;

impl Syntax<OutputLimits> for PerClass {
    fn parse(&self, text: &str) -> Result<OutputLimits, String> {
        let mut limits = OutputLimits::default();
        self.update(&mut limits, &[text], false).map(|()| limits)
    }

    fn format(&self, limits: &OutputLimits) -> String {
        self.lines(limits).concat().join(" ")
    }

    fn update(&self, limits: &mut OutputLimits, words: &[&str], _: bool) -> Result<(), String> {
        let words = Vec::from_iter(words.iter().flat_map(|word| word.split_ascii_whitespace()));
        let (groups, []) = words.as_chunks() else {
            return Err("Wrong number of arguments in buffer limit configuration.".into());
        };
        for [class, hard, soft, seconds] in groups {
            let limit = match &*class.to_ascii_lowercase() {
                "normal" => &mut limits.normal,
                "replica" | "slave" => &mut limits.replica,
                "pubsub" => &mut limits.pubsub,
                _ => {
                    return Err(
                        "Invalid client class specified in buffer limit configuration.".into(),
                    );
                }
            };
            let bytes = Memory(0, i64::MAX);
            let (Ok(hard), Ok(soft), Ok(soft_seconds)) =
                (bytes.parse(hard), bytes.parse(soft), seconds.parse())
            else {
                return Err(
                    "Error in hard, soft or soft_seconds setting in buffer limit configuration."
                        .into(),
                );
            };
            *limit = OutputLimit {
                hard,
                soft,
                soft_seconds,
            };
        }
        Ok(())
    }

    fn lines(&self, limits: &OutputLimits) -> Vec<Vec<String>> {
        let line = |(class, limit): (&str, OutputLimit)| {
            let numbers = [limit.hard, limit.soft, limit.soft_seconds as usize];
            [class.into()]
                .into_iter()
                .chain(numbers.map(|number| number.to_string()))
                .collect()
        };
        [
            ("normal", limits.normal),
            ("slave", limits.replica),
            ("pubsub", limits.pubsub),
        ]
        .map(line)
        .into()
    }
}

/// A command's name, and the one that replaces it.
pub type Rename = [String; 2];

pub(super) struct Renames;

impl Syntax<Vec<Rename>> for Renames {
    fn parse(&self, text: &str) -> Result<Vec<Rename>, String> {
        let mut renames = Vec::new();
        for line in text.lines() {
            self.update(&mut renames, &Vec::from_iter(line.split(' ')), true)?;
        }
        Ok(renames)
    }

    fn format(&self, renames: &Vec<Rename>) -> String {
        Users.format(&self.lines(renames))
    }

    fn update(&self, renames: &mut Vec<Rename>, words: &[&str], _: bool) -> Result<(), String> {
        let &[old, new] = words else {
            return Err("it takes a command and its new name, or \"\" for none".into());
        };
        renames.push([old.into(), new.into()]);
        Ok(())
    }

    fn lines(&self, renames: &Vec<Rename>) -> Vec<Vec<String>> {
        renames.iter().map(Vec::from).collect()
    }
}
