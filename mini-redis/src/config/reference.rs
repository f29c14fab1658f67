//! Descriptions of the directives, made from their declarations.

use super::ignored::IGNORED;
use super::lacking::REFUSED;
use super::{Changes, Config, DIRECTIVES, Directive};

pub fn help() -> String {
    let defaults = Config::default();
    let mut text = String::from(
        "A Redis-compatible server.\n\n\
         Usage: mini-redis [CONFIG-FILE | -] [--DIRECTIVE VALUE]...\n       \
         mini-redis --check SNAPSHOT-OR-AOF [--DIRECTIVE VALUE]...\n       \
         mini-redis --local-cluster [--DIRECTIVE VALUE]...\n       \
         mini-redis --help | --version\n\n\
         Directives, with their defaults:\n",
    );
    for directive in DIRECTIVES {
        let (name, default) = (directive.name, (directive.get)(&defaults));
        text += &format!("  --{name} {default:?}\n      {}\n", directive.description);
    }
    text
}

/// The Markdown that ends docs/mini-redis/configuration.md.
pub fn reference() -> String {
    let mut text =
        String::from("| directive | default | CONFIG SET | meaning |\n|---|---|---|---|\n");
    text.extend(DIRECTIVES.iter().map(row));
    text += "\n### Refused\n\nAny other value stops the start.\n\n";
    text += "| directive | accepted value | why |\n|---|---|---|\n";
    for (name, off, reason) in REFUSED {
        text += &format!("| `{name}` | {} | {reason} |\n", code(off));
    }
    let mut ignored: Vec<_> = IGNORED.iter().map(|(name, _)| code(name)).collect();
    ignored.sort_unstable();
    let lines: Vec<_> = ignored.chunks(3).map(|names| names.join(", ")).collect();
    text + "\n### Accepted and ignored\n\n" + &lines.join(",\n") + ".\n"
}

fn row(directive: &Directive) -> String {
    let names: Vec<_> = directive.names().map(code).collect();
    let default = match directive.name {
        "backend" => "the platform's best".into(),
        _ => code(&(directive.get)(&Config::default())),
    };
    let changes = match directive.changes {
        Changes::AnyTime => "yes",
        Changes::Protected | Changes::Reloadable => "protected",
        Changes::AtStart | Changes::FileOnly => "no",
    };
    let meaning = directive.description.replace('|', "\\|");
    format!(
        "| {} | {default} | {changes} | {meaning} |\n",
        names.join(", ")
    )
}

fn code(text: &str) -> String {
    format!("`{}`", if text.is_empty() { "\"\"" } else { text })
}
