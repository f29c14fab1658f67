//! A user: its passwords and selectors, and the rules that write them.

use std::rc::Rc;

use sha2::{Digest, Sha256};
use subtle::{Choice, ConstantTimeEq};

use super::command_rules::Catalogue;
use super::error::{RuleError, SYNTAX};
use super::selector::{Purpose, Selector};

const MOST_RULES: usize = 10_000;
const LONGEST_RULE: usize = 64 * 1024;
const TOO_LARGE: RuleError =
    RuleError::User("A user can have at most 10000 rules, and a name or rule at most 64 KiB");

type Hash = [u8; 32];

/// What the meaning of a rule depends on.
#[derive(Clone, Copy)]
pub struct Dialect<'a> {
    pub catalogue: &'a Catalogue,
    /// `acl-pubsub-default`.
    pub starts_with_all_channels: bool,
}

#[derive(Clone)]
pub struct User {
    pub name: Rc<[u8]>,
    pub is_enabled: bool,
    /// Any password will do.
    pub is_nopass: bool,
    /// Only kept and shown: every payload is checked.
    skips_sanitizing: bool,
    passwords: Vec<Hash>,
    pub root: Selector,
    /// Those that were given in parentheses.
    pub others: Vec<Selector>,
}

impl User {
    /// One that can do nothing.
    pub(super) fn new(name: Rc<[u8]>, has_all_channels: bool) -> Self {
        Self {
            name,
            is_enabled: false,
            is_nopass: false,
            skips_sanitizing: false,
            passwords: Vec::new(),
            root: Selector::new(has_all_channels),
            others: Vec::new(),
        }
    }

    /// The default user, as it is until rules say otherwise.
    pub(super) fn unrestricted(requirepass: &[u8]) -> Self {
        let mut user = Self::new(super::DEFAULT_USER.into(), true);
        (user.is_enabled, user.root) = (true, Selector::unrestricted());
        user.set_only_password(requirepass);
        user
    }

    /// An empty one is `nopass`.
    pub(super) fn set_only_password(&mut self, password: &[u8]) {
        self.is_nopass = password.is_empty();
        self.passwords = Vec::from_iter((!self.is_nopass).then(|| hash(password)));
    }

    pub fn selectors(&self) -> impl Iterator<Item = &Selector> {
        [&self.root].into_iter().chain(&self.others)
    }

    /// How long it takes says nothing of how close the password is, or which one it matches.
    pub fn accepts(&self, password: &[u8]) -> bool {
        let given = hash(password);
        let found = self
            .passwords
            .iter()
            .fold(Choice::from(0), |found, known| found | known.ct_eq(&given));
        self.is_enabled & (self.is_nopass | bool::from(found))
    }

