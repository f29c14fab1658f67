//! From JSON to Lua values, through a list of nodes.

use std::borrow::Cow;

use mlua::{Lua, Value};

use super::{ARRAY_MARK, Settings};
use crate::lua::native::{Budget, Outcome, Problem};
use crate::lua::raw::trees::{self, Node};

enum Token<'a> {
    /// One of `{}[]:,`.
    Mark(u8),
    Scalar(Node<'a>),
    End,
    Bad(&'static str),
}

struct Decoder<'a> {
    lua: &'a Lua,
    settings: Settings,
    input: &'a [u8],
    rest: &'a [u8],
    /// The offset of the last token, or of what is wrong in it.
    token_at: usize,
    nodes: Vec<Node<'a>>,
    budget: Budget,
}

pub fn decode(lua: &Lua, input: &[u8], settings: Settings) -> Outcome<Value> {
    if let [0, _, ..] | [_, 0, ..] = input {
        return Err("JSON parser does not support UTF-16 or UTF-32".into());
    }
    let mut decoder = Decoder {
        lua,
        settings,
        input,
        rest: input,
        token_at: 0,
        nodes: Vec::with_capacity(32),
        budget: Budget::current(),
    };
    let first = decoder.token()?;
    decoder.value(first, 1)?;
    let mark = settings.marks_arrays.then_some(ARRAY_MARK);
    match decoder.token()? {
        Token::End => Ok(trees::build(lua, &decoder.nodes, mark)?),
        other => Err(decoder.expected("the end", &other)),
    }
}

impl<'a> Decoder<'a> {
    fn value(&mut self, first: Token<'a>, depth: i64) -> Outcome<()> {
        match first {
            Token::Scalar(node) => self.add(node).map(drop),
            Token::Mark(b'[' | b'{') if depth > self.settings.decode_depth => {
                let at = self.token_at + 1;
                Err(
                    format!("Found too many nested data structures ({depth}) at character {at}")
                        .into(),
                )
            }
            Token::Mark(b'[') => self.array(depth + 1),
            Token::Mark(b'{') => self.object(depth + 1),
            other => Err(self.expected("value", &other)),
        }
    }

    /// Returns its index.
    fn add(&mut self, node: Node<'a>) -> Outcome<usize> {
        self.budget.spend(0)?;
        self.nodes.push(node);
        Ok(self.nodes.len() - 1)
    }

    fn array(&mut self, depth: i64) -> Outcome<()> {
        let (place, mut len) = (self.add(Node::Null)?, 0);
        while let Some(first) = self.next_item(len == 0, b']', "comma or array end")? {
            self.value(first, depth)?;
            len += 1;
        }
        self.nodes[place] = Node::Array(len);
        Ok(())
    }

    fn object(&mut self, depth: i64) -> Outcome<()> {
        let (place, mut len) = (self.add(Node::Null)?, 0);
        while let Some(first) = self.next_item(len == 0, b'}', "comma or object end")? {
            let Token::Scalar(key @ Node::Text(_)) = first else {
                return Err(self.expected("object key string", &first));
            };
            self.add(key)?;
            let first = match self.token()? {
                Token::Mark(b':') => self.token()?,
                other => return Err(self.expected("colon", &other)),
            };
            self.value(first, depth)?;
            len += 1;
        }
        self.nodes[place] = Node::Object(len);
        Ok(())
    }

