//! Building a [`Config`] from lines, wherever they come from: a file, its includes or flags.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail, ensure};

use super::{Config, Directive, Lacking, ModuleSetting, file};

const DEEPEST_INCLUDE: usize = 32;
const MOST_FILES: usize = 10_000;

/// Where a configuration came from.
#[derive(Clone, Debug, Default)]
pub struct Source {
    /// The file that CONFIG REWRITE writes, as an absolute path.
    pub file: Option<PathBuf>,
    /// The working directory at the start.
    pub(super) started_in: PathBuf,
    /// The directives that were given and have no effect, with their values.
    pub ignored: BTreeMap<&'static str, String>,
    /// By their names, in lower case.
    pub module_settings: BTreeMap<String, ModuleSetting>,
    /// The file and number of each `user` line, since its rules are checked later.
    pub user_lines: Vec<String>,
}

pub(super) struct Loader {
    pub config: Config,
    seen: HashSet<&'static str>,
    /// The files that are being read, outermost first.
    open: Vec<PathBuf>,
    files_read: usize,
    /// The line that is being read, and the one that last set `dir`.
    pub place: String,
    dir_place: String,
    /// The directives that ask for what the server lacks, each with its error. A later line may
    /// take that back.
    refused: Vec<(&'static str, String)>,
}

impl Loader {
    pub fn new(started_in: &Path) -> Self {
        let source = Source {
            started_in: started_in.into(),
            ..Source::default()
        };
        let config = Config {
            dir: started_in.into(),
            source,
            ..Config::default()
        };
        Self {
            config,
            seen: HashSet::new(),
            open: Vec::new(),
            files_read: 0,
            place: String::new(),
            dir_place: String::new(),
            refused: Vec::new(),
        }
    }

    /// Only the last `dir` has to exist, so that a flag can override one from another machine.
    pub fn finish(mut self) -> anyhow::Result<Config> {
        if let Some((_, error)) = self.refused.first() {
            bail!("{error}");
        }
        if let Some(setting) = self.config.source.module_settings.values().next()
            && self.config.modules.is_empty()
        {
            bail!("{}", setting.error);
        }
        self.config.fit_to_cluster()?;
        let dir = &self.config.dir;
        let found = dir.join(".").metadata();
        found
            .with_context(|| format!("{}: dir: cannot enter {}", self.dir_place, dir.display()))?;
        Ok(self.config)
    }

    pub fn file(&mut self, path: &Path) -> anyhow::Result<()> {
        let text = file::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        self.text(path, &text)
    }

    pub fn text(&mut self, path: &Path, text: &[u8]) -> anyhow::Result<()> {
        // A pipe has no canonical path.
        let identity = path.canonicalize().unwrap_or_else(|_| path.into());
        ensure!(
            !self.open.contains(&identity),
            "{} includes itself",
            path.display()
        );
        ensure!(
            self.open.len() <= DEEPEST_INCLUDE,
            "includes nest more than {DEEPEST_INCLUDE} deep"
        );
        ensure!(
            self.files_read < MOST_FILES,
            "more than {MOST_FILES} files are included"
        );
        self.files_read += 1;
        self.open.push(identity);
        for (number, line) in (1..).zip(file::lines(text)) {
            let place = format!("{}:{number}", path.display());
            self.place.clone_from(&place);
            let words = file::words(line).context("unbalanced quotes");
            let done = words.and_then(|words| self.line(&words.iter().collect::<Vec<_>>()));
            done.with_context(|| place.clone())?;
            (self.config.source.user_lines).resize(self.config.users.len(), place);
        }
        self.open.pop();
        Ok(())
    }

    pub fn line(&mut self, words: &[&[u8]]) -> anyhow::Result<()> {
        let [name, value @ ..] = words else {
            return Ok(());
        };
        if name.eq_ignore_ascii_case(b"include") {
            check_count(value, false).context("include")?;
            self.include(value[0])
        } else if let Some(directive) = Directive::find(name) {
            self.set(directive, value).context(directive.name)
        } else if let Some(lacking) = Lacking::find(name) {
            self.pass_over(lacking, value).context(lacking.name())
        } else {
            self.keep_for_modules(name, value)
                .ok_or_else(|| unknown_directive(name))
        }
    }

