//! The command line. As with redis-server, each directive is a flag that takes the words after it.

use std::ffi::OsString;

use anyhow::{Context, anyhow, bail};

use super::{Config, DIRECTIVES};

pub enum Invocation {
    Serve(Box<Config>),
    Help,
    Version,
}

pub fn parse_flags(args: impl Iterator<Item = OsString>) -> anyhow::Result<Invocation> {
    let args: Result<Vec<String>, _> = args.map(OsString::into_string).collect();
    let args = args.map_err(|arg| anyhow!("{arg:?} is not UTF-8"))?;
    let mut config = Config::default();
    for group in args.chunk_by(|_, next| !next.starts_with("--")) {
        let (flag, words) = (&group[0], &group[1..]);
        match flag.as_str() {
            "--help" | "-h" => return Ok(Invocation::Help),
            "--version" | "-v" => return Ok(Invocation::Version),
            _ => {}
        }
        let name = flag.strip_prefix("--").unwrap_or_default();
        if super::Lacking::find(name.as_bytes())
            .is_some_and(|lacking| lacking.check(words.join(" ").as_bytes()).is_ok())
        {
            continue;
        }
        let directive = (DIRECTIVES.iter())
            .find(|directive| directive.name.eq_ignore_ascii_case(name))
            .with_context(|| format!("unknown flag {flag:?}; --help lists the flags"))?;
        if words.is_empty() {
            bail!("{flag} needs a value");
        }
        let value = words.join(" ");
        directive
            .set_argument(&mut config, value.as_bytes())
            .map_err(|why| anyhow!("{flag} {value:?}: {why}"))?;
    }
    Ok(Invocation::Serve(Box::new(config)))
}

pub fn help() -> String {
    let defaults = Config::default();
    let mut text = String::from(
        "A Redis-compatible server.\n\n\
         Usage: mini-redis [--DIRECTIVE VALUE]...\n       mini-redis --help | --version\n\n\
         Directives, with their defaults:\n",
    );
    for directive in DIRECTIVES {
        let (name, default) = (directive.name, (directive.get)(&defaults));
        text += &format!("  --{name} {default:?}\n      {}\n", directive.description);
    }
    text
}
