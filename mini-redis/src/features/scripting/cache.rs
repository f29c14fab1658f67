//! Compiled scripts by their SHA-1, and the interpreter that they live in.

use std::rc::Rc;

use super::run::Script;
use super::shebang;
use crate::lua::{Failure, Interpreter, Role, sha1_hex};
use crate::store::Map;

/// Of those that only EVAL has sent. Some programs put their arguments in the script's text.
const MOST_EVICTABLE: usize = 500;

/// In lower-case hexadecimal.
pub type Sha = [u8; 40];

struct Cached {
    script: Rc<Script>,
    last_use: u64,
}

#[derive(Default)]
pub struct Cache {
    /// Started for the first script.
    interpreter: Option<Rc<Interpreter>>,
    scripts: Map<Sha, Cached>,
    evictable: Vec<Sha>,
    uses: u64,
    pub evicted: u64,
}

impl Cache {
    pub fn count(&self) -> usize {
        self.scripts.len()
    }

    pub fn used_memory(&self) -> usize {
        self.interpreter
            .as_ref()
            .map_or(0, |interpreter| interpreter.used_memory())
    }

    /// `sha` may be in any letter case.
    pub fn find(&mut self, sha: &[u8]) -> Option<Rc<Script>> {
        let mut sha = Sha::try_from(sha).ok()?;
        sha.make_ascii_lowercase();
        let cached = self.scripts.get_mut(&sha)?;
        self.uses += 1;
        cached.last_use = self.uses;
        Some(Rc::clone(&cached.script))
    }

    /// Compiles a script unless it is known. A new one may be evicted until it is [`Self::pin`]ned.
    pub fn add(&mut self, source: &[u8], memory_limit: usize) -> Result<Rc<Script>, Failure> {
        let sha = sha1_hex(source);
        if let Some(script) = self.find(&sha) {
            return Ok(script);
        }
        let (flags, code) = shebang::split(source).map_err(Failure::new)?;
        let interpreter = Rc::clone(match &mut self.interpreter {
            Some(interpreter) => interpreter,
            none => none.insert(Rc::new(Interpreter::new(Role::Scripts)?)),
        });
        let script = Rc::new(Script {
            name: sha.into(),
            flags,
            compiled: interpreter.compile(code, memory_limit)?,
            interpreter,
        });
        self.uses += 1;
        let cached = Cached {
            script: Rc::clone(&script),
            last_use: self.uses,
        };
        self.scripts.get_or_insert_with(&sha, || (sha, cached));
        self.evictable.push(sha);
        Ok(script)
    }

    /// Keeps a script until the cache is flushed.
    pub fn pin(&mut self, script: &Script) {
        self.evictable.retain(|sha| sha[..] != script.name);
    }

    /// Drops the evictable script that has gone unused the longest, if there are too many.
    pub fn trim(&mut self) {
        let last_use = |&index: &usize| Some(self.scripts.get(&self.evictable[index])?.last_use);
        if self.evictable.len() > MOST_EVICTABLE
            && let Some(oldest) = (0..self.evictable.len()).min_by_key(last_use)
        {
            self.scripts.remove(&self.evictable.swap_remove(oldest));
            self.evicted += 1;
        }
    }

    pub fn flush(&mut self) {
        *self = Self {
            evicted: self.evicted,
            ..Self::default()
        };
    }
}