    pub fn flags(&self) -> Vec<&'static str> {
        let mut flags = vec![if self.is_enabled { "on" } else { "off" }];
        flags.extend(self.is_nopass.then_some("nopass"));
        flags.push(if self.skips_sanitizing {
            "skip-sanitize-payload"
        } else {
            "sanitize-payload"
        });
        flags
    }

    pub fn password_hashes(&self) -> impl ExactSizeIterator<Item = String> {
        self.passwords.iter().map(hex::encode)
    }

    /// Its name, and then the rules that make it. No word has a space.
    pub fn declaration(&self, purpose: Purpose) -> Vec<Vec<u8>> {
        let mut words = vec![self.name.to_vec()];
        words.extend(self.flags().into_iter().map(Vec::from));
        words.extend(self.password_hashes().map(|hash| format!("#{hash}").into()));
        words.extend(self.root.rules(purpose));
        for selector in &self.others {
            let first = words.len();
            words.extend(selector.rules(purpose));
            words[first].insert(0, b'(');
            words.last_mut().expect("it has a name").push(b')');
        }
        words
    }

    /// As ACL LIST and an ACL file have it.
    pub fn line(&self, purpose: Purpose) -> Vec<u8> {
        [b"user ".to_vec(), self.declaration(purpose).join(&b' ')].concat()
    }

    pub(super) fn with_rules(
        mut self,
        rules: &[&[u8]],
        dialect: Dialect<'_>,
    ) -> Result<Self, RuleError> {
        if self.name.is_empty() {
            return Err(RuleError::User("Usernames can't be empty"));
        } else if !super::is_one_word(&self.name) {
            return Err(RuleError::User(
                "Usernames can't contain spaces or null characters",
            ));
        }
        check_size(rules)?;
        for rule in join_selectors(rules)? {
            (self.apply(&rule, dialect)).map_err(|reason| RuleError::in_rule(&rule, reason))?;
        }
        // So that what is saved always loads.
        check_size(&self.declaration(Purpose::Saving))?;
        Ok(self)
    }

    fn apply(&mut self, rule: &[u8], dialect: Dialect<'_>) -> Result<(), &'static str> {
        match (&*rule.to_ascii_lowercase(), rule) {
            (b"", _) => {}
            (b"on", _) => self.is_enabled = true,
            (b"off", _) => self.is_enabled = false,
            (b"nopass", _) => (self.is_nopass, self.passwords) = (true, Vec::new()),
            (b"resetpass", _) => (self.is_nopass, self.passwords) = (false, Vec::new()),
            (b"sanitize-payload", _) => self.skips_sanitizing = false,
            (b"skip-sanitize-payload", _) => self.skips_sanitizing = true,
            (b"clearselectors", _) => self.others.clear(),
            (b"reset", _) => {
                *self = Self::new(Rc::clone(&self.name), dialect.starts_with_all_channels)
            }
            (_, [b'>', password @ ..]) => self.add_password(hash(password)),
            (_, [b'#', digits @ ..]) => self.add_password(parse_hash(digits)?),
            (_, [b'<', password @ ..]) => self.remove_password(hash(password))?,
            (_, [b'!', digits @ ..]) => self.remove_password(parse_hash(digits)?)?,
            (_, [b'(', rules @ .., b')']) => self.others.push(parse_selector(rules, dialect)?),
            _ => self.root.apply(rule, dialect.catalogue)?,
        }
        Ok(())
    }

    fn add_password(&mut self, hash: Hash) {
        self.is_nopass = false;
        if !self.passwords.contains(&hash) {
            self.passwords.push(hash);
        }
    }

    fn remove_password(&mut self, hash: Hash) -> Result<(), &'static str> {
        let index = self.passwords.iter().position(|known| *known == hash);
        let index =
            index.ok_or("The password you are trying to remove from the user does not exist")?;
        self.passwords.remove(index);
        Ok(())
    }
}

fn check_size(rules: &[impl AsRef<[u8]>]) -> Result<(), RuleError> {
    let rules = rules.iter().map(AsRef::as_ref);
    let are_short = rules.clone().all(|rule| rule.len() <= LONGEST_RULE);
    let mut words = rules.flat_map(|rule| rule.split(|&byte| byte == b' '));
    (are_short && words.nth(MOST_RULES).is_none())
        .then_some(())
        .ok_or(TOO_LARGE)
}

/// A selector may be spread over several words, and is one rule.
fn join_selectors(mut words: &[&[u8]]) -> Result<Vec<Vec<u8>>, RuleError> {
    let mut rules = Vec::new();
    while let [first, ..] = words {
        let last = match first {
            [b'(', ..] => words.iter().position(|word| word.ends_with(b")")),
            _ => Some(0),
        };
        let (rule, rest) = words.split_at(last.ok_or_else(|| RuleError::open_selector(first))? + 1);
        rules.push(rule.join(&b' '));
        words = rest;
    }
    Ok(rules)
}

fn parse_selector(rules: &[u8], dialect: Dialect<'_>) -> Result<Selector, &'static str> {
    let mut selector = Selector::new(dialect.starts_with_all_channels);
    for rule in super::words(rules) {
        // Once saved, it would end the selector and hand the rules after it to the user.
        if rule.ends_with(b")") {
            return Err(SYNTAX);
        }
        selector.apply(rule, dialect.catalogue)?;
    }
    Ok(selector)
}

fn hash(password: &[u8]) -> Hash {
    Sha256::digest(password).into()
}

fn parse_hash(digits: &[u8]) -> Result<Hash, &'static str> {
    let hash = hex::FromHex::from_hex(digits).ok();
    hash.filter(|_| !digits.iter().any(u8::is_ascii_uppercase)).ok_or(
        "The password hash must be exactly 64 characters and contain only lowercase hexadecimal characters",
    )
}
