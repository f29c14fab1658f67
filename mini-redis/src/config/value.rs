//! How the values of directives are written.

use std::fmt::Display;
use std::path::PathBuf;

use ae::BackendKind;

use crate::resp::number::parse_integer;

pub(super) trait Syntax<T> {
    fn parse(&self, text: &str) -> Result<T, String>;

    fn format(&self, value: &T) -> String;

    /// Takes the words of one line, or of CONFIG SET. Override it if lines add up or merge.
    /// `is_repeat` says that an earlier line had the same directive.
    fn update(&self, value: &mut T, words: &[&str], _is_repeat: bool) -> Result<(), String> {
        *value = self.parse(&words.join(" "))?;
        Ok(())
    }

    /// The words of each line that CONFIG REWRITE writes. Override it if there are several.
    fn lines(&self, value: &T) -> Vec<Vec<String>> {
        vec![vec![self.format(value)]]
    }
}

/// With its least and greatest values.
pub(super) struct Integer(pub i64, pub i64);

impl Integer {
    fn check<T: TryFrom<i64>>(&self, value: Option<i64>) -> Result<T, String> {
        let Self(least, greatest) = *self;
        (value.filter(|value| (least..=greatest).contains(value)))
            .and_then(|value| value.try_into().ok())
            .ok_or_else(|| format!("argument must be between {least} and {greatest} inclusive"))
    }
}

impl<T: TryFrom<i64> + Display> Syntax<T> for Integer {
    fn parse(&self, text: &str) -> Result<T, String> {
        let value = parse_integer(text.as_bytes());
        self.check(Some(
            value.ok_or("argument couldn't be parsed into an integer")?,
        ))
    }

    fn format(&self, value: &T) -> String {
        value.to_string()
    }
}

/// A number of bytes, with its least and greatest values. `1k` is 1,000 and `1kb` is 1,024.
pub(super) struct Memory(pub i64, pub i64);

/// A size that is raised to the second value, if it is less.
pub(super) struct RaisedTo(pub Memory, pub usize);

impl Syntax<usize> for RaisedTo {
    fn parse(&self, text: &str) -> Result<usize, String> {
        Ok(self.0.parse(text)?.max(self.1))
    }

    fn format(&self, value: &usize) -> String {
        self.0.format(value)
    }
}

impl Syntax<usize> for Memory {
    fn parse(&self, text: &str) -> Result<usize, String> {
        const MALFORMED: &str = "argument must be a memory value";
        let unit = text.trim_start_matches(|c: char| c.is_ascii_digit());
        let number: u128 = text[..text.len() - unit.len()].parse().or(Err(MALFORMED))?;
        let unit = match unit.to_ascii_lowercase().as_str() {
            "" | "b" => 1,
            "k" => 1_000,
            "kb" => 1 << 10,
            "m" => 1_000_000,
            "mb" => 1 << 20,
            "g" => 1_000_000_000,
            "gb" => 1 << 30,
            _ => return Err(MALFORMED.into()),
        };
        Integer(self.0, self.1).check(number.saturating_mul(unit).try_into().ok())
    }

    fn format(&self, value: &usize) -> String {
        value.to_string()
    }
}

/// A part of some other amount of memory.
#[derive(Clone, Copy, Debug)]
pub enum Share {
    Bytes(usize),
    Percent(usize),
}

impl Share {
    pub fn of(self, whole: usize) -> usize {
        match self {
            Self::Bytes(bytes) => bytes,
            Self::Percent(percent) => whole / 100 * percent,
        }
    }
}

pub(super) struct BytesOrPercent;

impl Syntax<Share> for BytesOrPercent {
    fn parse(&self, text: &str) -> Result<Share, String> {
        let share = match text.strip_suffix('%') {
            Some(percent) => Integer(0, i64::MAX).parse(percent).map(Share::Percent),
            None => Memory(0, i64::MAX).parse(text).map(Share::Bytes),
        };
        match share.or(Err("argument must be a memory or percent value"))? {
            Share::Percent(101..) => Err("percentage argument must be less or equal to 100".into()),
            Share::Percent(0) => Ok(Share::Bytes(0)),
            share => Ok(share),
        }
    }

    fn format(&self, share: &Share) -> String {
        match share {
            Share::Bytes(bytes) => bytes.to_string(),
            Share::Percent(percent) => format!("{percent}%"),
        }
    }
}

pub(super) struct YesNo;

impl Syntax<bool> for YesNo {
    fn parse(&self, text: &str) -> Result<bool, String> {
        match text.to_ascii_lowercase().as_str() {
            "yes" => Ok(true),
            "no" => Ok(false),
            _ => Err("argument must be 'yes' or 'no'".into()),
        }
    }

    fn format(&self, value: &bool) -> String {
        if *value { "yes" } else { "no" }.into()
    }
}

/// Any text.
pub(super) struct Text;

impl Syntax<String> for Text {
    fn parse(&self, text: &str) -> Result<String, String> {
        Ok(text.into())
    }

    fn format(&self, value: &String) -> String {
        value.clone()
    }
}

/// Empty for none.
pub(super) struct Path;

impl Syntax<Option<PathBuf>> for Path {
    fn parse(&self, text: &str) -> Result<Option<PathBuf>, String> {
        Ok((!text.is_empty()).then(|| text.into()))
    }

    fn format(&self, value: &Option<PathBuf>) -> String {
        (value.as_ref()).map_or_else(String::new, |path| path.display().to_string())
    }
}

/// A folder, which need not exist yet. A relative one starts from the one before, as with `cd`.
pub(super) struct Folder;

impl Syntax<PathBuf> for Folder {
    fn parse(&self, text: &str) -> Result<PathBuf, String> {
        Ok(text.into())
    }

    fn format(&self, value: &PathBuf) -> String {
        value.display().to_string()
    }

    fn update(&self, value: &mut PathBuf, words: &[&str], _: bool) -> Result<(), String> {
        value.push(words.concat());
        if let Ok(canonical) = value.canonicalize() {
            *value = canonical;
        }
        Ok(())
    }
}

/// A file's permissions, in octal.
pub(super) struct Mode;

impl Syntax<u32> for Mode {
    fn parse(&self, text: &str) -> Result<u32, String> {
        let mode = u32::from_str_radix(text, 8)
            .ok()
            .filter(|&mode| mode <= 0o777);
        mode.ok_or_else(|| "argument must be an octal number between 0 and 777 inclusive".into())
    }

    fn format(&self, value: &u32) -> String {
        format!("{value:o}")
    }
}

pub(super) struct Backend;

impl Syntax<BackendKind> for Backend {
    fn parse(&self, text: &str) -> Result<BackendKind, String> {
        text.parse().map_err(|error| format!("{error}"))
    }

    fn format(&self, value: &BackendKind) -> String {
        value.to_string()
    }
}

/// One of some names, in either case.
pub(super) struct OneOf<T: 'static>(pub &'static [(&'static str, T)]);

impl<T: Copy + PartialEq> Syntax<T> for OneOf<T> {
    fn parse(&self, text: &str) -> Result<T, String> {
        let found = self
            .0
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(text));
        found.map(|&(_, value)| value).ok_or_else(|| {
            let names: Vec<_> = self.0.iter().map(|&(name, _)| name).collect();
            format!(
                "argument(s) must be one of the following: {}",
                names.join(", ")
            )
        })
    }

    fn format(&self, value: &T) -> String {
        let found = self.0.iter().find(|(_, named)| named == value);
        found.expect("every value has a name").0.into()
    }
}
