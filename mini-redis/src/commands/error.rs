//! A command's failure, as the client will read it.

use std::borrow::Cow;

use crate::resp::Reply;
use crate::store::WrongType;

/// On `Err`, whatever the command has replied so far is dropped, and the error is its reply.
pub type Outcome<T = ()> = Result<T, Error>;

/// The text of an error reply, starting with its code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Cow<'static, [u8]>);

impl Error {
    pub const SYNTAX: Self = Self::new("ERR syntax error");
    pub const NOT_AN_INTEGER: Self = Self::new("ERR value is not an integer or out of range");
    pub const NOT_A_FLOAT: Self = Self::new("ERR value is not a valid float");
    pub const OVERFLOW: Self = Self::new("ERR increment or decrement would overflow");
    pub const NO_SUCH_KEY: Self = Self::new("ERR no such key");
    pub const NO_CLUSTER: Self = Self::new("ERR This instance has cluster support disabled");
    pub const REPLY_TOO_LARGE: Self = Self::new("ERR reply is too large");
    pub const WRONG_TYPE: Self =
        Self::new("WRONGTYPE Operation against a key holding the wrong kind of value");

    pub const fn new(text: &'static str) -> Self {
        Self(Cow::Borrowed(text.as_bytes()))
    }

    /// An error that repeats a client's word, or the first 128 bytes of it.
    pub fn quoting(before: &str, word: &[u8], after: &str) -> Self {
        let word = &word[..word.len().min(128)];
        Self::from([before.as_bytes(), word, after.as_bytes()].concat())
    }

    pub fn wrong_arity(command: &str) -> Self {
        format!("ERR wrong number of arguments for '{command}' command").into()
    }

    pub fn config_set(directive: &[u8], reason: &str) -> Self {
        let start = "ERR CONFIG SET failed (possibly related to argument '";
        Self::quoting(start, directive, &format!("') - {reason}"))
    }

    /// A cluster has just one database.
    pub fn not_in_cluster(command: &str) -> Self {
        format!("ERR {command} is not allowed in cluster mode").into()
    }

    /// An AOF or a master has given a command whose row does not allow that.
    pub fn not_replayable(name: &[u8]) -> Self {
        Self::quoting("ERR '", name, "' is not a command on data")
    }

    /// A subcommand was given words that it does not take.
    pub fn subcommand_syntax(args: &[&[u8]]) -> Self {
        let advice = format!(
            "'. Try {} HELP.",
            args[0].to_ascii_uppercase().escape_ascii()
        );
        Self::quoting(
            "ERR unknown subcommand or wrong number of arguments for '",
            args[1],
            &advice,
        )
    }

    /// A command that takes what it replies with asks this first, so that nothing is lost.
    #[inline]
    pub fn if_overflowing(reply: &Reply) -> Outcome {
        if reply.is_overflowing() {
            return Err(Self::REPLY_TOO_LARGE);
        }
        Ok(())
    }

    pub fn text(&self) -> &[u8] {
        &self.0
    }
}

impl From<Vec<u8>> for Error {
    fn from(text: Vec<u8>) -> Self {
        Self(text.into())
    }
}

impl From<String> for Error {
    fn from(text: String) -> Self {
        text.into_bytes().into()
    }
}

impl From<WrongType> for Error {
    fn from(_: WrongType) -> Self {
        Self::WRONG_TYPE
    }
}
