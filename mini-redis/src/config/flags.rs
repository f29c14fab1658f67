//! The command line. As with redis-server, it is a config file and then flags, each of which is a
//! directive that takes the words after it.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{self, Path, PathBuf};

use anyhow::{Context, bail};

use super::load::Loader;
use super::{Config, Directive, file};

const PLACE: &str = "on the command line";

pub enum Invocation {
    Serve(Box<Config>),
    /// Reads the data at this path, and reports on it.
    Check(PathBuf, Box<Config>),
    /// Starts six nodes, each with these arguments and then some of its own.
    LocalCluster(Vec<OsString>, Box<Config>),
    Help,
    Version,
}

/// A flag's name, without its dashes, and the words after it.
type Flag<'a> = (&'a [u8], Vec<&'a [u8]>);

pub fn parse_flags(args: impl Iterator<Item = OsString>) -> anyhow::Result<Invocation> {
    let args: Vec<_> = args.collect();
    let (files, flags) = group(&args);
    let is_given = |flag: &[u8]| flags.iter().any(|&(name, _)| name == flag);
    let is_first = |flag: &str| args.first().is_some_and(|arg| arg == flag);
    if is_given(b"help") || is_first("-h") {
        return Ok(Invocation::Help);
    } else if is_given(b"version") || is_first("-v") {
        return Ok(Invocation::Version);
    }

    let started_in = std::env::current_dir().context("cannot find the working directory")?;
    let mut loader = Loader::new(&started_in);
    if let [first, rest @ ..] = &files[..]
        && rest.iter().any(|&file| file != "-")
    {
        bail!("a word follows {first:?}: give one config file, then flags that start with --");
    }
    for file in files {
        if file == "-" {
            loader.file(Path::new("/dev/stdin"))?;
        } else {
            loader.file(Path::new(file))?;
            loader.config.source.file = Some(path::absolute(file)?);
        }
    }
    let mut checked = None;
    loader.place = PLACE.into();
    for (name, value) in &flags {
        match (*name, &value[..]) {
            (b"check", &[path]) => checked = Some(OsStr::from_bytes(path).into()),
            (b"check", _) => bail!("--check takes one path"),
            (b"local-cluster", []) => {}
            _ => flag(&mut loader, name, value).context(PLACE)?,
        }
    }
    let config = Box::new(loader.finish()?);
    Ok(match checked {
        Some(path) => Invocation::Check(path, config),
        None if is_given(b"local-cluster") => {
            let others = args.iter().filter(|&arg| arg != "--local-cluster");
            Invocation::LocalCluster(others.cloned().collect(), config)
        }
        None => Invocation::Serve(config),
    })
}

/// Returns the files to read, where `-` is standard input, and the flags.
fn group(args: &[OsString]) -> (Vec<&OsStr>, Vec<Flag<'_>>) {
    let (mut files, mut flags) = (Vec::new(), Vec::<Flag<'_>>::new());
    for (index, arg) in args.iter().enumerate() {
        let word = arg.as_bytes();
        match (flags.last_mut(), word.strip_prefix(b"--")) {
            // A password may start with dashes.
            (Some((name, value)), _) if value.is_empty() && needs_value(name) => value.push(word),
            (_, Some(name)) => flags.push((name, Vec::new())),
            (Some((_, value)), None) if word != b"-" || index + 1 < args.len() => value.push(word),
            (_, None) => files.push(&**arg),
        }
    }
    (files, flags)
}

/// A lone `--save` turns snapshots off, and `"--port 7000"` has its value already.
fn needs_value(name: &[u8]) -> bool {
    let may_stand_alone = matches!(
        &*name.to_ascii_lowercase(),
        b"save" | b"help" | b"version" | b"local-cluster"
    );
    !may_stand_alone && !name.contains(&b' ')
}

/// Compose files and service units often put several words in one argument: `"--port 7000"`, or
/// `--bind "127.0.0.1 ::1"`.
fn flag(loader: &mut Loader, name: &[u8], value: &[&[u8]]) -> anyhow::Result<()> {
    let takes_words = Directive::find(name).is_some_and(|directive| directive.takes_words);
    let (line, rest) = match value {
        [] if name.eq_ignore_ascii_case(b"save") => return loader.line(&[name, b""]),
        _ if name.contains(&b' ') => (name.to_vec(), value),
        [words] if takes_words && !words.trim_ascii().is_empty() && is_line(words) => {
            ([name, b" ", words].concat(), &[][..])
        }
        _ => return loader.line(&[&[name], value].concat()),
    };
    let words = file::words(&line).context("unbalanced quotes")?;
    loader.line(&Vec::from_iter(words.iter().chain(rest.iter().copied())))
}

/// Whether an argument is to be split as a line of the file would be.
fn is_line(words: &[u8]) -> bool {
    words.contains(&b' ') || words.starts_with(b"\"") || words.starts_with(b"'")
}
