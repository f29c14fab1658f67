//! What a script or a function declares about itself.

use bitflags::bitflags;

bitflags! {
    #[derive(Clone, Copy, Default)]
    pub struct ScriptFlags: u8 {
        const NO_WRITES = 1;
        /// It runs, and may add data, when memory is full.
        const ALLOW_OOM = 1 << 1;
        /// It runs on a replica that has lost its master.
        const ALLOW_STALE = 1 << 2;
        /// These two only mean something in a cluster.
        const NO_CLUSTER = 1 << 3;
        const ALLOW_CROSS_SLOT_KEYS = 1 << 4;
    }
}

const NAMES: [(&str, ScriptFlags); 5] = [
    ("no-writes", ScriptFlags::NO_WRITES),
    ("allow-oom", ScriptFlags::ALLOW_OOM),
    ("allow-stale", ScriptFlags::ALLOW_STALE),
    ("no-cluster", ScriptFlags::NO_CLUSTER),
    ("allow-cross-slot-keys", ScriptFlags::ALLOW_CROSS_SLOT_KEYS),
];

impl ScriptFlags {
    pub fn named(name: &[u8]) -> Option<Self> {
        let found = NAMES.iter().find(|(known, _)| known.as_bytes() == name);
        found.map(|&(_, flag)| flag)
    }

    pub fn names(self) -> Vec<&'static str> {
        let set = NAMES.iter().filter(|(_, flag)| self.contains(*flag));
        set.map(|&(name, _)| name).collect()
    }
}
