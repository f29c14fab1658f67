//! Redis's and Valkey's directives for things that this server lacks.

use super::Config;
use super::ignored::IGNORED;

/// An ignored value is kept, to be read back and rewritten.
const LONGEST_VALUE: usize = 4096;

/// They promise something. Each has the one value that promises nothing more than the server
/// does (an empty one is accepted too), and what to tell an operator who gives another.
#[rustfmt::skip]
pub(super) const REFUSED: &[(&str, &str, &str)] = &[
    ("hash-seed", "", "the order of keys is always random"),
    ("import-mode", "no", "keys always expire and are evicted"),
    ("replica-ignore-maxmemory", "yes", "a replica evicts only what its master does"),
    ("slave-ignore-maxmemory", "yes", "a replica evicts only what its master does"),
    ("socket-mark-id", "0", "marking sockets is not supported"),
    ("tls-auth-clients-user", "off", "taking the user from a certificate is not supported"),
    ("tls-auto-reload-interval", "0", "certificates are read again only by CONFIG SET tls-cert-file"),
    ("tls-client-key-file-pass", "", "encrypted keys are not supported"),
    ("tls-key-file-pass", "", "encrypted keys are not supported"),
    ("rdma-port", "0", "RDMA is not supported"),
];

#[derive(Clone, Copy)]
pub enum Lacking {
    Ignored {
        name: &'static str,
        default: &'static str,
    },
    Refused {
        name: &'static str,
        /// The value that is accepted, since it asks for nothing.
        off: &'static str,
        reason: &'static str,
    },
}

impl Lacking {
    pub fn all() -> impl Iterator<Item = Self> {
        let refused =
            (REFUSED.iter()).map(|&(name, off, reason)| Self::Refused { name, off, reason });
        let ignored = (IGNORED.iter()).map(|&(name, default)| Self::Ignored { name, default });
        ignored.chain(refused)
    }

    pub fn find(name: &[u8]) -> Option<Self> {
        Self::all().find(|lacking| lacking.name().as_bytes().eq_ignore_ascii_case(name))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Ignored { name, .. } | Self::Refused { name, .. } => name,
        }
    }

    /// As CONFIG GET gives it.
    pub fn get(self, config: &Config) -> &str {
        match self {
            Self::Ignored { name, default } => {
                config.source.ignored.get(name).map_or(default, |it| it)
            }
            Self::Refused { off, .. } => off,
        }
    }

    /// Fails, with the reason, if the server cannot go on with this value.
    pub fn set(self, config: &mut Config, value: &[u8]) -> Result<(), String> {
        let value = String::from_utf8_lossy(value);
        self.check(value.as_bytes())?;
        if let Self::Ignored { name, .. } = self {
            config.source.ignored.insert(name, value.into());
        }
        Ok(())
    }

    fn check(self, value: &[u8]) -> Result<(), String> {
        match self {
            Self::Refused { off, reason, .. }
                if !value.is_empty() && !value.eq_ignore_ascii_case(off.as_bytes()) =>
            {
                Err(reason.into())
            }
            _ if value.len() > LONGEST_VALUE => Err("the value is longer than 4 KiB".into()),
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;
    use crate::config::{DIRECTIVES, Directive};

    #[test]
    fn the_harmless_value_may_be_in_any_letter_case() {
        let accepts = |name: &str, value: &str| {
            let lacking = Lacking::find(name.as_bytes()).unwrap();
            lacking.check(value.as_bytes()).is_ok()
        };
        assert!(accepts("import-mode", "No") && !accepts("import-mode", "yes"));
    }

    #[test]
    fn no_name_has_two_meanings() {
        let mut seen = HashSet::new();
        let declared = DIRECTIVES.iter().flat_map(Directive::names);
        for name in declared.chain(Lacking::all().map(Lacking::name)) {
            assert!(seen.insert(name), "{name} is listed twice");
        }
    }
}
