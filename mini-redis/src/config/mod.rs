//! Settings: one declaration for each directive, and the ways to set them.

mod directives;
mod flags;
mod notifications;
mod value;

pub use directives::{Config, DIRECTIVES, Directive};
pub use flags::{Invocation, help, parse_flags};
pub use notifications::Notifications;
pub use value::BindAddress;
