//! The list of the AOF's files, with lines like `file appendonly.aof.1.base.rdb seq 1 type b`.

use std::fmt::{self, Display};

use anyhow::{Context, Result, bail, ensure};

use crate::resp::inline;
use crate::resp::number::parse_integer;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    pub name: String,
    pub sequence: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Manifest {
    pub base: Option<Part>,
    pub increments: Vec<Part>,
}

impl Manifest {
    pub fn parse(text: &[u8]) -> Result<Self> {
        let mut manifest = Self::default();
        let text = text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(text);
        for (index, line) in text.split(|&byte| byte == b'\n').enumerate() {
            if !matches!(line.trim_ascii(), [] | [b'#', ..]) {
                (manifest.add_line(line)).with_context(|| format!("line {}", index + 1))?;
            }
        }
        ensure!(manifest.parts().next().is_some(), "it lists no file");
        Ok(manifest)
    }

    fn add_line(&mut self, line: &[u8]) -> Result<()> {
        let words = inline::split(line).context("the quotes are unbalanced")?;
        let words: Vec<_> = words.iter().collect();
        let (pairs, []) = words.as_chunks() else {
            bail!("a key has no value");
        };
        let value = |key: &str| {
            let pair = pairs
                .iter()
                .find(|[found, _]| found.eq_ignore_ascii_case(key.as_bytes()));
            pair.map(|[_, value]| *value)
                .with_context(|| format!("`{key}` is missing"))
        };
        let name = str::from_utf8(value("file")?).context("the file's name is not UTF-8")?;
        ensure!(
            !name.is_empty() && !name.contains('/'),
            "{name:?} is not a file's name"
        );
        ensure!(
            self.parts().all(|part| part.name != name),
            "{name:?} is listed twice"
        );
        let sequence = parse_integer(value("seq")?).and_then(|number| number.try_into().ok());
        let part = Part {
            name: name.into(),
            sequence: sequence.context("`seq` is not a number")?,
        };
        match &*value("type")?.to_ascii_lowercase() {
            b"b" => ensure!(self.base.replace(part).is_none(), "there are two bases"),
            b"i" => {
                let is_later = |last: &Part| last.sequence < part.sequence;
                ensure!(
                    self.increments.last().is_none_or(is_later),
                    "`seq` does not increase"
                );
                self.increments.push(part);
            }
            // History: a file that Redis was about to delete.
            b"h" => {}
            other => bail!("the type \"{}\" is unknown", other.escape_ascii()),
        }
        Ok(())
    }

    /// In the order to load them.
    pub fn parts(&self) -> impl Iterator<Item = &Part> {
        self.base.iter().chain(&self.increments)
    }
}

impl Display for Manifest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let base = self.base.iter().map(|part| (part, 'b'));
        for (part, kind) in base.chain(self.increments.iter().map(|part| (part, 'i'))) {
            let name = part.name.as_bytes().escape_ascii().to_string();
            let quote = if name.contains([' ', '\\']) { "\"" } else { "" };
            writeln!(
                f,
                "file {quote}{name}{quote} seq {} type {kind}",
                part.sequence
            )?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_survives_writing() {
        for name in ["plain.aof", "two words", "é\"'\\\n"] {
            let part = Part {
                name: name.into(),
                sequence: 7,
            };
            let manifest = Manifest {
                base: None,
                increments: vec![part],
            };
            assert_eq!(
                Manifest::parse(manifest.to_string().as_bytes()).unwrap(),
                manifest
            );
        }
    }

    #[test]
    fn an_edited_manifest_reads_like_a_clean_one() {
        let edited = "\u{feff}# note\r\n\r\nseq 2 FILE a type B\r\nfile old seq 1 type h\nfile b seq 3 type i startoffset 9";
        let manifest = Manifest::parse(edited.as_bytes()).unwrap();
        assert_eq!(
            manifest.to_string(),
            "file a seq 2 type b\nfile b seq 3 type i\n"
        );
    }

    #[test]
    fn a_damaged_manifest_is_refused_with_its_line() {
        for (text, error) in [
            ("", "it lists no file"),
            ("file a seq 1 type", "line 1: a key has no value"),
            ("file a seq 1", "line 1: `type` is missing"),
            (
                "file ../a seq 1 type b",
                "line 1: \"../a\" is not a file's name",
            ),
            ("file a seq -1 type b", "line 1: `seq` is not a number"),
            ("file a seq 1 type x", "line 1: the type \"x\" is unknown"),
            (
                "file a seq 1 type b\nfile b seq 2 type b",
                "line 2: there are two bases",
            ),
            (
                "file a seq 1 type i\nfile a seq 2 type i",
                "line 2: \"a\" is listed twice",
            ),
            (
                "file a seq 2 type i\nfile b seq 1 type i",
                "line 2: `seq` does not increase",
            ),
        ] {
            let found = Manifest::parse(text.as_bytes()).unwrap_err();
            assert_eq!(format!("{found:#}"), error);
        }
    }
}
