//! MEMORY DOCTOR: what takes memory that the data does not need, and what to do about it.

use bytesize::ByteSize;

use super::breakdown::Breakdown;

/// Less than this is not worth anybody's time, whatever its share.
const LEAST_NOTABLE: usize = 16 << 20;

pub fn diagnose(memory: &Breakdown) -> String {
    let unused = memory
        .fragmentation()
        .map_or(0, |(_, bytes)| bytes.max(0) as usize);
    let lua = memory.scripts + memory.functions;
    // Each with the share of the memory in use from which it is worth a remark.
    let suspects = [
        (
            memory.peak - memory.used,
            0.5,
            "more was in use at the peak. Size the machine for that, or set maxmemory.",
        ),
        (
            unused,
            0.4,
            "is resident but not in use. MEMORY PURGE returns free pages to the system.",
        ),
        (
            memory.other_clients,
            0.2,
            "is held for clients. CLIENT LIST has each one's tot-mem.",
        ),
        (
            memory.backlog + memory.replicas,
            0.2,
            "is kept for replicas. See repl-backlog-size, and their lag in INFO replication.",
        ),
        (
            memory.aof_buffer,
            0.1,
            "waits for the append-only file. See aof_last_write_status in INFO persistence.",
        ),
        (
            lua,
            0.2,
            "is held by Lua. SCRIPT FLUSH drops the scripts that are cached.",
        ),
    ];
    let size = |bytes: usize| ByteSize(bytes as u64);
    let mut text = format!(
        "{} is in use, {} of it for the data.\n",
        size(memory.used),
        size(memory.dataset())
    );
    let is_notable = |&(bytes, share, _): &(usize, f64, _)| {
        bytes >= LEAST_NOTABLE && bytes as f64 >= share * memory.used as f64
    };
    if !suspects.iter().any(is_notable) {
        text += "Nothing else takes much.\n";
    }
    for (bytes, _, advice) in suspects.into_iter().filter(is_notable) {
        text += &format!("* {} {advice}\n", size(bytes));
    }
    text
}
