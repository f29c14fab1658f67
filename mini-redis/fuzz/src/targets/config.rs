//! The config parser. The input has up to three parts, with a zero byte between them: redis.conf,
//! extra.conf for it to include, and lines of a name and a value as CONFIG SET takes them.
//! After those changes, the rewritten file must load as the same settings and the same users.

use std::net::IpAddr;
use std::path::PathBuf;
use std::{env, fs};

use mini_redis::config::{self, Changes, Config, DIRECTIVES, Directive, Invocation, file};
use tempfile::TempDir;

use crate::server::Server;

const MAIN: &str = "redis.conf";

pub fn run(input: &[u8]) {
    let mut parts = input.splitn(3, |&byte| byte == 0);
    let [main, extra, changes] = [(); 3].map(|()| parts.next().unwrap_or_default());
    let lines = [main, extra].into_iter().flat_map(file::lines);
    if !(lines.filter_map(file::words)).all(|line| line.with(|words| is_contained(&words))) {
        return;
    }
    let _visit = Visit::new();
    fs::write(MAIN, main).unwrap();
    fs::write("extra.conf", extra).unwrap();
    let Ok(mut config) = load() else {
        return;
    };
    for line in changes.split(|&byte| byte == b'\n') {
        change(&mut config, line);
    }
    check_settings_survive(&config);
    if !config.users.is_empty() {
        check_users_survive(&config);
    }
}

fn load() -> anyhow::Result<Config> {
    match config::parse_flags([MAIN.into()].into_iter())? {
        Invocation::Serve(config) => Ok(*config),
        _ => unreachable!("no flag is given"),
    }
}

fn change(config: &mut Config, line: &[u8]) {
    let words = Vec::from_iter(line.splitn(2, |&byte| byte == b' '));
    let is_settable = |it: &&Directive| !matches!(it.changes, Changes::AtStart | Changes::FileOnly);
    let mut changed = config.clone();
    if let [name, value] = words[..]
        && let Some(directive) = Directive::find(name).filter(is_settable)
        && is_contained(&words)
        && directive.set_argument(&mut changed, value).is_ok()
        // The server undoes a change of `dir` that it cannot enter.
        && changed.dir.is_dir()
    {
        *config = changed;
    }
}

fn check_settings_survive(config: &Config) {
    let path = config.source.file.as_ref().unwrap();
    config::rewrite(config, path).unwrap();
    let (rewritten, reloaded) = (fs::read(path).unwrap(), load().unwrap());
    for directive in DIRECTIVES {
        let [before, after] = [config, &reloaded].map(directive.get);
        assert_eq!(before, after, "{}", directive.name);
    }
    config::rewrite(&reloaded, path).unwrap();
    assert_eq!(fs::read(path).unwrap(), rewritten);
}

fn check_users_survive(config: &Config) {
    // The server gets nothing else, since other directives name files and hosts.
    let start = |config: &Config| {
        let users = Config {
            users: config.users.clone(),
            acl_pubsub_default: config.acl_pubsub_default,
            source: config.source.clone(),
            ..Config::default()
        };
        Server::start(&env::current_dir().unwrap(), users)
    };
    let Ok(server) = start(config) else {
        return;
    };
    let mut client = server.client();
    let users = client.call("ACL LIST");
    // The default user may be off, or lack these commands.
    if !users.is_error() && !client.call("CONFIG REWRITE").is_error() {
        let restarted = start(&load().unwrap()).unwrap();
        assert_eq!(restarted.client().call("ACL LIST"), users);
    }
}

/// Whether a line looks at no file outside the working directory, and looks up no host name.
fn is_contained(words: &[&[u8]]) -> bool {
    let [name, value @ ..] = words else {
        return true;
    };
    let value = String::from_utf8_lossy(&value.join(&b' ')).into_owned();
    let is_address = |word: &str| {
        let word = word.strip_prefix('-').unwrap_or(word);
        matches!(word, "*" | "::*") || word.parse::<IpAddr>().is_ok()
    };
    match &*name.to_ascii_lowercase() {
        // With a leading dot, a glob could match `..`.
        b"include" => !value.contains('/') && !value.starts_with('.'),
        b"dir" => matches!(&*value, "." | "sub"),
        b"bind" => value.split_ascii_whitespace().all(is_address),
        _ => true,
    }
}

/// A stay in a temporary folder, from which the config's relative paths start.
struct Visit {
    came_from: PathBuf,
    _folder: TempDir,
}

impl Visit {
    fn new() -> Self {
        let (came_from, _folder) = (env::current_dir().unwrap(), TempDir::new().unwrap());
        env::set_current_dir(&_folder).unwrap();
        fs::create_dir("sub").unwrap();
        Self { came_from, _folder }
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        env::set_current_dir(&self.came_from).unwrap();
    }
}
