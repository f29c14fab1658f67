//! One library: a first line such as `#!lua name=limits`, and code that registers functions.

use std::rc::Rc;
use std::time::Instant;

use crate::commands::{Error, Outcome};
use crate::features::scripting::run::Script;
use crate::lua::{BAD_NAME, Interpreter, is_valid_name};
use crate::resp::inline;

pub struct Library {
    pub name: Vec<u8>,
    pub source: Vec<u8>,
    pub functions: Vec<Function>,
}

pub struct Function {
    pub script: Rc<Script>,
    pub description: Option<Vec<u8>>,
}

impl Library {
    pub fn load(
        source: &[u8],
        interpreter: &Rc<Interpreter>,
        memory_limit: usize,
        give_up_at: Option<Instant>,
    ) -> Outcome<Self> {
        let (name, code) = split(source)?;
        let registered = interpreter.load_library(code, memory_limit, give_up_at);
        let registered = registered.map_err(|failure| failure.text)?;
        if registered.is_empty() {
            return Err(Error::new("ERR No functions registered"));
        }
        let functions = registered.into_iter().map(|(name, function)| Function {
            script: Rc::new(Script {
                name,
                flags: Some(function.flags),
                compiled: function.compiled,
                interpreter: Rc::clone(interpreter),
            }),
            description: function.description,
        });
        Ok(Self {
            name,
            source: source.into(),
            functions: functions.collect(),
        })
    }
}

/// Returns the library's name, and its code from the first line's end, so that lines keep their
/// numbers.
pub fn split(source: &[u8]) -> Outcome<(Vec<u8>, &[u8])> {
    const INVALID: Error = Error::new("ERR Invalid library metadata");
    if !source.starts_with(b"#!") {
        return Err(Error::new("ERR Missing library metadata"));
    }
    let end = memchr::memchr(b'\n', source).ok_or(INVALID)?;
    let words = inline::split(&source[..end]).ok_or(INVALID)?;
    let (mut words, mut name) = (words.iter(), None);
    let engine = words.next().and_then(|word| word.get(2..)).ok_or(INVALID)?;
    for word in words {
        let value = match word.split_at_checked(5) {
            Some((option, value)) if option.eq_ignore_ascii_case(b"name=") => value,
            _ => {
                return Err(Error::quoting(
                    "ERR Invalid metadata value given: ",
                    word,
                    "",
                ));
            }
        };
        if name.replace(value).is_some() {
            return Err(Error::new(
                "ERR Invalid metadata value, name argument was given multiple times",
            ));
        }
    }
    let name = name.ok_or(Error::new("ERR Library name was not given"))?;
    if !is_valid_name(name) {
        return Err(Error::new(BAD_NAME));
    }
    if !engine.eq_ignore_ascii_case(b"lua") {
        return Err(Error::quoting("ERR Engine '", engine, "' not found"));
    }
    Ok((name.into(), &source[end..]))
}
