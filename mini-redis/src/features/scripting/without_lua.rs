//! What the rest of the server sees of scripting when it is built without Lua.

use anyhow::ensure;

use crate::commands::description::Flags;
use crate::commands::row::Row;
use crate::commands::table::Command;
use crate::commands::{Outcome, Session};
use crate::config::Config;

#[derive(Default)]
pub struct Scripting {
    functions: Functions,
}

/// There are none.
#[derive(Default)]
pub struct Functions(());

impl Scripting {
    #[cfg(feature = "modules")]
    pub fn is_running(&self) -> bool {
        false
    }

    pub fn is_busy(&self) -> bool {
        false
    }

    pub fn check_not_busy(&self) -> Outcome {
        Ok(())
    }

    pub fn used_memory(&self) -> usize {
        0
    }

    pub fn functions(&self) -> &Functions {
        &self.functions
    }

    pub fn replace_functions(&mut self, functions: Functions) -> Functions {
        functions
    }
}

impl Functions {
    pub fn of_snapshot(sources: &[Vec<u8>], _: &Config) -> anyhow::Result<Self> {
        ensure!(
            sources.is_empty(),
            "it has a function library, and this mini-redis was built without scripts"
        );
        Ok(Self(()))
    }

    pub fn used_memory(&self) -> usize {
        0
    }

    pub fn sources(&self) -> Vec<&[u8]> {
        Vec::new()
    }
}

pub fn rows() -> Vec<Row> {
    Vec::new()
}

pub fn check(_: &Session<'_>, _: &Command) -> Outcome {
    Ok(())
}

pub fn may_write(_: &mut Scripting, command: &Command, _: &[&[u8]]) -> bool {
    command.is(Flags::WRITE | Flags::MAY_REPLICATE)
}

pub fn is_write(_: &mut Scripting, command: &Command, _: &[&[u8]]) -> bool {
    command.is(Flags::WRITE)
}