    /// The first token of the next item, or `None` at the closing mark.
    fn next_item(
        &mut self,
        is_first: bool,
        closing: u8,
        wanted: &str,
    ) -> Outcome<Option<Token<'a>>> {
        match self.token()? {
            Token::Mark(mark) if mark == closing => Ok(None),
            first if is_first => Ok(Some(first)),
            Token::Mark(b',') => self.token().map(Some),
            other => Err(self.expected(wanted, &other)),
        }
    }

    fn token(&mut self) -> Outcome<Token<'a>> {
        while let [b' ' | b'\t' | b'\r' | b'\n', rest @ ..] = self.rest {
            self.rest = rest;
        }
        self.note_position();
        let (token, rest) = match self.rest {
            [] | [0, ..] => return Ok(Token::End),
            [mark @ (b'{' | b'}' | b'[' | b']' | b':' | b','), rest @ ..] => {
                (Token::Mark(*mark), rest)
            }
            [b't', b'r', b'u', b'e', rest @ ..] => (Token::Scalar(Node::Boolean(true)), rest),
            [b'f', b'a', b'l', b's', b'e', rest @ ..] => {
                (Token::Scalar(Node::Boolean(false)), rest)
            }
            [b'n', b'u', b'l', b'l', rest @ ..] => (Token::Scalar(Node::Null), rest),
            [b'"', rest @ ..] => {
                self.rest = rest;
                return Ok(match self.string() {
                    Ok(text) => Token::Scalar(Node::Text(text)),
                    Err(problem) => {
                        self.note_position();
                        Token::Bad(problem)
                    }
                });
            }
            _ => return self.number(),
        };
        self.rest = rest;
        Ok(token)
    }

    fn number(&mut self) -> Outcome<Token<'a>> {
        let is_part = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
        let (word, rest) = self
            .rest
            .split_at(self.rest.iter().take_while(is_part).count());
        let is_standard = matches!(
            word.strip_prefix(b"-").unwrap_or(word),
            [b'0'] | [b'0', b'.' | b'e' | b'E', ..] | [b'1'..=b'9', ..]
        );
        let number = match str::from_utf8(word).map(str::parse::<f64>) {
            _ if word.starts_with(b".")
                || !(is_standard || self.settings.decodes_invalid_numbers) =>
            {
                None
            }
            Ok(Ok(number)) => Some(number),
            // Lua reads hexadecimal.
            _ => (self.lua).coerce_number(Value::String(self.lua.create_string(word)?))?,
        };
        self.rest = rest;
        Ok(match (number, word) {
            (Some(number), _) => Token::Scalar(Node::Number(number)),
            (None, [b'-' | b'0'..=b'9', ..]) => Token::Bad("invalid number"),
            (None, _) => Token::Bad("invalid token"),
        })
    }

    /// Reads up to the closing quote, or stops at what is wrong.
    fn string(&mut self) -> Result<Cow<'a, [u8]>, &'static str> {
        let mut unescaped = Vec::new();
        loop {
            let len = memchr::memchr3(b'"', b'\\', 0, self.rest).unwrap_or(self.rest.len());
            let plain = self.rest.split_off(..len).unwrap_or_default();
            if let Some(rest) = self.rest.strip_prefix(b"\"") {
                self.rest = rest;
                if unescaped.is_empty() {
                    return Ok(plain.into());
                }
                unescaped.extend_from_slice(plain);
                return Ok(unescaped.into());
            }
            let (character, len) = unescape(self.rest)?;
            unescaped.extend_from_slice(plain);
            unescaped.extend(character.encode_utf8(&mut [0; 4]).as_bytes());
            self.rest = &self.rest[len..];
        }
    }

    fn note_position(&mut self) {
        self.token_at = self.input.len() - self.rest.len();
    }

    fn expected(&self, wanted: &str, found: &Token<'_>) -> Problem {
        let found = match found {
            Token::Mark(b'{') => "T_OBJ_BEGIN",
            Token::Mark(b'}') => "T_OBJ_END",
            Token::Mark(b'[') => "T_ARR_BEGIN",
            Token::Mark(b']') => "T_ARR_END",
            Token::Mark(b':') => "T_COLON",
            Token::Mark(_) => "T_COMMA",
            Token::Scalar(Node::Text(_)) => "T_STRING",
            Token::Scalar(Node::Number(_)) => "T_NUMBER",
            Token::Scalar(Node::Boolean(_)) => "T_BOOLEAN",
            Token::Scalar(_) => "T_NULL",
            Token::End => "T_END",
            Token::Bad(problem) => problem,
        };
        format!(
            "Expected {wanted} but found {found} at character {}",
            self.token_at + 1
        )
        .into()
    }
}

/// The character that the escape at the start of `text` stands for, and the escape's length.
fn unescape(text: &[u8]) -> Result<(char, usize), &'static str> {
    let character = match text {
        [b'\\', same @ (b'"' | b'\\' | b'/'), ..] => char::from(*same),
        [b'\\', b'b', ..] => '\x08',
        [b'\\', b'f', ..] => '\x0c',
        [b'\\', b'n', ..] => '\n',
        [b'\\', b'r', ..] => '\r',
        [b'\\', b't', ..] => '\t',
        [b'\\', b'u', ..] => {
            let units = text.chunks(6).map_while(|escape| {
                let bytes = hex::FromHex::from_hex(escape.strip_prefix(b"\\u")?);
                bytes.ok().map(u16::from_be_bytes)
            });
            let character = char::decode_utf16(units).next().and_then(Result::ok);
            let character = character.ok_or("invalid unicode escape code")?;
            return Ok((character, 6 * character.len_utf16()));
        }
        [b'\\', ..] => return Err("invalid escape code"),
        _ => return Err("unexpected end of string"),
    };
    Ok((character, 2))
}
