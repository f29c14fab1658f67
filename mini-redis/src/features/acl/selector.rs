//! A set of commands, keys and channels. A request needs one selector that allows all of it.

use bitflags::bitflags;

use super::command_rules::{Catalogue, CommandRules};
use super::error::SYNTAX;
use crate::glob;

const NO_DATABASE_RULES: &str = "Limiting a user to some databases is not supported";
const AFTER_ALL_KEYS: &str = "Adding a pattern after the * pattern (or the 'allkeys' flag) is not \
    valid and does not have any effect. Try 'resetkeys' to start with an empty list of patterns";
const AFTER_ALL_CHANNELS: &str = "Adding a pattern after the * pattern (or the 'allchannels' flag) \
    is not valid and does not have any effect. Try 'resetchannels' to start with an empty list of \
    channels";

bitflags! {
    /// What may be done to a key. Asking for its type or length needs a pattern with either.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub struct Access: u8 {
        const READ = 1;
        const WRITE = 2;
    }
}

/// What rules are written out for. Redis shows `%RW~* ~a` as `~* ~a`, which would not load again.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Showing,
    Saving,
}

#[derive(Clone, Default)]
pub struct Selector {
    pub commands: CommandRules,
    keys: Vec<(Vec<u8>, Access)>,
    /// `~*` or `allkeys` was given, which no pattern may follow. One may follow `%RW~*`.
    is_allkeys: bool,
    channels: Vec<Vec<u8>>,
}

impl Selector {
    pub fn new(has_all_channels: bool) -> Self {
        Self {
            channels: Vec::from_iter(has_all_channels.then(|| b"*".into())),
            ..Self::default()
        }
    }

    pub fn unrestricted() -> Self {
        Self {
            commands: CommandRules::all(true),
            keys: vec![(b"*".into(), Access::all())],
            is_allkeys: true,
            ..Self::new(true)
        }
    }

    pub fn allows_everything(&self) -> bool {
        self.commands.allow_everything() && self.has_all_keys() && self.has_all_channels()
    }

    pub fn reads_all_keys(&self) -> bool {
        let mut keys = self.keys.iter();
        keys.any(|(pattern, access)| pattern == b"*" && access.contains(Access::READ))
    }

    pub fn allows_key(&self, key: &[u8], wanted: Access) -> bool {
        self.keys
            .iter()
            .any(|(pattern, access)| access.contains(wanted) && glob::matches(pattern, key))
    }

    fn has_all_keys(&self) -> bool {
        self.keys
            .iter()
            .any(|(pattern, access)| access.is_all() && pattern == b"*")
    }

    /// A pattern to subscribe to must be one of ours letter for letter, or it might match more.
    pub fn allows_channel(&self, name: &[u8], is_pattern: bool) -> bool {
        let covers = |allowed: &Vec<u8>| {
            if is_pattern {
                allowed == name
            } else {
                glob::matches(allowed, name)
            }
        };
        self.has_all_channels() || self.channels.iter().any(covers)
    }

    fn has_all_channels(&self) -> bool {
        self.channels == [b"*"]
    }

    pub(super) fn apply(&mut self, rule: &[u8], catalogue: &Catalogue) -> Result<(), &'static str> {
        if !super::is_one_word(rule) {
            return Err(SYNTAX);
        }
        match (&*rule.to_ascii_lowercase(), rule) {
            (b"allkeys" | b"~*", _) => {
                (self.is_allkeys, self.keys) = (true, vec![(b"*".into(), Access::all())]);
            }
            (b"resetkeys", _) => (self.is_allkeys, self.keys) = (false, Vec::new()),
            (b"allchannels" | b"&*", _) => self.channels = vec![b"*".into()],
            (b"resetchannels", _) => self.channels.clear(),
            // These are Valkey's. Here every user has every database.
            (b"alldbs", _) => {}
            (b"resetdbs" | [b'd', b'b', b'=', ..], _) => return Err(NO_DATABASE_RULES),
            (b"allcommands", _) => self.commands = CommandRules::all(true),
            (b"nocommands", _) => self.commands = CommandRules::all(false),
            (_, [b'+' | b'-', ..]) => self.commands.apply(rule, catalogue)?,
            (_, [b'~' | b'%', ..]) if self.is_allkeys => return Err(AFTER_ALL_KEYS),
            (_, [b'~', pattern @ ..]) => self.add_keys(pattern, Access::all()),
            (_, [b'%', rest @ ..]) => {
                let mut parts = rest.splitn(2, |&byte| byte == b'~');
                let access = match &*parts.next().unwrap_or_default().to_ascii_uppercase() {
                    b"R" => Access::READ,
                    b"W" => Access::WRITE,
                    b"RW" | b"WR" => Access::all(),
                    _ => return Err(SYNTAX),
                };
                self.add_keys(parts.next().unwrap_or_default(), access);
            }
            (_, [b'&', ..]) if self.has_all_channels() => return Err(AFTER_ALL_CHANNELS),
            (_, [b'&', pattern @ ..]) => {
                if !self.channels.iter().any(|known| known == pattern) {
                    self.channels.push(pattern.into());
                }
            }
            _ => return Err(SYNTAX),
        }
        Ok(())
    }

    fn add_keys(&mut self, pattern: &[u8], access: Access) {
        match self.keys.iter_mut().find(|(known, _)| known == pattern) {
            Some((_, known)) => *known |= access,
            None => self.keys.push((pattern.into(), access)),
        }
    }

    pub fn key_rules(&self, purpose: Purpose) -> Vec<Vec<u8>> {
        let spells_out_star = purpose == Purpose::Saving && self.keys.len() > 1;
        let write = |(pattern, access): &(Vec<u8>, Access)| match *access {
            Access::READ => [b"%R~", &**pattern].concat(),
            Access::WRITE => [b"%W~", &**pattern].concat(),
            _ if spells_out_star && pattern == b"*" => b"%RW~*".into(),
            _ => [b"~", &**pattern].concat(),
        };
        self.keys.iter().map(write).collect()
    }

    pub fn channel_rules(&self) -> Vec<Vec<u8>> {
        self.channels
            .iter()
            .map(|pattern| [b"&", &**pattern].concat())
            .collect()
    }

    /// The rules that make this selector, whatever `acl-pubsub-default` is.
    pub(super) fn rules(&self, purpose: Purpose) -> Vec<Vec<u8>> {
        let mut rules = self.key_rules(purpose);
        rules.extend((!self.has_all_channels()).then(|| b"resetchannels".into()));
        rules.extend(self.channel_rules());
        rules.extend(self.commands.words().map(Vec::from));
        rules
    }
}
