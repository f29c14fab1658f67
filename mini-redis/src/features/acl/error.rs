//! What can be wrong with a user's rules.

use std::fmt;

pub const SYNTAX: &str = "Syntax error";

/// It holds no password, so it can go into a reply or the server's log.
#[derive(Debug, PartialEq, Eq)]
pub enum RuleError {
    Rule { shown: String, reason: &'static str },
    OpenSelector { shown: String },
    User(&'static str),
}

impl RuleError {
    pub(super) fn in_rule(rule: &[u8], reason: &'static str) -> Self {
        let shown = show(rule);
        Self::Rule { shown, reason }
    }

    pub(super) fn open_selector(rule: &[u8]) -> Self {
        Self::OpenSelector { shown: show(rule) }
    }

    /// For a line of a file, which has these `rules`.
    pub(super) fn in_file(&self, rules: &[&[u8]]) -> String {
        let Self::Rule { shown, reason } = self else {
            return self.to_string();
        };
        match rules.iter().position(|rule| show(rule) == *shown) {
            Some(index) if *reason == SYNTAX && may_be_password(rules, index) => {
                let number = index + 1;
                format!(
                    "{SYNTAX}: word {number} after the name is not a rule, and may be a password"
                )
            }
            _ => format!("Error in applying operation '{shown}': {reason}"),
        }
    }
}

/// A word that is no rule may be the rest of a password with a space in it, or one that lacks its `>`.
fn may_be_password(rules: &[&[u8]], index: usize) -> bool {
    let starts_with = |rule: &[u8], signs: &[u8]| rule.first().is_some_and(|it| signs.contains(it));
    let settles_password =
        |rule: &&[u8]| starts_with(rule, b">#") || rule.eq_ignore_ascii_case(b"nopass");
    let follows_password = rules[..index]
        .last()
        .is_some_and(|rule| starts_with(rule, b"><"));
    follows_password
        || !(starts_with(rules[index], b"+-~%&(") || rules.iter().any(settles_password))
}

/// The start of a rule, up to the first sign of a password or its hash.
fn show(rule: &[u8]) -> String {
    let rule = &rule[..rule.len().min(128)];
    let starts_secret =
        |&at: &usize| b"><#!".contains(&rule[at]) && (at == 0 || b" (".contains(&rule[at - 1]));
    match (0..rule.len()).find(starts_secret) {
        Some(at) => format!("{}(redacted)", rule[..=at].escape_ascii()),
        None => rule.escape_ascii().to_string(),
    }
}

impl fmt::Display for RuleError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Rule { shown, reason } => {
                write!(f, "Error in ACL SETUSER modifier '{shown}': {reason}")
            }
            Self::OpenSelector { shown } => {
                write!(
                    f,
                    "Unmatched parenthesis in acl selector starting at '{shown}'."
                )
            }
            Self::User(reason) => f.write_str(reason),
        }
    }
}