    /// Whether a module has the directive is known only once it is loaded.
    fn keep_for_modules(&mut self, name: &[u8], value: &[&[u8]]) -> Option<()> {
        let is_allowed = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_.".contains(byte);
        let is_name = name.iter().all(is_allowed) && name.iter().any(|byte| b"-.".contains(byte));
        let setting = ModuleSetting {
            value: String::from_utf8(value.join(&b' '))
                .ok()
                .filter(|_| is_name && !value.is_empty())?,
            error: format!("{}: {}", self.place, unknown_directive(name)),
        };
        let name = str::from_utf8(name).ok()?.to_ascii_lowercase();
        self.config.source.module_settings.insert(name, setting);
        Some(())
    }

    fn set(&mut self, directive: &Directive, value: &[&[u8]]) -> anyhow::Result<()> {
        check_count(value, directive.takes_words)?;
        if directive.name == "dir" {
            self.dir_place.clone_from(&self.place);
        }
        let is_repeat = !self.seen.insert(directive.name);
        (directive.set_words(&mut self.config, value, is_repeat)).map_err(|why| {
            match directive.is_secret {
                true => anyhow!(why),
                false => anyhow!("{why}, in \"{}\"", value.join(&b' ').escape_ascii()),
            }
        })
    }

    fn pass_over(&mut self, lacking: Lacking, value: &[&[u8]]) -> anyhow::Result<()> {
        check_count(value, true)?;
        let (name, value) = (lacking.name(), value.join(&b' '));
        self.refused.retain(|&(earlier, _)| earlier != name);
        if let Err(why) = lacking.set(&mut self.config, &value) {
            self.refused
                .push((name, format!("{}: {name}: {why}", self.place)));
        }
        Ok(())
    }

    /// A relative path starts from `dir`, as that stands at this line. A glob may match nothing.
    fn include(&mut self, pattern: &[u8]) -> anyhow::Result<()> {
        let path = self.config.dir.join(OsStr::from_bytes(pattern));
        if !pattern.iter().any(|byte| b"*?[".contains(byte)) {
            return self.file(&path);
        }
        let base = ::glob::Pattern::escape(&self.config.dir.to_string_lossy());
        let pattern = Path::new(&base).join(str::from_utf8(pattern)?);
        // As in a shell, so that an editor's hidden files are not read.
        let options = ::glob::MatchOptions {
            require_literal_leading_dot: true,
            ..::glob::MatchOptions::new()
        };
        ::glob::glob_with(&pattern.to_string_lossy(), options)?
            .try_for_each(|path| self.file(&path?))
    }
}

/// It quotes no further than a name could go, since `requirepass=secret` is one word.
fn unknown_directive(word: &[u8]) -> anyhow::Error {
    let word = String::from_utf8_lossy(&word[..word.len().min(64)]);
    let mut parts =
        word.split_inclusive(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c));
    let name = parts.next().unwrap_or_default().as_bytes().escape_ascii();
    match parts.next() {
        None => anyhow!("unknown directive \"{name}\"; --help lists them"),
        Some(_) => anyhow!("unknown directive \"{name}...\"; a plain space goes before the value"),
    }
}

fn check_count(value: &[&[u8]], takes_words: bool) -> anyhow::Result<()> {
    // A lone `#`, where words such as an ACL's `#hash` may follow.
    let is_comment = |word: &&[u8]| *word == b"#" || (!takes_words && word.starts_with(b"#"));
    match value {
        [] => bail!("it needs a value"),
        [_, rest @ ..] if rest.iter().any(is_comment) => bail!("a comment needs a line of its own"),
        [_, _, ..] if !takes_words => bail!("it takes one value; put quotes round one with spaces"),
        _ => Ok(()),
    }
}
