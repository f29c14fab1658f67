//! What the declaration of a directive says, and what is made from it.

use super::{Config, DIRECTIVES};

pub struct Directive {
    pub name: &'static str,
    pub description: &'static str,
    /// Its older names, and Valkey's.
    pub aliases: &'static [&'static str],
    pub changes: Changes,
    /// Its value must stay out of logs and errors.
    pub is_secret: bool,
    /// A line may give it several words. CONFIG SET gives them in one argument.
    pub takes_words: bool,
    /// As CONFIG GET gives it.
    pub get: fn(&Config) -> String,
    pub(super) set: Setter,
    /// The words after its name, for each line that CONFIG REWRITE writes.
    pub(super) lines: fn(&Config) -> Vec<Vec<String>>,
}

/// Takes the words, and whether an earlier line had the same directive. The error says what is
/// wrong with them.
type Setter = fn(&mut Config, &[&str], bool) -> Result<(), String>;

/// When a directive can be changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Changes {
    AnyTime,
    /// By CONFIG SET only if `enable-protected-configs` allows it.
    Protected,
    /// Protected, but anybody may set it to the value that it has, to have its file read again.
    Reloadable,
    AtStart,
    /// At the start, and CONFIG GET and CONFIG SET do not know it.
    FileOnly,
}

/// The options that may follow a declaration's default.
impl Directive {
    pub const fn aliases(mut self, aliases: &'static [&'static str]) -> Self {
        self.aliases = aliases;
        self
    }

    pub const fn at_start(mut self) -> Self {
        self.changes = Changes::AtStart;
        self
    }

    pub const fn protected(mut self) -> Self {
        self.changes = Changes::Protected;
        self
    }

    pub const fn reloadable(mut self) -> Self {
        self.changes = Changes::Reloadable;
        self
    }

    pub const fn file_only(mut self) -> Self {
        self.changes = Changes::FileOnly;
        self
    }

    pub const fn secret(mut self) -> Self {
        self.is_secret = true;
        self
    }

    pub const fn words(mut self) -> Self {
        self.takes_words = true;
        self
    }
}

impl Directive {
    /// By any of its names, in either case.
    pub fn find(name: &[u8]) -> Option<&'static Self> {
        let is_wanted = |known: &str| known.as_bytes().eq_ignore_ascii_case(name);
        (DIRECTIVES.iter()).find(|directive| directive.names().any(is_wanted))
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        std::iter::once(self.name).chain(self.aliases.iter().copied())
    }

    /// Sets it from the words of a line. The error says what is wrong with them.
    pub(super) fn set_words(
        &self,
        config: &mut Config,
        words: &[&[u8]],
        is_repeat: bool,
    ) -> Result<(), String> {
        let words: Result<Vec<_>, _> = words.iter().map(|word| str::from_utf8(word)).collect();
        (self.set)(config, &words.or(Err("argument is not UTF-8"))?, is_repeat)
    }

    /// Sets it from an argument of CONFIG SET.
    pub fn set_argument(&self, config: &mut Config, argument: &[u8]) -> Result<(), String> {
        const LONGEST: usize = 64 << 10;
        if argument.len() > LONGEST {
            return Err(format!("argument is longer than {LONGEST} bytes"));
        }
        let words: Vec<_> = match self.takes_words {
            true => argument
                .split(u8::is_ascii_whitespace)
                .filter(|word| !word.is_empty())
                .collect(),
            false => vec![argument],
        };
        self.set_words(
            config,
            if words.is_empty() { &[b""] } else { &words },
            false,
        )
    }
}

/// Makes [`Config`] and [`DIRECTIVES`] from declarations of the form
/// `field: Type = "name", Syntax, "default", option, option(argument);`.
macro_rules! directives {
    ($(
        $(#[doc = $doc:literal])+
        $field:ident: $type:ty = $name:literal, $syntax:expr, $default:expr
        $(, $option:ident $(($argument:expr))?)*;
    )*) => {
        #[derive(Clone, Debug)]
        pub struct Config {
            $($(#[doc = $doc])+ pub $field: $type,)*
            pub source: super::Source,
        }

        impl Default for Config {
            fn default() -> Self {
                Self {
                    $($field: $syntax.parse($default).expect($name),)*
                    source: super::Source::default(),
                }
            }
        }

        pub static DIRECTIVES: &[Directive] = &[$(Directive {
            name: $name,
            description: concat!($($doc),+).trim_ascii(),
            aliases: &[],
            changes: super::Changes::AnyTime,
            is_secret: false,
            takes_words: false,
            get: |config| $syntax.format(&config.$field),
            set: |config, words, is_repeat| $syntax.update(&mut config.$field, words, is_repeat),
            lines: |config| $syntax.lines(&config.$field),
        }$(.$option($($argument)?))*,)*];
    };
}

pub(super) use directives;
