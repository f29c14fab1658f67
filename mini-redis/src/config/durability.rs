//! The values of the directives on snapshots and the append-only file.

use super::value::Syntax;
use crate::resp::number::parse_integer;

/// When the append-only file is synced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fsync {
    Always,
    EverySecond,
    Never,
}

impl Fsync {
    pub(super) const NAMES: &[(&str, Self)] = &[
        ("everysec", Self::EverySecond),
        ("always", Self::Always),
        ("no", Self::Never),
    ];
}

/// A snapshot is due when both have gone by since the last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SavePoint {
    pub seconds: i64,
    pub writes: u64,
}

pub(super) struct SavePoints;

impl Syntax<Vec<SavePoint>> for SavePoints {
    fn parse(&self, text: &str) -> Result<Vec<SavePoint>, String> {
        let words: Vec<_> = text.split_ascii_whitespace().collect();
        let point = |pair: &[&str]| {
            let number = |index: usize| parse_integer(pair.get(index)?.as_bytes());
            let (seconds, writes) = (number(0)?, number(1)?.try_into().ok()?);
            (seconds > 0).then_some(SavePoint { seconds, writes })
        };
        let points: Option<_> = words.chunks(2).map(point).collect();
        points.ok_or_else(|| "Invalid save parameters".into())
    }

    fn format(&self, points: &Vec<SavePoint>) -> String {
        self.lines(points).concat().join(" ")
    }

    /// The first line replaces the default, later ones add to it, and an empty one clears it.
    fn update(
        &self,
        points: &mut Vec<SavePoint>,
        words: &[&str],
        is_repeat: bool,
    ) -> Result<(), String> {
        let more = self.parse(&words.join(" "))?;
        if !is_repeat || more.is_empty() {
            points.clear();
        }
        points.extend(more);
        Ok(())
    }

    fn lines(&self, points: &Vec<SavePoint>) -> Vec<Vec<String>> {
        if points.is_empty() {
            return vec![vec![String::new()]];
        }
        let words = |point: &SavePoint| vec![point.seconds.to_string(), point.writes.to_string()];
        points.iter().map(words).collect()
    }
}

/// A name with no folder in it.
pub(super) struct FileName;

impl Syntax<String> for FileName {
    fn parse(&self, text: &str) -> Result<String, String> {
        if matches!(text, "" | "." | "..") || text.contains(['/', '\\', '\0']) {
            return Err("argument can't be empty or a path, just a name".into());
        }
        Ok(text.into())
    }

    fn format(&self, name: &String) -> String {
        name.clone()
    }
}

/// The options of SHUTDOWN.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Shutdown {
    /// `None` saves if there are save points.
    pub saves: Option<bool>,
    /// Stops even if the data cannot be made safe.
    pub is_forced: bool,
    /// Does not wait for replicas.
    pub is_now: bool,
}

impl Shutdown {
    /// `None` if a word is unknown, or contradicts another.
    pub fn of_words<'a>(words: impl IntoIterator<Item = &'a [u8]>) -> Option<Self> {
        let mut how = Self::default();
        for word in words {
            let is = |option: &str| word.eq_ignore_ascii_case(option.as_bytes());
            match how.saves {
                None | Some(true) if is("save") => how.saves = Some(true),
                None | Some(false) if is("nosave") => how.saves = Some(false),
                _ if is("force") => how.is_forced = true,
                _ if is("now") => how.is_now = true,
                _ => return None,
            }
        }
        Some(how)
    }
}

pub(super) struct ShutdownOptions;

impl Syntax<Shutdown> for ShutdownOptions {
    fn parse(&self, text: &str) -> Result<Shutdown, String> {
        let words = text
            .split_ascii_whitespace()
            .filter(|word| !word.eq_ignore_ascii_case("default"));
        Shutdown::of_words(words.map(str::as_bytes)).ok_or_else(|| {
            "argument(s) must be one of the following: default, save, nosave, now, force".into()
        })
    }

    fn format(&self, how: &Shutdown) -> String {
        self.lines(how).concat().join(" ")
    }

    fn lines(&self, how: &Shutdown) -> Vec<Vec<String>> {
        let options = [
            ("default", *how == Shutdown::default()),
            ("save", how.saves == Some(true)),
            ("nosave", how.saves == Some(false)),
            ("now", how.is_now),
            ("force", how.is_forced),
        ];
        let chosen = options.into_iter().filter(|&(_, is_chosen)| is_chosen);
        vec![chosen.map(|(word, _)| word.into()).collect()]
    }
}
