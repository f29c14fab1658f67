//! The values of `oom-score-adj` and `oom-score-adj-values`.

use super::value::{Integer, Syntax};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OomScoring {
    Off,
    /// The values are added to the score that the server started with.
    Relative,
    Absolute,
}

impl OomScoring {
    pub(super) const NAMES: &[(&str, Self)] = &[
        ("no", Self::Off),
        ("yes", Self::Relative),
        ("relative", Self::Relative),
        ("absolute", Self::Absolute),
    ];
}

pub(super) struct OomScores;

impl Syntax<[i32; 3]> for OomScores {
    fn parse(&self, text: &str) -> Result<[i32; 3], String> {
        let [master, replica, child] = Vec::from_iter(text.split_ascii_whitespace())[..] else {
            return Err("wrong number of arguments".into());
        };
        let score = |word| {
            let why = "Invalid oom-score-adj-values, elements must be between -2000 and 2000.";
            Integer(-2000, 2000).parse(word).or(Err(why))
        };
        Ok([score(master)?, score(replica)?, score(child)?])
    }

    fn format(&self, scores: &[i32; 3]) -> String {
        self.lines(scores).concat().join(" ")
    }

    fn lines(&self, scores: &[i32; 3]) -> Vec<Vec<String>> {
        vec![scores.iter().map(i32::to_string).collect()]
    }
}
