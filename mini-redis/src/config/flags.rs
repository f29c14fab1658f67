//! The command line. As with redis-server, it is a config file and then flags, each of which is a
//! directive that takes the words after it.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{self, Path};

use anyhow::{Context, bail};

use super::load::Loader;
use super::{Config, Directive, file};

const PLACE: &str = "on the command line";

pub enum Invocation {
    Serve(Box<Config>),
    Help,
    Version,
}

pub fn parse_flags(args: impl Iterator<Item = OsString>) -> anyhow::Result<Invocation> {
    let args: Vec<_> = args.collect();
    let is_given = |flag: &str| args.iter().any(|arg| arg == flag);
    let is_first = |flag: &str| args.first().is_some_and(|arg| arg == flag);
    if is_given("--help") || is_first("-h") {
        return Ok(Invocation::Help);
    } else if is_given("--version") || is_first("-v") {
        return Ok(Invocation::Version);
    }

    let started_in = std::env::current_dir().context("cannot find the working directory")?;
    let mut loader = Loader::new(&started_in);
    for group in args.chunk_by(|_, next| !next.as_bytes().starts_with(b"--")) {
        match (group[0].as_bytes().strip_prefix(b"--"), &group[1..]) {
            (Some(name), value) => {
                let value: Vec<_> = value.iter().map(|word| word.as_bytes()).collect();
                loader.place = PLACE.into();
                flag(&mut loader, name, &value).context(PLACE)?;
            }
            (None, []) if group[0] == "-" => loader.file(Path::new("/dev/stdin"))?,
            (None, []) => {
                loader.file(Path::new(&group[0]))?;
                loader.config.source.file = Some(path::absolute(&group[0])?);
            }
            (None, [_, ..]) => {
                bail!(
                    "a word follows {:?}: give one config file, then flags that start with --",
                    group[0]
                )
            }
        }
    }
    Ok(Invocation::Serve(Box::new(loader.finish()?)))
}

/// Compose files and service units often put several words in one argument: `"--port 7000"`, or
/// `--bind "127.0.0.1 ::1"`.
fn flag(loader: &mut Loader, name: &[u8], value: &[&[u8]]) -> anyhow::Result<()> {
    let takes_words = Directive::find(name).is_some_and(|directive| directive.takes_words);
    let line = match value {
        [] if name.eq_ignore_ascii_case(b"save") => return loader.line(&[name, b""]),
        [] if name.contains(&b' ') => name.to_vec(),
        [words] if takes_words && words.contains(&b' ') => [name, b" ", words].concat(),
        _ => return loader.line(&[&[name], value].concat()),
    };
    let words = file::words(&line).context("unbalanced quotes")?;
    loader.line(&words.iter().collect::<Vec<_>>())
}
