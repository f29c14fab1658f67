//! Settings: one declaration for each directive, and the ways to set them.

mod directive;
mod directives;
mod flags;
mod lacking;
mod notifications;
mod value;

pub use directive::{Changes, Directive};
pub use directives::{Config, DIRECTIVES};
pub use flags::{Invocation, help, parse_flags};
pub use lacking::Lacking;
pub use notifications::Notifications;
pub use value::{BindAddress, Permission};
