//! What the flags of a script say about it, before it runs.

use super::Scripting;
use crate::commands::description::Flags;
use crate::commands::table::Command;
use crate::lua::ScriptFlags;

/// Whether a request may change data or reach replicas. A script's flags overrule its command's.
pub fn may_write(scripting: &mut Scripting, command: &Command, args: &[&[u8]]) -> bool {
    let by_command = command.is(Flags::WRITE | Flags::MAY_REPLICATE);
    declares_writes(scripting, command, args).unwrap_or(by_command)
}

/// Whether a request is known to change data, which a script with no flags is not.
pub fn is_write(scripting: &mut Scripting, command: &Command, args: &[&[u8]]) -> bool {
    declares_writes(scripting, command, args).unwrap_or(command.is(Flags::WRITE))
}

/// `None` unless the request runs a script that has flags.
fn declares_writes(scripting: &mut Scripting, command: &Command, args: &[&[u8]]) -> Option<bool> {
    let flags = match command.name {
        "eval" | "eval_ro" => super::shebang::split(args[1]).ok()?.0,
        "evalsha" | "evalsha_ro" => scripting.cache.find(args[1])?.flags,
        "fcall" | "fcall_ro" => scripting.functions.find(args[1])?.flags,
        _ => None,
    };
    Some(!flags?.contains(ScriptFlags::NO_WRITES))
}
