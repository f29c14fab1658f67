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

    /// For a line of a file. A word that is no rule may be part of a password with a space in it,
    /// so it is not repeated.
    pub(super) fn in_file(&self) -> String {
        match self {
            Self::Rule { shown, reason } if shown.starts_with(['+', '-', '~', '%', '&', '(']) => {
                format!("Error in applying operation '{shown}': {reason}")
            }
            Self::Rule { reason: SYNTAX, .. } => format!("{SYNTAX}: a word is not a rule"),
            Self::Rule { reason, .. } => (*reason).into(),
            _ => self.to_string(),
        }
    }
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
