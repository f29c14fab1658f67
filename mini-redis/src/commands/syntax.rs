//! The notation in which a row spells out its arguments, for COMMAND DOCS, HELP and the manual.
//!
//! | form | means |
//! |---|---|
//! | `NX`, `*` | that very word, which is called a token |
//! | `member` | any string |
//! | `key`, `pattern` | a key; a pattern |
//! | `count:int` | a value of a type: `int`, `float`, `time`, `key` or `pattern` |
//! | `(a \| b c)` | one of the alternatives |
//! | `[a \| b c]` | one of them, or nothing |
//! | `a...`, `(a b)...` | once or more |
//!
//! It only describes. Each command parses its own arguments.

use std::iter::Peekable;

/// An argument, in the terms of COMMAND DOCS.
#[derive(Debug, PartialEq)]
pub struct Argument {
    pub form: Form,
    /// The word that comes first, such as the `EX` of `EX seconds`.
    pub token: Option<&'static str>,
    pub is_optional: bool,
    pub is_multiple: bool,
    /// The token comes again with each repetition.
    pub repeats_token: bool,
}

#[derive(Debug, PartialEq)]
pub enum Form {
    /// Nothing follows the token.
    PureToken,
    /// `kind` is the name that COMMAND DOCS has for the type.
    Value {
        name: &'static str,
        kind: &'static str,
    },
    OneOf(Vec<Argument>),
    Block(Vec<Argument>),
}

const TYPES: [(&str, &str); 5] = [
    ("int", "integer"),
    ("float", "double"),
    ("time", "unix-time"),
    ("key", "key"),
    ("pattern", "pattern"),
];

pub fn parse(syntax: &'static str) -> Vec<Argument> {
    sequence(&mut symbols(syntax).peekable())
}

/// The notation as people are shown it.
pub fn without_types(syntax: &str) -> String {
    let remove = |text: String, (suffix, _)| text.replace(&format!(":{suffix}"), "");
    TYPES.into_iter().fold(syntax.to_owned(), remove)
}

/// Splits the text into words, brackets, bars and ellipses.
fn symbols(mut text: &'static str) -> impl Iterator<Item = &'static str> {
    std::iter::from_fn(move || {
        text = text.trim_start();
        let len = match text.find([' ', '(', ')', '[', ']', '|', '.']) {
            Some(0) if text.starts_with("...") => 3,
            Some(len) => len.max(1),
            None => text.len(),
        };
        let symbol;
        (symbol, text) = text.split_at(len);
        Some(symbol).filter(|symbol| !symbol.is_empty())
    })
}

/// Reads arguments up to a bar or a closing bracket.
fn sequence(symbols: &mut Peekable<impl Iterator<Item = &'static str>>) -> Vec<Argument> {
    let mut arguments: Vec<Argument> = Vec::new();
    while let Some(symbol) = symbols.next_if(|&next| !matches!(next, "|" | ")" | "]")) {
        let mut argument = match symbol {
            "(" | "[" => alternatives(symbols),
            word => Argument::of_word(word),
        };
        argument.is_optional |= symbol == "[";
        if symbols.next_if_eq(&"...").is_some() {
            argument.is_multiple = true;
            argument.repeats_token = argument.token.is_some();
        }
        // A token belongs to the value that must follow it.
        if argument.token.is_none()
            && !argument.is_optional
            && let Some(before) = arguments.pop_if(|last| last.is_bare_token())
        {
            argument.token = before.token;
        }
        arguments.push(argument);
    }
    arguments
}

/// Reads what stands in brackets, and the closing one.
fn alternatives(symbols: &mut Peekable<impl Iterator<Item = &'static str>>) -> Argument {
    let mut choices = vec![join(sequence(symbols), Form::Block)];
    while symbols.next() == Some("|") {
        choices.push(join(sequence(symbols), Form::Block));
    }
    join(choices, Form::OneOf)
}

/// One argument needs no container.
fn join(parts: Vec<Argument>, container: fn(Vec<Argument>) -> Form) -> Argument {
    match <[Argument; 1]>::try_from(parts) {
        Ok([only]) => only,
        Err(parts) => Argument::new(container(parts), None),
    }
}

impl Argument {
    fn new(form: Form, token: Option<&'static str>) -> Self {
        Self {
            form,
            token,
            is_optional: false,
            is_multiple: false,
            repeats_token: false,
        }
    }

    fn of_word(word: &'static str) -> Self {
        if !word.starts_with(|first: char| first.is_ascii_lowercase()) {
            return Self::new(Form::PureToken, Some(word));
        }
        let (name, suffix) = word.split_once(':').unwrap_or((word, word));
        let known = TYPES.iter().find(|&&(short, _)| short == suffix);
        let kind = known.map_or("string", |&(_, kind)| kind);
        Self::new(Form::Value { name, kind }, None)
    }

    fn is_bare_token(&self) -> bool {
        self.form == Form::PureToken && !self.is_optional
    }

    /// A container is named after what it holds.
    pub fn name(&self) -> String {
        let join = |parts: &[Self], word| Vec::from_iter(parts.iter().map(Self::name)).join(word);
        match &self.form {
            Form::PureToken => self.token.unwrap_or_default().to_lowercase(),
            Form::Value { name, .. } => (*name).into(),
            Form::OneOf(choices) => join(choices, "-or-"),
            Form::Block(parts) => join(parts, "-"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn value(token: Option<&'static str>, name: &'static str, kind: &'static str) -> Argument {
        Argument::new(Form::Value { name, kind }, token)
    }

    #[test]
    fn a_token_joins_the_value_that_must_follow_it() {
        let choices = vec![
            value(Some("EX"), "seconds", "integer"),
            Argument::new(Form::PureToken, Some("KEEPTTL")),
        ];
        let expiry = Argument {
            is_optional: true,
            ..Argument::new(Form::OneOf(choices), None)
        };
        assert_eq!(expiry.name(), "seconds-or-keepttl");
        assert_eq!(
            parse("key [EX seconds:int | KEEPTTL] value"),
            [
                value(None, "key", "key"),
                expiry,
                value(None, "value", "string")
            ]
        );
    }

    #[test]
    fn a_token_repeats_only_from_inside_the_brackets() {
        let repeats = |syntax| {
            let argument = &parse(syntax)[0];
            assert!(argument.is_multiple && argument.token == Some("GET"));
            argument.repeats_token
        };
        assert!(repeats("[GET pattern]..."));
        assert!(!repeats("[GET pattern...]"));
    }

    #[test]
    fn people_are_shown_no_types() {
        assert_eq!(without_types("key [EX seconds:int]"), "key [EX seconds]");
    }
}
