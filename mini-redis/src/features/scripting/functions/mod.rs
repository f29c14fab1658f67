//! Function libraries: Lua code that is loaded once, and is from then on part of the data.

mod commands;
mod library;

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Instant;

use ahash::AHashMap;
use anyhow::anyhow;

use super::run::Script;
use crate::commands::{Error, Outcome};
use crate::config::Config;
use crate::lua::{Interpreter, Role};
use library::Library;

pub use commands::rows;

#[derive(Clone, Default)]
pub struct Functions {
    /// Started for the first library.
    interpreter: Option<Rc<Interpreter>>,
    libraries: BTreeMap<Vec<u8>, Rc<Library>>,
    /// By the name in lower case.
    functions: AHashMap<Vec<u8>, Rc<Script>>,
}

impl Functions {
    /// Loads the libraries that a snapshot holds. Of two with one name, the later stays.
    pub fn of_snapshot(sources: &[Vec<u8>], config: &Config) -> anyhow::Result<Self> {
        let mut functions = Self::default();
        for source in sources {
            let library = functions.compile(source, config, None);
            library
                .and_then(|library| functions.add(library, true))
                .map_err(|error| {
                    let first_line = source.iter().take_while(|&&byte| byte != b'\n').take(256);
                    let first_line = Vec::from_iter(first_line.copied());
                    let (library, reason) =
                        (first_line.escape_ascii(), error.text().escape_ascii());
                    anyhow!("cannot load the function library \"{library}\": {reason}")
                })?;
        }
        Ok(functions)
    }

    pub fn sources(&self) -> Vec<&[u8]> {
        self.libraries
            .values()
            .map(|library| &*library.source)
            .collect()
    }

    pub fn library_count(&self) -> usize {
        self.libraries.len()
    }

    pub fn function_count(&self) -> usize {
        self.functions.len()
    }

    /// The heap of their interpreter.
    pub fn used_memory(&self) -> usize {
        self.interpreter
            .as_deref()
            .map_or(0, Interpreter::used_memory)
    }

    /// `name` may be in any letter case.
    pub(super) fn find(&self, name: &[u8]) -> Option<Rc<Script>> {
        let found = self.functions.get(name);
        found
            .or_else(|| self.functions.get(&name.to_ascii_lowercase()))
            .cloned()
    }

    /// Without `give_up_at`, the library has been accepted before, and no limit applies.
    fn compile(
        &mut self,
        source: &[u8],
        config: &Config,
        give_up_at: Option<Instant>,
    ) -> Outcome<Rc<Library>> {
        let interpreter = match &mut self.interpreter {
            Some(interpreter) => interpreter,
            none => none.insert(Rc::new(
                Interpreter::new(Role::Functions).map_err(|it| it.text)?,
            )),
        };
        // Stored libraries must load again, in any order and though the limit has been lowered.
        let memory_limit = give_up_at.map_or(isize::MAX as usize, |_| config.script_memory_limit);
        Library::load(source, interpreter, memory_limit, give_up_at).map(Rc::new)
    }

    fn check_name(&self, name: &[u8], may_replace: bool) -> Outcome {
        if !may_replace && self.libraries.contains_key(name) {
            return Err(Error::quoting("ERR Library '", name, "' already exists"));
        }
        Ok(())
    }

    /// Changes nothing if it fails.
    fn add(&mut self, library: Rc<Library>, may_replace: bool) -> Outcome {
        self.check_name(&library.name, may_replace)?;
        let replaced = self.remove(&library.name);
        let mut names = library
            .functions
            .iter()
            .map(|function| &function.script.name);
        let Some(taken) = names.find(|name| self.find(name).is_some()) else {
            self.insert(library);
            return Ok(());
        };
        replaced
            .into_iter()
            .for_each(|library| self.insert(library));
        Err(Error::quoting("ERR Function ", taken, " already exists"))
    }

    fn insert(&mut self, library: Rc<Library>) {
        for function in &library.functions {
            let name = function.script.name.to_ascii_lowercase();
            self.functions.insert(name, Rc::clone(&function.script));
        }
        self.libraries.insert(library.name.clone(), library);
    }

    fn remove(&mut self, name: &[u8]) -> Option<Rc<Library>> {
        let library = self.libraries.remove(name)?;
        for function in &library.functions {
            self.functions
                .remove(&function.script.name.to_ascii_lowercase());
        }
        Some(library)
    }
}
