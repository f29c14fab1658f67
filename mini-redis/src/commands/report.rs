//! The text of one section of INFO.

use std::fmt::{Display, Write};

/// The default has no heading.
#[derive(Default)]
pub struct Report(String);

impl Report {
    pub fn new(section: &str) -> Self {
        Self(format!("# {section}\r\n"))
    }

    pub fn field(&mut self, name: impl Display, value: impl Display) {
        write!(self.0, "{name}:{value}\r\n").expect("a string takes any text");
    }

    pub fn into_text(self) -> String {
        self.0
    }
}
